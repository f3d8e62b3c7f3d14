import fc from "fast-check";
import { expect, test } from "vitest";
import { ascend, findDevice, plan } from "../../src/index.ts";
import { coremask } from "../support/cli.ts";
import { codes } from "../support/findings.ts";

const kernel = (blocks, controls) => ({ blocks, threads: 1, blockUs: 1, ...controls });
const on = (device, ...tenants) =>
  plan({ device, tenants: tenants.map((tenant, index) => ({ name: `t${index}`, ...tenant })) });
const findings = (result) => codes(result).filter((code) => code !== "advisory-limits");

test("shares become cube and vector limits, which are said to be advisory", () => {
  const result = on("ascend-910b2", { share: "25%" }, { share: "rest" });
  expect(result.tenants).toMatchObject([
    { mask: null, units: 6, controls: { cubeCores: 6, vectorCores: 12 } },
    { mask: null, units: 18, controls: { cubeCores: 18, vectorCores: 36 } },
  ]);
  expect(codes(result)).toEqual(["advisory-limits"]);
  expect(on("910a", { units: 2 }).tenants[0].controls.vectorCores).toBeNull();
});

test("vector limits are in proportion, and never add up to more than the device has", () => {
  const sizes = fc.array(fc.integer({ min: 1, max: 5 }), { minLength: 1, maxLength: 8 });
  fc.assert(
    fc.property(sizes, fc.nat(3), fc.integer({ min: 1, max: 50 }), (asks, spare, vectorCores) => {
      const units = asks.reduce((sum, ask) => sum + ask, spare);
      const { tenants } = on(
        { ...findDevice("310p3"), units, vectorCores },
        ...asks.map((ask) => ({ units: ask })),
      );
      const total = tenants.reduce((sum, { controls }) => sum + controls.vectorCores, 0);
      expect(spare > 0 ? total <= vectorCores : total === vectorCores).toBe(true);
      for (const { controls } of tenants) {
        expect(Math.abs(controls.vectorCores - (controls.cubeCores * vectorCores) / units)).toBeLessThan(1);
      }
    }),
  );
});

test("several devices get the variable, in a form that the runtime reads", () => {
  const { tenants } = plan({ device: "910b2", gpus: 3, tenants: [{ name: "a", share: "50%", gpus: 2 }] });
  expect(ascend.readVisibleDevices(tenants[0].env.ASCEND_RT_VISIBLE_DEVICES, { devices: 3 })).toEqual({
    visible: tenants[0].slices.map(({ gpu }) => gpu),
    diagnostics: [],
  });
  expect(on("910b2", { units: 1 }).tenants[0].env).toEqual({});
});

test("a kernel's timeout of either kind overrides its tenant's of either kind", () => {
  const kinds = (value) => [{}, { timeout: value }, { timeoutUs: value }];
  for (const tenant of kinds(7)) {
    for (const own of kinds(0)) {
      const winner = { ...(Object.keys(own).length > 0 ? own : tenant) };
      if ("timeoutUs" in winner) winner.timeoutUs = BigInt(winner.timeoutUs);
      expect(ascend.resolveControls(tenant, own).attrs).toStrictEqual(winner);
      expect(ascend.resolveControls(tenant, { ...tenant, ...own }).attrs).toStrictEqual(winner);
    }
  }
});

test("a scenario takes all 64 bits of timeoutUs as text, and nothing that would be cut", () => {
  const timeoutUs = "18446744073709551615";
  expect(on("910b2", { timeoutUs }).tenants[0].controls.attrs).toEqual({ timeoutUs });
  expect(() => on("910b2", { timeoutUs: "18446744073709551616" })).toThrow(/at most 18446744073709551615/);
  expect(() => on("910b2", { timeoutUs: 2 ** 60 })).toThrow(/in quotes/);
  expect(() => on("910b2", { timeoutUs: "5us" })).toThrow(/decimal digits/);
  expect(() => on("910b2", { timeoutUs: 1, timeout: 1 })).toThrow(/cannot stand beside timeout/);
});

test("what a product ignores is reported once, where it was written", () => {
  const tenant = { localMemorySize: 64, kernels: [kernel(1), kernel(1, { timeout: 1 }), kernel(65536)] };
  expect(on("310p3", tenant).diagnostics).toMatchObject([
    { code: "attribute-no-effect", path: "tenants[0]" },
    { code: "timeout-ignored", path: "tenants[0].kernels[1]" },
    { code: "block-dim-out-of-range", path: "tenants[0].kernels[2]" },
    { code: "advisory-limits" },
  ]);
});

test("a mix kernel is split by its slice's cores, and one with too many blocks is reported", () => {
  const result = on(
    "310p3",
    { units: 4, kernelType: "mix", kernels: [kernel(6)] },
    { units: 4, kernels: [kernel(5)] },
  );
  expect(result.tenants[0].controls.kernels[0].launches.map(({ blockDim }) => blockDim)).toEqual([4, 2]);
  expect(result.diagnostics).toMatchObject([
    { code: "blocks-over-limit", tenant: "t1" },
    { code: "advisory-limits" },
  ]);
});

test.each([
  [{}, {}, ["barrier-deadlock"]],
  [{ schemMode: 1 }, { schemMode: 1 }, []],
  [{}, { barrier: false }, []],
  [{}, { kernelType: "vector" }, []],
  [{ kernelType: "mix" }, { kernelType: "vector", kernels: [kernel(17)] }, ["barrier-deadlock"]],
  [{}, { kernels: [kernel(8)] }, []],
  [{ barrier: false }, { kernels: [kernel(25)] }, ["barrier-hang"]],
])(
  "barriers deadlock only outside batch mode, and only if cores run out: %j beside %j",
  (first, second, expected) => {
    const tenant = { barrier: true, kernels: [kernel(16)] };
    expect(findings(on("910b2", { ...tenant, ...first }, { ...tenant, ...second }))).toEqual(expected);
  },
);

test("batch mode is advised only on a product that has it", () => {
  const tenant = { barrier: true, kernels: [kernel(2)] };
  const advice = (name) =>
    on({ ...findDevice(name), units: 2 }, tenant, tenant).diagnostics.find(
      ({ code }) => code === "barrier-deadlock",
    ).message;
  expect(advice("910b2")).toMatch(/Set schemMode: 1 on "t0" and "t1"\.$/);
  expect(advice("310b1")).toMatch(/rest\. This product drops batch mode/);
});

test("the streams format shows the calls", async () => {
  const { stdout } = await coremask("plan -d 910b2 a=25%:schemMode=1 --format streams");
  expect(stdout).toMatch(
    /CUBE_CORE, 6\);\n.*VECTOR_CORE, 12\);\n.*InCurrentThread.*\neach launch: schemMode=1/,
  );
});
