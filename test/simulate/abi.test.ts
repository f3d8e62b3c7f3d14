import { readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { Status } from "../../assembly/abi/status.ts";
import { LongInput } from "../../src/core/long-input.ts";
import { simulate } from "../../src/index.ts";
import { fromRoot } from "../support/files.ts";
import { kernel, scenarioOn } from "./gpu-support.ts";

const module = new WebAssembly.Module(readFileSync(fromRoot("build/coremask.wasm")));

function loaded(words) {
  const { exports } = new WebAssembly.Instance(module);
  const pointer = exports.reserve(words.length * 4);
  new Int32Array(exports.memory.buffer).set(words, pointer / 4);
  return exports;
}

/** What the library hands to `simulateBegin`. */
function inputOf(device, count, options) {
  const load = vi.spyOn(LongInput.prototype, "loadInto");
  const repeats = { count, blockJitter: 0.1, jitterUs: 5 };
  const tenants = [
    {
      units: 8,
      process: 1,
      priority: "high",
      perfHint: "low",
      kernels: [kernel(20, 256, 30, { ...repeats, everyUs: 2000, arrivals: "poisson" })],
    },
    {
      process: 2,
      perfHint: "normal",
      kernels: [kernel(4, 64, 10, { barrier: true }), kernel(40, 1024, 100, repeats)],
    },
  ];
  simulate(scenarioOn(device, tenants), options);
  const inputs = load.mock.calls.map(([, head], at) => [...head, ...load.mock.contexts[at].words]);
  load.mockRestore();
  return inputs.findLast((words) => loaded(words).simulateBegin() === Status.Running);
}

const DEVICES = ["mi300x", "rx6900xt", "l4", "ascend-310p3", "adreno-740"];
const oddInts = fc.oneof(fc.integer({ min: -1, max: 9 }), fc.nat(400), fc.integer());

test.each(DEVICES)("a damaged simulation of %s is refused or run, and no step traps or hangs", (device) => {
  const input = inputOf(device, 3, { trace: () => {} });
  const outcomes = new Set();
  fc.assert(
    fc.property(
      fc.array(fc.tuple(fc.nat(input.length - 1), oddInts), { minLength: 1, maxLength: 3 }),
      (edits) => {
        const words = [...input];
        for (const [at, value] of edits) words[at] = value;
        const core = loaded(words);
        const isBegun = core.simulateBegin() === Status.Running;
        outcomes.add(isBegun);
        expect(isBegun ? [Status.Running, Status.Ok] : [Status.BadArgument]).toContain(
          core.simulateStep(2000),
        );
        const expected = isBegun ? Status.Ok : Status.BadArgument;
        expect([core.simulateProgress(), core.simulateFinish()]).toEqual([expected, expected]);
      },
    ),
    { numRuns: 300 },
  );
  expect(outcomes.size).toBe(2);
});

test.each(DEVICES)("on %s, a cut input is refused", (device) => {
  const input = inputOf(device, 1);
  const accepted = input
    .map((_, length) => length)
    .filter((length) => loaded(input.slice(0, length)).simulateBegin() !== Status.BadArgument);
  expect(accepted).toEqual([]);
});

test.each(DEVICES)("on %s, memory does not grow with the run", (device) => {
  const core = loaded(inputOf(device, 17_000, { kernels: false }));
  const bytesAfter = (events) => {
    core.simulateStep(events);
    return core.memory.buffer.byteLength;
  };
  core.simulateBegin();
  const early = bytesAfter(50_000);
  expect(bytesAfter(2 ** 30)).toBe(early);
});

test("a simulation refuses to go on once its memory is reused", () => {
  const core = loaded(inputOf("l4", 3));
  expect([core.simulateBegin(), core.simulateStep(1)]).toEqual([Status.Running, Status.Running]);
  core.reserve(4);
  expect([core.simulateStep(1), core.simulateFinish()]).toEqual([Status.BadArgument, Status.BadArgument]);
});
