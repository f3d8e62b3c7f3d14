import { spawnSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { DriverError } from "../../../src/base/errors.ts";
import { Mask } from "../../../src/model/mask.ts";
import { catalogue, findDevice } from "../../../src/vendors/devices.ts";
import { plan } from "../../../src/verbs/plan/plan.ts";
import { simulatedBackend } from "../../../src/verbs/simulated-backend/backend.ts";
import { fromRoot } from "../../support/files.ts";
import { DEVICES, failure, kernelOf, open } from "./support.ts";

test("lists the GPUs asked for, with descriptions that can be planned", () => {
  const backend = simulatedBackend({ device: "mi300x", gpus: 2 });
  const listed = { backend: "simulated", isSimulated: true, description: findDevice("mi300x") };
  expect(backend.devices()).toMatchObject([listed, { ...listed, index: 1 }]);
  for (const options of [
    undefined,
    {},
    { device: "h1000" },
    { device: "h100", seed: -1 },
    { device: "h100", gpu: 1 },
  ])
    expect(() => simulatedBackend(options)).toThrow(failure({ name: "InputError" }));
});

describe("controls", () => {
  test("of every planned tenant are taken as they are, on every device of the catalogue", () => {
    const divided = [
      { name: "a", share: "40%", priority: "high" },
      { name: "b", share: "rest" },
    ];
    let granted = 0;
    for (const { device } of catalogue()) {
      for (const scenario of [
        { tenants: divided },
        { tenants: divided, granularity: "fine" },
        { tenants: [{ name: "all" }] },
      ]) {
        const opened = open(device);
        for (const { controls, units, mask } of plan({ device, ...scenario }).tenants) {
          const given = opened.createQueue(JSON.parse(JSON.stringify(controls))).granted();
          expect([device.name, given.units, given.mask ?? mask]).toEqual([device.name, units, mask]);
          granted++;
        }
      }
    }
    expect(granted).toBeGreaterThan(4 * catalogue().length);
  });

  test.each([
    ["mi300x", { mask: "0-31" }, { units: 32, mask: "0xffffffff" }],
    ["h100", { mask: Mask.range(8, 23), priority: "high" }, { units: 16, mask: "0xffff00", priority: -1 }],
    ["mi300x", { mask: structuredClone(Mask.full(32)) }, { units: 32, mask: "0xffffffff" }],
    ["h100", { mask: structuredClone(Mask.range(8, 23)) }, { units: 16, mask: "0xffff00" }],
    ["h100", { mask: "0-1", granularity: "fine" }, { units: 2, priority: 0 }],
    ["h100", { groups: [0], remainder: true }, { units: 20 }],
    ["ascend-910b3", { units: 5, schemMode: 1 }, { cubeCores: 5, vectorCores: 10, attrs: { schemMode: 1 } }],
    ["adreno-740", { perfHint: "low", priority: "high" }, { perfHint: "low", priority: "high" }],
    ["adreno-740", {}, { perfHint: "high", priority: null }],
  ])("on %s may be written as %j", (device, controls, granted) => {
    expect(open(device).createQueue(controls).granted()).toMatchObject(granted);
  });

  test.each([
    ["mi300x", { priority: "high" }, "unsupported-control"],
    ["mi300x", { mask: "0-3" }, "unrestricted-die"],
    ["h100", { mask: "0-3" }, "unsupported-control"],
    ["h100", { mask: "0-139" }, "sm-out-of-range"],
    ["h100", { groups: [15] }, "invalid-value"],
    ["h100", { groups: [1, 1] }, "invalid-value"],
    ["h100", { groups: [1], mask: "0-7" }, "invalid-value"],
    ["h100", { split: { minCount: 8 } }, "invalid-value"],
    ["h100", { split: { minCount: 133 }, groups: [0] }, "invalid-value"],
    ["h100", { groups: [] }, "invalid-value"],
    ["h100", { split: { minCount: 8, groups: 16 }, groups: [0] }, "split-mismatch"],
    ["h100", { priority: "low" }, "unsupported-control"],
    ["ascend-910b3", { units: 99 }, "unsupported-control"],
    ["adreno-740", { mask: "0" }, "unsupported-control"],
    ["adreno-740", { perfHint: "fast" }, "invalid-value"],
    [{ ...findDevice("adreno-740"), hints: [] }, { perfHint: "low" }, "unsupported-control"],
  ])("that cannot hold are refused (%#)", (device, controls, code) => {
    expect(() => open(device).createQueue(controls)).toThrow(failure({ code }));
  });

  test("that only a plan's packed list states are refused, as on a driver", () => {
    const { controls } = plan({ device: "adreno-740", tenants: [{ name: "a", perfHint: "low" }] }).tenants[0];
    expect(() => open("adreno-740").createQueue({ contextProperties: controls.contextProperties })).toThrow(
      "It sets perfHint, which the controls lack",
    );
  });

  test("under best effort widen a mask to whole groups, and say so", () => {
    const queue = open("h100").createQueue({ mask: "0-3", priority: -9 }, { bestEffort: true });
    expect(queue.granted()).toMatchObject({ units: 8, priority: -5 });
    expect(queue.downgrades.map(({ path }) => path)).toEqual(["priority", "mask"]);
  });
});

describe("a kernel", () => {
  test("gets its buffers, copies of its other arguments, and its launch", () => {
    const queue = open("h100").createQueue();
    const [buffer, raw, seen] = [queue.createBuffer(2), Buffer.from([7, 8]), []];
    const run = (args, launch) => {
      seen.push(
        args.map((bytes) => [...new Uint8Array(bytes.buffer)]),
        launch,
      );
      for (const bytes of args) bytes.fill(9);
    };
    queue.launch(kernelOf(queue, { blockUs: 1, run }), { blocks: [2, 3], args: [buffer, { u16: 258 }, raw] });
    expect(seen).toEqual([
      [
        [0, 0],
        [2, 1],
        [7, 8],
      ],
      { blocks: [2, 3, 1], threads: [1, 1, 1], sharedBytes: 0 },
    ]);
    expect([...queue.readSync(buffer), ...raw]).toEqual([9, 9, 7, 8]);
  });

  test("that throws fails the next wait with the vendor's fault, and keeps the cause", async () => {
    const queue = open("h100").createQueue();
    const cause = new RangeError("too far");
    const run = () => {
      throw cause;
    };
    queue.launch(kernelOf(queue, { blockUs: 1, run }), { blocks: 1 });
    await expect(queue.synchronize()).rejects.toMatchObject({
      statusName: "CUDA_ERROR_LAUNCH_FAILED",
      cause,
    });
  });

  test.each([
    [{}, "blockUs"],
    [{ blockUs: -1 }, 'blockUs of "work"'],
    [{ blockUs: () => Number.NaN }, 'blockUs of "work"'],
    [{ blockUs: 1, rnu: () => {} }, "module.work"],
    [{ blockUs: 1, kernelType: "tensor" }, "module.work.kernelType"],
  ])("that is malformed is refused with its place (%#)", (definition, words) => {
    const queue = open("h100").createQueue();
    expect(() => queue.launch(kernelOf(queue, definition), { blocks: 1 })).toThrow(words);
  });

  test("that the device could never run is refused at its launch, before it computes", () => {
    const queue = open("h100").createQueue();
    const kernel = kernelOf(queue, { blockUs: 1, run: () => expect.unreachable() });
    expect(() => queue.launch(kernel, { blocks: 1, threads: 4096 })).toThrow(
      failure({ code: "block-too-large" }),
    );
    expect(() => queue.launch(kernel, { blocks: [2 ** 30, 4] })).toThrow(failure({ code: "limit-exceeded" }));
    queue.synchronizeSync();
  });

  test("on Ascend is refused past its queue's limit, or sees its clamped blocks", () => {
    const queue = open("ascend-910b3").createQueue({ units: 4 });
    const seen = [];
    const kernel = kernelOf(queue, {
      blockUs: 1,
      kernelType: "cube",
      run: (_, { blocks }) => seen.push(blocks),
    });
    expect(() => queue.launch(kernel, { blocks: 5 })).toThrow(failure({ code: "blocks-over-limit" }));
    queue.launch(kernel, { blocks: 5, attrs: { clamp: true } });
    expect([seen, kernel.facts]).toEqual([[[4, 1, 1]], { kernelType: "cube" }]);
  });
});

describe("failNext", () => {
  test.each(DEVICES)("on %s injects every documented status, by name and by number, once", (device) => {
    const backend = simulatedBackend({ device });
    const queue = backend.open().createQueue();
    expect(Object.keys(backend.statuses).length).toBeGreaterThan(10);
    for (const [statusName, status] of Object.entries(backend.statuses)) {
      for (const given of [statusName, status]) {
        backend.failNext(given);
        expect(() => queue.createBuffer(1)).toThrow(failure({ status, statusName }));
        queue.createBuffer(1);
      }
    }
  });

  test.each([
    ["mi300x", 0x1008, "HSA_STATUS_ERROR_OUT_OF_RESOURCES", "hipExtStreamCreateWithCUMask"],
    ["h100", 915, "CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION", "cuGreenCtxStreamCreate"],
    ["ascend-910b3", 207008, "ACL_ERROR_RT_NO_STREAM_RESOURCE", "aclrtCreateStreamWithConfig"],
    ["adreno-740", -6, "CL_OUT_OF_HOST_MEMORY", "clCreateContext"],
  ])("on %s makes %i a DriverError that names %s", (name, status, statusName, call) => {
    const backend = simulatedBackend({ device: name });
    for (const expected of [DriverError, failure({ status, statusName, call })]) {
      backend.failNext(status, { on: "createQueue" });
      const device = backend.open();
      expect(() => device.createQueue()).toThrow(expected);
    }
  });

  test("fails just the operation that it names", () => {
    const steps = {
      open: ({ backend }) => backend.open(),
      createQueue: ({ open }) => open.createQueue(),
      update: ({ createQueue }) => createQueue.update({ perfHint: "low" }),
      createBuffer: ({ createQueue }) => createQueue.createBuffer(8),
      loadModule: ({ createQueue }) => createQueue.loadModule({ work: { blockUs: 1 } }),
      kernel: ({ loadModule }) => loadModule.kernel("work"),
      write: ({ createQueue, createBuffer }) => createQueue.write(createBuffer, new Uint8Array(8)),
      copy: ({ createQueue, createBuffer }) =>
        createQueue.copy(createBuffer, createBuffer, { toOffset: 4, length: 4 }),
      launch: ({ createQueue, kernel }) => createQueue.launch(kernel, { blocks: 1 }),
      record: ({ createQueue }) => createQueue.record(),
      wait: ({ record }) => record.waitSync(),
      read: ({ createQueue, createBuffer }) => createQueue.readSync(createBuffer),
    };
    for (const on of Object.keys(steps)) {
      const made = { backend: simulatedBackend({ device: "adreno-740" }) };
      made.backend.failNext("CL_OUT_OF_RESOURCES", { on });
      for (const [name, step] of Object.entries(steps)) {
        if (name === on) expect(() => step(made)).toThrow(failure({ name: "OpenClError", status: -5 }));
        made[name] = step(made);
      }
    }
  });

  test("lets some through first, and what fails changes nothing", () => {
    const backend = simulatedBackend({ device: "adreno-740" });
    const queue = backend.open().createQueue();
    backend.failNext("CL_OUT_OF_HOST_MEMORY", { on: "update", after: 1 });
    queue.update({ perfHint: "normal" });
    expect(() => queue.update({ perfHint: "low" })).toThrow(failure({ call: "clSetPerfHintQCOM" }));
    expect(queue.granted().perfHint).toBe("normal");
  });

  test("refuses another vendor's status, success, and an unknown operation", () => {
    const backend = simulatedBackend({ device: "h100" });
    for (const args of [["CL_OUT_OF_RESOURCES"], [0], [2, { on: "malloc" }], [2, { after: -1 }]])
      expect(() => backend.failNext(...args)).toThrow(failure({ code: "invalid-argument" }));
    expect(() => backend.failNext("CUDA_ERROR_OUT_OF_MEMROY")).toThrow("CUDA_ERROR_OUT_OF_MEMORY");
  });
});

test("the example runs on the simulated backend by default", () => {
  const { stdout, stderr } = spawnSync(process.execPath, [fromRoot("examples/backend.mjs")], {
    encoding: "utf8",
  });
  expect([stderr, stdout]).toEqual(["", "h100, on 36 of 132 units: 2 4 6 8\n"]);
});

test("the example says why a backend is not available", () => {
  const { status, stderr } = spawnSync(process.execPath, [fromRoot("examples/backend.mjs"), "cuda"], {
    encoding: "utf8",
    env: { ...process.env, COREMASK_ADDON: "absent.node" },
  });
  expect([status, stderr]).toEqual([1, expect.stringMatching(/^There is no native addon at .*\n$/)]);
});
