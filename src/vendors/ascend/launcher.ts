import { warning } from "../../base/diagnostic.ts";
import { counted } from "../../base/text.ts";
import { asSlice, type Launcher } from "../../driver/launcher.ts";
import type { AscendDevice } from "./device.ts";
import { ascendPlanner } from "./plan/planner.ts";
import { findVisibleGpus, VISIBLE_DEVICES } from "./visible-devices.ts";

export const ascendLauncher: Launcher<AscendDevice> = {
  visibility: [VISIBLE_DEVICES],
  confinement: [],

  inherit: ({ devices, env }) => findVisibleGpus(devices, env[VISIBLE_DEVICES]),
  environment: (slices, { devices }) => ascendPlanner.environment(slices.map(asSlice), devices),

  review(slices) {
    const cores = Math.min(...slices.map(({ units }) => units));
    if (slices.every(({ device }) => device.units === cores)) return [];
    const message =
      `No variable limits a process's cores, so this lease only books ${counted(cores, "AI core")}. ` +
      `The program must keep to them through the library: createQueue({ units: ${cores} }) on the ascend backend.`;
    return [warning("needs-library", message)];
  },
};
