import type { Vendor } from "../vendor.ts";
import { amdContainer } from "./container.ts";
import type { AmdDevice } from "./device.ts";
import { amdDevices } from "./device-source.ts";
import { amdExplainer } from "./explainer.ts";
import { amdNotation } from "./notation.ts";
import { amdPlanner } from "./planner.ts";
import { amdSimulator } from "./simulator.ts";

export const amdVendor: Vendor<AmdDevice> = {
  id: "amd",
  title: "AMD",
  unit: "CU",
  devices: amdDevices,
  explainer: amdExplainer,
  notation: amdNotation,
  controls: () => [],
  planner: () => amdPlanner,
  simulator: () => amdSimulator,
  container: amdContainer,
};
