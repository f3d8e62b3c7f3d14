import { describe, expect, test } from "vitest";
import { tenantsFromArguments } from "../../src/input/scenario/arguments.ts";
import { Mask } from "../../src/model/mask.ts";
import { findDevice } from "../../src/vendors/devices.ts";
import { plan } from "../../src/verbs/plan/plan.ts";

const planOf = (device, asks, gpus = 1) =>
  plan({ device, gpus, tenants: tenantsFromArguments(asks.split(" ")) });
const codes = ({ diagnostics }) =>
  diagnostics.filter(({ severity }) => severity !== "info").map(({ code }) => code);
const column = ({ tenants }, member) => tenants.map((tenant) => tenant[member]);
const ranges = (result) => column(result, "mask").map((mask) => Mask.parse(mask).toRanges());
const many = (count, ask) => Array.from({ length: count }, (_, index) => `t${index}=${ask}`).join(" ");

describe("one GPU", () => {
  test("a tie goes to slices, which are runs of bits", () => {
    const result = planOf("mi300x", "a=32 b=64");
    expect(ranges(result)).toEqual(["0-31", "32-95"]);
    expect(result.tenants[1].env).toEqual({ HSA_CU_MASK: "0:32-95" });
    expect(result.tenants[1].controls.hip).toEqual([0, 0xffffffff, 0xffffffff, 0, 0, 0, 0, 0, 0, 0]);
  });

  test("whole engines beat slices where slices would round down", () => {
    expect(column(planOf("mi300x", many(4, "25%")), "effectiveUnits")).toEqual([72, 72, 72, 72]);
    expect(column(planOf("radeon-vii", many(2, "50%")), "effectiveUnits")).toEqual([30, 30]);
  });

  test("small tenants use the CUs whose engine is unknown", () => {
    const result = planOf("mi300x", "a=16 b=rest");
    expect(ranges(result)).toEqual(["288-303", "0-287"]);
    expect(column(result, "effectiveUnits")).toEqual([16, 288]);
  });

  test("rounding is reported in both directions", () => {
    const up = planOf("mi300x", "a=10% b=5");
    expect([column(up, "roundingUnits"), codes(up)]).toEqual([[3.2, 3], []]);
    const down = planOf("rx7900xtx", many(5, "20%"));
    expect(Math.min(...column(down, "roundingUnits"))).toBe(-1.2);
    expect(codes(down)).toContain("rounded-down");
  });

  test("planned masks avoid fixed ones, which are taken as given", () => {
    const result = planOf("radeon-vii", "a=0-7 b=4-11 c=rest");
    expect([ranges(result), codes(result)]).toEqual([
      ["0-7", "4-11", "12-59"],
      ["overlap", "overlap"],
    ]);
  });

  test("a fixed mask that the runtime would drop is an error, and is worth the whole GPU", () => {
    const result = planOf("rx7900xtx", "a=0-14");
    expect(result.diagnostics[0]).toMatchObject({ severity: "error", tenant: "a", path: "tenants[0].mask" });
    expect(result.tenants[0].effectiveUnits).toBe(96);
  });

  test("a tenant without an ask has the whole GPU and no setting", () => {
    const result = planOf("mi210", "a=whole b=50%");
    expect(result.tenants[0]).toMatchObject({ units: 104, effectiveUnits: 104, env: {} });
    expect(codes(result)).toEqual(["unconfined-tenant"]);
  });

  test("tenants of one process get the variables of their joint slices", () => {
    const result = planOf("mi300x", "a=32:process=p b=32:process=p c=32:process=q");
    expect(column(result, "env").map((env) => env.HSA_CU_MASK)).toEqual(["0:0-63", "0:0-63", "0:64-95"]);
  });

  test("the result is frozen plain data", () => {
    const result = planOf("mi300x", "chat=25% embed=32 batch=rest");
    expect(JSON.parse(JSON.stringify(result))).toStrictEqual(result);
    expect(Object.isFrozen(result.tenants[0].slices[0])).toBe(true);
  });
});

describe("several GPUs", () => {
  test("tenants are packed, and each mask is numbered after its own visible devices", () => {
    const result = planOf("mi300x", "a=50% b=50% c=32", 4);
    expect(column(result, "gpu")).toEqual([0, 0, 1]);
    expect(result.tenants[2].env).toEqual({ ROCR_VISIBLE_DEVICES: "1", HSA_CU_MASK: "0:0-31" });
  });

  test("memory moves a tenant, and is labelled as not enforced", () => {
    const result = planOf("mi300x", "a=10%:memory=120GiB b=10%:memory=120GiB", 2);
    expect(column(result, "gpu")).toEqual([0, 1]);
    expect(result.diagnostics.map(({ code }) => code)).toContain("memory-not-enforced");
  });

  test("a packing that first fit misses is found", () => {
    const result = planOf("radeon-vii", "a=28 b=24 c=20 d=16 e=16 f=16", 2);
    expect(codes(result)).toEqual([]);
    expect(column(result, "effectiveUnits")).toEqual([28, 24, 20, 16, 16, 16]);
  });

  test("a tight GPU does not cut the shares on another", () => {
    const result = planOf("rx7900xtx", `${many(5, "20%:gpu=0")} solo=100%`, 2);
    expect(result.tenants[5].effectiveUnits).toBe(96);
  });

  test("tenants without an ask go to idle GPUs", () => {
    expect(column(planOf("mi210", "a=whole b=50% c=whole", 3), "gpu")).toEqual([1, 0, 2]);
  });

  test("64 tenants fill 8 GPUs", () => {
    const result = planOf("mi300x", many(64, "1/9"), 8);
    expect(new Set(column(result, "effectiveUnits"))).toEqual(new Set([32]));
  });

  test("the largest scenario plans", () => {
    const result = planOf("mi300x", many(1024, "25%"), 256);
    expect([codes(result), result.tenants.at(-1).gpu]).toEqual([[], 255]);
  });
});

describe("a request that cannot be met", () => {
  test.each([
    ["mi300x", "a=60% b=60%", 1, "oversubscribed", "a=144 b=144"],
    ["mi300x", "a=300", 1, "too-many-units", "a=288"],
    ["mi300x", many(3, "60%"), 2, "oversubscribed", "t0=144 t1=144 t2=173"],
    ["radeon-vii", "a=31 b=29", 1, "does-not-fit", "a=30 b=29"],
    ["mi300x", many(39, "1"), 1, "too-many-tenants", many(38, "1")],
    ["mi210", "a=0-103 b=rest", 1, "too-many-tenants", "a=0-103"],
    ["mi210", "a=8:memory=65GiB", 1, "not-enough-memory", "a=8:memory=64GiB"],
    ["mi210", "a=8:memory=40GiB b=8:memory=40GiB", 1, "not-enough-memory", "a=8:memory=40GiB"],
  ])("%s %s on %i: %s", (device, asks, gpus, code, fix) => {
    const result = planOf(device, asks, gpus);
    const [reason] = result.diagnostics;
    expect([result.tenants, reason.severity, reason.code]).toEqual([[], "error", code]);
    expect(reason.fix).toBe(fix);
    expect(codes(planOf(device, reason.fix, gpus))).toEqual([]);
  });

  test("says whom the nearest request leaves out, and what is wrong with a fixed mask", () => {
    const result = planOf("mi300x", "a=0-400 b=rest");
    expect(result.diagnostics[0].message).toContain('leaves out "b"');
    expect(result.diagnostics.map(({ code }) => code)).toEqual(["too-many-tenants", "cu-out-of-range"]);
  });

  test("narrows a span to the GPUs of one model", () => {
    const result = planOf(["mi210", "mi300x", "mi210"].map(findDevice), "a=8:gpus=3", 3);
    expect(result.diagnostics[0]).toMatchObject({ code: "too-few-gpus", fix: "a=8:gpus=2" });
  });

  test("says how many GPUs would do", () => {
    expect(planOf("mi300x", many(5, "50%")).diagnostics[1].message).toBe(
      "The request fits as it is on 3 GPUs.",
    );
  });
});
