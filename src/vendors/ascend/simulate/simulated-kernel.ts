import { inputError } from "../../../base/errors.ts";
import { mapInSteps, type Steps } from "../../../base/steps.ts";
import { quote } from "../../../base/text.ts";
import type { Slice } from "../../../model/slice.ts";
import type { TenantOnGpu } from "../../../model/tenant.ts";
import type { AscendDevice } from "../device.ts";
import { coresOfSlice, kernelOn, type SlicedKernel } from "../plan/slices.ts";
import { CORE_NOUNS, coresOf, type Engine, prefetchNoOps, takesBothEngines } from "../rules/families.ts";
import { blockDimError, isBatch } from "../rules/findings.ts";
import { type EffectiveTimeout, effectiveTimeout } from "../rules/timeout.ts";

export type AscendTenant = TenantOnGpu<AscendDevice>;

/** A kernel as the product treats it, whatever its attributes ask for. */
export interface SimulatedKernel extends SlicedKernel {
  readonly path: string;
  /** Those of its launch on the main stream. */
  readonly engine: Engine;
  readonly mainBlocks: number;
  /** Vector cores that each block takes beside its AI core. */
  readonly partners: number;
  readonly isBatch: boolean;
  readonly timeout: EffectiveTimeout;
}

export const sliceOf = ({ slices }: AscendTenant): Slice<AscendDevice> => slices[0] as Slice<AscendDevice>;

/** @throws InputError for a kernel that cannot be launched. */
export function simulatedKernels(device: AscendDevice, tenant: AscendTenant): Steps<SimulatedKernel[]> {
  const { family, units, vectorCores } = device;
  const cores = coresOfSlice(sliceOf(tenant));
  return mapInSteps(tenant.kernels, (written, index) => {
    const kernel = kernelOn(cores, tenant, written);
    const { kernelType, attrs, blocks, launches } = kernel;
    const path = `${tenant.path}.kernels[${index}]`;
    const [main] = launches;
    if (main === undefined) {
      const { code, message } = blockDimError(BigInt(blocks));
      throw inputError(code, message, { path: `${path}.blocks` });
    }
    if (coresOf(device, main.engine) === 0) {
      const message = `${quote(device.name)} has no ${CORE_NOUNS[main.engine]}, so a ${kernelType} kernel could never start.`;
      throw inputError("no-vector-core", message, { path });
    }
    return {
      ...kernel,
      path,
      engine: main.engine,
      mainBlocks: main.blockDim,
      partners: takesBothEngines(family, kernelType) ? Math.floor(vectorCores / units) : 0,
      // The number of AI CPUs is assumed, and no deadlock should rest on that.
      barrier: kernel.barrier && main.engine !== "aicpu",
      isBatch: isBatch(family, kernelType, attrs),
      timeout: effectiveTimeout(family, kernelType, attrs),
    };
  });
}

/** What the trace says of each of its launches. */
export function traceDetails({ family }: AscendDevice, kernel: SimulatedKernel): Record<string, unknown> {
  const { kernelType, attrs, engine, launches, partners, barrier, timeout } = kernel;
  const [, side] = launches;
  const noOps = attrs.isBlockTaskPrefetch === 1 ? prefetchNoOps(family, kernelType) : 0;
  return {
    engine: side === undefined ? engine : "aic+aiv",
    mode: kernel.isBatch ? "batch" : "common",
    timeoutUs: timeout.us,
    ...(side && { aivBlocks: side.blockDim, blockDimOffset: side.attrs.blockDimOffset }),
    ...(partners > 0 && { vectorCoresPerBlock: partners }),
    ...(barrier && { barrier }),
    ...(noOps > 0 && { prefetchBlocked: true, prefetchNoOps: noOps }),
    ...(attrs.isDataDump === 1 && { dataDump: true }),
  };
}
