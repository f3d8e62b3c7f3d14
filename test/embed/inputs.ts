// Inputs as docs/embedding.md lays them out, from the catalogue's words alone.
import { PlanMode } from "../../assembly/abi/plan.ts";
import { JobInput } from "../../src/core/job.ts";
import { hostCatalogue } from "../../src/vendors/host-catalogue.ts";
import { bytesOf } from "./host.ts";

export const catalogue = JSON.parse(JSON.stringify(hostCatalogue()));
export const entryOf = (name) => catalogue.devices.find((entry) => entry.name === name);

/** @param held Makes it a lease, beside slices of these sizes on each GPU. */
export function planInput(model, tenants, gpus = 1, held?: number[]) {
  const input = new JobInput().ints(held ? PlanMode.Lease : PlanMode.Plan, 1, ...model, gpus);
  for (let gpu = 0; gpu < gpus; gpu++) input.ints(0).floats(1e9);
  input.ints(tenants.length);
  for (const { kind, amount = 0, pin = -1, span = 1, memory = 0 } of tenants)
    input.ints(kind, pin, span).floats(amount, memory);
  for (let gpu = 0; held && gpu < gpus; gpu++) input.ints(held.length, ...held);
  return bytesOf(input.words);
}

/** The words of each record. A stream's `words` and a kernel's replace the catalogue's. */
export function simulationRecords(simulate, streams, recording = 0) {
  const records = [[recording, 1, streams.length]];
  for (const { seed = 0, priority = 0, deadlineUs = 0, kernels } of streams) {
    records.push([seed, priority, ...floatWords(deadlineUs), kernels.length]);
    for (const { blocks, threads = 256, count = 1, poisson = false, ...times } of kernels) {
      const { blockUs, blockJitter = 0, atUs = 0, everyUs = 0, pauseUs = 0, jitterUs = 0 } = times;
      const floats = floatWords(blockUs, blockJitter, atUs, everyUs, pauseUs, jitterUs);
      records.push([blocks, threads, 0, 0, count, Number(poisson), ...floats]);
    }
  }
  records.push(simulate.policy);
  for (const { words = simulate.stream, kernels } of streams) {
    records.push(words);
    for (const kernel of kernels)
      records.push(kernel.words ?? simulate.kernel.map((word, at) => (at === 1 ? kernel.blocks : word)));
  }
  return records;
}

export const simulationInput = (...workload) => bytesOf(simulationRecords(...workload).flat());
export const sizedInput = (records) => bytesOf(records.flatMap((words) => [words.length * 4, ...words]));

export const floatWords = (...values) => new JobInput().floats(...values).words;

export const planCalls = (input) => [
  { job: "planBegin", input },
  { job: "planStep", args: [1] },
  { job: "planStep", args: [10_000] },
  { job: "planFinish" },
];

export const simulationCalls = (input, job = "simulateBegin") => [
  { job, input },
  { job: "simulateStep", args: [1] },
  { job: "simulateProgress" },
  { job: "simulateStep", args: [5000] },
  { job: "simulateFinish" },
];
