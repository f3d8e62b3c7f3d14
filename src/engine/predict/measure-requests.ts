// The tenants of one GPU whose latencies are those of requests.
import { type Diagnostic, info } from "../../base/diagnostic.ts";
import { sum } from "../../base/numbers.ts";
import { Pacer, type Steps, scaled } from "../../base/steps.ts";
import { inMicroseconds, namesOf, quote } from "../../base/text.ts";
import { groupAlike } from "../../base/values.ts";
import { type LaunchTimes, Listing } from "../../core/requests.ts";
import type { Device } from "../../model/device.ts";
import type { TenantOnGpu } from "../../model/tenant.ts";
import { type Figures, figuresOf, type GpuPart, type PartOptions } from "./figures.ts";
import { effectiveUnitsOf, isServing, type ServingTenant, unitsOf } from "./neighbours.ts";
import { aloneUs, processesOf } from "./requests.ts";
import type { SimulatedLaunch } from "./result.ts";
import { launchesOf, type Testbed } from "./run.ts";
import { type Served, serve } from "./serve.ts";
import { BOUNDS, modelOf } from "./step.ts";

const LAUNCHES_AT_ONCE = 16_384;

type FirstStep = Pick<Figures, "kernels" | "copies">;

/** The launches of the first request's first step, stretched as its neighbours stretched that request. */
function* firstStepOf(tenant: ServingTenant, device: Device, request: LaunchTimes): Steps<FirstStep> {
  const { step } = tenant.requests;
  const stretch = (request.endUs - request.startUs) / aloneUs(tenant, device, "likely");
  const at = (us: number): number => request.startUs + stretch * us;
  const launches = yield* modelOf(step, device).launchesOn(effectiveUnitsOf(tenant, step, device));
  const kernels: SimulatedLaunch[] = [];
  const copies: SimulatedLaunch[] = [];
  const pacer = new Pacer(LAUNCHES_AT_ONCE);
  for (const [kernel, { submitUs, startUs, endUs }] of launches.entries()) {
    const kind = step.kernels[kernel]?.kind;
    const list = kind === "copy" || kind === "transfer" ? copies : kernels;
    list.push({ kernel, submitUs: at(submitUs), startUs: at(startUs), endUs: at(endUs) });
    if (pacer.isDue()) yield 0;
  }
  yield 0;
  return { kernels, copies };
}

/** A neighbour that runs out of requests early flatters a tenant's percentiles, though not the top of its range. */
function earlyEnds(all: readonly Served[]): Diagnostic[] {
  const flattered = all.flatMap(({ tenant: { name }, culprit, firstSubmitUs, lastEndUs }) => {
    const rival = all[culprit];
    const endsEarly =
      rival?.tenant.requests.isEndless === false &&
      rival.lastEndUs - firstSubmitUs < (lastEndUs - firstSubmitUs) / 2;
    return endsEarly ? [{ name, rival }] : [];
  });
  return groupAlike(flattered, ({ rival }) => rival.tenant.name).map((group) => {
    const [{ name, rival }] = group;
    const top =
      rival.tenant.requests.pace.arrivals === "logged" ? "" : " The top of the p99's range has it go on.";
    const message = `${quote(rival.tenant.name)} runs out of requests after ${inMicroseconds(rival.lastEndUs)}, so most requests of ${namesOf(group)} do not meet it.${top}`;
    return info("neighbour-ends-early", message, { tenant: name });
  });
}

export function* measureRequests(
  testbed: Testbed,
  gpu: number,
  here: readonly TenantOnGpu[],
  { kernels, timeline, observers }: PartOptions,
): Steps<GpuPart> {
  const device = testbed.devices[gpu] as Device;
  const own = here.filter(isServing);
  const watching = observers.map((observer) =>
    observer.forRequests(
      gpu,
      own.map((tenant) => ({ name: tenant.name, units: [...unitsOf(tenant, device)] })),
    ),
  );
  const firsts: LaunchTimes[] = [];
  const onRequest = (server: number, request: LaunchTimes): void => {
    if (server >= own.length) return;
    firsts[server] ??= request;
    for (const tell of watching) tell(server, request);
  };
  const listing = watching.length > 0 ? Listing.All : Listing.First;
  const runs: Served[][] = [];
  for (const [index, bound] of BOUNDS.entries()) {
    const lists = bound === "likely" && (kernels || watching.length > 0);
    const run = serve(testbed, gpu, here, {
      bound,
      timeline,
      listing,
      onRequest: lists ? onRequest : undefined,
    });
    runs.push(yield* scaled(run, (fraction) => (index + fraction) / BOUNDS.length));
  }
  const [low = [], likely = [], high = []] = runs;
  const firstSteps: FirstStep[] = [];
  for (const [index, tenant] of own.entries()) {
    const first = kernels ? firsts[index] : undefined;
    firstSteps.push(
      first ? yield* scaled(firstStepOf(tenant, device, first), () => 1) : { kernels: [], copies: [] },
    );
  }

  const tenants = likely.map((served, index): Figures => {
    const { tenant, launches: count, p99Us, bucketUs, waiting, running, load, waitedFor } = served;
    const { step, steps } = tenant.requests;
    const { basis, isCalibrated } = modelOf(step, device);
    const figures = figuresOf(tenant, gpu, count, served);
    const launchesEach = steps * Math.max(1, launchesOf(step));
    return {
      ...figures,
      launches: count * launchesEach,
      launchesPerSecond: figures.launchesPerSecond * launchesEach,
      p99RangeUs: [Math.min(p99Us, low[index]?.p99Us ?? p99Us), Math.max(p99Us, high[index]?.p99Us ?? p99Us)],
      load,
      waitedFor: figures.waits.otherTenantsUs + figures.waits.otherProcessesUs > 0 ? waitedFor : null,
      requests: {
        count,
        perSecond: figures.launchesPerSecond,
        stepUs: aloneUs(tenant, device, "likely") / steps,
        basis,
        isCalibrated,
      },
      ...firstSteps[index],
      ...(timeline && { timeline: { bucketUs, waiting, running } }),
    };
  });
  const busyUs = likely.map(({ tenant, busyUs }) => {
    const { step } = tenant.requests;
    const { duty } = modelOf(step, device).on(effectiveUnitsOf(tenant, step, device), "likely").cost;
    return (busyUs * duty * unitsOf(tenant, device).count()) / device.units;
  });
  const processes = processesOf(
    testbed,
    here.filter((tenant) => isServing(tenant) || tenant.kernels.length > 0),
  ).length;
  const turns = processes > 1 ? testbed.simulator.turns?.warn(processes) : undefined;
  return {
    tenants,
    endUs: Math.max(...likely.map(({ lastEndUs }) => lastEndUs)),
    busyUs: sum(busyUs),
    units: device.units,
    diagnostics: [...(turns ? [turns] : []), ...earlyEnds(likely)],
  };
}
