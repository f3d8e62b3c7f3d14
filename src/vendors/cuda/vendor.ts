import type { Vendor } from "../../driver/vendor.ts";
import { cudaRuntime } from "./backend/simulated.ts";
import { cudaContainer } from "./container.ts";
import { cudaControls } from "./controls.ts";
import type { CudaDevice } from "./device.ts";
import { cudaCatalogue, summarise } from "./devices/catalogue.ts";
import { deviceQueryImporter, smiImporter } from "./devices/import.ts";
import { cudaDeviceSchema } from "./devices/schema.ts";
import { cudaExplainer } from "./explainer.ts";
import { cudaLauncher } from "./launcher.ts";
import { cudaPlanner } from "./plan/planner.ts";
import { cudaSimulator } from "./simulator.ts";
import { cudaTracing } from "./tracing.ts";

export const cudaVendor: Vendor<CudaDevice> = {
  id: "cuda",
  title: "NVIDIA",
  unit: "SM",
  devices: {
    catalogue: cudaCatalogue,
    summarise,
    schema: cudaDeviceSchema,
    importers: [deviceQueryImporter, smiImporter],
  },
  explainer: cudaExplainer,
  controls: cudaControls,
  planner: cudaPlanner,
  simulator: cudaSimulator,
  launcher: cudaLauncher,
  runtime: cudaRuntime,
  tracing: cudaTracing,
  container: cudaContainer,
};
