import { PartitionerKind } from "../../../../assembly/abi/plan.ts";
import type { Status } from "../../../../assembly/abi/status.ts";
import { sharedCore } from "../../../core/instance.ts";
import { JobInput, type Words } from "../../../core/job.ts";
import type { GpuModel } from "../../../core/plan.ts";
import type { AmdDevice } from "../device.ts";

interface LayoutExports {
  amdLayout(): Status;
  _amdBitMap(): Status;
  _amdFastestSubset(): Status;
}

export type AmdTopology = Pick<
  AmdDevice,
  "units" | "dies" | "enginesPerDie" | "arraysPerEngine" | "wgp" | "cusPerArray"
>;

export interface ArrayLayout {
  /** Working CUs. */
  readonly cus: number;
  /** The field that the driver writes: bit c enables logical CU c. */
  readonly enabled: number;
}

export interface MaskLayout {
  /** Indexed `[die][engine][array]`, on the harvest that is worst for the mask. */
  readonly arrays: readonly (readonly (readonly ArrayLayout[])[])[];
  /** CUs that work can run on, counting all of any die that gets no bit. */
  readonly reachedUnits: number;
  /** What a large compute-bound kernel gets out of them. */
  readonly effectiveUnits: number;
  /** The same with no mask. It is below the CU count where engines are unequal. */
  readonly unmaskedUnits: number;
}

export interface BitPlace {
  readonly bit: number;
  readonly die: number;
  readonly engine: number;
  readonly array: number;
  /** The logical CU within its array. */
  readonly cu: number;
  /** False if the engine depends on how the chip was harvested. */
  readonly certain: boolean;
}

export function withTopology(input: JobInput, topology: AmdTopology): JobInput {
  const { units, dies, enginesPerDie, arraysPerEngine, wgp, cusPerArray } = topology;
  input.ints(units, dies, enginesPerDie, arraysPerEngine, wgp, cusPerArray !== undefined);
  return input.ints(...(cusPerArray?.flat(2) ?? []));
}

export function layOut(topology: AmdTopology, mask: Words | null): MaskLayout {
  const core = sharedCore<LayoutExports>();
  const input = withTopology(new JobInput(), topology).ints(mask !== null);
  core.load(mask === null ? input : input.mask(mask));
  const result = core.result(core.exports.amdLayout());
  const arrays = Array.from({ length: topology.dies }, () =>
    Array.from({ length: topology.enginesPerDie }, () =>
      Array.from({ length: topology.arraysPerEngine }, () => ({ cus: result.int(), enabled: result.int() })),
    ),
  );
  return { arrays, reachedUnits: result.int(), effectiveUnits: result.int(), unmaskedUnits: result.int() };
}

export function mapBits(topology: AmdTopology): BitPlace[] {
  const core = sharedCore<LayoutExports>();
  core.load(withTopology(new JobInput(), topology));
  const result = core.result(core.exports._amdBitMap());
  const places = result.rest(() => ({
    bit: result.int(),
    die: result.int(),
    engine: result.int(),
    array: result.int(),
    cu: result.int(),
    certain: result.flag(),
  }));
  return places.sort((a, b) => a.bit - b.bit);
}

/** The smallest of a mask's fastest subsets with a bit on every die; empty if it has none. */
export function findFastestSubset(topology: AmdTopology, mask: Words): Words {
  const core = sharedCore<LayoutExports>();
  core.load(withTopology(new JobInput(), topology).mask(mask));
  return core.result(core.exports._amdFastestSubset()).mask();
}

export function amdModel(topology: AmdTopology, taken: Words): GpuModel {
  return withTopology(new JobInput().ints(PartitionerKind.Amd), topology).mask(taken).words;
}
