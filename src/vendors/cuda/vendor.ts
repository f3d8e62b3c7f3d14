import type { Vendor } from "../vendor.ts";
import { cudaCatalogue, summarise } from "./catalogue.ts";
import { cudaContainer } from "./container.ts";
import { cudaControls } from "./controls.ts";
import type { CudaDevice } from "./device.ts";
import { cudaDeviceSchema } from "./device-schema.ts";
import { cudaExplainer } from "./explainer.ts";
import { cudaPlanner } from "./planner.ts";
import { cudaSimulator } from "./simulator.ts";

export const cudaVendor: Vendor<CudaDevice> = {
  id: "cuda",
  title: "NVIDIA",
  unit: "SM",
  devices: {
    catalogue: cudaCatalogue,
    summarise,
    schema: cudaDeviceSchema,
    importFormats: [],
    importText: () => undefined,
  },
  explainer: cudaExplainer,
  controls: cudaControls,
  planner: cudaPlanner,
  simulator: cudaSimulator,
  container: cudaContainer,
};
