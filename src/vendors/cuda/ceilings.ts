// Leases that are MPS percentages.
import { WHOLE_CEILING } from "../../../assembly/abi/cuda.ts";
import { PartitionerKind } from "../../../assembly/abi/plan.ts";
import { sum } from "../../base/numbers.ts";
import type { Books, Part } from "../../driver/launcher.ts";
import type { LeasedSlice } from "../../model/slice.ts";
import { type CudaDevice, mpsClientsOf } from "./device.ts";
import { percentageFor, percentageOn } from "./rules/percentage.ts";

export const WHOLE_CARD = 100;
const STEPS_PER_PERCENT = WHOLE_CEILING / WHOLE_CARD;

const worthOf = ({ percentage = WHOLE_CARD }: LeasedSlice): number =>
  Math.round(percentage * STEPS_PER_PERCENT);

/** A card that has all the clients that MPS takes is full, however small they are. */
const takenBy = (device: CudaDevice, held: readonly LeasedSlice[]): number =>
  held.length >= mpsClientsOf(device) ? WHOLE_CEILING : Math.min(WHOLE_CEILING, sum(held.map(worthOf)));

function partAt(device: CudaDevice, percentage: number): Part {
  const { sms } = percentageOn(device, String(percentage));
  return { mask: null, units: sms, effectiveUnits: sms, percentage };
}

export const ceilingBooks: Books<CudaDevice> = {
  isDivisible: true,
  model: (device, held) => [PartitionerKind.Ceilings, device.units, device.alignment, takenBy(device, held)],
  worthOf,
  granted: (device, _mask, worth) => partAt(device, worth / STEPS_PER_PERCENT),
  exactly: ({ device }, mask) => ({
    ...partAt(device, percentageFor(device, Math.min(mask.count(), device.units))),
    diagnostics: [],
  }),
  freeFraction: (device, held) => 1 - takenBy(device, held) / WHOLE_CEILING,
};
