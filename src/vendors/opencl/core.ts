import type { ClEntryFault, ClList, ClListFault } from "../../../assembly/abi/opencl.ts";
import type { Status } from "../../../assembly/abi/status.ts";
import { sharedCore } from "../../core/instance.ts";
import { JobInput } from "../../core/job.ts";

interface OpenClExports {
  openclPack(list: ClList, pointerBytes: number): Status;
  _openclUnpack(list: ClList, pointerBytes: number, bytes: number): Status;
}

export interface ListEntry {
  readonly key: bigint;
  readonly value: bigint;
}

export interface JudgedEntry extends ListEntry {
  /** In bytes: of the key or, in a partition's run of values, of the value. */
  readonly offset: number;
  readonly fault: ClEntryFault;
}

export interface JudgedList {
  readonly elementBytes: number;
  /** The bytes make sense only with elements of the other width. */
  readonly hasOtherWidth: boolean;
  readonly fault: ClListFault;
  readonly faultOffset: number;
  readonly entries: readonly JudgedEntry[];
}

const halves = (value: bigint): number[] =>
  [value, value >> 32n].map((half) => Number(BigInt.asIntN(32, half)));

export function packList(list: ClList, pointerBytes: number, entries: readonly ListEntry[]): Uint8Array {
  const input = new JobInput().ints(entries.length);
  for (const { key, value } of entries) input.ints(...halves(key), ...halves(value));
  const core = sharedCore<OpenClExports>();
  core.load(input);
  return core.result(core.exports.openclPack(list, pointerBytes)).bytes();
}

export function judgeList(list: ClList, pointerBytes: number, bytes: Uint8Array): JudgedList {
  const core = sharedCore<OpenClExports>();
  core.loadBytes(bytes);
  const result = core.result(core.exports._openclUnpack(list, pointerBytes, bytes.length));
  const long = (): bigint => BigInt(result.int() >>> 0) | (BigInt(result.int() >>> 0) << 32n);
  return {
    elementBytes: result.int(),
    hasOtherWidth: result.flag(),
    fault: result.int(),
    faultOffset: result.int(),
    entries: result.rest(() => ({ offset: result.int(), fault: result.int(), key: long(), value: long() })),
  };
}
