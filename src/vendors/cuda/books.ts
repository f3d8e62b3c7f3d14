// A lease has SMs of its own, in a green context, or else it is an MPS percentage. A percentage's kernels may run on any
// SM, so one card never has both kinds.
import { WHOLE_CEILING } from "../../../assembly/abi/cuda.ts";
import { PartitionerKind } from "../../../assembly/abi/plan.ts";
import { sum } from "../../base/numbers.ts";
import type { Books, Part, Surroundings } from "../../driver/launcher.ts";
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

/** A slice with a mask has no percentage, and so counts as all of the card. */
const ceilingBooks: Books<CudaDevice> = {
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

export function cudaBooks(
  ofStreams: Books<CudaDevice>,
  { library, ceiling, isModelled }: Surroundings<CudaDevice>,
): Books<CudaDevice> {
  // Green contexts inside a MIG instance are untried.
  const mayOwn = ({ uuid, migOf, greenContexts = true }: CudaDevice): boolean =>
    library !== undefined &&
    !ceiling &&
    greenContexts &&
    migOf === undefined &&
    (uuid !== undefined || isModelled === true);
  const hasCeilings = (held: readonly LeasedSlice[]): boolean => held.some(({ mask }) => mask === null);
  const booksFor = (device: CudaDevice, held: readonly LeasedSlice[]) =>
    mayOwn(device) && !hasCeilings(held) ? ofStreams : ceilingBooks;
  return {
    isDivisible: true,
    model: (device, held) => booksFor(device, held).model(device, held),
    isSecondBest: ({ device, held }) => mayOwn(device) && hasCeilings(held),
    worthOf: (slice) => (slice.mask === null ? ceilingBooks : ofStreams).worthOf(slice),
    granted: (device, mask, worth) =>
      (mask.isEmpty() ? ceilingBooks : ofStreams).granted(device, mask, worth),
    exactly: (candidate, mask) => booksFor(candidate.device, candidate.held).exactly(candidate, mask),
    freeFraction: (device, held) => (hasCeilings(held) ? ceilingBooks : ofStreams).freeFraction(device, held),
  };
}
