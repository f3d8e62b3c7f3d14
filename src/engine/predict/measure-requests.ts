// The tenants of one GPU whose latencies are those of requests.
import { type Diagnostic, info } from "../../base/diagnostic.ts";
import { sum } from "../../base/numbers.ts";
import { type Steps, scaled } from "../../base/steps.ts";
import { inMicroseconds, namesOf, quote } from "../../base/text.ts";
import { groupAlike } from "../../base/values.ts";
import type { LaunchTimes } from "../../core/requests.ts";
import type { Device } from "../../model/device.ts";
import type { TenantOnGpu } from "../../model/tenant.ts";
import { type Figures, figuresOf, type GpuPart, type PartOptions } from "./figures.ts";
import { effectiveUnitsOf, isServing, type ServingTenant, unitsOf } from "./neighbours.ts";
import { aloneUs, processesOf, type Served, serve } from "./requests.ts";
import type { SimulatedLaunch } from "./result.ts";
import type { Testbed } from "./run.ts";
import { BOUNDS, modelOf } from "./step.ts";

/** The launches of the first request's first step, stretched as its neighbours stretched that request. */
function firstStepOf(
  tenant: ServingTenant,
  device: Device,
  request: LaunchTimes,
): Pick<Figures, "kernels" | "copies"> {
  const { step } = tenant.requests;
  const stretch = (request.endUs - request.startUs) / aloneUs(tenant, device, "likely");
  const at = (us: number): number => request.startUs + stretch * us;
  const launches = modelOf(step, device)
    .launchesOn(effectiveUnitsOf(tenant, step, device))
    .map(({ submitUs, startUs, endUs }, kernel) => ({
      kernel,
      submitUs: at(submitUs),
      startUs: at(startUs),
      endUs: at(endUs),
    }));
  const isCopy = ({ kernel }: SimulatedLaunch): boolean =>
    ["copy", "transfer"].includes(step.kernels[kernel]?.kind ?? "");
  return { kernels: launches.filter((launch) => !isCopy(launch)), copies: launches.filter(isCopy) };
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
  const runs: Served[][] = [];
  for (const [index, bound] of BOUNDS.entries()) {
    const lists = bound === "likely" && (kernels || watching.length > 0);
    const run = serve(testbed, gpu, here, { bound, onRequest: lists ? onRequest : undefined });
    runs.push(yield* scaled(run, (fraction) => (index + fraction) / BOUNDS.length));
  }
  const [low = [], likely = [], high = []] = runs;

  const tenants = likely.map((served, index): Figures => {
    const { tenant, launches: count, p99Us, bucketUs, waiting, running, load, waitedFor } = served;
    const { step, steps } = tenant.requests;
    const { basis, isCalibrated } = modelOf(step, device);
    const figures = figuresOf(tenant, gpu, count, served);
    const launchesEach = steps * Math.max(1, sum(step.kernels.map((kernel) => kernel.count)));
    const first = firsts[index];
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
      ...(kernels && first !== undefined ? firstStepOf(tenant, device, first) : { copies: [] }),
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
