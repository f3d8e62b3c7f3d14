import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { coremask } from "../support/cli.ts";
import { fromRoot, scratchFile } from "../support/files.ts";
import { service } from "./workloads.js";

// The command's clock moves by TICK_MS at each look, which makes a job long or short on any machine. Once it has a
// worker, its own thread waits until that has done a part.
const WATCH = `let [workers, parts] = [0, 0];
  process.on("worker", (worker) => {
    workers++;
    worker.on("message", ({ argumentList }) => argumentList?.[2]?.value?.outcome && parts++);
  });
  let nowMs = 0;
  performance.now = () => (nowMs += Number(process.env.TICK_MS));
  const immediate = setImmediate;
  globalThis.setImmediate = (resume) => {
    if (workers === 0 || parts > 0) return immediate(resume);
    const timer = setInterval(() => parts > 0 && (clearInterval(timer), resume()), 5);
  };
  process.on("exit", () => console.error(JSON.stringify({ workers, hasShared: parts > 0 })));`;

async function watched(args, tickMs) {
  const command = ["--require", scratchFile("watch.cjs", WATCH), fromRoot("dist/cli.cjs"), ...args];
  const env = { TICK_MS: String(tickMs) };
  const { stdout, stderr } = await promisify(execFile)(process.execPath, command, { env, timeout: 50_000 });
  return { stdout, ...JSON.parse(stderr) };
}

test.for([["simulate", "--sweep", "chat"], ["simulate"], ["plan"]])(
  "a long job shares its parts with a worker, and prints the same: %#",
  async ([verb, ...more]) => {
    const file = scratchFile("scenario.json", JSON.stringify(service({ targetP99Us: 150 }, 10)));
    const args = [verb, file, ...more, "--json", "--threads"];
    const { stdout } = await coremask([...args, "1"]);
    expect(await watched([...args, "2"], 300)).toEqual({ stdout, workers: 1, hasShared: true });
  },
);

test.for([
  ["a short job", "2", 0],
  ["--threads 1", "1", 300],
])("%s starts no worker", async ([, threads, tickMs]) => {
  const file = scratchFile("scenario.json", JSON.stringify(service({}, 2)));
  expect((await watched(["simulate", file, "--sweep", "chat", "--threads", threads], tickMs)).workers).toBe(
    0,
  );
});

test("--threads takes a count", async () => {
  const { status, stderr } = await coremask("plan --device h100 a=8 --threads 0");
  expect([status, stderr]).toEqual([2, expect.stringContaining("from 1 to 256")]);
});
