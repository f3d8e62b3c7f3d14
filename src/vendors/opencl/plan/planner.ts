import { type Diagnostic, info, warning } from "../../../base/diagnostic.ts";
import { inOneStep, type Steps } from "../../../base/steps.ts";
import { namesOf, quote } from "../../../base/text.ts";
import { countModel } from "../../../core/plan.ts";
import type { Planner } from "../../../driver/planner.ts";
import type { PlacedTenant } from "../../../model/tenant.ts";
import type { OpenClDevice } from "../device.ts";
import { ownContextOnly, unknownSupport } from "../rules/context-rules.ts";
import { clockFindings } from "../rules/shared-clock.ts";
import {
  controlsOf,
  describeControls,
  needsCalls,
  type OpenClStreamControls,
  summariseControls,
  TENANT_HINTS,
} from "./stream-controls.ts";

/** One tenant on one GPU. */
interface Seat {
  readonly name: string;
  readonly tenant: PlacedTenant;
  readonly gpu: number;
  readonly device: OpenClDevice;
  readonly given: OpenClStreamControls;
}

function unsupportedControls(seats: readonly Seat[]): Diagnostic[] {
  return TENANT_HINTS.flatMap((hint) => {
    const lacking = seats.filter(
      ({ tenant, given }) => tenant.controls[hint] !== undefined && given[hint] === null,
    );
    const [first] = lacking;
    if (first === undefined) return [];
    const message = `${quote(first.device.name)} has no ${hint}, so it is left out for ${namesOf(distinct(lacking))}.`;
    return [warning("unsupported-control", message, { path: `${first.tenant.path}.${hint}` })];
  });
}

function distinct(seats: readonly Seat[]): PlacedTenant[] {
  return [...new Set(seats.map(({ tenant }) => tenant))];
}

function derivedHints(seats: readonly Seat[]): Diagnostic[] {
  const derived = distinct(seats.filter(({ given }) => given.derived.length > 0));
  const urgent = derived.filter(({ ask }) => ask.kind !== "rest");
  const yielding = derived.filter(({ ask }) => ask.kind === "rest");
  const reasons = [
    urgent.length > 0 && `a slice or a target is urgent (${namesOf(urgent)})`,
    yielding.length > 0 && `the rest yields (${namesOf(yielding)})`,
  ];
  const message = `Hints were derived from the asks: ${reasons.filter(Boolean).join(", and ")}. Set perfHint or priority on a tenant to choose your own.`;
  return derived.length > 0 ? [info("hints-derived", message)] : [];
}

function equalPriorities(seats: readonly Seat[], gpu: number | undefined): Diagnostic[] {
  if (seats.length < 2 || seats.some(({ given }) => given.priority !== "high")) return [];
  const message = `${namesOf(seats)} all have high priority, so none goes first. Lower the priority of those that can wait.`;
  return [warning("equal-priorities", message, { gpu })];
}

function partitionFindings(devices: readonly OpenClDevice[]): Diagnostic[] {
  const findings: Diagnostic[] = [];
  if (devices.some(({ family }) => family === "adreno")) {
    const message =
      "An Adreno cannot be partitioned. Hints reserve nothing: they ask for the order of waiting work, and for one clock that the whole GPU shares. Each tenant needs a context of its own.";
    findings.push(info("hints-only", message));
  }
  const divisible = devices.find(({ partitions }) => partitions?.length);
  if (divisible !== undefined) {
    const message = `${quote(divisible.name)} offers sub-devices, which plan does not use. opencl.packPartitionProperties makes their list.`;
    findings.push(info("sub-devices-unused", message));
  }
  return findings;
}

function* review(
  devices: readonly OpenClDevice[],
  tenants: readonly PlacedTenant<OpenClDevice>[],
): Steps<Diagnostic[]> {
  if (tenants.length === 0) return [];
  const seats = tenants.flatMap((tenant) =>
    tenant.slices.map(({ gpu, device }) => ({
      name: tenant.name,
      tenant,
      gpu,
      device,
      given: controlsOf(device, tenant),
    })),
  );
  const used = TENANT_HINTS.filter((hint) => seats.some(({ given }) => given[hint] !== null));
  const perGpu: Diagnostic[] = [];
  for (const [index, device] of devices.entries()) {
    const here = seats.filter(({ gpu }) => gpu === index);
    const gpu = devices.length > 1 ? index : undefined;
    perGpu.push(...(yield* clockFindings(device, here, gpu)), ...equalPriorities(here, gpu));
  }
  return [
    ...unsupportedControls(seats),
    ...unknownSupport(devices, used),
    ...perGpu,
    ...partitionFindings(devices),
    ...derivedHints(seats),
    ownContextOnly(),
  ];
}

export const openclPlanner: Planner<OpenClDevice, OpenClStreamControls> = {
  isDivisible: false,
  model: ({ units }) => countModel(units, []),
  capacity: ({ units }) => units,
  environment: () => ({}),
  streamControls: ({ device }, tenant) => inOneStep(controlsOf(device, tenant)),
  describeControls,
  summariseControls,
  needsCalls,
  review,
};
