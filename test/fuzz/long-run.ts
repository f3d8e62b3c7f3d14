// `npm run fuzz -- TARGET [SECONDS]` fuzzes for that much CPU time; `npm run fuzz -- FILE` tries a saved input again.
// The work is in a thread, which gives it a memory cap and lets this one see a hang.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { deserialize, serialize } from "node:v8";
import { isMainThread, parentPort, Worker, workerData } from "node:worker_threads";
import { cpuSeconds } from "../support/cpu.ts";
import { Campaign, shown, tryInput } from "./campaign.ts";
import { targets } from "./targets.ts";

const HEAP_MIB = 512;
const SLOW_SECONDS = 2;
const HANG_SECONDS = 30;
const FOLDER = "build/fuzz/faults";
const [INPUTS, LENGTH, STOP] = [0, 1, 2];

async function fuzz({ target, seed, seconds, state, current }) {
  const turns = [];
  for (const [name, reader] of Object.entries(targets[target]()))
    turns.push({ name, campaign: await Campaign.start(reader, seed), seconds: 0 });
  const seen = new Set();
  for (let now = cpuSeconds(); now < seconds && Atomics.load(state, STOP) === 0; state[INPUTS]++) {
    const turn = turns.reduce((least, other) => (other.seconds < least.seconds ? other : least));
    const input = turn.campaign.nextInput();
    const saved = serialize({ target, reader: turn.name, input });
    state[LENGTH] = saved.copy(current);
    let fault = await turn.campaign.try(input).catch((cause) => String(cause.stack));
    const spent = cpuSeconds() - now;
    turn.seconds += spent;
    now += spent;
    if (spent > SLOW_SECONDS) fault ??= `It took ${Math.round(spent)} s`;
    const kind = turn.name + fault?.replace(/".*|\d+/g, "").slice(0, 120);
    if (fault !== undefined && !seen.has(kind)) parentPort.postMessage({ fault, saved });
    seen.add(kind);
  }
  const lines = turns.map(
    ({ name, campaign: { accepted, refused, kinds } }) =>
      `  ${name}: ${accepted} accepted, ${refused} refused, ${kinds.size} kinds of answer`,
  );
  parentPort.postMessage({ summary: lines.join("\n") });
}

function supervise(target, seconds) {
  const seed = Number(process.env.COREMASK_SEED ?? Date.now() % 2 ** 32);
  const state = new Int32Array(new SharedArrayBuffer(12));
  const current = new Uint8Array(new SharedArrayBuffer(1 << 24));
  const worker = new Worker(new URL(import.meta.url), {
    workerData: { target, seed, seconds, state, current },
    // The stack is no deeper than the main thread's, where users call from.
    resourceLimits: { maxOldGenerationSizeMb: HEAP_MIB, stackSizeMb: 1 },
  });
  let faults = 0;
  const report = (fault, saved = current.slice(0, state[LENGTH])) => {
    const path = `${FOLDER}/${target}-${seed}-${++faults}.bin`;
    mkdirSync(FOLDER, { recursive: true });
    writeFileSync(path, saved);
    console.log(`FAULT ${path}\n${fault}\n${saved.length > 0 ? shown(deserialize(saved)) : ""}\n`);
    process.exitCode = 1;
  };
  let progress = { inputs: 0, at: 0 };
  const watchdog = setInterval(() => {
    if (state[INPUTS] !== progress.inputs) progress = { inputs: state[INPUTS], at: cpuSeconds() };
    else if (cpuSeconds() - progress.at > HANG_SECONDS) {
      report("A hang");
      clearInterval(watchdog);
      worker.terminate();
    }
  }, 1000);
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => Atomics.store(state, STOP, 1));
  worker.on("message", ({ fault, saved, summary }) =>
    summary ? console.log(summary) : report(fault, saved),
  );
  worker.on("error", (cause) => report(cause.stack));
  worker.on("exit", () => {
    clearInterval(watchdog);
    const time = `${Math.round(cpuSeconds())} s of CPU time`;
    console.log(`${target}, seed ${seed}: ${state[INPUTS]} inputs in ${time}, ${faults} faults`);
  });
}

const [name = "", seconds = "60"] = process.argv.slice(2);
if (!isMainThread) await fuzz(workerData);
else if (Object.hasOwn(targets, name) && Number(seconds) > 0) supervise(name, Number(seconds));
else if (existsSync(name)) {
  const { target, reader, input } = deserialize(readFileSync(name));
  console.log(shown(input), await tryInput(targets[target]()[reader], input));
} else {
  console.error(
    `Give a target and seconds, or a saved input. Targets: ${Object.keys(targets).join(", ")}, abi, preload.`,
  );
  process.exitCode = 2;
}
