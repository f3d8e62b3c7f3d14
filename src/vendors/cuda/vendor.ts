import type { Vendor } from "../../driver/vendor.ts";
import { cudaContainer } from "./container.ts";
import { cudaControls } from "./controls.ts";
import type { CudaDevice } from "./device.ts";
import { cudaCatalogue, summarise } from "./devices/catalogue.ts";
import { cudaDeviceSchema } from "./devices/schema.ts";
import { cudaExplainer } from "./explain/explainer.ts";
import { cudaPlanner } from "./plan/planner.ts";
import { cudaSimulator } from "./simulate/simulator.ts";

export const cudaVendor: Vendor<CudaDevice> = {
  id: "cuda",
  title: "NVIDIA",
  unit: "SM",
  devices: { catalogue: cudaCatalogue, summarise, schema: cudaDeviceSchema, importers: [] },
  explainer: cudaExplainer,
  controls: cudaControls,
  planner: cudaPlanner,
  simulator: cudaSimulator,
  container: cudaContainer,
};
