import { complete } from "../../base/steps.ts";
import { deepFreeze } from "../../base/values.ts";
import { checkScenario } from "../../input/scenario/check.ts";
import type { Device } from "../../model/device.ts";
import { Mask } from "../../model/mask.ts";
import type { Scenario } from "../../model/scenario.ts";
import { planningFor } from "./planning.ts";
import { sizesOf } from "./sizes.ts";

/** Speeds are those of a large compute-bound kernel, where 1 is the unmasked device's. */
export interface CurvePoint {
  readonly units: number;
  /** Of the best safe slice with at most this many units; 0 if there is none. */
  readonly planned: number;
  /** Of the mask's lowest bits. Null where that mask would not confine work, or the vendor has no masks. */
  readonly consecutive: number | null;
}

/** Speed against the size of a slice, for each size on the scenario's first device. Empty if it cannot be divided. */
export function speedCurve(scenario: Omit<Scenario, "tenants">): readonly CurvePoint[] {
  const checked = checkScenario({ ...scenario, tenants: [{ name: "slice" }] });
  const planning = planningFor(checked);
  const { planner } = planning;
  const device = checked.devices[0] as Device;
  if (!planner.isDivisible) return [];
  const capacity = planner.capacity(device);
  const alone = { ...checked, devices: [device], held: [] };
  const slices = complete(sizesOf(planning, alone, alone, 0)).map(({ granted, effectiveUnits }) => ({
    units: granted[0]?.slices[0]?.mask?.count() ?? device.units,
    worth: effectiveUnits,
  }));
  const points = Array.from({ length: device.units }, (_, index): CurvePoint => {
    const units = index + 1;
    const weighed = planner.masks?.weigh(device, Mask.full(units));
    const holds = weighed?.diagnostics.every(({ severity }) => severity !== "error");
    return {
      units,
      planned:
        Math.max(0, ...slices.filter((slice) => slice.units <= units).map(({ worth }) => worth)) / capacity,
      consecutive: weighed && holds ? weighed.effectiveUnits / capacity : null,
    };
  });
  return deepFreeze(points);
}
