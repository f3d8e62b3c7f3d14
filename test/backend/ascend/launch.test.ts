import { expect, test } from "vitest";
import { packAttrs } from "../../../src/vendors/ascend/rules/pack.ts";
import { plan } from "../../../src/verbs/plan/plan.ts";
import { ATLAS_INFERENCE, onDouble } from "./double.ts";

const hex = (attrs) => Buffer.from(packAttrs(attrs)).toString("hex");
const coded = (code, message = /./) =>
  expect.objectContaining({ code, message: expect.stringMatching(message) });
const blocksOf = (double) => double.launches().map(({ blocks }) => blocks);

test("passes the packed attributes, and a null configuration for none", (context) => {
  const double = onDouble(context);
  const { launch } = double.open();
  launch("onCube", 3);
  launch("onCube", 3, { schemMode: 1, timeoutUs: 2n ** 32n + 5n });
  const records = [
    "01000000 01000000 00000000 00000000 00000000",
    "08000000 05000000 01000000 00000000 00000000",
  ];
  expect(double.launches().map(({ attrs }) => attrs)).toEqual(["null", records.join("").replaceAll(" ", "")]);
});

test("lays a launch's attributes over the queue's, with one timeout replacing the other", (context) => {
  const double = onDouble(context);
  const { queue, launch } = double.open({ attrs: { timeoutUs: "18446744073709551615" }, schemMode: 1 });
  launch("onCube", 1);
  launch("onCube", 1, { timeout: 9 });
  launch("onCube", 1, { schemMode: null, timeoutUs: 7 });
  queue.update({ attrs: { isDataDump: 1 } });
  launch("onCube", 1);
  expect(double.launches().map(({ attrs }) => attrs)).toEqual(
    [
      { timeoutUs: 2n ** 64n - 1n, schemMode: 1 },
      { schemMode: 1, timeout: 9 },
      { timeoutUs: 7 },
      { isDataDump: 1 },
    ].map(hex),
  );
});

test("refuses a wrong launch before any call", (context) => {
  const double = onDouble(context, ATLAS_INFERENCE);
  const { queue, module, launch } = double.open();
  expect(() => launch("mark", 20, { timeout: 1, timeoutUs: 1 })).toThrow(coded("conflicting-attributes"));
  expect(() => launch("mark", 20, { schemMode: 2 })).toThrow(coded("attribute-out-of-range"));
  expect(() => launch("mark", 20, { engineType: 1 })).toThrow(/chosen when the launch is split/);
  expect(() => launch("mark", 20, { clamp: 1 })).toThrow(/clamp must be true or false/);
  expect(() => launch("mark", 65_537)).toThrow(coded("block-dim-out-of-range"));
  expect(() => launch("mark", [2, 2])).toThrow(/one dimension/);
  expect(() => queue.launch(module.kernel("mark"), { blocks: 1, sharedBytes: 8 })).toThrow(/dynUBufSize/);
  expect(double.calls(/Launch|Event/)).toEqual([]);
});

test("lays arguments out as a C struct with nothing aligned below 4 bytes", (context) => {
  const double = onDouble(context);
  const { queue, launch } = double.open();
  const buffer = queue.createBuffer(4);
  launch("onCube", 1, {}, [
    { u8: 1 },
    { u16: 2 },
    { f32: 1 },
    buffer,
    new Uint8Array([7, 8, 9]),
    { i64: -2 },
  ]);
  launch("onCube", 1);
  const address = Buffer.from(BigUint64Array.of(buffer.handle).buffer).toString("hex");
  expect(double.launches().map(({ args }) => args)).toEqual([
    `01000000 02000000 0000803f 00000000 ${address} 07080900 00000000 feffffffffffffff`.replaceAll(" ", ""),
    "0000000000000000",
  ]);
});

test("splits a 310P mix kernel over two streams, between a fork and a join that it reuses", async (context) => {
  const double = onDouble(context, ATLAS_INFERENCE);
  const { queue, launch } = double.open({ schemMode: 1 });
  const out = queue.createBuffer(100);
  launch("mark", 100, {}, [out]);
  launch("mark", 100, {}, [out]);
  const steps = [
    "aclrtRecordEvent event1 stream1",
    "aclrtStreamWaitEvent stream2 event1",
    `aclrtLaunchKernelWithHostArgs mark stream1 blocks=54 attrs=${hex({ schemMode: 1, engineType: 0, blockDimOffset: 0 })}`,
    `aclrtLaunchKernelWithHostArgs mark stream2 blocks=46 attrs=${hex({ schemMode: 1, engineType: 1, blockDimOffset: 54 })}`,
    "aclrtRecordEvent event2 stream2",
    "aclrtStreamWaitEvent stream1 event2",
  ];
  expect(double.calls(/Launch|Record|Wait/).map((line) => line.split(" args=")[0])).toEqual([
    ...steps,
    ...steps,
  ]);
  expect(double.calls(/CreateStream/)).toHaveLength(2);
  await queue.synchronize();
});

test("runs each block of a split kernel once, in order with the queue's other work", async (context) => {
  const { queue, launch } = onDouble(context, ATLAS_INFERENCE).open();
  const [out, flag] = [queue.createBuffer(101), queue.createBuffer(4)];
  for (const [blocks, aic] of [
    [1, 1],
    [8, 8],
    [9, 8],
    [15, 8],
    [16, 9],
    [100, 54],
  ]) {
    launch("spin", 1, {}, [flag, { u32: 2 }]);
    queue.write(out, new Uint8Array(101));
    launch("mark", blocks, {}, [out]);
    expect((await queue.read(out)).join("")).toBe("1".repeat(aic).padEnd(blocks, "2").padEnd(101, "0"));
  }
});

test("splits no other kernel, and none on another product", (context) => {
  const inference = onDouble(context, ATLAS_INFERENCE);
  const { launch } = inference.open();
  launch("onVector", 100);
  launch("oneToOne", 8);
  expect(inference.launches().map(({ attrs }) => attrs)).toEqual([
    "null",
    hex({ engineType: 0, blockDimOffset: 0 }),
  ]);
  expect(inference.calls(/CreateStream/)).toHaveLength(1);
  const a2 = onDouble(context);
  a2.open().launch("oneToOne", 100);
  expect(a2.launches()).toMatchObject([{ blocks: 100, attrs: "null" }]);
});

test("refuses a blockDim above the limit of the kernel's own cores, unless asked to clamp", (context) => {
  const double = onDouble(context);
  const { queue, launch } = double.open({ cubeCores: 6, vectorCores: 10 });
  const out = queue.createBuffer(64);
  for (const [kernel, most] of Object.entries({ onCube: 6, onVector: 10, mark: 5, oneToOne: 6 })) {
    launch(kernel, most, {}, [out]);
    expect(() => launch(kernel, most + 1, {}, [out])).toThrow(
      coded("blocks-over-limit", new RegExp(`at most ${most},`)),
    );
    launch(kernel, 70_000, { clamp: true }, [out]);
  }
  expect(blocksOf(double)).toEqual([6, 6, 10, 10, 5, 5, 6, 6]);
  queue.update({ vectorCores: 0, clamp: true });
  expect(() => launch("onVector", 1)).toThrow(/limit of 0 vector cores. Raise the limit/);
  expect(() => launch("onCube", 7, { clamp: false })).toThrow(coded("blocks-over-limit"));
});

test("splits by the queue's limits, whose sum is the most that it takes", (context) => {
  const double = onDouble(context, ATLAS_INFERENCE);
  const { launch } = double.open({ cubeCores: 4, vectorCores: 3 });
  expect(() => launch("oneToOne", 8)).toThrow(/limit of 4 AI cores and 3 vector cores/);
  launch("oneToOne", 6);
  launch("oneToOne", 100, { clamp: true });
  expect(blocksOf(double)).toEqual([4, 2, 4, 3]);
});

test("lets blocks run in waves on a queue with all the cores, unless they have a barrier", (context) => {
  const double = onDouble(context, ATLAS_INFERENCE);
  for (const controls of [{}, { units: 8 }]) {
    const { launch } = double.open(controls);
    launch("onCube", 65_535);
    expect(() => launch("oneToOne", 9, { barrier: true })).toThrow(coded("barrier-hang"));
    launch("oneToOne", 9, { barrier: true, clamp: true });
  }
  expect(blocksOf(double)).toEqual([65_535, 8, 65_535, 8]);
});

test("keeps to a limit of the process where the stream has none", (context) => {
  const { queue, launch } = onDouble(context, { processLimits: [12, 24] }).open();
  expect(queue.granted()).toMatchObject({ units: 12, vectorCores: 24 });
  expect(() => launch("onCube", 13)).toThrow(coded("blocks-over-limit"));
});

test("takes a plan's controls as they are, and makes the launches that it shows", (context) => {
  const double = onDouble(context, ATLAS_INFERENCE);
  const kernels = [{ blocks: 7, blockUs: 1, kernelType: "mix" }];
  const tenants = [
    { name: "a", share: "50%", timeoutUs: 5, kernels },
    { name: "b", share: "rest" },
  ];
  const [{ controls }] = plan({
    version: 1,
    device: double.backend.devices()[0].description,
    tenants,
  }).tenants;
  const { queue, launch } = double.open(controls);
  const { cubeCores, vectorCores, attrs } = controls;
  expect(queue.granted()).toMatchObject({
    units: 4,
    cubeCores,
    vectorCores,
    attrs,
    ineffectiveAttrs: ["timeoutUs"],
  });
  launch("oneToOne", 7);
  expect(blocksOf(double)).toEqual(controls.kernels[0].launches.map(({ blockDim }) => blockDim));
  expect(blocksOf(double)).toHaveLength(2);
});
