import { expect, test } from "vitest";
import { explain, importDevices, plan, planDeployment, saveDevices, simulate } from "../../src/index.ts";
import { acquire, listLeases } from "../../src/node.ts";
import { vendors } from "../../src/vendors/registry.ts";
import { scratchFolder } from "../support/files.ts";
import { toyVendor } from "./toy/vendor.ts";

// Its one line in the registry.
vendors.push(toyVendor);

const device = "toy-12";
const kernels = [{ blocks: 12, blockUs: 10 }];
const scenario = {
  device,
  tenants: [
    { name: "quick", targetP99Us: 35, kernels },
    { name: "batch", share: "rest", kernels },
  ],
};

test("its settings are explained", () => {
  expect(explain({ device, settings: "export TOY_TILES=5" }).gpus).toMatchObject([{ effectiveUnits: 5 }]);
  expect(explain({ device, settings: { TOY_TILES: "13" } }).diagnostics).toMatchObject([
    { code: "too-many-tiles" },
  ]);
});

test("a latency target is planned on it, and deployed", () => {
  expect(plan(scenario).tenants).toMatchObject([
    { effectiveUnits: 4, env: { TOY_TILES: "4" }, controls: { tiles: 4 } },
    { effectiveUnits: 8 },
  ]);
  expect(planDeployment(scenario, { format: "compose" }).text).toContain("/dev/toy");
});

test("launches and requests are simulated on it", () => {
  expect(simulate(scenario).tenants.map(({ p99Us }) => p99Us)).toEqual([30, 20]);
  const measured = [{ units: 6, us: 200 }];
  const [served] = simulate({ device, tenants: [{ name: "a", units: 6, measured, requests: {} }] }).tenants;
  expect(served.p50Us).toBeCloseTo(200, -1);
});

test("its descriptions are saved and read", () => {
  const devices = [{ vendor: "toy", name: "mine", units: 3 }];
  expect(importDevices(saveDevices(devices)).devices).toEqual(devices);
});

test("leases divide it, and are refused when it is full", async () => {
  const host = { device, stateDir: scratchFolder(), env: {} };
  const first = await acquire({ ...host, name: "first", share: "25%" });
  const second = await acquire({ ...host, name: "second", share: "rest" });
  expect([first.env, second.env]).toMatchObject([{ TOY_TILES: "3" }, { TOY_TILES: "9" }]);
  await expect(acquire({ ...host, units: 1 })).rejects.toMatchObject({ name: "RefusalError" });
  expect((await listLeases({ stateDir: host.stateDir })).leases.map(({ unit }) => unit)).toEqual([
    "tile",
    "tile",
  ]);
});
