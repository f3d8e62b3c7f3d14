// The size and shape of a share. Later ones are not known yet, and slices never move.

import { NOISE } from "../../base/numbers.ts";
import type { LeasedSlice } from "../../driver/launcher.ts";
import { Mask } from "../../model/mask.ts";
import type { Slice } from "../../model/slice.ts";
import { Room } from "./room.ts";

/** For the sake of its shape, a share may shrink to this much of itself. */
export const LEAST_KEPT = 0.75;

const partOf = ({ planner, device }: Room, fraction: number): number =>
  Math.floor(fraction * planner.capacity(device) + NOISE);

/** A host's GPUs are mostly alike, and are asked about in a row. */
let lastRounding = { question: "", units: 0 };

/** Rounds down until as many like it as add up to 100 % fit. One that is too small for that gets the least slice. */
export function unitsOfShare({ planner, device }: Room, fraction: number): number {
  const question = `${fraction} of ${planner.model(device, Mask.empty)}`;
  if (lastRounding.question === question) return lastRounding.units;
  const idle = new Room(planner, device);
  const most = partOf(idle, fraction);
  const times = Math.floor(1 / fraction + NOISE);
  let units = most;
  while (units > 1 && !idle.fit(units, times)?.some(({ effectiveUnits }) => effectiveUnits <= most)) units--;
  lastRounding = { question, units: Math.max(1, units) };
  return lastRounding.units;
}

/** The shape that leaves the best rest can still keep out more shares of its own size. Then one of theirs is taken. */
function leavingRoomForMore(room: Room, best: Slice, units: number): Slice {
  for (let times = Math.floor(room.units / units); times > 1; times--) {
    if (room.after(best).fit(units, times - 1)) break;
    const [roomiest] = (room.fit(units, times) ?? [])
      .map((slice) => ({ slice, size: slice.mask?.count() ?? 0, rest: room.after(slice).worth() }))
      .sort((a, b) => a.size - b.size || b.rest - a.rest);
    if (roomiest !== undefined) return roomiest.slice;
  }
  return best;
}

/** Of the slices within a share, the largest that costs the rest no more than its own worth, or else the least more. */
function wastingLeast(room: Room, units: number, most: number): Slice | undefined {
  // Every slice is worth a multiple of the smallest.
  const step = new Room(room.planner, room.device).fit(1, 1)?.[0]?.effectiveUnits ?? 1;
  const worth = room.worth();
  let best: { slice?: Slice; waste: number } = { waste: Number.POSITIVE_INFINITY };
  for (let size = units - (units % step); size > 0 && size >= LEAST_KEPT * most; size -= step) {
    const [slice] = room.fitLeavingMost(size, 1) ?? [];
    if (slice === undefined || slice.effectiveUnits > most) continue;
    const waste = worth - slice.effectiveUnits - room.after(slice).worth();
    if (waste <= 0) return slice;
    if (waste < best.waste) best = { slice, waste };
  }
  return best.slice;
}

/**
 * A share such as 1/4 is shaped for more of its kind. Any other has unknown neighbours, and is shaped to spoil least.
 * @param best The slice of `units` that leaves the best rest. It may be worth far more than the share.
 */
export function shapeShare(room: Room, held: readonly LeasedSlice[], fraction: number, best: Slice): Slice {
  const [units, most] = [unitsOfShare(room, fraction), partOf(room, fraction)];
  if (Math.abs(1 / fraction - Math.round(1 / fraction)) > NOISE)
    return wastingLeast(room, units, most) ?? best;
  const slice = leavingRoomForMore(room, best, units);
  const isAlike = ({ effectiveUnits }: LeasedSlice): boolean =>
    effectiveUnits >= units && LEAST_KEPT * effectiveUnits <= most;
  // Equal shares may need unequal shapes in order to fit. Beside others, the excess would be somebody else's.
  return slice.effectiveUnits <= most || held.every(isAlike)
    ? slice
    : (wastingLeast(room, units, most) ?? slice);
}
