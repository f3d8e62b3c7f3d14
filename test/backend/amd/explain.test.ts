import { spawn } from "node:child_process";
import { once } from "node:events";
import fc from "fast-check";
import { expect, test } from "vitest";
import { resolveDevices } from "../../../src/vendors/devices.ts";
import { explain } from "../../../src/verbs/explain/explain.ts";
import { plan } from "../../../src/verbs/plan/plan.ts";
import { driverLog, newestMask } from "./driver-log.ts";
import { buildClient, buildStandIn } from "./stand-in.ts";

const HOSTS = [
  ["mi210"],
  ["mi300x"],
  ["rx7900xtx"],
  ["rx6900xt", "mi210"],
  ["mi300x", "rx6900xt", "rx6900xt"],
];

const often = (weight, arbitrary) => ({ weight, arbitrary });
const joined = (item, separator, maxLength) =>
  fc.array(item, { minLength: 1, maxLength }).map((items) => items.join(separator));
const cu = fc.oneof(often(8, fc.nat(110)), fc.nat(320), fc.constantFrom(80, 96, 104, 304, 2 ** 32 + 1));
const cuItem = fc.oneof(
  cu.map(String),
  fc.tuple(cu, fc.nat(40)).map(([first, more]) => `${first}-${first + more}`),
  often(
    2,
    fc.tuple(fc.nat(45), fc.nat(12)).map(([wgp, more]) => `${2 * wgp}-${2 * (wgp + more) + 1}`),
  ),
);
const hex = fc
  .oneof(fc.stringMatching(/^[0-9a-fA-F]{1,12}$/), joined(fc.constantFrom(..."03cf"), "", 90))
  .map((digits) => `0x${digits}`);
const set = fc
  .tuple(
    fc.constantFrom("0", "0", "0", "1", "2", "3", "0-1", "0-7", "1,0"),
    fc.oneof(often(2, joined(cuItem, ",", 3)), hex),
  )
  .map((parts) => parts.join(":"));
const typo = fc.tuple(fc.nat(30), fc.constantFrom(",", ",,", ",,", ";", ":", "-", " ", "+", "x", "0"));
const text = fc
  .tuple(joined(set, ";", 3), fc.option(typo, { freq: 2 }))
  .map(([clean, slip]) => (slip ? clean.slice(0, slip[0]) + slip[1] + clean.slice(slip[0]) : clean));

/** Returns a function that gives each GPU's mask, or "crash". ROCr reads its variables once, so each is a process. */
function realRocr(context) {
  const [environment, client] = [buildStandIn(context), buildClient(context)];
  return async (host, settings, visible = host.length) => {
    const env = environment(host, settings);
    // Without core files, which a crash would leave.
    const child = spawn("/bin/sh", ["-c", 'ulimit -c 0; exec "$0"', client], { env, stdio: "ignore" });
    const [status, signal] = await once(child, "close");
    if (signal === "SIGSEGV") return "crash";
    expect([status, signal]).toEqual([0, null]);
    const log = driverLog(env.STAND_IN_LOG);
    const gpus = [...new Set(log.map(({ gpu }) => gpu))];
    expect(gpus).toHaveLength(visible);
    return gpus.map((gpu) => newestMask(log, gpu));
  };
}

test("500 random HSA_CU_MASK strings reach the driver under the real ROCr as explain predicts", {
  timeout: 180_000,
}, async (context) => {
  const run = realRocr(context);
  const cases = fc.sample(fc.tuple(fc.constantFrom(...HOSTS), text), 500);
  const outcomes = new Set();
  const runRest = async () => {
    while (cases.length > 0) {
      const [host, HSA_CU_MASK] = cases.pop();
      const { gpus } = explain({
        device: host.flatMap((name) => resolveDevices(name)),
        settings: { HSA_CU_MASK },
      });
      const predicted = gpus[0].outcome === "crash" ? "crash" : gpus.map(({ mask }) => mask);
      expect.soft(await run(host, { HSA_CU_MASK }), `${HSA_CU_MASK} on ${host}`).toEqual(predicted);
      for (const { outcome } of gpus) outcomes.add(outcome);
    }
  };
  await Promise.all([runRest(), runRest(), runRest()]);
  expect([...outcomes].sort()).toEqual(["crash", "ignored", "masked", "unmasked", "unrestricted"]);
});

test("a planned tenant's variables bring its mask to the driver", async (context) => {
  const run = realRocr(context);
  for (const device of ["mi210", "mi300x", "rx6900xt", "rx7900xtx"]) {
    const tenants = [
      { name: "a", share: "75%" },
      { name: "b", share: "50%" },
      { name: "c", units: 16 },
    ];
    for (const { env, mask } of plan({ version: 1, device, gpus: 2, tenants }).tenants)
      expect(await run([device, device], env, 1)).toEqual([mask]);
  }
});
