import type { Vendor } from "../../driver/vendor.ts";
import { amdRuntime } from "./backend/simulated.ts";
import { amdContainer } from "./container.ts";
import type { AmdDevice } from "./device.ts";
import { amdCatalogue, summarise } from "./devices/catalogue.ts";
import { kfdImporter } from "./devices/import-kfd.ts";
import { rocminfoImporter } from "./devices/import-rocminfo.ts";
import { amdDeviceSchema } from "./devices/schema.ts";
import { amdExplainer } from "./explain/explainer.ts";
import { amdLauncher } from "./launcher.ts";
import { amdNotation } from "./notation.ts";
import { amdPlanner } from "./planner.ts";
import { amdSimulator } from "./simulator.ts";
import { amdTracing } from "./tracing.ts";

export const amdVendor: Vendor<AmdDevice> = {
  id: "amd",
  title: "AMD",
  unit: "CU",
  devices: {
    catalogue: amdCatalogue,
    summarise,
    schema: amdDeviceSchema,
    importers: [rocminfoImporter, kfdImporter],
  },
  explainer: amdExplainer,
  notation: amdNotation,
  controls: () => [],
  planner: () => amdPlanner,
  simulator: () => amdSimulator,
  launcher: amdLauncher,
  runtime: amdRuntime,
  tracing: amdTracing,
  container: amdContainer,
};
