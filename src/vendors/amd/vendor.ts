import type { Vendor } from "../vendor.ts";
import { amdContainer } from "./container.ts";
import type { AmdDevice } from "./device.ts";
import { amdDevices } from "./device-source.ts";
import { amdExplainer } from "./explain/explainer.ts";
import { amdNotation } from "./notation.ts";
import { amdPlanner } from "./plan/planner.ts";
import { amdSimulator } from "./simulate/simulator.ts";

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
