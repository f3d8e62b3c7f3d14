import type { Vendor } from "../../driver/vendor.ts";
import { openclRuntime } from "./backend/simulated.ts";
import { openclContainer } from "./container.ts";
import { openclControls } from "./controls.ts";
import type { OpenClDevice } from "./device.ts";
import { openclCatalogue, summarise } from "./devices/catalogue.ts";
import { clinfoImporter } from "./devices/import-clinfo.ts";
import { openclDeviceSchema } from "./devices/schema.ts";
import { openclExplainer } from "./explain/explainer.ts";
import { openclLauncher } from "./launcher.ts";
import { openclPlanner } from "./plan/planner.ts";
import { openclSimulator } from "./simulate/simulator.ts";

export const openclVendor: Vendor<OpenClDevice> = {
  id: "opencl",
  title: "Adreno",
  unit: "CU",
  devices: { catalogue: openclCatalogue, summarise, schema: openclDeviceSchema, importers: [clinfoImporter] },
  explainer: openclExplainer,
  controls: openclControls,
  planner: () => openclPlanner,
  simulator: () => openclSimulator,
  launcher: openclLauncher,
  runtime: openclRuntime,
  container: openclContainer,
};
