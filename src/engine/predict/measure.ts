// Simulates tenants on the slices that they have, GPU by GPU.
import { type Diagnostic, error, info, warning } from "../../base/diagnostic.ts";
import { inputError } from "../../base/errors.ts";
import { checkLimit, limits } from "../../base/limits.ts";
import { sum } from "../../base/numbers.ts";
import { Pacer, type Steps, scaled } from "../../base/steps.ts";
import { counted, inMicroseconds, namesOf, quote } from "../../base/text.ts";
import { distinctFindings } from "../../base/values.ts";
import { checkBlocks } from "../../driver/simulator.ts";
import type { CheckedKernel } from "../../model/scenario.ts";
import type { Slice } from "../../model/slice.ts";
import type { PlacedTenant } from "../../model/tenant.ts";
import { vendorOf } from "../../vendors/registry.ts";
import { badness, type Figures, figuresOf, type GpuPart, isOverloaded } from "./figures.ts";
import { isLaunching, measureLaunches } from "./measure-launches.ts";
import { measureRequests } from "./measure-requests.ts";
import { isServing, prepare } from "./neighbours.ts";
import { Recorder } from "./recorder.ts";
import { aloneUs } from "./requests.ts";
import type { SimulatedGpu, Simulation } from "./result.ts";
import { blocksOf, hasWork, launchesOf, type Testbed, tenantsOn } from "./run.ts";
import type { TraceWriter } from "./trace.ts";

export interface MeasureOptions {
  readonly kernels: boolean;
  readonly timeline: boolean;
  readonly record?: boolean;
  readonly trace?: TraceWriter | undefined;
}

export interface Measurement extends Omit<Simulation, "tenants"> {
  readonly tenants: readonly Figures[];
}

/** Checking a tenant costs about as much as checking so many kernels. */
const KERNELS_IN_A_TENANT = 256;
const KERNELS_AT_ONCE = 16_384;

/** Much later the clock is too coarse for a short block, which would seem to take no time. */
function checkKernels({ kernels, path }: PlacedTenant): void {
  for (let index = 0; index < kernels.length; index++) {
    const { atUs, count, everyUs, blockUs, pauseUs = 0, jitterUs = 0 } = kernels[index] as CheckedKernel;
    const lastUs = atUs + (count - 1) * (everyUs ?? blockUs + pauseUs + jitterUs / 2);
    if (lastUs <= limits.timeUs) continue;
    const message = `Its last launch would come after ${inMicroseconds(lastUs)}, and the limit is ${inMicroseconds(limits.timeUs)}. Times are in microseconds.`;
    throw inputError("limit-exceeded", message, { path: `${path}.kernels[${index}]` });
  }
}

/** A traced kernel ran, so only those that were written by hand can fail to fit. */
function* checkStep({ simulator }: Testbed, tenant: PlacedTenant): Steps<void> {
  const { path, kernels, slices } = tenant;
  const tooLarge = kernels.findIndex(({ blocks, count }) => Math.max(blocks, count) > limits.simulatedBlocks);
  if (tooLarge >= 0) {
    const message = `A kernel of a step can have ${limits.simulatedBlocks} blocks, and as many launches.`;
    throw inputError("limit-exceeded", message, { path: `${path}.kernels[${tooLarge}]` });
  }
  for (const here of slices.flatMap(({ gpu }) => tenantsOn(gpu, [tenant])).filter(isServing)) {
    const { device } = here.slices[0] as Slice;
    yield* prepare([here], device, "likely");
    const us = aloneUs(here, device, "likely");
    if (us <= limits.timeUs) continue;
    const message = `One request would take ${inMicroseconds(us)}, and the limit is ${inMicroseconds(limits.timeUs)}. Times are in microseconds.`;
    throw inputError("limit-exceeded", message, { path });
  }
  if (kernels.some(({ tracedUs }) => tracedUs !== undefined)) return;
  for (const { device } of slices) {
    const { room } = simulator.stepTraits(device);
    if (room !== undefined) yield* checkBlocks(device, [tenant], room);
  }
}

/** A quick refusal, before anything runs. */
export function* checkSize(
  testbed: Testbed,
  tenants: readonly PlacedTenant[],
  recordsLaunches: boolean,
): Steps<void> {
  const launching = tenants.filter(({ requests }) => requests === undefined);
  const overSlices = (some: readonly PlacedTenant[], count: (tenant: PlacedTenant) => number): number =>
    sum(some.map((tenant) => count(tenant) * tenant.slices.length));
  checkLimit("simulated blocks", overSlices(launching, blocksOf), limits.simulatedBlocks);
  checkLimit(
    "simulated requests",
    overSlices(tenants, ({ requests }) => requests?.count ?? 0),
    limits.simulatedBlocks,
  );
  const pacer = new Pacer(KERNELS_AT_ONCE);
  for (const tenant of tenants) {
    if (pacer.isDue(KERNELS_IN_A_TENANT + tenant.kernels.length)) yield 0;
    checkLimit("kernels in a tenant", tenant.kernels.length, limits.kernels);
    if (tenant.requests === undefined) checkKernels(tenant);
    else yield* checkStep(testbed, tenant);
    if (tenant.kernels.length > KERNELS_AT_ONCE) yield 0;
  }
  if (recordsLaunches) {
    checkLimit(
      "launches to list (switch off kernels, as --no-kernels does)",
      overSlices(launching, launchesOf),
      limits.listedLaunches,
    );
  }
}

function findingsOf({ deadlineUs = 0, path }: PlacedTenant, figures: Figures): Diagnostic[] {
  const { name, missedDeadlines, launches, unfinished, requests, load } = figures;
  const [count, noun] = requests ? [requests.count, "requests"] : [launches + unfinished, "launches"];
  const outrun = `The ${noun} of ${quote(name)} arrive ${Number((load ?? 0).toPrecision(3))} times as fast as they are served, so their latency grows for as long as they come. Give it a larger slice, or a lower rate.`;
  const late = `${missedDeadlines} of the ${count} ${noun} of ${quote(name)} took longer than ${inMicroseconds(deadlineUs)}.`;
  return [
    ...(isOverloaded(load) ? [error("overloaded", outrun, { tenant: name, path })] : []),
    ...(missedDeadlines ? [warning("missed-deadlines", late, { tenant: name })] : []),
  ];
}

/** Simulates every GPU in turn. GPUs do not wait for each other, even for a tenant that spans them. */
export function* measure(
  testbed: Testbed,
  tenants: readonly PlacedTenant[],
  options: MeasureOptions,
): Steps<Measurement> {
  yield* checkSize(testbed, tenants, options.kernels);
  const jobs = testbed.devices.flatMap((device, gpu) => {
    const here = tenantsOn(gpu, tenants);
    const parts = [
      ...(here.some(isLaunching) ? [measureLaunches] : []),
      ...(here.some(isServing) ? [measureRequests] : []),
    ];
    return parts.length > 0 ? [{ device, gpu, here, parts }] : [];
  });
  const worst = new Map<string, Figures>();
  const gpus: SimulatedGpu[] = [];
  const diagnostics: Diagnostic[] = [];
  const runs = sum(jobs.map(({ parts }) => parts.length));
  const names = tenants.map(({ name }) => name);
  for (const [done, { device, gpu, here, parts }] of jobs.entries()) {
    yield done / jobs.length;
    const recorder = options.record ? new Recorder(names, runs, vendorOf(device).unit) : undefined;
    const observers = [options.trace, recorder].filter((observer) => observer !== undefined);
    const results: GpuPart[] = [];
    for (const part of parts) {
      const progress = (fraction: number) =>
        (done + (results.length + fraction) / parts.length) / jobs.length;
      results.push(yield* scaled(part(testbed, gpu, here, { ...options, observers }), progress));
    }
    const [{ units, figures = {} }] = results as [GpuPart];
    const endUs = Math.max(...results.map((result) => result.endUs));
    const utilisation = endUs > 0 ? Math.min(1, sum(results.map(({ busyUs }) => busyUs)) / endUs) : 0;
    const recorded = recorder && {
      recording: yield* scaled(recorder.finish(units), () => (done + 1) / jobs.length),
    };
    gpus.push({ index: gpu, device: device.name, endUs, utilisation, figures, ...recorded });
    const found = results.flatMap((result) => result.diagnostics);
    diagnostics.push(
      ...(results.length > 1 ? distinctFindings(found) : found).map((finding) => ({ ...finding, gpu })),
    );
    for (const result of results.flatMap((part) => part.tenants)) {
      const known = worst.get(result.name);
      const rank = (each: Figures): number => Math.max(badness(each), each.p99RangeUs?.[1] ?? 0);
      if (known === undefined || rank(result) > rank(known)) worst.set(result.name, result);
    }
  }
  const results = tenants.map(
    (tenant) => worst.get(tenant.name) ?? figuresOf(tenant, tenant.slices[0]?.gpu ?? 0),
  );
  const idle = tenants.filter((tenant) => !hasWork(tenant));
  if (idle.length > 0) {
    diagnostics.push(
      info("idle-tenant", `${counted(idle.length, "tenant")} had no kernels to run: ${namesOf(idle)}.`),
    );
  }
  const ofTenants = tenants.flatMap((tenant, index) => findingsOf(tenant, results[index] as Figures));
  return { gpus, tenants: results, diagnostics: [...diagnostics, ...ofTenants] };
}
