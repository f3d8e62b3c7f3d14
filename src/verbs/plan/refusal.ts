import { type Diagnostic, error, hasErrors, info } from "../../base/diagnostic.ts";
import { limits } from "../../base/limits.ts";
import { sum } from "../../base/numbers.ts";
import { Pacer, type Steps } from "../../base/steps.ts";
import { counted, inBytes, listed, namesOf, quote } from "../../base/text.ts";
import { PlanOutcome } from "../../core/plan.ts";
import type { Planner } from "../../driver/planner.ts";
import type { Allocation, Problem } from "../../engine/allocate/allocate.ts";
import { freeMemoryOf, memoryOf, usualGpus } from "../../engine/allocate/books.ts";
import {
  firstWith,
  fits,
  fitsAlone,
  mostFor,
  nearestTenants,
  TENANTS_AT_ONCE,
} from "../../engine/allocate/nearest.ts";
import { tenantToArgument } from "../../input/scenario/arguments.ts";
import type { Device } from "../../model/device.ts";
import type { CheckedTenant, Tenant } from "../../model/scenario.ts";
import { maskFaults } from "./findings.ts";
import type { Planning } from "./planning.ts";

/** Why one tenant would not fit even if it were alone. */
function* faultOf(
  { planner, unit }: Planning,
  devices: readonly Device[],
  capacities: readonly number[],
  tenant: CheckedTenant,
): Steps<Diagnostic | undefined> {
  const { name, ask, gpus, memoryBytes } = tenant;
  const where = gpus > 1 ? ` on each of ${gpus} GPUs` : "";
  const memory = mostFor(tenant, devices.map(memoryOf));
  if (memoryBytes > memory) {
    const message = `${quote(name)} needs ${inBytes(memoryBytes)}${where}, but can get at most ${inBytes(memory)}.`;
    return error("not-enough-memory", message, { tenant: name });
  }
  if (yield* fitsAlone(planner, devices, tenant)) return undefined;
  if (ask.kind === "units" && (yield* fitsAlone(planner, devices, { ...tenant, ask: { kind: "rest" } }))) {
    const most = mostFor(tenant, capacities);
    const message = `${quote(name)} asks for ${ask.units} effective ${unit}s${where}, but a whole GPU is worth ${most}.`;
    return error("too-many-units", message, { tenant: name });
  }
  const message = `${quote(name)} spans ${gpus} GPUs, but there are not that many of one model.`;
  return error("too-few-gpus", message, { tenant: name });
}

/** Why the tenants do not fit together. */
function* conflictOf(
  { planner, unit }: Planning,
  scenario: Problem,
  allocation: Allocation,
): Steps<Diagnostic> {
  const { held, tenants } = scenario;
  const usual = usualGpus(planner, scenario.devices, [...scenario.devices.keys()]);
  const gpus = [...scenario.devices.entries()].filter(
    ([gpu]) => usual.includes(gpu) || tenants.some((tenant) => tenant.gpu === gpu),
  );
  const withoutMemory = { ...scenario, tenants: tenants.map((tenant) => ({ ...tenant, memoryBytes: 0 })) };
  if (yield* fits(planner, withoutMemory)) {
    const need = inBytes(sum(tenants.map(({ memoryBytes, gpus }) => memoryBytes * gpus)));
    const free = gpus.map(([gpu, device]) =>
      freeMemoryOf(
        device,
        held.filter((slice) => slice.gpu === gpu),
      ),
    );
    const have = `${counted(gpus.length, "GPU")} with ${inBytes(sum(free))}${held.length > 0 ? " that is not booked" : ""}`;
    return error(
      "not-enough-memory",
      `The tenants need ${need} of memory, which cannot be arranged on ${have}.`,
    );
  }
  const obstacles = [
    ...(tenants.some(({ ask }) => ask.kind === "mask" && !ask.places) ? ["the fixed masks"] : []),
    ...(tenants.some(({ ask }) => ask.kind === "mask" && ask.places)
      ? ["the tenants that stay in place"]
      : []),
    ...(held.length > 0 ? ["the slices that are held"] : []),
  ];
  const besideMasks = obstacles.length > 0 ? ` beside ${listed(obstacles)}` : "";
  if (!(yield* fits(planner, withoutMemory, true))) {
    const slices = sum(
      tenants.map(({ ask, gpus }) => (ask.kind === "mask" || ask.kind === "whole" ? 0 : gpus)),
    );
    const message = `There is no room${besideMasks} for ${counted(slices, "slice")}, even of the smallest safe size.`;
    return error("too-many-tenants", message);
  }
  const capacities = scenario.devices.map(planner.capacity);
  const total = sum(gpus.map(([, device]) => planner.capacity(device)));
  const askedOf = (tenant: CheckedTenant): number => {
    if (tenant.ask.kind === "share") return tenant.ask.fraction * mostFor(tenant, capacities);
    return tenant.ask.kind === "units" ? tenant.ask.units : 0;
  };
  const asked = sum(tenants.map((tenant) => tenant.gpus * askedOf(tenant)));
  const asks = `The tenants ask for ${Number(asked.toFixed(1))} effective ${unit}s of ${total}`;
  if (asked > total) return error("oversubscribed", `${asks}.`);
  if (allocation.outcome === PlanOutcome.Oversubscribed) {
    return error(
      "oversubscribed",
      `${asks}, but some GPU would be asked for more than it has${besideMasks}.`,
    );
  }
  const whole = tenants.filter(({ ask }) => ask.kind === "share" && ask.fraction === 1);
  if (whole.length > 0) {
    const message = `A share of 100% is a GPU with nobody else on it, and there is none for ${namesOf(whole)}${besideMasks || " beside the others"}.`;
    return error("does-not-fit", message);
  }
  const verdict = allocation.exhaustive ? "no arrangement fits" : "the search found no arrangement that fits";
  return error(
    "does-not-fit",
    `${asks}, but once each slice is rounded up to a safe shape, ${verdict}${besideMasks}.`,
  );
}

function* gpuCountHint(planner: Planner, { devices, held, tenants }: Problem): Steps<Diagnostic[]> {
  const device = devices[0] as Device;
  if (devices.some(({ name }) => name !== device.name)) return [];
  const most = Math.min(limits.devices, devices.length + sum(tenants.map(({ gpus }) => gpus)));
  const fitsOn = (count: number) => fits(planner, { devices: Array(count).fill(device), held, tenants });
  const count = yield* firstWith(true, devices.length + 1, most, fitsOn);
  return count > most ? [] : [info("fits-on-more-gpus", `The request fits as it is on ${count} GPUs.`)];
}

/** The reason why a request cannot be met, and the nearest that can. */
export function* explainRefusal(
  planning: Planning,
  written: readonly Tenant[],
  scenario: Problem,
  allocation: Allocation,
): Steps<{ readonly nearest: readonly Tenant[]; readonly diagnostics: readonly Diagnostic[] }> {
  const capacities = scenario.devices.map(planning.planner.capacity);
  const pacer = new Pacer(TENANTS_AT_ONCE);
  const faults: Diagnostic[] = [];
  for (const tenant of scenario.tenants) {
    const fault = yield* faultOf(planning, scenario.devices, capacities, tenant);
    if (fault !== undefined) faults.push(fault);
    if (pacer.isDue()) yield 0;
  }
  const [reason = yield* conflictOf(planning, scenario, allocation), ...others] = faults;
  const nearest = yield* nearestTenants(planning.planner, written, scenario);
  const dropped = written.slice(nearest.length);
  const leftOut =
    nearest.length > 0 && dropped.length > 0 ? ` The nearest request leaves out ${namesOf(dropped)}.` : "";
  const fix = nearest.length > 0 ? { fix: nearest.map(tenantToArgument).join(" ") } : {};
  const badMasks = yield* maskFaults(planning.planner, scenario, allocation);
  const hint =
    faults.length > 0 || hasErrors(badMasks) ? [] : yield* gpuCountHint(planning.planner, scenario);
  return {
    nearest,
    diagnostics: [{ ...reason, message: reason.message + leftOut, ...fix }, ...others, ...badMasks, ...hint],
  };
}
