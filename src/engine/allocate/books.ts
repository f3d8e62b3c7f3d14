// Leased slices as the planner makes them, for vendors whose processes get the same slices as their streams.

import type { Books, LeaseAsk, LeasedSlice } from "../../driver/launcher.ts";
import type { Vendor } from "../../driver/vendor.ts";
import type { Device } from "../../model/device.ts";
import { Mask } from "../../model/mask.ts";
import type { Slice } from "../../model/slice.ts";
import { Room } from "./room.ts";
import { shapeShare, unitsOfShare } from "./share.ts";

/** Counts take the lowest numbers, which only keep the books. */
function takenBy(device: Device, held: readonly LeasedSlice[]): Mask {
  const counted = held.reduce((total, { mask, units }) => total + (mask === null ? units : 0), 0);
  return held.reduce(
    (taken, { mask }) => (mask === null ? taken : taken.or(Mask.parse(mask).and(Mask.full(device.units)))),
    Mask.full(Math.min(counted, device.units)),
  );
}

function slicesFor(
  room: Room,
  held: readonly LeasedSlice[],
  ask: LeaseAsk,
  count: number,
): Slice[] | undefined {
  if (ask.kind === "rest") return room.divide(count);
  const units = ask.kind === "units" ? ask.units : unitsOfShare(room, ask.fraction);
  // Full GPUs are tried first, and most need no search to be passed over.
  if (units * count > room.units) return undefined;
  const slices = room.fitLeavingMost(units, count);
  if (ask.kind === "units" || !room.planner.masks || count > 1) return slices;
  return slices?.map((best) => shapeShare(room, held, ask.fraction, best));
}

const booksByPlan = (vendor: Vendor): Books => ({
  carve({ gpu, device, held }, ask, count) {
    const planner = vendor.planner({});
    const room = new Room(planner, device, takenBy(device, held));
    return slicesFor(room, held, ask, count)?.map(({ mask, effectiveUnits }) => ({
      gpu,
      device,
      mask: (planner.masks && mask?.toHex()) ?? null,
      units: mask?.count() ?? device.units,
      effectiveUnits,
    }));
  },
  freeFraction: (device, held) => (device.units - takenBy(device, held).count()) / device.units,
});

export const booksOf = (vendor: Vendor): Books => vendor.launcher.books ?? booksByPlan(vendor);
