import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { findDevice, plan, simulate } from "../../src/index.ts";
import { fromRoot } from "../support/files.ts";
import { codes } from "../support/findings.ts";
import { indexesOf, run, upTo } from "./ascend-support.ts";

const TICK_US = 2 ** 32 / 1000;
const kernel = (blocks, blockUs, more = {}) => ({ blocks, blockUs, ...more });
const barrier = (blocks, more = {}) => kernel(blocks, 100, { barrier: true, ...more });
const onVectorCores = (blocks) => blocks.filter(({ core }) => core.startsWith("vector"));

test("common mode starts as soon as one core is idle", () => {
  const { spans, tenants } = run("310p3", kernel(7, 1000), kernel(8, 10, { atUs: 5, schemMode: 0 }));
  expect(spans[1]).toEqual([[5, 85]]);
  expect(tenants[1]).toMatchObject({ waitedFor: "a", waits: { otherTenantsUs: 70, allUnitsUs: 0 } });
});

test("batch mode starts only when all its cores are idle", () => {
  const { spans, tenants } = run("310p3", kernel(1, 1000), kernel(8, 10, { atUs: 5, schemMode: 1 }));
  expect(spans[1]).toEqual([[1000, 1010]]);
  expect(tenants[1]).toMatchObject({ waitedFor: "a", waits: { otherTenantsUs: 0, allUnitsUs: 995 } });
});

test("batch mode has first pick, but reserves no core", () => {
  const batch = kernel(8, 10, { atUs: 5, schemMode: 1 });
  expect(run("310p3", kernel(16, 100), batch).spans).toEqual([[[0, 210]], [[100, 110]]]);
  expect(run("310p3", kernel(4, 100), batch, kernel(4, 100, { atUs: 50 })).spans[1]).toEqual([[150, 160]]);
});

test("batch mode with more blocks than cores waits for every core", () => {
  expect(run("310p3", kernel(1, 50), kernel(20, 10, { atUs: 5, schemMode: 1 })).spans[1]).toEqual([[50, 80]]);
});

test("batch mode has no effect where the product drops it", () => {
  const device = { ...findDevice("310b1"), units: 2 };
  expect(run(device, kernel(1, 1000), kernel(2, 10, { atUs: 5, schemMode: 1 })).spans[1]).toEqual([[5, 25]]);
  const { message } = run(device, barrier(2), barrier(2)).finding("deadlock");
  expect(message).toContain("on one stream");
});

test("kernels that are ready together get idle cores in rotation", () => {
  expect(run("310p3", kernel(8, 10), kernel(8, 10)).spans).toEqual([[[0, 20]], [[0, 20]]]);
});

test.each([
  [8, 8, 10],
  [9, 8, 10],
  [15, 8, 10],
  [16, 9, 20],
  [100, 54, 70],
])("a 310P mix kernel of %i blocks gives the vector cores those from offset %i", (count, offset, endUs) => {
  const { blocks, spans, launches } = run("310p3", kernel(count, 10, { kernelType: "mix" }));
  expect(indexesOf(blocks)).toEqual(upTo(count));
  expect(indexesOf(onVectorCores(blocks))).toEqual(upTo(count).slice(offset));
  expect(spans).toEqual([[[0, endUs]]]);
  expect(launches[0].blockDimOffset).toBe(offset < count ? offset : undefined);
});

test("a split launch ends when both its parts have, and only then does the stream go on", () => {
  const mix = kernel(15, 10, { kernelType: "mix", atUs: 1 });
  const { blocks, spans } = run("310p3", kernel(8, 100), { kernels: [mix, mix] });
  expect(onVectorCores(blocks).map(({ startUs }) => startUs)).toEqual([
    ...Array(7).fill(1),
    ...Array(7).fill(110),
  ]);
  expect(spans[1]).toEqual([
    [1, 110],
    [110, 120],
  ]);
});

test("only a 310P mix kernel without a barrier is split", () => {
  const mix = { kernelType: "mix" };
  expect(onVectorCores(run("310p3", kernel(15, 10)).blocks)).toEqual([]);
  expect(onVectorCores(run("910b2", kernel(30, 10, mix)).blocks)).toEqual([]);
  expect(run("310p3", barrier(15, mix)).finding("deadlock").message).toContain("holds 8 AI cores");
});

test("on an A2 cube and vector kernels run side by side, and a mix block takes both kinds of core", () => {
  const vector = kernel(48, 100, { kernelType: "vector" });
  expect(run("910b2", vector, kernel(24, 10, { kernelType: "cube", atUs: 1 })).spans[1]).toEqual([[1, 11]]);
  expect(run("910b2", vector, kernel(24, 10, { kernelType: "mix", atUs: 1 })).spans[1]).toEqual([[100, 110]]);
  expect(run("910b2", kernel(12, 10, { kernelType: "mix" })).gpus[0].utilisation).toBe(0.5);
});

test("AI CPU kernels take no AI core, and their number is said to be assumed", () => {
  const result = run("910b2", kernel(24, 100), kernel(12, 10, { kernelType: "aicpu", barrier: true }));
  expect(result.spans).toEqual([[[0, 100]], [[0, 20]]]);
  expect(codes(result)).toContain("assumed-ai-cpus");
});

test("a tenant keeps to its slice's count, unless its kernel has a barrier", () => {
  const sliced = (only) => run("910b2", { units: 6, kernels: [only] });
  expect(sliced(kernel(24, 100)).tenants[0]).toMatchObject({ p50Us: 400, waits: { ownBlocksUs: 300 } });
  expect(sliced(kernel(24, 100, { kernelType: "vector" })).spans).toEqual([[[0, 200]]]);
  expect(sliced(barrier(24)).spans).toEqual([[[0, 100]]]);
  expect(sliced(barrier(24)).finding("barrier-over-limit").message).toContain("limit of 6 AI cores");
  expect(codes(sliced(barrier(6)))).toEqual(["model-limits"]);
});

test("a latency target gets the smallest count that meets it", () => {
  const tenants = [
    { name: "chat", targetP99Us: 300, kernels: [kernel(24, 100, { everyUs: 1000, count: 5 })] },
    { name: "bulk", share: "rest", kernels: [kernel(500, 1000)] },
  ];
  expect(plan({ device: "910b2", tenants }).tenants.map(({ units }) => units)).toEqual([8, 16]);
});

test("a block holds its core at the barrier until the last one starts", () => {
  const result = run("310p3", kernel(1, 50), barrier(8, { atUs: 1 }), kernel(1, 1, { atUs: 2 }));
  expect(result.spans.slice(1)).toEqual([[[1, 150]], [[150, 151]]]);
  expect(result.finding("deadlock")).toBeUndefined();
});

test("two barrier kernels deadlock in common mode, and batch mode cures it", () => {
  const stuck = run("910b2", barrier(16, { atUs: 7 }), barrier(20, { atUs: 7 }));
  expect(stuck.finding("deadlock")).toMatchObject({ severity: "error", path: "tenants[0].kernels[0]" });
  expect(stuck.finding("deadlock").message).toMatch(
    /at 7 us: "a" holds 12 AI cores and waits for 4 more; "b" holds 12 AI cores and waits for 8 more\..*schemMode: 1 on "a" and "b"/,
  );
  expect(stuck.tenants.map(({ timedOut }) => timedOut)).toEqual([1, 1]);
  const cured = run("910b2", barrier(16, { schemMode: 1 }), barrier(20, { schemMode: 1 }));
  expect([cured.spans, codes(cured)]).toEqual([[[[0, 100]], [[100, 200]]], ["model-limits"]]);
});

test("a deadlock is reported when it is certain, though other blocks still run", () => {
  const { marks } = run("910b2", kernel(4, 5000), barrier(20, { atUs: 1 }), barrier(20, { atUs: 1 }));
  expect(marks.filter(([name]) => name === "deadlock")).toEqual([
    ["deadlock", 1],
    ["deadlock", 1],
  ]);
});

test("barrier kernels that can still pass one after the other are no deadlock", () => {
  const result = run("310p3", kernel(6, 50), barrier(4, { atUs: 1 }), barrier(5, { atUs: 1 }));
  expect(result.finding("deadlock")).toBeUndefined();
  expect(result.tenants.map(({ launches, timedOut }) => launches - timedOut)).toEqual([1, 1, 1]);
});

test("a mix kernel and a vector kernel deadlock over the vector cores", () => {
  const { finding } = run("910b2", barrier(24, { kernelType: "mix" }), barrier(48, { kernelType: "vector" }));
  expect(finding("deadlock").message).toContain(
    '16 AI cores (with 32 vector cores) and waits for 8 more; "b" holds 16 vector',
  );
});

test.each([0, 1])("a barrier kernel with more blocks than cores hangs alone in mode %i", (schemMode) => {
  const { message } = run("910b2", barrier(25, { schemMode })).finding("deadlock");
  expect(message).toMatch(/holds 24 AI cores and waits for 1 more.*at most 24 blocks/);
  expect(message).not.toContain("schemMode");
});

test("the first timeout frees the other kernel of a deadlock, and its own stream goes on", () => {
  const result = run("910b2", { kernels: [barrier(16, { timeout: 1 }), kernel(1, 5)] }, barrier(16));
  expect(result.tenants.map(({ kernels }) => kernels)).toMatchObject([
    [{ endUs: TICK_US, timedOut: true }, { endUs: TICK_US + 5 }],
    [{ endUs: TICK_US + 100 }],
  ]);
  expect(result.tenants[1].timedOut).toBe(0);
});

test("a timeout of 0 waits for ever, and so does all that is behind it", () => {
  const forever = { kernels: [barrier(16, { timeout: 0, atUs: 10, count: 3 })] };
  const result = run("910b2", forever, forever, kernel(1, 5, { everyUs: 20, count: 2 }));
  expect(result.tenants.map(({ unfinished }) => unfinished)).toEqual([3, 3, 1]);
  expect(result.finding("deadlock").message).toContain("nothing ends the wait");
  expect([result.finding("launch-timeout"), result.gpus[0].endUs]).toEqual([undefined, 20]);
});

test.each([
  ["910b2", { timeoutUs: 1 }, TICK_US, "507014 (ACL_ERROR_RT_AICORE_TIMEOUT)"],
  ["910b2", { timeout: 5, kernelType: "vector" }, 2 * TICK_US, "507034 (ACL_ERROR_RT_VECTOR_CORE_TIMEOUT)"],
  ["910b2", { timeout: 1, kernelType: "aicpu" }, 5 * TICK_US, "507017 (ACL_ERROR_RT_AICPU_TIMEOUT)"],
  ["910b2", { timeout: 65535 }, 254 * TICK_US, "the longest"],
  ["910b2", {}, 254 * TICK_US, "default"],
  ["310p3", { timeout: 1 }, 547e6, "whatever is asked"],
  ["910a", { timeout: 0 }, 68e6, "whatever is asked"],
])("a launch times out as the product applies it: %s %o", (device, controls, us, words) => {
  const { tenants, finding } = run(device, kernel(100, 1e10, { atUs: 3, ...controls }));
  expect(tenants[0].kernels).toEqual([
    { kernel: 0, submitUs: 3, startUs: 3, endUs: expect.closeTo(3 + us, 3), timedOut: true },
  ]);
  expect(finding("launch-timeout")).toMatchObject({
    severity: "error",
    message: expect.stringContaining(words),
  });
});

test("a timeout counts from the first block, and spares a launch that ends just in time", () => {
  const result = run("910b2", kernel(24, 3 * TICK_US), kernel(1, TICK_US / 2, { atUs: 1, timeout: 1 }));
  expect(result.finding("launch-timeout")).toBeUndefined();
  expect(run("910b2", kernel(1, TICK_US, { timeout: 1 })).finding("launch-timeout")).toBeUndefined();
});

test("many deadlocks give one finding, and each tenant's timeouts one", () => {
  const repeated = barrier(16, { count: 50 });
  const { diagnostics, finding } = run("910b2", repeated, repeated);
  expect(diagnostics.filter(({ severity }) => severity === "error").map(({ code }) => code)).toEqual([
    "deadlock",
    "launch-timeout",
    "launch-timeout",
  ]);
  expect(finding("deadlock").message).toContain("98 more launches");
  expect(finding("launch-timeout").message).toContain('50 launches of "a"');
});

test("prefetch blocking and dump are recorded in the trace, and take no time", () => {
  const marked = kernel(1, 10, { isBlockTaskPrefetch: 1, isDataDump: 1 });
  const plain = kernel(1, 10, { isBlockTaskPrefetch: 0, isDataDump: 0 });
  const [first, second] = run("310p3", { kernels: [marked, plain] }).launches;
  expect(first).toMatchObject({ prefetchBlocked: true, prefetchNoOps: 10, dataDump: true, latencyUs: 10 });
  expect(Object.keys(second).join()).not.toMatch(/prefetch|dump/i);
  expect(run("910b2", marked).launches[0].prefetchNoOps).toBe(8);
});

test("a kernel that cannot be launched is refused, with its place", () => {
  expect(() => run("910b2", kernel(65536, 1))).toThrow(/tenants\[0\]\.kernels\[0\]\.blocks.*65535/s);
  const device = { ...findDevice("910b2"), vectorCores: 0 };
  expect(() => run(device, kernel(1, 1, { kernelType: "vector" }))).toThrow(/has no vector core/);
});

test("the example runs cleanly, and deadlocks once its marked line is changed", () => {
  const text = readFileSync(fromRoot("examples/ascend-barriers.yaml"), "utf8");
  const read = (source) => parse(source, { merge: true });
  expect(plan(read(text)).diagnostics.filter(({ severity }) => severity !== "info")).toEqual([]);
  const { diagnostics } = simulate(read(text));
  expect(diagnostics).toMatchObject([{ message: expect.stringContaining("no hardware measurement") }]);
  expect(codes(simulate(read(text.replace("1 # this line", "0"))))).toContain("deadlock");
});
