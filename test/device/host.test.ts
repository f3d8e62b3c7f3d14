// Which of this host's devices the verbs take, with a stand-in for nvidia-smi on the path.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { hostDevices } from "../../src/host/host.node.ts";
import { allocateSlices, explain, findDevice, importDevices, plan } from "../../src/index.ts";
import { discoverDevices } from "../../src/node.ts";
import { csvOf, INSTANCES, SMI } from "../cuda/listings.ts";
import { coremask } from "../support/cli.ts";
import { scratchFolder } from "../support/files.ts";
import { gpuAgent, rocminfo } from "./listings.ts";

const kfd = vi.hoisted(() => ({ devices: [], diagnostics: [] }));
vi.mock("../../src/vendors/amd/devices/kfd-tree.node.ts", () => ({
  readKfdTree: () => kfd,
  readKfdFolder: () => undefined,
}));

afterEach(() => {
  kfd.devices = [];
  vi.unstubAllEnvs();
});

function withSmi(csv, status = 0) {
  const folder = scratchFolder();
  const answers = `-L) echo '${SMI.list}';; -q) echo '${SMI.query}';; *) echo '${csv}';;`;
  writeFileSync(join(folder, "nvidia-smi"), `#!/bin/sh\ncase $1 in ${answers} esac\nexit ${status}`, {
    mode: 0o755,
  });
  vi.stubEnv("PATH", folder);
}

const runtimeWith = (...names) => vi.fn(() => ({ devices: names.map(findDevice), diagnostics: [] }));
const names = ({ devices }) => devices.map(({ name }) => name);
const codes = ({ diagnostics }) => diagnostics.map(({ code }) => code);
const L4 = ["NVIDIA L4", 23034];

test("nvidia-smi alone gives the cards, and no runtime is started", async () => {
  withSmi(csvOf(L4, L4));
  const runtime = runtimeWith();
  expect(names(await hostDevices({}, runtime))).toEqual(["l4", "l4"]);
  expect(runtime).not.toHaveBeenCalled();
  expect(names(discoverDevices())).toEqual(["l4", "l4"]);
  expect((await coremask("explain --json CUDA_MPS_ACTIVE_THREAD_PERCENTAGE=50")).json().gpus).toHaveLength(2);
});

test("MIG instances take their card's place, with their UUIDs and their memory", async () => {
  withSmi(SMI.csv);
  expect((await hostDevices({}, runtimeWith())).devices).toMatchObject([
    { uuid: INSTANCES[0], units: 42, memoryBytes: 19968 * 2 ** 20 },
    { uuid: INSTANCES[1], units: 14 },
    { units: 108 },
  ]);
});

test("the driver is asked for a split, and for a card that is not known by name", async () => {
  withSmi(csvOf(["NVIDIA B200", 183359]));
  expect(names(await hostDevices({}, runtimeWith("h200")))).toEqual(["h200"]);
  expect(names(await hostDevices({}, runtimeWith()))).toEqual(["b200"]);
  withSmi(csvOf(["NVIDIA Prototype 7", 8192]));
  expect(names(await hostDevices({}, runtimeWith("l4")))).toEqual(["l4"]);
  expect(codes(await hostDevices({}, runtimeWith()))).toEqual(["unknown-model"]);
});

test("with unlike cards, an inherited index is never read in nvidia-smi's order by guess", async () => {
  withSmi(csvOf(["Tesla T4", 15360], L4));
  const env = { CUDA_VISIBLE_DEVICES: "0" };
  expect(names(await hostDevices(env, runtimeWith("l4", "t4")))).toEqual(["l4", "t4"]);
  const refused = await hostDevices(env, runtimeWith());
  expect([names(refused), codes(refused)]).toEqual([[], ["gpu-order-assumed"]]);
  expect(names(await hostDevices({ ...env, CUDA_DEVICE_ORDER: "PCI_BUS_ID" }, runtimeWith()))).toEqual([
    "t4",
    "l4",
  ]);
  expect(names(await hostDevices({}, runtimeWith()))).toEqual(["t4", "l4"]);
});

test("an integrated AMD GPU gives way to an NVIDIA card, and an AMD card does not", async () => {
  const found = async () => names(await hostDevices({}, runtimeWith("radeon-8060s")));
  kfd.devices = [findDevice("radeon-8060s")];
  withSmi(csvOf(L4));
  expect(await found()).toEqual(["l4"]);
  const dryRun = await coremask([
    "run",
    "--dry-run",
    "--state-dir",
    scratchFolder(),
    "--share",
    "50%",
    "--ceiling",
    "--",
    "true",
  ]);
  expect(dryRun.stdout).toContain("CUDA_MPS_ACTIVE_THREAD_PERCENTAGE");
  withSmi(csvOf(["NVIDIA Prototype 7", 8192]));
  expect(await found()).toEqual([]);
  withSmi("NVIDIA-SMI has failed", 9);
  expect(await found()).toEqual(["radeon-8060s"]);
  withSmi(csvOf(L4));
  kfd.devices.push(findDevice("rx7900xtx"));
  expect(await found()).toEqual(["radeon-8060s", "rx7900xtx"]);
});

test("under WSL a mask does nothing, and explain, plan and a lease say so", () => {
  const { devices: device } = importDevices(`WSL environment detected.\n${rocminfo(gpuAgent())}`);
  const settings = { HSA_CU_MASK: "0:0-31" };
  const tenants = [{ name: "a", share: "50%" }];
  const underWsl = [
    explain({ device, settings }),
    explain({ device: "rx7900xtx", settings, options: { os: "wsl" } }),
    plan({ device, tenants }),
    allocateSlices({ device, share: "50%" }),
    allocateSlices({ device: "rx7900xtx", share: "50%", env: { WSL_DISTRO_NAME: "Ubuntu" } }),
  ];
  for (const result of underWsl) expect(codes(result)).toContain("wsl-ignores-masks");
  expect(underWsl[1].gpus).toMatchObject([{ outcome: "ignored", reachedUnits: 96 }]);
  for (const result of [explain({ device, settings: {} }), plan({ device: "rx7900xtx", tenants })])
    expect(codes(result)).not.toContain("wsl-ignores-masks");
});
