import { type Diagnostic, info, warning } from "../../../base/diagnostic.ts";
import { mapInSteps } from "../../../base/steps.ts";
import { counted, quote } from "../../../base/text.ts";
import { PolicyKind, policyInput } from "../../../core/simulation.ts";
import type { Simulator } from "../../../driver/simulator.ts";
import { AscendNote } from "../core.ts";
import type { AscendDevice, Cores } from "../device.ts";
import { coresOfSlice } from "../plan/slices.ts";
import { CORE_NOUNS, coresOf, type Engine } from "../rules/families.ts";
import { Failures } from "./failures.ts";
import {
  type AscendTenant,
  type SimulatedKernel,
  simulatedKernels,
  sliceOf,
  traceDetails,
} from "./simulated-kernel.ts";

/** In the order of the core's `CorePool`. */
const ENGINES: readonly Engine[] = ["aic", "aiv", "aicpu"];
/** What the driver's largest virtual A3 gets. No description of a device holds the real number. */
const ASSUMED_AI_CPUS = 6;

const limitsOf = (tenant: AscendTenant): Cores => coresOfSlice(sliceOf(tenant));

function ignoredLimit(
  device: AscendDevice,
  tenant: AscendTenant,
  kernels: readonly SimulatedKernel[],
): Diagnostic[] {
  const limits = limitsOf(tenant);
  const over = kernels.find(
    ({ barrier, blocks, engine }) =>
      barrier && coresOf(limits, engine) < Math.min(blocks, coresOf(device, engine)),
  );
  if (over === undefined) return [];
  const limit = counted(coresOf(limits, over.engine), CORE_NOUNS[over.engine]);
  const message = `A kernel with a barrier needs all its ${counted(over.blocks, "block")} on cores at once, so ${quote(tenant.name)} runs past its limit of ${limit}, and can hold up the others.`;
  return [warning("barrier-over-limit", message, { tenant: tenant.name, path: over.path })];
}

/** Disjoint limits never add up to more than the device has, so tenants that keep to them always find idle cores. */
function keepsToLimits(device: AscendDevice, tenant: AscendTenant): boolean {
  if (device.vectorCores > 0 && limitsOf(tenant).vectorCores === 0) return false;
  return tenant.kernels.every(({ controls }) => {
    const { barrier, kernelType } = { ...tenant.controls, ...controls };
    return !barrier && kernelType !== "aicpu";
  });
}

export const ascendSimulator: Simulator<AscendDevice> = {
  *begin(device, tenants) {
    const { units, vectorCores } = device;
    const kernels: SimulatedKernel[][] = [];
    for (const tenant of tenants) {
      kernels.push(yield* simulatedKernels(device, tenant));
      yield 0;
    }
    // Unused AI CPUs would only dilute the utilisation.
    const cpus = kernels.some((own) => own.some(({ engine }) => engine === "aicpu")) ? ASSUMED_AI_CPUS : 0;
    const input = policyInput(PolicyKind.Ascend).ints(units, vectorCores, cpus);
    for (const [stream, tenant] of tenants.entries()) {
      const limits = limitsOf(tenant);
      // No launch has fewer than one block, even under a limit of 0.
      input.ints(limits.units, Math.max(limits.vectorCores, Math.min(1, vectorCores)), cpus);
      yield* mapInSteps(
        kernels[stream] ?? [],
        ({ engine, mainBlocks, partners, isBatch, barrier, timeout }) => {
          input.ints(ENGINES.indexOf(engine), mainBlocks, partners, isBatch, barrier);
          input.floats(timeout.us ?? Number.POSITIVE_INFINITY);
        },
      );
    }
    const kernelAt = (stream: number, index: number) => kernels[stream]?.[index] as SimulatedKernel;
    const failures = new Failures();
    const assumedCpus = `The model assumes ${ASSUMED_AI_CPUS} AI CPUs, which no limit divides and no barrier holds.`;
    return {
      policy: input.words,
      unitName(unit) {
        if (unit < units) return `${CORE_NOUNS.aic} ${unit}`;
        const cpu = unit - units - vectorCores;
        return cpu < 0 ? `${CORE_NOUNS.aiv} ${unit - units}` : `${CORE_NOUNS.aicpu} ${cpu}`;
      },
      launchDetails: (stream, kernel) => traceDetails(device, kernelAt(stream, kernel)),
      onNote({ kind, stream, first, second, atUs }) {
        const launch = { name: tenants[stream]?.name ?? "", kernel: kernelAt(stream, first), atUs };
        if (kind === AscendNote.Deadlock) failures.addDeadlocked(launch, second);
        else failures.addTimeout(launch, ENGINES[second] as Engine);
        return { name: kind === AscendNote.Deadlock ? "deadlock" : "timeout" };
      },
      finish: () => ({
        diagnostics: [
          ...failures.diagnostics(device),
          ...tenants.flatMap((tenant, stream) => ignoredLimit(device, tenant, kernels[stream] ?? [])),
          ...(cpus > 0 ? [info("assumed-ai-cpus", assumedCpus)] : []),
        ],
      }),
    };
  },

  confinementOf: (device, tenant) => (keepsToLimits(device, tenant) ? tenant.mask : null),

  isRedundant({ code, gpu, tenant }, found) {
    const deadlocks = found.filter((finding) => finding.code === "deadlock");
    // A run that escaped by its timing still needs the plan's warning.
    if (code === "barrier-deadlock") return deadlocks.some((deadlock) => deadlock.gpu === gpu);
    if (code === "barrier-hang") return deadlocks.some((deadlock) => deadlock.tenant === tenant);
    return code === "blocks-over-limit";
  },

  stepTraits: () => ({}),

  evidence: () =>
    "Its rules come from the vendor's manual and runtime source, and no hardware measurement backs them. " +
    "It assumes that operators keep to their core limits, which the runtime does not enforce.",
};
