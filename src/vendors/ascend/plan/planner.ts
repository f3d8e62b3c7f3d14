import { type Diagnostic, info, warning } from "../../../base/diagnostic.ts";
import { sum } from "../../../base/numbers.ts";
import { counted, namesOf } from "../../../base/text.ts";
import { distinctFindings } from "../../../base/values.ts";
import { countModel } from "../../../core/plan.ts";
import type { Planner } from "../../../driver/planner.ts";
import { wordsOf } from "../../../model/mask.ts";
import type { Slice } from "../../../model/slice.ts";
import type { PlacedTenant } from "../../../model/tenant.ts";
import { resolveControls } from "../controls.ts";
import type { AscendDevice } from "../device.ts";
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
import { coresOfSlice, kernelsOn, type SlicedKernel } from "./slices.ts";
import {
  type AscendStreamControls,
  controlsOf,
  describeControls,
  needsCalls,
  summariseControls,
} from "./stream-controls.ts";

type Tenant = PlacedTenant<AscendDevice>;

function limitFindings(slice: Slice<AscendDevice>, { launches }: SlicedKernel): Diagnostic[] {
  const cores = coresOfSlice(slice);
  const over = launches.find(({ blockDim, engine }) => blockDim > coresOf(cores, engine));
  if (slice.mask === null || over === undefined) return [];
  const limit = coresOf(cores, over.engine);
  if (limit === coresOf(slice.device, over.engine)) return [];
  const message = `A launch of ${counted(over.blockDim, "block")} spreads past the limit of ${counted(limit, CORE_NOUNS[over.engine])}. Tile the kernel to the limit.`;
  return [warning("blocks-over-limit", message)];
}

function sliceFindings(slice: Slice<AscendDevice>, tenant: Tenant): Diagnostic[] {
  const { device } = slice;
  const own = resolveControls(tenant.controls);
  const ofTenant = attributeFindings(device.family, own.kernelType, own.attrs);
  const ofKernels = kernelsOn(slice, tenant).flatMap((kernel, index) =>
    [
      ...attributeFindings(device.family, kernel.kernelType, kernel.attrs),
      ...(kernel.launches.length === 0 ? [blockDimError(BigInt(kernel.blocks))] : []),
      ...crowdingFindings(device, kernel, kernel.launches),
      ...limitFindings(slice, kernel),
    ].map((finding) => {
      const isInherited = ofTenant.some(({ message }) => message === finding.message);
      return { ...finding, path: isInherited ? tenant.path : `${tenant.path}.kernels[${index}]` };
    }),
  );
  const findings: Diagnostic[] =
    tenant.kernels.length > 0 ? ofKernels : ofTenant.map((finding) => ({ ...finding, path: tenant.path }));
  if (device.vectorCores > 0 && coresOfSlice(slice).vectorCores === 0) {
    const message = "This slice gets no vector core, because the device has fewer of them than AI cores.";
    findings.push(warning("no-vector-core", message, { path: tenant.path }));
  }
  return findings;
}

/** Each finding once, at the first place where it holds. */
function tenantFindings(tenant: Tenant): Diagnostic[] {
  const findings = tenant.slices.flatMap((slice) => sliceFindings(slice, tenant));
  return distinctFindings(findings).map((finding) => ({ ...finding, tenant: tenant.name }));
}

/** A tenant's kernels with a barrier. One that lists no kernels is taken to fill its slice. */
function barrierKernels(slice: Slice<AscendDevice>, tenant: Tenant): Omit<SlicedKernel, "launches">[] {
  const own = resolveControls(tenant.controls);
  const blocks = coresOf(coresOfSlice(slice), engineOf(slice.device.family, own.kernelType));
  return (tenant.kernels.length > 0 ? kernelsOn(slice, tenant) : [{ ...own, blocks }]).filter(
    ({ barrier }) => barrier,
  );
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
function deadlockFindings(device: AscendDevice, gpu: number, tenants: readonly Tenant[]): Diagnostic[] {
  const streams = tenants.flatMap((tenant) =>
    tenant.slices
      .filter((slice) => slice.gpu === gpu)
      .map((slice) => ({ name: tenant.name, kernels: barrierKernels(slice, tenant) })),
  );
  for (const engine of ["aic", "aiv"] as const) {
    const rivals = streams.flatMap(({ name, kernels }) => {
      const holding = kernels.filter((kernel) => heldCores(device, kernel, engine) > 0);
      const held = holding.reduce((most, kernel) => Math.max(most, heldCores(device, kernel, engine)), 0);
      const isSafe = holding.every(
        ({ kernelType, attrs, blocks }) => blocks === 1 || isBatch(device.family, kernelType, attrs),
      );
      return held > 0 ? [{ name, held, isSafe }] : [];
    });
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

function review(devices: readonly AscendDevice[], tenants: readonly Tenant[]): Diagnostic[] {
  const advisory =
    "Core limits are advisory counts. Operator libraries read them and launch fewer blocks, but the runtime " +
    "enforces nothing, reserves no core, and divides neither memory nor bandwidth.";
  return [
    ...productFindings(devices),
    ...tenants.flatMap(tenantFindings),
    ...devices.flatMap((device, gpu) => deadlockFindings(device, gpu, tenants)),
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
