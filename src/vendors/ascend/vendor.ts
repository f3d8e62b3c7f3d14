import type { Vendor } from "../../driver/vendor.ts";
import { ascendRuntime } from "./backend/simulated.ts";
import { ascendContainer } from "./container.ts";
import { ascendControls } from "./controls.ts";
import type { AscendDevice } from "./device.ts";
import { ascendCatalogue, ascendDeviceSchema, summarise } from "./devices.ts";
import { ascendExplainer } from "./explain/explainer.ts";
import { ascendLauncher } from "./launcher.ts";
import { ascendPlanner } from "./plan/planner.ts";
import { ascendSimulator } from "./simulate/simulator.ts";

export const ascendVendor: Vendor<AscendDevice> = {
  id: "ascend",
  title: "Ascend",
  unit: "AI core",
  devices: { catalogue: ascendCatalogue, summarise, schema: ascendDeviceSchema, importers: [] },
  explainer: ascendExplainer,
  controls: ascendControls,
  planner: () => ascendPlanner,
  simulator: () => ascendSimulator,
  launcher: ascendLauncher,
  runtime: ascendRuntime,
  container: ascendContainer,
};
