// The tenants of one GPU whose latencies are those of single launches.
import { type Diagnostic, info } from "../../base/diagnostic.ts";
import { sum } from "../../base/numbers.ts";
import { type Steps, scaled } from "../../base/steps.ts";
import { inMicroseconds, namesOf, quote } from "../../base/text.ts";
import { groupAlike } from "../../base/values.ts";
import { LaunchStatus, type StreamSummary } from "../../core/simulation.ts";
import type { Device } from "../../model/device.ts";
import type { TenantOnGpu } from "../../model/tenant.ts";
import { figuresOf, type GpuPart, type PartOptions } from "./figures.ts";
import { asLaunches, isServing, prepare, unitsOf } from "./neighbours.ts";
import { rivalsOf } from "./reach.ts";
import type { SimulatedLaunch } from "./result.ts";
import { blocksOf, type GpuOutcome, launchesOf, runGpu, type Testbed } from "./run.ts";

export const isLaunching = (tenant: TenantOnGpu): boolean => !isServing(tenant) && tenant.kernels.length > 0;

/** Those that launch, then stand-ins for the tenants with requests that can hold them up. */
export function* streamsAmong(
  testbed: Testbed,
  gpu: number,
  here: readonly TenantOnGpu[],
): Steps<TenantOnGpu[]> {
  const device = testbed.devices[gpu] as Device;
  const launching = here.filter(isLaunching);
  const rivals = yield* rivalsOf(testbed, device, launching, here.filter(isServing));
  yield* prepare(rivals, device, "likely");
  return [...launching, ...rivals.map((rival) => asLaunches(testbed, device, rival))];
}

/** The time that its kernels with a period take to serve, over the time in which they arrive. Null without any. */
export function loadOf(
  tenant: TenantOnGpu,
  device: Device,
  stream: StreamSummary,
  gapUs: number,
): number | null {
  const paced = tenant.kernels.filter(({ everyUs, count }) => everyUs !== undefined && count > 1);
  if (paced.length === 0 || stream.launches < launchesOf(tenant)) return null;
  const units = unitsOf(tenant, device).count();
  const weigh = (kernels: TenantOnGpu["kernels"]): number =>
    sum(kernels.map(({ count, blocks, blockUs }) => count * Math.ceil(blocks / units) * blockUs));
  const servingUs = stream.launches * (stream.meanUs + gapUs) - stream.backlogUs;
  const fromUs = paced.reduce((first, { atUs }) => Math.min(first, atUs), Number.POSITIVE_INFINITY);
  // Kernels of one step start one after another, so the step's own length is no time for more arrivals.
  const isOneStep = paced.every(
    ({ everyUs, count, atUs }) =>
      everyUs === paced[0]?.everyUs && count === paced[0]?.count && atUs - fromUs < (everyUs ?? 0),
  );
  const toUs = paced.reduce(
    (last, { atUs, count, everyUs = 0 }) => Math.max(last, (isOneStep ? fromUs : atUs) + count * everyUs),
    0,
  );
  return (servingUs * (weigh(paced) / weigh(tenant.kernels))) / (toUs - fromUs);
}

/** A neighbour that runs out of work early flatters a tenant's percentiles. */
function earlyEnds(tenants: readonly TenantOnGpu[], own: number, { streams }: GpuOutcome): Diagnostic[] {
  const flattered = streams
    .slice(0, own)
    .flatMap(({ culprit, firstSubmitUs, lastEndUs, launches }, index) => {
      const { name, kernels } = tenants[index] as TenantOnGpu;
      const rivalEndUs = streams[culprit]?.lastEndUs ?? lastEndUs;
      const endsEarly = rivalEndUs - firstSubmitUs < (lastEndUs - firstSubmitUs) / 2;
      return launches > kernels.length && endsEarly ? [{ name, culprit, rivalEndUs }] : [];
    });
  return groupAlike(flattered, ({ culprit }) => culprit).map((group) => {
    const [{ name, culprit, rivalEndUs }] = group;
    const message = `${quote(tenants[culprit]?.name ?? "")} runs out of work after ${inMicroseconds(rivalEndUs)}, so most launches of ${namesOf(group)} do not meet it.`;
    return info("neighbour-ends-early", message, { tenant: name });
  });
}

export function* measureLaunches(
  testbed: Testbed,
  gpu: number,
  here: readonly TenantOnGpu[],
  { kernels, timeline, observers }: PartOptions,
): Steps<GpuPart> {
  const own = here.filter(isLaunching);
  const streams = yield* streamsAmong(testbed, gpu, here);
  const launches = own.map((): SimulatedLaunch[] => []);
  const due = own.map(launchesOf);
  let finished = 0;
  const run = runGpu(testbed, gpu, streams, {
    observers,
    observed: own.length,
    onLaunch: !kernels
      ? undefined
      : ({ stream, kernel, status, submitUs, startUs, endUs }) => {
          const launch = { kernel, submitUs, startUs, endUs };
          launches[stream]?.push(status === LaunchStatus.TimedOut ? { ...launch, timedOut: true } : launch);
        },
    ...(streams.length > own.length && {
      isEnough(countsOf) {
        while (finished < own.length && countsOf(finished).launches === due[finished]) finished++;
        return finished === own.length;
      },
    }),
  });
  const totalBlocks = sum(streams.map(blocksOf));
  const outcome = yield* scaled(run, (blocks) => blocks / totalBlocks);
  const { endUs, busyUs, units, bucketUs, figures, launchGapUs } = outcome;
  return {
    tenants: own.map((tenant, index) => {
      const stream = outcome.streams[index] as StreamSummary;
      const { waiting, running, culprit } = stream;
      return {
        ...figuresOf(tenant, gpu, due[index], stream),
        load: loadOf(tenant, testbed.devices[gpu] as Device, stream, launchGapUs),
        waitedFor: streams[culprit]?.name ?? null,
        kernels: launches[index] ?? [],
        ...(timeline && { timeline: { bucketUs, waiting, running } }),
      };
    }),
    endUs,
    busyUs: busyUs / units,
    units,
    figures,
    diagnostics: [...outcome.diagnostics, ...earlyEnds(streams, own.length, outcome)],
  };
}
