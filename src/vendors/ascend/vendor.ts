import type { Vendor } from "../vendor.ts";
import { ascendDevices } from "./catalogue.ts";
import { ascendContainer } from "./container.ts";
import { ascendControls } from "./controls.ts";
import type { AscendDevice } from "./device.ts";
import { ascendExplainer } from "./explainer.ts";
import { ascendPlanner } from "./planner.ts";
import { ascendSimulator } from "./simulator.ts";

export const ascendVendor: Vendor<AscendDevice> = {
  id: "ascend",
  title: "Ascend",
  unit: "AI core",
  devices: ascendDevices,
  explainer: ascendExplainer,
  controls: ascendControls,
  planner: () => ascendPlanner,
  simulator: () => ascendSimulator,
  container: ascendContainer,
};
