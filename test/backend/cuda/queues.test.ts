import { expect, test } from "vitest";
import { Mask } from "../../../src/model/mask.ts";
import { cudaBackend } from "../../../src/vendors/cuda/backend/backend.node.ts";
import { cudaDevice } from "../../../src/vendors/cuda/devices/schema.ts";
import { plan } from "../../../src/verbs/plan/plan.ts";
import { cudaDouble } from "./double.ts";

const code = (expected: string) => expect.objectContaining({ code: expected });
const TENANTS = [
  { name: "chat", units: 10, priority: "high" },
  { name: "embed", share: "25%" },
  { name: "batch", share: "rest" },
];
const planned = (device: unknown, rest: object = {}) =>
  plan({ version: 1, device, tenants: TENANTS, ...rest } as never).tenants;

test.for([13000, 12080])(
  "describes the card from driver %i, without making a context",
  (VERSION, context) => {
    const { backend, calls } = cudaDouble(context, { VERSION, SMALLEST_GROUPS: 14 });
    expect(backend.devices()[0]?.description).toEqual({
      ...cudaDevice("h100"),
      memoryBytesPerSecond: undefined,
      title: "NVIDIA H100 80GB HBM3",
      smallestGroups: 14,
      memoryBytes: 256 * 2 ** 20,
      pci: "0000:c1:00.0",
      uuid: "GPU-00112233-4455-6677-8899-aabbccddeeff",
    });
    expect(calls(/Ctx/)).toEqual([]);
  },
);

test("knows a MIG instance by its own UUID, and not by its card's address", (context) => {
  const { description } = cudaDouble(context, { MIG: 1, VERSION: 13010 }).backend.devices()[0];
  expect(description).toMatchObject({
    uuid: "MIG-ab112233-4455-6677-8899-aabbccddeeff",
    migOf: "GPU-00112233-4455-6677-8899-aabbccddeeff",
    mpsClients: 60,
  });
  expect(description).not.toHaveProperty("pci");
});

test("says why it is unavailable", (context) => {
  expect(cudaDouble(context, { INIT_STATUS: 100 }).backend.availability().reason).toMatch(
    /cuInit failed with CUDA_ERROR_NO_DEVICE \(100\)/,
  );
  expect(cudaBackend({ library: "/no/libcuda.so.1" }).availability().reason).toContain("/no/libcuda.so.1");
});

test.for(["normal", "fine"])("gives all tenants of a %s plan parts of one split", (granularity, context) => {
  const { open, calls } = cudaDouble(context);
  const device = open();
  const before = calls(/Split/).length;
  const tenants = planned(device.info.description, { granularity });
  for (const { controls, units, mask } of tenants)
    expect(device.createQueue(controls).granted()).toEqual({ ...controls, units, mask, mps: false });
  const expected = granularity === "fine" ? "flags 1 minCount 2" : "flags 0 minCount 8";
  expect(calls(/Split/).slice(before)).toEqual([`cuDevSmResourceSplitByCount ${expected}`]);
  const parts = calls(/GenerateDesc/).flatMap((call) => call.split(" ").slice(1));
  expect(parts.length).toBe(granularity === "fine" ? 66 : 16);
  expect(new Set(parts).size).toBe(parts.length);
  expect(calls(/StreamCreate/)[0]).toBe(`cuGreenCtxStreamCreate sms ${tenants[0]?.units} priority -1`);
});

test.for([13000, 12020])(
  "makes an ordinary stream for an undivided tenant on driver %i",
  (VERSION, context) => {
    const { open, calls } = cudaDouble(context, { VERSION });
    const [tenant] = planned("h100", { tenants: [{ name: "all", priority: "high" }] });
    const queue = open().createQueue(tenant?.controls);
    expect(queue.granted()).toMatchObject({ units: 132, mask: null, priority: -1 });
    expect(Object.keys(queue.handles())).not.toContain("greenContext");
    expect(calls(/Create/)).toEqual(["cuStreamCreateWithPriority sms 132 priority -1"]);
  },
);

test("takes a mask as text or as a Mask, groups, and a split of another size", (context) => {
  const { open } = cudaDouble(context);
  for (const [controls, units, mask] of [
    [{ mask: "8-23" }, 16, "8-23"],
    [{ mask: Mask.range(112, 131) }, 20, "112-131"],
    [{ mask: "0xc", granularity: "fine" }, 2, "2-3"],
    [{ groups: [3, 1] }, 16, "8-15,24-31"],
    [{ remainder: true }, 12, "120-131"],
    [{ split: { minCount: 10 }, groups: [1], remainder: true }, 20, "16-31,128-131"],
  ] as const)
    expect(open().createQueue(controls).granted()).toMatchObject({ units, mask: Mask.parse(mask).toHex() });
});

test("refuses wrong controls before it makes anything", (context) => {
  const { open, calls } = cudaDouble(context);
  const device = open();
  for (const [controls, message] of [
    [{ groups: [15] }, "no group 15"],
    [{ groups: [1, 1] }, "named twice"],
    [{ groups: [] }, "at least one group"],
    [{ groups: "0" }, "groups: Expected a list"],
    [{ mask: "0x0" }, "at least one group"],
    [{ mask: "120-140" }, "SMs 0-131"],
    [{ mask: 255 }, "Expected a Mask"],
    [{ mask: "0-7", groups: [0] }, "not both"],
    [{ remainder: true, granularity: "fine" }, "no remainder"],
    [{ split: { minCount: 8, flags: 0 }, granularity: "fine", groups: [0] }, "contradicts"],
    [{ split: { minCount: 200 }, groups: [0] }, "CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION (915)"],
    [{ priority: "hihg" }, 'Did you mean "high"'],
  ] as const)
    expect(() => device.createQueue(controls)).toThrow(message);
  expect(calls(/Create/)).toEqual([]);
});

test("refuses what the driver would round or clamp, and reports it under best effort", (context) => {
  const device = cudaDouble(context).open();
  for (const [controls, granted] of [
    [{ mask: "0-9" }, { units: 16, mask: "0xffff" }],
    [{ priority: -9 }, { priority: -5 }],
    [{ priority: 1 }, { priority: 0 }],
    [{ priority: "low" }, { priority: 0 }],
  ] as const) {
    expect(() => device.createQueue(controls)).toThrow(code("unsupported-control"));
    const queue = device.createQueue(controls, { bestEffort: true });
    expect(queue.granted()).toMatchObject(granted);
    expect(queue.downgrades.map(({ path }) => path)).toEqual(Object.keys(controls));
  }
});

test("refuses a plan that expects another split than the driver makes", (context) => {
  const device = cudaDouble(context, { SMALLEST_GROUPS: 14 }).open();
  const create = () => device.createQueue(planned("h100")[0]?.controls);
  expect(create).toThrow(code("split-mismatch"));
  expect(create).toThrow(/expects 15 groups .* made 14 groups of 8 SMs and a remainder of 20/);
  expect(device.createQueue(planned(device.info.description)[0]?.controls).granted().units).toBe(16);
});

test("refuses a second split while the first is in use", (context) => {
  const device = cudaDouble(context).open();
  const [first, fine] = [device.createQueue({ groups: [0] }), { mask: "0-1", granularity: "fine" }];
  expect(() => device.createQueue(fine)).toThrow(code("split-in-use"));
  first.dispose();
  expect(device.createQueue(fine).granted().units).toBe(2);
});

test("reuses green contexts, and keeps only some that are unused", (context) => {
  const { open, calls } = cudaDouble(context);
  const device = open();
  const held = device.createQueue({ groups: [0], granularity: "fine" });
  for (let group = 0; group < 60; group++)
    for (let again = 0; again < 2; again++)
      device.createQueue({ groups: [group], granularity: "fine" }).dispose();
  expect([calls(/GreenCtxCreate/).length, calls(/GreenCtxDestroy/).length]).toEqual([60, 28]);
  expect(held.granted().units).toBe(2);
});

test("makes a green context current to create its stream on CUDA 12.4", (context) => {
  const { open, calls } = cudaDouble(context, { VERSION: 12040 });
  open().createQueue({ groups: [0] });
  expect(calls(/SetCurrent|StreamCreate/)).toEqual([
    "cuCtxSetCurrent primary",
    "cuCtxSetCurrent green",
    "cuStreamCreateWithPriority sms 8 priority 0",
    "cuCtxSetCurrent primary",
  ]);
});

test("refuses a partition on a driver without green contexts", (context) => {
  const device = cudaDouble(context, { VERSION: 12020 }).open();
  expect(device.info.description).toMatchObject({ name: "h100", units: 132, alignment: 8 });
  expect(() => device.createQueue({ groups: [0] })).toThrow(/no green contexts.*CUDA 12.4/);
  expect(device.createQueue({ groups: [0] }, { bestEffort: true }).granted().units).toBe(132);
});

test("puts back another library's context after each call", (context) => {
  const { open, calls } = cudaDouble(context, { FOREIGN_CONTEXT: 1 });
  const device = open();
  const queue = device.createQueue({ groups: [0] });
  queue.readSync(queue.createBuffer(4));
  device.dispose();
  expect(
    calls(/SetCurrent/)
      .join("")
      .replaceAll("cuCtxSetCurrent", ""),
  ).toMatch(/^( primary foreign)+$/);
});
