// A program that fills its slice with spinning blocks, and times them. It answers each line of its input with one of JSON.
import { createInterface } from "node:readline";
import { setImmediate as nextTurn } from "node:timers/promises";
import { LoadedProbe, type Probe } from "../../driver/backend/probe.ts";
import { registrationOf } from "../../vendors/backends.node.ts";
import type { ProbeJob, ProbeTiming } from "./probe-process.node.ts";

/** Their median counts. */
const LAUNCHES = 7;

const job: ProbeJob = JSON.parse(process.argv[2] ?? "");
const { backend, probe } = registrationOf(job.backend);
const device = backend.open(job.index);
const queue = device.createQueue();
const loaded = new LoadedProbe(queue, probe as Probe);

async function launch(): Promise<number> {
  const start = queue.record();
  loaded.launch(job.kernel);
  const end = queue.record();
  // A wait that is over at once must not keep the input from being read.
  await Promise.all([end.wait(), nextTurn()]);
  const us = end.elapsedUs(start);
  for (const event of [start, end]) event.dispose();
  return us;
}

let times: number[] = [];
let isWanted = false;
let latest = Promise.resolve(0);

async function time(): Promise<ProbeTiming> {
  times = [];
  while (times.length < LAUNCHES) await (isWanted ? latest : launch().then((us) => times.push(us)));
  return { us: times.toSorted((a, b) => a - b)[LAUNCHES >> 1] as number, granted: queue.granted() };
}

function keepLaunching(): void {
  latest = launch().then((us) => {
    if (isWanted) keepLaunching();
    return times.push(us);
  });
}

for await (const line of createInterface({ input: process.stdin })) {
  if (line === "load") {
    isWanted = true;
    keepLaunching();
  }
  console.log(JSON.stringify(await time()));
}
// An MPS client must not end in mid-work.
isWanted = false;
await latest;
device.dispose();
