import type { Vendor } from "../vendor.ts";
import { openclCatalogue, summarise } from "./catalogue.ts";
import { openclContainer } from "./container.ts";
import { openclControls } from "./controls.ts";
import type { OpenClDevice } from "./device.ts";
import { openclDeviceSchema } from "./device-schema.ts";
import { openclExplainer } from "./explainer.ts";
import { tryClinfo } from "./import-clinfo.ts";
import { openclPlanner } from "./planner.ts";
import { openclSimulator } from "./simulator.ts";

export const openclVendor: Vendor<OpenClDevice> = {
  id: "opencl",
  title: "Adreno",
  unit: "CU",
  devices: {
    catalogue: openclCatalogue,
    summarise,
    schema: openclDeviceSchema,
    importFormats: ["clinfo output"],
    importText: tryClinfo,
  },
  explainer: openclExplainer,
  controls: openclControls,
  planner: () => openclPlanner,
  simulator: () => openclSimulator,
  container: openclContainer,
};
