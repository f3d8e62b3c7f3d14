import fc from "fast-check";
import { expect, test } from "vitest";
import { complete } from "../../src/base/steps.ts";
import { groupAlike } from "../../src/base/values.ts";
import { CoreSimulation, PolicyKind, policyInput } from "../../src/core/simulation.ts";
import { CoremaskError } from "../../src/index.ts";
import { indexesOf, run, upTo } from "./ascend-support.ts";

const between = (min, max) => fc.integer({ min, max });
const kernels = (more) =>
  fc.array(
    fc.record({
      blocks: between(1, 40),
      blockUs: between(1, 50),
      atUs: between(0, 3).map((step) => step * 20),
      count: between(1, 3),
      kernelType: fc.constantFrom("aicore", "vector", "mix", "aicpu"),
      schemMode: between(0, 1),
      barrier: fc.constant(false),
      ...more,
    }),
    { minLength: 1, maxLength: 3 },
  );
/** Both devices have 8 AI cores. */
const scenarios = (more = {}) =>
  fc.tuple(
    fc.constantFrom("310p3", "950DT_950x"),
    fc.array(fc.record({ units: between(1, 2), kernels: kernels(more) }, { requiredKeys: ["kernels"] }), {
      minLength: 1,
      maxLength: 4,
    }),
  );
const holds = (scenario, check) =>
  fc.assert(fc.property(scenario, ([device, tenants]) => void check(run(device, ...tenants), tenants)));
const troubled = scenarios({ blocks: between(1, 9), barrier: fc.boolean(), timeout: between(1, 9) });
const isInOrder = (items) => items.every(({ startUs }, at) => startUs >= (items[at - 1]?.endUs ?? 0) - 0.002);

test("no core runs two blocks, and streams stay in order, even through deadlocks", () => {
  holds(fc.oneof(scenarios(), troubled), ({ blocks, tenants }) => {
    for (const own of groupAlike(blocks, ({ core }) => core)) expect(isInOrder(own)).toBe(true);
    for (const { kernels, unfinished } of tenants) {
      expect([isInOrder(kernels), unfinished]).toEqual([true, 0]);
      expect(kernels.every(({ submitUs }, at) => submitUs >= (kernels[at - 1]?.submitUs ?? 0))).toBe(true);
    }
  });
});

test("every block index runs once, within its launch", () => {
  holds(scenarios(), ({ blocks, tenants }, given) => {
    for (const [at, { name, kernels }] of tenants.entries()) {
      for (const { kernel, startUs, endUs } of kernels) {
        const own = blocks.filter(
          (block) => block.tenant === name && block.startUs >= startUs && block.endUs <= endUs,
        );
        expect(indexesOf(own)).toEqual(upTo(given[at].kernels[kernel].blocks));
      }
    }
  });
});

test("a tenant never has more blocks on AI cores than its slice counts", () => {
  holds(scenarios(), ({ blocks, tenants }) => {
    for (const { name, units } of tenants) {
      const own = blocks.filter(({ tenant, core }) => tenant === name && core.startsWith("AI core"));
      const runningAt = (us) => own.filter(({ startUs, endUs }) => startUs <= us && us < endUs).length;
      expect(Math.max(...own.map(({ startUs }) => runningAt(startUs)))).toBeLessThanOrEqual(units);
    }
  });
});

test("barrier kernels that fit and are all in batch mode never deadlock", () => {
  holds(scenarios({ blocks: between(1, 8), barrier: fc.boolean(), schemMode: fc.constant(1) }), (result) => {
    expect(result.diagnostics.filter(({ severity }) => severity === "error")).toEqual([]);
    expect(result.tenants.filter(({ unfinished, timedOut }) => unfinished + timedOut > 0)).toEqual([]);
  });
});

test("short kernels time out if and only if a deadlock was reported", () => {
  holds(troubled, ({ finding }) =>
    expect(Boolean(finding("launch-timeout"))).toBe(Boolean(finding("deadlock"))),
  );
});

test("a damaged policy is refused or runs to its end", () => {
  const stream = {
    seed: 0,
    priority: 0,
    deadlineUs: 0,
    kernels: [{ blocks: 6, blockUs: 1, count: 2, atUs: 0 }],
  };
  const input = policyInput(PolicyKind.Ascend).ints(4, 8, 2);
  input.ints(4, 8, 2, 0, 6, 2, 0, 1).floats(10).ints(2, 3, 2, 0, 4, 0, 1, 0).floats(10);
  const outcomes = new Set();
  const edit = fc.tuple(between(1, input.words.length - 1), fc.oneof(between(-1, 9), fc.integer()));
  fc.assert(
    fc.property(fc.array(edit, { maxLength: 3 }), (edits) => {
      const words = [...input.words];
      for (const [at, value] of edits) words[at] = value;
      try {
        outcomes.add(
          complete(complete(CoreSimulation.begin([stream, stream], words, 0, { onNote() {} })).step(1000))
            ? "endless"
            : "ended",
        );
      } catch (thrown) {
        outcomes.add(thrown instanceof CoremaskError ? "refused" : thrown);
      }
    }),
    { numRuns: 500 },
  );
  expect(outcomes).toEqual(new Set(["ended", "refused"]));
});
