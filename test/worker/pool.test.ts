import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { complete, inParts } from "../../src/base/steps.ts";
import { plan, simulate, sweep } from "../../src/index.ts";
import { Board } from "../../src/worker/board.ts";
import { pause } from "../../src/worker/platform.node.ts";
import { Runner } from "../../src/worker/runner.ts";
import { fromRoot } from "../support/files.ts";
import { failureOf, poolOf, spawn } from "./support.ts";
import { endless, service } from "./workloads.js";

/** A pool whose workers are all ready. `onPart` hears of each part that one of them has finished. */
async function watchedPool(size, onPart) {
  const { pool, started } = poolOf(size, () => {
    const worker = spawn();
    return worker.on("message", ({ argumentList }) => argumentList?.[2]?.value?.outcome && onPart(worker));
  });
  await Promise.all(Array.from({ length: size }, () => pool.catalogue()));
  return { pool, started };
}

test.for([
  ["sweep", [service({}, 60), "chat"]],
  ["plan", [service({ targetP99Us: 1 }, 500)]],
  ["simulate", [service({ targetP99Us: 1 }, 500), { kernels: false }]],
])("the parts of one %s go to several workers", async ([job, args]) => {
  const workers = new Set();
  const { pool } = await watchedPool(2, (worker) => workers.add(worker));
  expect(await pool[job](...args)).toEqual({ plan, simulate, sweep }[job](...args));
  expect(workers.size).toBe(2);
});

test.for([
  ["a helper that dies", (_, helper) => helper.terminate()],
  ["calls that take its helper away", (pool) => Promise.all([pool.catalogue(), pool.findDevice("h100")])],
])("a sweep outlives %s", async ([, disturb]) => {
  const scenario = service({}, 40);
  let disturbed: unknown;
  const { pool, started } = await watchedPool(2, (worker) => {
    if (worker !== leader) disturbed ??= disturb(pool, worker);
  });
  let leader: unknown;
  for (const worker of started) {
    worker.on("message", ({ argumentList }) => {
      if (argumentList?.[1]?.value === "progress") leader = worker;
    });
  }
  expect(await pool.sweep(scenario, "chat", { onProgress() {} })).toEqual(sweep(scenario, "chat"));
  expect(await disturbed).toBeDefined();
});

test("a worker that died while idle is replaced", async () => {
  const { pool, started } = poolOf();
  await pool.catalogue();
  await started[0].terminate();
  expect((await pool.findDevice("h100")).units).toBe(132);
});

test("shared parts end as they would in turn, whichever finishes first", async () => {
  const job = (kinds) =>
    inParts({
      count: kinds.length,
      *run(index) {
        // Later parts are quicker.
        for (const endMs = performance.now() + 12 * (kinds.length - index); performance.now() < endMs; )
          yield 0;
        if (kinds[index] === "!") throw new Error(`Part ${index} failed.`);
        return kinds[index];
      },
      isLast: (result) => result === "$",
    });
  for (const kinds of ["", "abc", "a$!", "a!$", "$$", "!!"]) {
    const board = new Board();
    const shared = [0, 1, 2].map(() => {
      const member = { drop: (round) => runner.drop(round) };
      const turn = (request) => board.turn(member, request);
      const runner = new Runner({ signal: new AbortController().signal, pause, turn });
      return runner.run(job(kinds));
    });
    const [alone, ...others] = await Promise.allSettled([(async () => complete(job(kinds)))(), ...shared]);
    expect(others).toEqual([alone, alone, alone]);
  }
});

test.for([
  [
    "is closed in the middle of a job",
    `pool.sweep(endless, "a", { onProgress: () => pool.close() })`,
    "worker-closed",
  ],
  ["is closed while it starts", `Promise.all([pool.catalogue(), pool.close()])`, "worker-closed"],
  ["is left idle", `pool.backend("simulated", { device: "h100" }).then(() => pool.calc("0-3"))`, "fine"],
  [
    "has its job cancelled",
    `pool.sweep(endless, "a", { signal: abort.signal, onProgress: (done) => done > 0 && abort.abort() })`,
    "cancelled",
  ],
])("the process exits once its pool %s", async ([, call, code]) => {
  const program = `import { createPool } from "coremask/worker";
    const [pool, abort, endless] = [createPool({ size: 2 }), new AbortController(), ${JSON.stringify(endless)}];
    console.log(await ${call}.then(() => "fine", ({ code }) => code));`;
  const options = { cwd: fromRoot(""), timeout: 25_000 };
  const printed = await promisify(execFile)(
    process.execPath,
    ["--input-type=module", "-e", program],
    options,
  );
  expect(printed).toEqual({ stdout: `${code}\n`, stderr: "" });
});

test("a sweep fails with its leader", async () => {
  const { pool, started } = poolOf(2);
  const swept = pool.sweep(endless, "a", { onProgress: () => started[0].terminate() });
  expect((await failureOf(swept)).code).toBe("worker-died");
  expect((await pool.findDevice("h100")).units).toBe(132);
});
