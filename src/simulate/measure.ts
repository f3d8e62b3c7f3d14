import { type Diagnostic, info, warning } from "../base/diagnostic.ts";
import { inputError } from "../base/errors.ts";
import { groupAlike } from "../base/group.ts";
import { checkLimit, limits } from "../base/limits.ts";
import { sum } from "../base/numbers.ts";
import { counted, inMicroseconds, namesOf, quote } from "../base/text.ts";
import { LaunchStatus, type StreamSummary, Wait } from "../core/simulation.ts";
import { Recorder } from "./recorder.ts";
import type { SimulatedGpu, SimulatedLaunch, SimulatedTenant, Simulation } from "./result.ts";
import {
  blocksOf,
  type GpuOutcome,
  launchesOf,
  runGpu,
  type TenantOnGpu,
  type Testbed,
  tenantsOn,
  type WorkingTenant,
} from "./run.ts";
import { type Steps, scaled } from "./steps.ts";
import type { TraceWriter } from "./trace.ts";

export interface MeasureOptions {
  readonly kernels: boolean;
  readonly timeline: boolean;
  readonly record?: boolean;
  readonly trace?: TraceWriter | undefined;
}

/** A tenant's results on one GPU. */
export type Figures = Omit<SimulatedTenant, "mask" | "units">;

export interface Measurement extends Omit<Simulation, "tenants"> {
  readonly tenants: readonly Figures[];
}

/** Much later the clock is too coarse for a short block, which would seem to take no time. */
function checkKernels({ kernels, path }: WorkingTenant): void {
  checkLimit("kernels in a tenant", kernels.length, limits.kernels);
  for (const [index, { atUs, count, everyUs, blockUs, pauseUs = 0, jitterUs = 0 }] of kernels.entries()) {
    const lastUs = atUs + (count - 1) * (everyUs ?? blockUs + pauseUs + jitterUs / 2);
    if (lastUs <= limits.timeUs) continue;
    const message = `Its last launch would come after ${inMicroseconds(lastUs)}, and the limit is ${inMicroseconds(limits.timeUs)}. Times are in microseconds.`;
    throw inputError("limit-exceeded", message, { path: `${path}.kernels[${index}]` });
  }
}

/** A quick refusal, before anything runs. Returns the number of blocks. */
export function checkSize(tenants: readonly WorkingTenant[], recordsLaunches: boolean): number {
  const overSlices = (count: (tenant: WorkingTenant) => number): number =>
    sum(tenants.map((tenant) => count(tenant) * tenant.slices.length));
  const blocks = overSlices(blocksOf);
  checkLimit("simulated blocks", blocks, limits.simulatedBlocks);
  for (const tenant of tenants) checkKernels(tenant);
  if (recordsLaunches) {
    checkLimit(
      "launches to list (switch off kernels, as --no-kernels does)",
      overSlices(launchesOf),
      limits.listedLaunches,
    );
  }
  return blocks;
}

function figuresOf(tenant: WorkingTenant, gpu: number, stream: Partial<StreamSummary> = {}): Figures {
  const { launches = 0, timedOut = 0, missedDeadlines = 0, firstSubmitUs = 0, lastEndUs = 0 } = stream;
  const latency = (value?: number): number | null => (launches > 0 ? (value ?? null) : null);
  // Work can be too short for the clock to see.
  const rate = ((launches - timedOut) * 1e6) / (lastEndUs - firstSubmitUs);
  const perLaunch = (total = 0): number => total / Math.max(1, launches);
  const unfinished = launchesOf(tenant) - launches;
  return {
    name: tenant.name,
    gpu,
    launches,
    timedOut,
    unfinished,
    p50Us: latency(stream.p50Us),
    p99Us: latency(stream.p99Us),
    maxUs: latency(stream.maxUs),
    meanUs: latency(stream.meanUs),
    launchesPerSecond: rate > 0 && Number.isFinite(rate) ? rate : 0,
    missedDeadlines: tenant.deadlineUs === undefined ? null : missedDeadlines + unfinished,
    waits: {
      backlogUs: perLaunch(stream.backlogUs),
      ownBlocksUs: perLaunch(stream.waitedUs?.[Wait.OwnBlocks]),
      otherTenantsUs: perLaunch(stream.waitedUs?.[Wait.OtherTenant]),
      otherProcessesUs: perLaunch(stream.waitedUs?.[Wait.OtherProcess]),
      fullEngineUs: perLaunch(stream.waitedUs?.[Wait.FullEngine]),
      allUnitsUs: perLaunch(stream.waitedUs?.[Wait.AllUnits]),
    },
    waitedFor: null,
    kernels: [],
  };
}

/** A neighbour that runs out of work early flatters a tenant's percentiles. */
function earlyEnds(tenants: readonly TenantOnGpu[], { streams }: GpuOutcome, gpu: number): Diagnostic[] {
  const flattered = streams.flatMap(({ culprit, firstSubmitUs, lastEndUs, launches }, index) => {
    const { name, kernels } = tenants[index] as TenantOnGpu;
    const rivalEndUs = streams[culprit]?.lastEndUs ?? lastEndUs;
    const endsEarly = rivalEndUs - firstSubmitUs < (lastEndUs - firstSubmitUs) / 2;
    return launches > kernels.length && endsEarly ? [{ name, culprit, rivalEndUs }] : [];
  });
  return groupAlike(flattered, ({ culprit }) => culprit).map((group) => {
    const [{ name, culprit, rivalEndUs }] = group;
    const message = `${quote(tenants[culprit]?.name ?? "")} runs out of work after ${inMicroseconds(rivalEndUs)}, so most launches of ${namesOf(group)} do not meet it.`;
    return info("neighbour-ends-early", message, { tenant: name, gpu });
  });
}

function deadlineFindings(tenants: readonly WorkingTenant[], figures: readonly Figures[]): Diagnostic[] {
  return figures.flatMap(({ name, missedDeadlines, launches, unfinished }, index) => {
    if (!missedDeadlines) return [];
    const deadline = inMicroseconds(tenants[index]?.deadlineUs ?? 0);
    const message = `${missedDeadlines} of the ${launches + unfinished} launches of ${quote(name)} took longer than ${deadline}.`;
    return [warning("missed-deadlines", message, { tenant: name })];
  });
}

/** What every simulated result rests on. */
export function modelLimits({ simulator, devices }: Testbed): Diagnostic {
  const evidence = [...new Set(devices.map((device) => simulator.evidence(device)))].join(" ");
  return info(
    "model-limits",
    "These times are predictions, and no worst-case bound. The model leaves out caches, the host's launch costs, " +
      "and memory bandwidth, which rules LLM decoding. A block takes its time however many share its unit. " +
      evidence,
  );
}

/** How bad a result is: a launch that fails counts for more than any latency. */
export const badness = ({
  p99Us,
  unfinished,
  timedOut,
}: Pick<Figures, "p99Us" | "unfinished" | "timedOut">): number =>
  unfinished + timedOut > 0 ? Number.POSITIVE_INFINITY : (p99Us ?? 0);

/** Simulates every GPU in turn. GPUs do not wait for each other, even for a tenant that spans them. */
export function* measure(
  testbed: Testbed,
  tenants: readonly WorkingTenant[],
  options: MeasureOptions,
): Steps<Measurement> {
  const totalBlocks = checkSize(tenants, options.kernels);
  const worst = new Map<string, Figures>();
  const gpus: SimulatedGpu[] = [];
  const diagnostics: Diagnostic[] = [];
  const names = tenants.map(({ name }) => name);
  const usedGpus = new Set(tenants.flatMap(({ slices }) => slices.map(({ gpu }) => gpu))).size;
  let blocksDone = 0;
  for (const [gpu, { name: device }] of testbed.devices.entries()) {
    const here = tenantsOn(gpu, tenants);
    if (here.length === 0) continue;
    const launches = here.map((): SimulatedLaunch[] => []);
    const recorder = options.record ? new Recorder(names, usedGpus) : undefined;
    const run = runGpu(testbed, gpu, here, {
      observers: [options.trace, recorder].filter((observer) => observer !== undefined),
      onLaunch: !options.kernels
        ? undefined
        : ({ stream, kernel, status, submitUs, startUs, endUs }) => {
            const launch = { kernel, submitUs, startUs, endUs };
            launches[stream]?.push(status === LaunchStatus.TimedOut ? { ...launch, timedOut: true } : launch);
          },
    });
    const outcome = yield* scaled(run, (blocks) => (blocksDone + blocks) / totalBlocks);
    blocksDone += sum(here.map(blocksOf));

    const { endUs, busyUs, units, bucketUs, figures = {} } = outcome;
    const utilisation = endUs > 0 ? busyUs / endUs / units : 0;
    const recorded = recorder && {
      recording: yield* scaled(recorder.finish(units), () => blocksDone / totalBlocks),
    };
    gpus.push({ index: gpu, device, endUs, utilisation, figures, ...recorded });
    diagnostics.push(
      ...outcome.diagnostics.map((finding) => ({ ...finding, gpu })),
      ...earlyEnds(here, outcome, gpu),
    );
    for (const [index, tenant] of here.entries()) {
      const stream = outcome.streams[index] as StreamSummary;
      const { waiting, running, culprit } = stream;
      const result = {
        ...figuresOf(tenant, gpu, stream),
        waitedFor: here[culprit]?.name ?? null,
        kernels: launches[index] ?? [],
        ...(options.timeline && { timeline: { bucketUs, waiting, running } }),
      };
      const known = worst.get(tenant.name);
      if (known === undefined || badness(result) > badness(known)) worst.set(tenant.name, result);
    }
  }
  const results = tenants.map(
    (tenant) => worst.get(tenant.name) ?? figuresOf(tenant, tenant.slices[0]?.gpu ?? 0),
  );
  const idle = tenants.filter(({ kernels }) => kernels.length === 0);
  if (idle.length > 0) {
    diagnostics.push(
      info("idle-tenant", `${counted(idle.length, "tenant")} had no kernels to run: ${namesOf(idle)}.`),
    );
  }
  return { gpus, tenants: results, diagnostics: [...diagnostics, ...deadlineFindings(tenants, results)] };
}
