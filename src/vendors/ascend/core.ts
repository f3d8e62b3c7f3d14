import { ATTR_BYTES, type AttrVerdict, type DeviceListEnd } from "../../../assembly/abi/ascend.ts";
import type { Status } from "../../../assembly/abi/status.ts";
import type { Span } from "../../base/diagnostic.ts";
import { loadVariable, sharedCore } from "../../core/instance.ts";
import { type JobResult, spanFinder } from "../../core/job.ts";

export * from "../../../assembly/abi/ascend.ts";
export { AscendNote } from "../../../assembly/abi/ascend-simulate.ts";

interface AscendExports {
  ascendPackAttrs(lists: number, attrs: number): Status;
  _ascendUnpackAttrs(count: number): Status;
  ascendPackConfig(addressLow: number, addressHigh: number, count: number): Status;
  _ascendUnpackConfig(): Status;
  ascendSplitBlocks(blockDim: number, aiCores: number, vectorCores: number): Status;
  _ascendVectorLimit(first: number, count: number, aiCores: number, vectorCores: number): number;
  _ascendReadDevices(bytes: number, devices: number): Status;
}

const WORDS_PER_ENTRY = 3;
const MOST_ENTRIES_PER_LIST = 8;

// Storing a BigInt and reading its words back allocates nothing, unlike a shift.
const wide = /* @__PURE__ */ new DataView(/* @__PURE__ */ new ArrayBuffer(8));

function readWide(result: JobResult): bigint {
  wide.setInt32(0, result.int(), true);
  wide.setInt32(4, result.int(), true);
  return wide.getBigUint64(0, true);
}

/** Writes checked attributes, each id once in a list, straight into the core. No other job may run meanwhile. */
export class AttrPacker {
  readonly #core = sharedCore<AscendExports>();
  readonly #lists: number;
  readonly #words: Int32Array;
  /** Of the list that is being written. */
  #lengthAt: number;
  #count = 0;

  constructor(lists: number) {
    this.#lists = lists;
    this.#lengthAt = this.#core.reserve(lists * (1 + MOST_ENTRIES_PER_LIST * WORDS_PER_ENTRY) * 4) >> 2;
    this.#words = this.#core.words;
  }

  set(index: number, id: number, value: number | bigint): void {
    const words = this.#words;
    const at = this.#lengthAt + 1 + index * WORDS_PER_ENTRY;
    words[at] = id;
    if (typeof value === "number" && value < 2 ** 32) {
      words[at + 1] = value;
      words[at + 2] = 0;
    } else {
      wide.setBigUint64(0, BigInt(value), true);
      words[at + 1] = wide.getInt32(0, true);
      words[at + 2] = wide.getInt32(4, true);
    }
  }

  /** Returns the bytes that all lists so far will take. */
  endList(length: number): number {
    this.#words[this.#lengthAt] = length;
    this.#lengthAt += 1 + length * WORDS_PER_ENTRY;
    this.#count += length;
    return this.#count * ATTR_BYTES;
  }

  pack(): Uint8Array {
    return this.#core.result(this.#core.exports.ascendPackAttrs(this.#lists, this.#count)).bytes();
  }
}

export interface AttrRecord {
  readonly id: number;
  readonly value: bigint;
  readonly verdict: AttrVerdict;
  readonly hasStrayBytes: boolean;
}

export function unpackRecords(bytes: Uint8Array): { hasBothTimeouts: boolean; records: AttrRecord[] } {
  const core = sharedCore<AscendExports>();
  core.loadBytes(bytes);
  const result = core.result(core.exports._ascendUnpackAttrs(bytes.length / ATTR_BYTES));
  return {
    hasBothTimeouts: result.flag(),
    records: result.rest(() => ({
      id: result.int() >>> 0,
      value: readWide(result),
      verdict: result.int(),
      hasStrayBytes: result.flag(),
    })),
  };
}

export function packConfigBytes(address: bigint, count: number): Uint8Array {
  const core = sharedCore<AscendExports>();
  const [low, high] = [Number(BigInt.asUintN(32, address)), Number(address >> 32n)];
  return core.result(core.exports.ascendPackConfig(low, high, count)).bytes();
}

export function unpackConfigBytes(bytes: Uint8Array): { attrs: bigint; numAttrs: bigint } {
  const core = sharedCore<AscendExports>();
  core.loadBytes(bytes);
  const result = core.result(core.exports._ascendUnpackConfig());
  return { attrs: readWide(result), numAttrs: readWide(result) };
}

export interface BlockSplit {
  /** Blocks on the AI Cores, from block 0. */
  readonly aic: number;
  /** Blocks on the Vector Cores; 0 if there is no second launch. */
  readonly aiv: number;
  /** The second launch's `blockDimOffset`; 0 if there is none. */
  readonly offset: number;
}

export function splitInCore(blockDim: number, aiCores: number, vectorCores: number): BlockSplit {
  const core = sharedCore<AscendExports>();
  const result = core.result(core.exports.ascendSplitBlocks(blockDim, aiCores, vectorCores));
  return { aic: result.int(), aiv: result.int(), offset: result.int() };
}

export function vectorLimit(first: number, count: number, aiCores: number, vectorCores: number): number {
  const core = sharedCore<AscendExports>();
  return core.check(core.exports._ascendVectorLimit(first, count, aiCores, vectorCores));
}

/** Undefined for text past the limit. */
export function readDeviceList(
  text: string,
  devices: number,
): { end: DeviceListEnd; span: Span; ids: number[] } | undefined {
  const bytes = loadVariable(text);
  if (bytes === undefined) return undefined;
  const core = sharedCore<AscendExports>();
  const result = core.result(core.exports._ascendReadDevices(bytes, devices));
  return {
    end: result.int(),
    span: spanFinder(text, bytes)(result.int(), result.int()),
    ids: result.rest(() => result.int()),
  };
}
