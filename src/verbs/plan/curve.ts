import { deepFreeze } from "../../base/values.ts";
import { Room } from "../../engine/allocate/room.ts";
import { checkScenario } from "../../input/scenario/check.ts";
import type { Device } from "../../model/device.ts";
import { Mask } from "../../model/mask.ts";
import type { Scenario } from "../../model/scenario.ts";
import { planningFor } from "./planning.ts";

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
  const { planner } = planningFor(checked);
  const device = checked.devices[0] as Device;
  if (!planner.isDivisible) return [];
  const capacity = planner.capacity(device);
  const room = new Room(planner, device);
  const slices: { units: number; worth: number }[] = [];
  for (let units = 1; units <= capacity; units++) {
    const [slice] = room.fit(units, 1) ?? [];
    if (slice === undefined) break;
    slices.push({ units: slice.mask?.count() ?? device.units, worth: slice.effectiveUnits });
    units = slice.effectiveUnits;
  }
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
