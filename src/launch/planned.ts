// Portions as the planner makes them, for vendors whose processes get the same slices as their streams.
import { PlanOutcome } from "../core/plan.ts";
import type { Device } from "../device/device.ts";
import { Mask } from "../mask/mask.ts";
import { allocate, type GrantedSlice } from "../plan/allocate.ts";
import type { Ask, CheckedTenant } from "../scenario/scenario.ts";
import type { Planner, Slice } from "../vendors/planner.ts";
import type { LeaseAsk, PlacedSlice, Portion } from "./launcher.ts";

/** Binary fractions must not cost a unit: 10 % of 80 is 8. */
export const NOISE = 1e-9;

const tenantWith = (ask: Ask): CheckedTenant => ({
  name: "",
  ask,
  gpus: 1,
  memoryBytes: 0,
  process: "",
  controls: {},
  kernels: [],
});

/** Counts take the lowest numbers, which only keep the books. */
function takenBy(device: Device, held: readonly Portion[]): Mask {
  const counted = held.reduce((total, { mask, units }) => total + (mask === null ? units : 0), 0);
  return held.reduce(
    (taken, { mask }) => (mask === null ? taken : taken.or(Mask.parse(mask).and(Mask.full(device.units)))),
    Mask.full(Math.min(counted, device.units)),
  );
}

export function unheldFraction(device: Device, held: readonly Portion[]): number {
  return takenBy(device, held).complement(device.units).count() / device.units;
}

function planBeside(
  planner: Planner,
  device: Device,
  taken: Mask,
  asks: readonly Ask[],
): GrantedSlice[] | undefined {
  // Without masks, what is left is simply a smaller device.
  const fixed: Ask[] = planner.masks && !taken.isEmpty() ? [{ kind: "mask", mask: taken }] : [];
  const left = planner.masks ? device : { ...device, units: device.units - taken.count() };
  if (left.units === 0) return undefined;
  const { outcome, slices } = allocate(planner, {
    devices: [left],
    tenants: [...fixed, ...asks].map(tenantWith),
  });
  return outcome === PlanOutcome.Planned ? slices.slice(fixed.length).flat() : undefined;
}

const copiesOf = (units: number, times: number): Ask[] => Array(times).fill({ kind: "units", units });

/** A host's GPUs are mostly alike, and are asked about in a row. */
let lastRounding = { question: "", units: 0 };

/**
 * Later shares are not known yet, so each is rounded down until as many like it as add up to 100 % fit.
 * One that is too small for that gets the least slice.
 */
function unitsOfShare(planner: Planner, device: Device, fraction: number): number {
  const question = `${fraction} of ${planner.model(device, Mask.empty)}`;
  if (lastRounding.question === question) return lastRounding.units;
  const most = Math.floor(fraction * planner.capacity(device) + NOISE);
  const times = Math.floor(1 / fraction + NOISE);
  const fits = (units: number): boolean | undefined =>
    planBeside(planner, device, Mask.empty, copiesOf(units, times))?.some(
      ({ effectiveUnits }) => effectiveUnits <= most,
    );
  let units = most;
  while (units > 1 && !fits(units)) units--;
  lastRounding = { question, units: Math.max(1, units) };
  return lastRounding.units;
}

const REST: Ask = { kind: "rest" };

function leavingBestRest(
  planner: Planner,
  device: Device,
  taken: Mask,
  asks: readonly Ask[],
): GrantedSlice[] | undefined {
  return (
    planBeside(planner, device, taken, [...asks, REST])?.slice(0, -1) ??
    planBeside(planner, device, taken, asks)
  );
}

/** The shape that leaves the best rest can still keep out more shares of its own size. Then one of theirs is taken. */
function leavingRoomForMore(
  planner: Planner,
  device: Device,
  taken: Mask,
  best: GrantedSlice,
  units: number,
): GrantedSlice {
  const sizeOf = ({ mask }: GrantedSlice): number => mask?.count() ?? 0;
  const after = ({ mask }: GrantedSlice): Mask => taken.or(mask ?? Mask.empty);
  const restAfter = (slice: GrantedSlice): number =>
    planBeside(planner, device, after(slice), [REST])?.[0]?.effectiveUnits ?? 0;
  for (let times = Math.floor((device.units - taken.count()) / units); times > 1; times--) {
    if (planBeside(planner, device, after(best), copiesOf(units, times - 1))) break;
    const [roomiest] = (planBeside(planner, device, taken, copiesOf(units, times)) ?? [])
      .map((slice) => ({ slice, rest: restAfter(slice) }))
      .sort((a, b) => sizeOf(a.slice) - sizeOf(b.slice) || b.rest - a.rest);
    if (roomiest !== undefined) return roomiest.slice;
  }
  return best;
}

export function carveByPlan(
  planner: Planner,
  device: Device,
  held: readonly Portion[],
  ask: LeaseAsk,
  count: number,
): Portion[] | undefined {
  const taken = takenBy(device, held);
  let slices: GrantedSlice[] | undefined;
  if (ask.kind === "rest") slices = planBeside(planner, device, taken, Array(count).fill(REST));
  else {
    const units = ask.kind === "units" ? ask.units : unitsOfShare(planner, device, ask.fraction);
    // Full GPUs are tried first, and most need no search to be passed over.
    if (units * count > device.units - taken.count()) return undefined;
    slices = leavingBestRest(planner, device, taken, copiesOf(units, count));
    if (ask.kind === "share" && planner.masks && count === 1)
      slices = slices?.map((best) => leavingRoomForMore(planner, device, taken, best, units));
  }
  return slices?.map(({ mask, effectiveUnits }) => ({
    mask: (planner.masks && mask?.toHex()) ?? null,
    units: mask?.count() ?? device.units,
    effectiveUnits,
  }));
}

/** As the planner and the container settings take a slice. */
export function asSlice<D extends Device>({ gpu, device, mask, units }: PlacedSlice<D>): Slice<D> {
  return { gpu, device, mask: mask === null ? Mask.full(units) : Mask.parse(mask) };
}
