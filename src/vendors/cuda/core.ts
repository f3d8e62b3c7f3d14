import { CUDA_UUID_BYTES, type EntryKind } from "../../../assembly/abi/cuda.ts";
import type { Status } from "../../../assembly/abi/status.ts";
import type { Span } from "../../base/diagnostic.ts";
import { loadVariable, sharedCore } from "../../core/instance.ts";
import { JobInput, spanFinder, type Words } from "../../core/job.ts";
import type { GroupSplit } from "../../core/plan.ts";
import type { CudaDevice } from "./device.ts";

export { EntryKind, SMS_PER_PAIR } from "../../../assembly/abi/cuda.ts";

interface CudaExports {
  _cudaSplitByCount(): Status;
  _cudaCoverMask(): Status;
  _cudaReadPercentage(bytes: number, sms: number, least: number): Status;
  _cudaPercentageFor(sms: number, wanted: number): number;
  _cudaReadVisibleDevices(bytes: number, gpus: number): Status;
}

export type SmFigures = Pick<CudaDevice, "units" | "minPartition" | "alignment" | "smallestGroups">;

/** No groups if the driver refuses. */
export function splitSms(figures: SmFigures, minCount: number, fine: boolean): GroupSplit {
  const { units, minPartition, alignment, smallestGroups = units } = figures;
  const core = sharedCore<CudaExports>();
  core.load(new JobInput().ints(units, minPartition, alignment, smallestGroups, minCount, fine));
  const result = core.result(core.exports._cudaSplitByCount());
  return { groups: result.int(), groupSize: result.int(), remainder: result.int() };
}

/** The parts of a split that a mask touches. */
export interface Cover {
  /** Those parts in full. */
  readonly words: Words;
  readonly remainder: boolean;
  readonly groups: readonly number[];
}

export function coverMask({ groups, groupSize, remainder }: GroupSplit, mask: Words): Cover {
  const core = sharedCore<CudaExports>();
  core.load(new JobInput().ints(groups, groupSize, remainder).mask(mask));
  const result = core.result(core.exports._cudaCoverMask());
  return { words: result.mask(), remainder: result.flag(), groups: result.rest(() => result.int()) };
}

export function leastPercentage(units: number, sms: number): number {
  const core = sharedCore<CudaExports>();
  return core.check(core.exports._cudaPercentageFor(units, sms)) / 100;
}

export interface PercentageScan {
  readonly value: number;
  /** Where the number ends; 0 if there is none. All before it is ASCII. */
  readonly end: number;
  readonly isAccepted: boolean;
  /** Whether it comes to fewer SMs than any client gets. */
  readonly isRaised: boolean;
  readonly sms: number;
}

/** Undefined, like `scanVisibleDevices`, for text past the limit. */
export function scanPercentage(text: string, { units, alignment }: SmFigures): PercentageScan | undefined {
  const bytes = loadVariable(text);
  if (bytes === undefined) return undefined;
  const core = sharedCore<CudaExports>();
  const result = core.result(core.exports._cudaReadPercentage(bytes, units, alignment));
  return {
    value: result.float(),
    end: result.int(),
    isAccepted: result.flag(),
    isRaised: result.flag(),
    sms: result.int(),
  };
}

export interface ListEntry {
  readonly kind: EntryKind;
  /** -1 if it names none. */
  readonly gpu: number;
  readonly span: Span;
}

/** @param uuids For each GPU, with `GPU-`; undefined if it is not known. */
export function scanVisibleDevices(
  text: string,
  uuids: readonly (string | undefined)[],
): ListEntry[] | undefined {
  const slots = uuids.map((uuid) => uuid?.slice(-CUDA_UUID_BYTES) ?? "\0".repeat(CUDA_UUID_BYTES));
  const bytes = loadVariable(text, slots.join(""));
  if (bytes === undefined) return undefined;
  const core = sharedCore<CudaExports>();
  const result = core.result(core.exports._cudaReadVisibleDevices(bytes, uuids.length));
  const spanOf = spanFinder(text, bytes);
  return result.rest(() => ({
    kind: result.int(),
    gpu: result.int(),
    span: spanOf(result.int(), result.int()),
  }));
}
