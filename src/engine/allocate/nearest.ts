import { Pacer, type Steps } from "../../base/steps.ts";
import { PlanOutcome } from "../../core/plan.ts";
import type { Planner } from "../../driver/planner.ts";
import type { Device } from "../../model/device.ts";
import type { CheckedTenant, Tenant } from "../../model/scenario.ts";
import type { Slice } from "../../model/slice.ts";
import { allocate, type Problem } from "./allocate.ts";
import { memoryOf } from "./books.ts";

const MEBIBYTE = 2 ** 20;

/** A few milliseconds' worth of asking whether one tenant fits alone. */
export const TENANTS_AT_ONCE = 16;

export function* fits(planner: Planner, problem: Problem, nearest = false): Steps<boolean> {
  return (yield* allocate(planner, problem, nearest)).outcome === PlanOutcome.Planned;
}

/** GPUs that repeat one description are interchangeable, so no more of them are tried than the tenant spans. */
export function fitsAlone(
  planner: Planner,
  devices: readonly Device[],
  tenant: CheckedTenant,
): Steps<boolean> {
  const copies = new Map<Device, number>();
  const isNeeded = (device: Device): boolean => {
    const earlier = copies.get(device) ?? 0;
    copies.set(device, earlier + 1);
    return earlier < tenant.gpus;
  };
  return fits(planner, {
    devices: tenant.gpu === undefined ? devices.filter(isNeeded) : devices,
    held: [],
    tenants: [tenant],
  });
}

/** The least number from `low` to `high` at which a test that keeps its answer gives `answer`; `high + 1` if none does. */
export function* firstWith(
  answer: boolean,
  low: number,
  high: number,
  test: (count: number) => Steps<boolean>,
): Steps<number> {
  if (low > high) return low;
  const middle = (low + high) >> 1;
  const isFound = (yield* test(middle)) === answer;
  return yield* isFound
    ? firstWith(answer, low, middle - 1, test)
    : firstWith(answer, middle + 1, high, test);
}

/** The most of something that a tenant can have on each of the GPUs that it needs. */
export function mostFor({ gpu, gpus }: CheckedTenant, amounts: readonly number[]): number {
  return (gpu === undefined ? [...amounts].sort((a, b) => b - a)[gpus - 1] : amounts[gpu]) ?? 0;
}

/** Cuts each need down to what the tenant could have if it were alone. */
function* trim(
  planner: Planner,
  devices: readonly Device[],
  capacities: readonly number[],
  tenant: CheckedTenant,
): Steps<CheckedTenant> {
  const { ask } = tenant;
  const spans = (gpus: number) =>
    fitsAlone(planner, devices, { ...tenant, ask: { kind: "whole" }, memoryBytes: 0, gpus });
  const narrowed = { ...tenant, gpus: (yield* firstWith(false, 2, tenant.gpus, spans)) - 1 };
  return {
    ...narrowed,
    ask: ask.kind === "units" ? { ...ask, units: Math.min(ask.units, mostFor(narrowed, capacities)) } : ask,
    memoryBytes: Math.min(tenant.memoryBytes, mostFor(narrowed, devices.map(memoryOf))),
  };
}

export function asMemory(bytes: number): number | string {
  if (bytes % MEBIBYTE !== 0) return bytes;
  return bytes % (1024 * MEBIBYTE) === 0 ? `${bytes / MEBIBYTE / 1024}GiB` : `${bytes / MEBIBYTE}MiB`;
}

/** Trims each need to a GPU's, drops the last tenants if it must, and shrinks all asks alike. Shares become units. */
export function* nearestTenants(
  planner: Planner,
  written: readonly Tenant[],
  { devices, held, tenants }: Problem,
): Steps<Tenant[]> {
  const capacities = devices.map(planner.capacity);
  const pacer = new Pacer(TENANTS_AT_ONCE);
  const trimmed: CheckedTenant[] = [];
  for (const tenant of tenants) {
    trimmed.push(yield* trim(planner, devices, capacities, tenant));
    if (pacer.isDue()) yield 0;
  }
  const first = (count: number): Problem => ({ devices, held, tenants: trimmed.slice(0, count) });
  const kept = (yield* fits(planner, first(tenants.length), true))
    ? tenants.length
    : (yield* firstWith(false, 1, tenants.length - 1, (count) => fits(planner, first(count), true))) - 1;
  const { slices } = yield* allocate(planner, first(kept), true);

  return first(kept).tenants.map(({ ask, memoryBytes, gpus }, index): Tenant => {
    const original = tenants[index] as CheckedTenant;
    const tenant = {
      ...(written[index] as Tenant),
      ...(gpus < original.gpus && { gpus }),
      ...(memoryBytes < original.memoryBytes && { memory: asMemory(memoryBytes) }),
    };
    if (ask.kind !== "units" && ask.kind !== "share") return tenant;
    const granted = slices[index] ?? [];
    const asked =
      ask.kind === "units" ? ask.units : ask.fraction * planner.capacity((granted[0] as Slice).device);
    const { share: _share, mask: _mask, targetP99Us: _target, ...unasked } = tenant;
    return {
      ...unasked,
      units: Math.min(Math.ceil(asked - 1e-9), ...granted.map(({ effectiveUnits }) => effectiveUnits)),
    };
  });
}
