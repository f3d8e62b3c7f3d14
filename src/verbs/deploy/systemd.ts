import { warning } from "../../base/diagnostic.ts";
import type { Planner } from "../../driver/planner.ts";
import { ACCOUNT } from "../../driver/preload.ts";
import { commentLine, formatSettings } from "../../input/settings/write.ts";
import type { Device } from "../../model/device.ts";
import { capsOf, tenantList, type Workload, type Written } from "./workload.ts";

const ONE_EACH =
  "Each block is for a service of its own: in one unit, later blocks would replace earlier ones. Write one at a time with --tenant.";

/** systemd puts in the uid of its manager and the unit's full name, so no two services share an account. */
const OWN_ACCOUNT = `Environment="${ACCOUNT}=/dev/shm/coremask-%U-%n"`;

/** A service sees every GPU, so its variables keep the host's numbers. */
export function writeDropIns(
  workloads: readonly Workload[],
  planner: Planner,
  devices: readonly Device[],
  library: string | undefined,
): Written {
  const lines = workloads.flatMap((workload, index) => {
    const { [ACCOUNT]: account, ...caps } = capsOf(workload, library);
    return [
      ...(index > 0 ? [""] : []),
      // The list ends in a bracket, so no backslash can join the next line to the comment.
      commentLine(`${workload.name}.service: ${tenantList(workload)}`),
      "[Service]",
      ...formatSettings({ ...planner.environment(workload.slices, devices), ...caps }, "systemd"),
      ...(account === undefined ? [] : [OWN_ACCOUNT]),
    ];
  });
  return { lines, diagnostics: workloads.length > 1 ? [warning("several-services", ONE_EACH)] : [] };
}
