// What leases take of a GPU, for vendors whose processes get the same slices as their streams.

import { error } from "../../base/diagnostic.ts";
import { NOISE, sum } from "../../base/numbers.ts";
import { quote } from "../../base/text.ts";
import type { Books, Part, Surroundings } from "../../driver/launcher.ts";
import type { Planner } from "../../driver/planner.ts";
import type { Vendor } from "../../driver/vendor.ts";
import type { Device } from "../../model/device.ts";
import { Mask } from "../../model/mask.ts";
import type { LeasedSlice } from "../../model/slice.ts";

export const memoryOf = (device: Device): number => device.memoryBytes ?? Number.MAX_SAFE_INTEGER;

export const freeMemoryOf = (device: Device, held: readonly LeasedSlice[]): number =>
  Math.max(0, memoryOf(device) - sum(held.map(({ memoryBytes = 0 }) => memoryBytes)));

/** The units of the held slices and of `fixed`. Counts take the lowest free numbers, which only keep the books. */
export function takenBy(device: Device, held: readonly LeasedSlice[], fixed = Mask.empty): Mask {
  const all = Mask.full(device.units);
  // Joining numbers is quicker than asking the core for each union.
  const union = held.reduce((bits, { mask }) => bits | BigInt(mask ?? 0), 0n);
  const named = Mask.parse(`0x${union.toString(16)}`)
    .or(fixed)
    .and(all);
  const counts = held.map(({ mask, units, percentage }) =>
    mask !== null ? 0 : percentage === undefined ? units : (percentage * device.units) / 100,
  );
  const counted = Math.ceil(sum(counts) - NOISE);
  return counted <= 0 ? named : named.or(Mask.fromIndexes([...all.difference(named)].slice(0, counted)));
}

/** Of these GPUs, those that work goes to when it names none. */
export function usualGpus(
  planner: Planner,
  devices: readonly Device[],
  gpus: readonly number[],
): readonly number[] {
  const cards = gpus.filter((gpu) => !planner.isIntegrated?.(devices[gpu] as Device));
  return cards.length > 0 ? cards : gpus;
}

function booksByPlan(planner: Planner): Books {
  const { isDivisible, masks } = planner;
  const taken = (device: Device, held: readonly LeasedSlice[]): Mask =>
    takenBy(device, isDivisible ? held : []);
  const granted = (device: Device, mask: Mask, effectiveUnits: number): Part =>
    isDivisible
      ? { mask: masks ? mask.toHex() : null, units: mask.count(), effectiveUnits }
      : { mask: null, units: device.units, effectiveUnits: device.units };
  return {
    isDivisible,
    model: (device, held) => planner.model(device, taken(device, held)),
    worthOf: ({ effectiveUnits }) => effectiveUnits,
    granted,
    exactly({ device }, mask) {
      const { effectiveUnits, diagnostics } = masks?.weigh(device, mask) ?? {
        effectiveUnits: mask.count(),
        diagnostics: [
          error("unsupported-mask", `${quote(device.name)} has no masks. Ask for units or a share.`),
        ],
      };
      return { ...granted(device, mask.and(Mask.full(device.units)), effectiveUnits), diagnostics };
    },
    freeFraction: (device, held) => 1 - taken(device, held).count() / device.units,
  };
}

export function booksOf(vendor: Vendor, surroundings: Surroundings): Books {
  const ofStreams = booksByPlan(vendor.planner({}));
  return vendor.launcher.books?.(ofStreams, surroundings) ?? ofStreams;
}
