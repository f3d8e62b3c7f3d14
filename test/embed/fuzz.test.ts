// The released core has no bounds checks, so each damaged session also runs in a build that has them.
// COREMASK_FUZZ_SECONDS makes the run take that much CPU time, and COREMASK_SEED changes it.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { runInNewContext } from "node:vm";
import { expect, test } from "vitest";
import { Status } from "../../assembly/abi/status.ts";
import { cpuSeconds } from "../support/cpu.ts";
import { fromRoot, scratchFile, scratchFolder } from "../support/files.ts";
import { Host, releaseModule } from "./host.ts";
import { Mutator } from "./mutate.ts";
import { otherSessions, publicSessions } from "./sessions.ts";

const SECONDS = Number(process.env.COREMASK_FUZZ_SECONDS ?? 0);
const SEED = Number(process.env.COREMASK_SEED ?? 1);
const SHORT_RUN = 10_000;
const BATCH = 100;
const HANG_MS = 60_000;
const MOST_MEMORY = 1024 * 1024 * 1024;
/** The compiler keeps the first kibibyte unused, so only a null pointer reaches it. */
const NULL_PAGE = Buffer.alloc(1024);
const GUARD_BYTES = 8192;

const sessions = [...Object.values(publicSessions), ...otherSessions];

function checkedModule() {
  const { options } = JSON.parse(readFileSync(fromRoot("asconfig.json"), "utf8"));
  const outFile = join(scratchFolder(), "checked.wasm");
  const checks = {
    noAssert: false,
    uncheckedBehavior: "never",
    optimizeLevel: 0,
    memoryBase: 1024,
    debug: true,
  };
  const config = scratchFile(
    "asconfig.json",
    JSON.stringify({ options: { ...options, ...checks, outFile } }),
  );
  const compiler = fromRoot("node_modules/assemblyscript/bin/asc.js");
  execFileSync(process.execPath, [compiler, "assembly/index.ts", "--config", config], { cwd: fromRoot("") });
  return new WebAssembly.Module(readFileSync(outFile));
}

/** Fills the memory after the input with its own byte, so that a read of it makes two hosts disagree. */
class GuardedHost extends Host {
  input = Buffer.alloc(0);

  constructor(module, filler) {
    super(module);
    this.guard = Buffer.alloc(GUARD_BYTES, filler);
    this.core.reserve(1 << 20);
    this.load(this.input);
  }

  load(input) {
    super.load(input);
    this.input = input;
    this.guard.copy(this.view(this.inputPointer + input.length, GUARD_BYTES));
  }

  call(call) {
    if (call.input) this.load(call.input);
    const inputBytes = this.input.length;
    // A batch writes into its input and nowhere else; any other job, anywhere but there.
    const kept = () =>
      call.pointers
        ? Buffer.concat([
            this.view(this.inputPointer - 16, 16),
            this.view(this.inputPointer + inputBytes, GUARD_BYTES),
          ])
        : Buffer.from(this.view(this.inputPointer, inputBytes));
    const before = kept();
    const answer = super.call({ ...call, input: undefined });
    if (!kept().equals(before) || !this.view(0, NULL_PAGE.length).equals(NULL_PAGE))
      throw new Error("A stray write");
    if (this.core.memory.buffer.byteLength > MOST_MEMORY) throw new Error("Runaway memory");
    return answer;
  }
}

function callBoth(hosts, call) {
  const [answer, other] = hosts.map((host) => host.call(call));
  if (answer.status !== other.status || !answer.result.equals(other.result))
    throw new Error("The builds disagree");
  const isRefused = answer.status === Status.BadArgument;
  if (isRefused && !call.job.startsWith("_") && answer.result.length > 0)
    throw new Error("A refusal has a result");
  return answer;
}

test("the sessions are valid, and reach every export that takes an argument or an input", () => {
  const host = new Host();
  const calls = sessions.flat();
  expect(calls.filter((call) => host.call(call).status < 0)).toEqual([]);
  const missed = WebAssembly.Module.exports(releaseModule)
    .map(({ name }) => name)
    .filter((name) => !calls.some(({ job }) => job === name));
  expect(missed.sort()).toEqual(["abiVersion", "memory", "reserve", "resultBytes", "resultPointer"]);
});

test("no damaged session traps, hangs, strays or spoils the next call", {
  timeout: SECONDS > 0 ? 0 : 180_000,
}, () => {
  const hosts = [new GuardedHost(releaseModule, 0x31), new GuardedHost(checkedModule(), 0xff)];
  const mutator = new Mutator(SEED, sessions);
  const intact = Object.values(publicSessions).map((calls) => {
    const host = new Host();
    return calls.map((call) => ({ call, ...host.call(call) }));
  });
  const [accepted, refused] = [new Set(), new Set()];
  let calls = [];
  const runBatch = () => {
    for (let left = BATCH; left > 0; left--) {
      calls = mutator.next();
      for (const call of calls) (callBoth(hosts, call).status < 0 ? refused : accepted).add(call.job);
    }
    for (const { call, status, result } of mutator.pick(intact))
      expect(callBoth(hosts, call)).toEqual({ status, result });
  };

  let runs = 0;
  for (const end = cpuSeconds() + SECONDS; runs < SHORT_RUN || cpuSeconds() < end; runs += BATCH) {
    try {
      // A loop in the core never yields, so only the engine's watchdog can end it.
      runInNewContext("runBatch()", { runBatch }, { timeout: HANG_MS });
    } catch (cause) {
      const shown = calls.map((call) => ({ ...call, input: call.input?.toString("hex") }));
      throw new Error(`With seed ${SEED}, after ${runs} sessions: ${JSON.stringify(shown)}`, { cause });
    }
  }
  if (SECONDS > 0) console.log(`${runs} damaged sessions`);
  const jobs = new Set(sessions.flat().map(({ job }) => job));
  expect(accepted).toEqual(jobs);
  expect([...jobs].filter((job) => !refused.has(job))).toEqual([]);
});
