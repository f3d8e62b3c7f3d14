import { expect, test, vi } from "vitest";
import { ascendBackend } from "../../../src/vendors/ascend/backend/backend.node.ts";
import { ATLAS_INFERENCE, IMAGE, onDouble, skipWithoutAddon } from "./double.ts";

test("describes a device by its SoC name and live core counts, without starting it", (context) => {
  const { backend, calls } = onDouble(context, { soc: "Ascend910B4-1", cores: [5, 10], devices: 2 });
  const description = { vendor: "ascend", family: "a2", units: 5, vectorCores: 10, memoryBytes: 2 ** 35 };
  expect(backend.devices()).toMatchObject(
    [0, 1].map((index) => ({ index, name: "Ascend910B4-1", units: 5, description })),
  );
  expect(calls(/SetDevice/)).toEqual([]);
});

test("sets a device for a moment if the runtime answers only then", (context) => {
  const { backend, liveHandles } = onDouble(context, { queriesNeedContext: true });
  expect(backend.devices()).toHaveLength(1);
  expect(liveHandles()).toBe(0);
});

test("launches on a SoC that the catalogue lacks, with no description", (context) => {
  const double = onDouble(context, { soc: "Ascend999" });
  const { device, launch } = double.open();
  launch("oneToOne", 30);
  expect(device.info.description).toBeNull();
  expect(double.launches()).toMatchObject([{ blocks: 30 }]);
});

test("says why there is no device", (context) => {
  expect(onDouble(context, { devices: 0 }).backend.availability().reason).toMatch(
    /RT_NO_DEVICE.*No valid device/,
  );
  const old = onDouble(context, { flags: ["-DaclrtLaunchKernelWithHostArgs=hidden"] });
  expect(old.backend.availability().reason).toMatch(/no aclrtLaunchKernelWithHostArgs. CANN 8.5 or later/);
});

test("says which library is missing", (context) => {
  skipWithoutAddon(context);
  expect(ascendBackend({ library: "/no/such/libacl_rt.so" }).availability().reason).toContain(
    "/no/such/libacl_rt.so",
  );
});

test("looks in both of the vendor's default folders, unless ASCEND_HOME_PATH names one", (context) => {
  skipWithoutAddon(context);
  context.onTestFinished(() => vi.unstubAllEnvs());
  const foldersWith = (home) => {
    vi.stubEnv("ASCEND_HOME_PATH", home);
    return ascendBackend()
      .availability()
      .reason.match(/\S+(?=\/lib64\/libacl_rt)/g);
  };
  expect(foldersWith("")).toEqual(["/usr/local/Ascend/cann", "/usr/local/Ascend/ascend-toolkit/latest"]);
  expect(foldersWith("/opt/cann")).toEqual(["/opt/cann"]);
});

test("sets, changes and lifts a stream's limits, and reads them back", (context) => {
  const { open, calls } = onDouble(context);
  const { queue } = open({ units: 6 });
  expect(calls(/ResLimit/)).toEqual([
    "aclrtSetStreamResLimit stream1 cube 6",
    "aclrtSetStreamResLimit stream1 vector 12",
  ]);
  queue.update({ cubeCores: 3 });
  expect(queue.granted()).toMatchObject({ units: 3, cubeCores: 3, vectorCores: 12 });
  expect(() => queue.update({ vectorCores: null })).toThrow("A null does not reset");
  queue.update({ cubeCores: 24 });
  expect(queue.granted()).toMatchObject({ units: 24, vectorCores: 12 });
});

test("refuses more cores than there are, or leaves that limit out under best effort", (context) => {
  const { open, liveHandles } = onDouble(context);
  const { device } = open();
  const before = liveHandles();
  expect(() => device.createQueue({ cubeCores: 25 })).toThrow(/It has 24 AI cores, not 25/);
  for (const controls of [
    { cubeCores: 0 },
    { units: "4" },
    { units: 1, cubeCores: 1 },
    { attrs: { rsv: 1 } },
  ])
    expect(() => device.createQueue(controls)).toThrow(expect.objectContaining({ name: "InputError" }));
  expect(liveHandles()).toBe(before);
  const queue = device.createQueue({ cubeCores: 25, vectorCores: 4 }, { bestEffort: true });
  expect(queue.granted()).toMatchObject({ units: 24, vectorCores: 4 });
  expect(queue.downgrades).toMatchObject([{ path: "cubeCores" }]);
});

test("puts the limits back when a change fails half way", (context) => {
  const { queue } = onDouble(context, {
    fail: { call: "aclrtSetStreamResLimit", status: 507000, after: 3 },
  }).open({ units: 6 });
  expect(() => queue.update({ units: 2, schemMode: 1 })).toThrow(/RT_INTERNAL_ERROR/);
  const { units, vectorCores, attrs } = queue.granted();
  expect([units, vectorCores, attrs]).toEqual([6, 12, {}]);
});

test("works without limits on a runtime that lacks them", (context) => {
  const { queue } = onDouble(context, { flags: ["-DWITHOUT_LIMITS"] }).open({ cubeCores: null });
  expect(queue.granted().units).toBe(24);
  expect(() => queue.update({ units: 4 })).toThrow(/no limits for streams/);
});

test("loads a binary under the magic asked for, and reads each kernel's type", (context) => {
  const { open, calls } = onDouble(context);
  const { queue, module } = open();
  expect(module.kernel("onVector").facts).toEqual({ kernelType: "vector", coresPerBlock: null });
  expect(module.kernel("mark").facts).toEqual({ kernelType: "mix", coresPerBlock: { aic: 1, aiv: 2 } });
  queue.loadModule(IMAGE, { magic: "vector" });
  expect(calls(/LoadFromData/).map((line) => line.split("=")[1])).toEqual(["0", "41415246"]);
  expect(() => queue.loadModule(IMAGE, { magic: "mix" })).toThrow(/"aicore", "cube" or "vector"/);
  expect(() => queue.loadModule("kernel.o")).toThrow(/not text or a path/);
});

test("gives an error the runtime's own text, and none left from an earlier call", (context) => {
  const { queue } = onDouble(context, { isInitialised: true }).open();
  expect(() => queue.createBuffer(2 ** 40)).toThrow(
    expect.objectContaining({
      call: "aclrtMalloc",
      status: 207001,
      message: "aclrtMalloc failed with ACL_ERROR_RT_MEMORY_ALLOCATION (207001). EE1001: Out of memory.",
    }),
  );
});

test("reports a kernel's failure at every kind of wait, on that queue alone", async (context) => {
  const { open } = onDouble(context);
  const waits = [
    (queue) => queue.synchronize(),
    (queue) => queue.synchronizeSync(),
    (queue) => queue.synchronizeSync({ timeoutMs: 1000 }),
    (queue) => queue.record().wait(),
    (queue) => queue.record().waitSync(),
    (queue) => queue.read(queue.createBuffer(4)),
    (queue) => queue.readSync(queue.createBuffer(4)),
  ];
  for (const wait of waits) {
    const { device, queue, launch } = open();
    launch("fault", 1);
    await expect(async () => wait(queue)).rejects.toThrow(/RT_AICORE_EXCEPTION \(507015\).*met an exception/);
    await wait(device.createQueue());
  }
});

test("keeps a failure that a disposal came upon first", (context) => {
  const { queue, module, launch } = onDouble(context).open();
  launch("fault", 1);
  module.dispose();
  expect(() => queue.synchronizeSync()).toThrow(/RT_AICORE_EXCEPTION/);
});

test("reports a failure on the side stream", async (context) => {
  const { queue, launch } = onDouble(context, ATLAS_INFERENCE).open();
  launch("vectorFault", 9);
  await expect(queue.synchronize()).rejects.toThrow(/RT_VECTOR_CORE_EXCEPTION/);
});

test("leaks nothing when a split fails at any of its calls", async (context) => {
  const failures = [
    { call: "aclrtCreateStreamWithConfig", after: 1 },
    ...["CreateEventExWithFlag", "RecordEvent", "StreamWaitEvent", "LaunchKernelWithHostArgs"].flatMap(
      (name) => [0, 1].map((after) => ({ call: `aclrt${name}`, after })),
    ),
  ];
  for (const failure of failures) {
    const { open, liveHandles } = onDouble(context, {
      ...ATLAS_INFERENCE,
      fail: { ...failure, status: 507000 },
    });
    const { device, queue, launch } = open();
    const args = [queue.createBuffer(16)];
    expect(() => launch("mark", 16, {}, args)).toThrow(expect.objectContaining({ call: failure.call }));
    launch("mark", 16, {}, args);
    device.dispose();
    await vi.waitFor(() => expect(liveHandles()).toBe(0));
  }
});

test("sets the context for each call, and gives the thread its own back", async (context) => {
  const { open, calls } = onDouble(context, { devices: 2 });
  const [first, second] = [open({}, 0), open({}, 1)];
  for (const { queue, launch } of [second, first, second]) {
    launch("onCube", 1);
    await queue.synchronize();
  }
  second.device.dispose();
  const switches = calls(/SetCurrentContext/).map((line) => line.at(-1));
  expect(switches.join("")).toMatch(/^0(10)+0$/);
});

test("releases abandoned work on another thread, resets the device last, and never finalises", async (context) => {
  const { open, calls, liveHandles } = onDouble(context, { isInitialised: true });
  const { device, queue, launch } = open();
  launch("spin", 1, {}, [queue.createBuffer(4), { u32: 300 }]);
  device.dispose();
  expect(calls(/Free|UnLoad|Destroy|Reset/)).toEqual([]);
  await vi.waitFor(() => expect(liveHandles()).toBe(0), 5000);
  expect(calls().at(-1)).toBe("aclrtResetDevice 0");
  expect(calls(/aclFinalize/)).toEqual([]);
});
