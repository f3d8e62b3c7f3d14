import { type Diagnostic, info, warning } from "../../../base/diagnostic.ts";
import { sum } from "../../../base/numbers.ts";
import { Pacer, type Steps } from "../../../base/steps.ts";
import { counted, namesOf } from "../../../base/text.ts";
import { countModel } from "../../../core/plan.ts";
import type { Planner } from "../../../driver/planner.ts";
import { wordsOf } from "../../../model/mask.ts";
import type { Slice } from "../../../model/slice.ts";
import type { PlacedTenant } from "../../../model/tenant.ts";
import { resolveControls } from "../controls.ts";
import type { AscendDevice, Cores } from "../device.ts";
import {
  attributeSupport,
  CORE_NOUNS,
  coresOf,
  type Engine,
  engineOf,
  takesBothEngines,
} from "../rules/families.ts";
import {
  attributeFindings,
  blockDimError,
  crowdingFindings,
  isBatch,
  NO_BATCH_MODE,
  productFindings,
} from "../rules/findings.ts";
import { VISIBLE_DEVICES } from "../visible-devices.ts";
import { coresOfSlice, kernelOn, type SlicedKernel } from "./slices.ts";
import {
  type AscendStreamControls,
  controlsOf,
  describeControls,
  needsCalls,
  summariseControls,
} from "./stream-controls.ts";

type Tenant = PlacedTenant<AscendDevice>;

function limitFindings(slice: Slice<AscendDevice>, cores: Cores, { launches }: SlicedKernel): Diagnostic[] {
  const over = launches.find(({ blockDim, engine }) => blockDim > coresOf(cores, engine));
  if (slice.mask === null || over === undefined) return [];
  const limit = coresOf(cores, over.engine);
  if (limit === coresOf(slice.device, over.engine)) return [];
  const message = `A launch of ${counted(over.blockDim, "block")} spreads past the limit of ${counted(limit, CORE_NOUNS[over.engine])}. Tile the kernel to the limit.`;
  return [warning("blocks-over-limit", message)];
}

/** A few milliseconds' worth. A slice counts as one too. */
const KERNELS_AT_ONCE = 512;
const ENGINES = ["aic", "aiv"] as const;

/** The most cores of one engine that a tenant's kernels hold at a barrier, and whether each of them gets all at once. */
interface Rival {
  readonly name: string;
  held: number;
  isSafe: boolean;
}

/** By engine, for one slice. */
type Holdings = Record<(typeof ENGINES)[number], Rival>;

function noteBarrier(holdings: Holdings, device: AscendDevice, kernel: Omit<SlicedKernel, "launches">): void {
  for (const engine of kernel.barrier ? ENGINES : []) {
    const [rival, held] = [holdings[engine], heldCores(device, kernel, engine)];
    rival.held = Math.max(rival.held, held);
    rival.isSafe &&=
      held === 0 || kernel.blocks === 1 || isBatch(device.family, kernel.kernelType, kernel.attrs);
  }
}

/** Goes through a slice's kernels once. A tenant that lists none is taken to fill its slice. */
function* reviewSlice(
  slice: Slice<AscendDevice>,
  tenant: Tenant,
  report: (finding: Diagnostic, path: string) => void,
  pacer: Pacer,
): Steps<Holdings> {
  const { device } = slice;
  const { name, path, kernels } = tenant;
  const cores = coresOfSlice(slice);
  const own = resolveControls(tenant.controls);
  const ofTenant = attributeFindings(device.family, own.kernelType, own.attrs);
  const holdings = { aic: { name, held: 0, isSafe: true }, aiv: { name, held: 0, isSafe: true } };
  for (const [index, written] of kernels.entries()) {
    const kernel = kernelOn(cores, tenant, written);
    noteBarrier(holdings, device, kernel);
    const findings = [
      ...attributeFindings(device.family, kernel.kernelType, kernel.attrs),
      ...(kernel.launches.length === 0 ? [blockDimError(BigInt(kernel.blocks))] : []),
      ...crowdingFindings(device, kernel, kernel.launches),
      ...limitFindings(slice, cores, kernel),
    ];
    for (const finding of findings) {
      const isInherited = ofTenant.some(({ message }) => message === finding.message);
      report(finding, isInherited ? path : `${path}.kernels[${index}]`);
    }
    if (pacer.isDue()) yield 0;
  }
  if (kernels.length === 0) {
    noteBarrier(holdings, device, {
      ...own,
      blocks: coresOf(cores, engineOf(device.family, own.kernelType)),
    });
    for (const finding of ofTenant) report(finding, path);
  }
  if (device.vectorCores > 0 && cores.vectorCores === 0) {
    const message = "This slice gets no vector core, because the device has fewer of them than AI cores.";
    report(warning("no-vector-core", message), path);
  }
  if (pacer.isDue()) yield 0;
  return holdings;
}

/** Cores of one engine that a kernel holds at its barrier. From A2 on, a mix block takes vector cores too. */
function heldCores(
  device: AscendDevice,
  { kernelType, blocks }: Omit<SlicedKernel, "launches">,
  engine: Engine,
): number {
  if (engineOf(device.family, kernelType) === engine) return blocks;
  const takesBoth = takesBothEngines(device.family, kernelType);
  return takesBoth ? Math.floor((blocks * device.vectorCores) / device.units) : 0;
}

/** Kernels without a barrier end and free their cores, so only those with one can hold each other up for good. */
function deadlockFindings(device: AscendDevice, gpu: number, streams: readonly Holdings[]): Diagnostic[] {
  for (const engine of ENGINES) {
    const rivals = streams.map((holdings) => holdings[engine]).filter(({ held }) => held > 0);
    const demand = sum(rivals.map(({ held }) => held));
    const cores = coresOf(device, engine);
    const unsafe = rivals.filter(({ isSafe }) => !isSafe);
    if (rivals.length < 2 || demand <= cores || unsafe.length === 0) continue;
    const cure =
      attributeSupport(device.family, "schemMode") === "supported"
        ? `Set schemMode: 1 on ${namesOf(unsafe)}.`
        : NO_BATCH_MODE;
    const message =
      `Kernels of ${namesOf(rivals)} have barriers, and together need ${counted(demand, CORE_NOUNS[engine])} of ${cores}. ` +
      `Each can hold some and wait for ever for the rest. ${cure}`;
    return [warning("barrier-deadlock", message, { gpu })];
  }
  return [];
}

function* review(devices: readonly AscendDevice[], tenants: readonly Tenant[]): Steps<Diagnostic[]> {
  const pacer = new Pacer(KERNELS_AT_ONCE);
  const streams = devices.map((): Holdings[] => []);
  const findings: Diagnostic[] = [];
  for (const tenant of tenants) {
    // Each finding once, at the first place where it holds.
    const said = new Set<string>();
    const report = (finding: Diagnostic, path: string): void => {
      if (!said.has(finding.message)) findings.push({ ...finding, path, tenant: tenant.name });
      said.add(finding.message);
    };
    for (const slice of tenant.slices)
      streams[slice.gpu]?.push(yield* reviewSlice(slice, tenant, report, pacer));
  }
  const advisory =
    "Core limits are advisory counts. Operator libraries read them and launch fewer blocks, but the runtime " +
    "enforces nothing, reserves no core, and divides neither memory nor bandwidth.";
  return [
    ...productFindings(devices),
    ...findings,
    ...devices.flatMap((device, gpu) => deadlockFindings(device, gpu, streams[gpu] ?? [])),
    ...(tenants.length > 0 ? [info("advisory-limits", advisory)] : []),
  ];
}

export const ascendPlanner: Planner<AscendDevice, AscendStreamControls> = {
  isDivisible: true,
  model: ({ units }, taken) => countModel(units, wordsOf(taken)),
  capacity: ({ units }) => units,

  environment: (slices, devices) => ({
    ...(devices.length > 1 && { [VISIBLE_DEVICES]: slices.map(({ gpu }) => gpu).join(",") }),
  }),

  streamControls: controlsOf,
  describeControls,
  summariseControls,
  needsCalls,
  review,
};
