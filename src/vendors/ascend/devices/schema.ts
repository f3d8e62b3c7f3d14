import * as v from "valibot";
import { once } from "../../../base/once.ts";
import { type Conflict, label, memoryBytes, whole, withConflicts } from "../../../driver/devices/members.ts";
import { MAX_ASCEND_CORES } from "../core.ts";
import { type AscendDevice, FAMILIES } from "../device.ts";

function conflicts({ family, vectorCores }: AscendDevice): Conflict<AscendDevice>[] {
  const message = 'The family "910" has no vector cores. The 910B1 to 910B4 are of the family "a2".';
  return family === "910" && vectorCores > 0 ? [{ at: ["vectorCores"], message }] : [];
}

/** An `AscendDevice` whose figures agree with each other. */
export const ascendDeviceSchema = /* @__PURE__ */ once(() => {
  const members = v.strictObject({
    vendor: v.literal("ascend"),
    name: label(),
    title: v.optional(label()),
    units: whole(1, MAX_ASCEND_CORES),
    memoryBytes: v.optional(memoryBytes()),
    family: v.picklist(FAMILIES),
    vectorCores: whole(0, MAX_ASCEND_CORES),
  });
  return withConflicts<AscendDevice>(members, conflicts);
});
