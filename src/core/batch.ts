import { LANE_WORDS, type MaskOperation } from "../../assembly/abi/mask.ts";
import type { Status } from "../../assembly/abi/status.ts";
import { Core } from "./instance.ts";
import type { Words } from "./job.ts";

interface BatchExports {
  _batchCounts(masks: number, count: number, lanes: number, out: number): Status;
  _batchCountShared(masks: number, count: number, lanes: number, other: number, out: number): Status;
  _batchOverlaps(masks: number, count: number, lanes: number, other: number, out: number): Status;
  _batchOverlapMatrix(masks: number, count: number, lanes: number, out: number): Status;
  _batchCombine(
    operation: MaskOperation,
    masks: number,
    count: number,
    lanes: number,
    other: number,
    out: number,
  ): Status;
}

/** `count` masks of `stride` words each, back to back. The stride is a whole number of lanes. Never changed once made. */
export interface PackedMasks {
  readonly words: Int32Array;
  readonly count: number;
  readonly stride: number;
}

export function pack(masks: readonly Words[], leastStride = 1): PackedMasks {
  const widest = masks.reduce((most, words) => Math.max(most, words.length), leastStride);
  const stride = Math.ceil(widest / LANE_WORDS) * LANE_WORDS;
  const words = new Int32Array(masks.length * stride);
  masks.forEach((mask, index) => {
    words.set(mask, index * stride);
  });
  return { words, count: masks.length, stride };
}

/** A batch in a core's memory, followed by room for one operand and for the output. */
interface LoadedBatch {
  core: Core<BatchExports>;
  masks: number;
  operand: number;
  out: number;
  lanes: number;
}

function loadInto(core: Core<BatchExports>, { words, stride }: PackedMasks, outBytes: number): LoadedBatch {
  const masks = core.reserve(words.byteLength + stride * 4 + outBytes);
  const operand = masks + words.byteLength;
  core.words.set(words, masks >> 2);
  return { core, masks, operand, out: operand + stride * 4, lanes: stride / LANE_WORDS };
}

function copied<Column extends Uint8Array | Uint16Array>(view: Column, into: Column | undefined): Column {
  into?.set(view);
  return into ?? (view.slice() as Column);
}

/** WASM memory never shrinks, so anything larger gets an instance that is dropped afterwards. */
const MOST_RESIDENT_BYTES = 32 * 1024 * 1024;

let residentCore: Core<BatchExports> | undefined;
let resident: { readonly packed: PackedMasks; readonly loaded: LoadedBatch } | undefined;

/** The last batch used stays in its own instance, so asking about it again copies nothing in. */
function load(packed: PackedMasks): LoadedBatch {
  if (resident?.packed === packed) return resident.loaded;
  const bytes = packed.words.byteLength;
  if (bytes > MOST_RESIDENT_BYTES) return loadInto(new Core(), packed, bytes);
  residentCore ??= new Core();
  // Loading ends the last batch's stay, even if it fails.
  resident = undefined;
  resident = { packed, loaded: loadInto(residentCore, packed, bytes) };
  return resident.loaded;
}

/** With an operand, whose words beyond the stride are left out. */
function loadWith(packed: PackedMasks, other: Words): LoadedBatch {
  const loaded = load(packed);
  const { words } = loaded.core;
  const start = loaded.operand >> 2;
  for (let index = 0; index < packed.stride; index++) words[start + index] = other[index] ?? 0;
  return loaded;
}

export function batchCounts(packed: PackedMasks, into?: Uint16Array): Uint16Array {
  const { core, lanes, masks, out } = load(packed);
  core.check(core.exports._batchCounts(masks, packed.count, lanes, out));
  return copied<Uint16Array>(new Uint16Array(core.words.buffer, out, packed.count), into);
}

export function batchCountShared(packed: PackedMasks, other: Words, into?: Uint16Array): Uint16Array {
  const { core, lanes, masks, operand, out } = loadWith(packed, other);
  core.check(core.exports._batchCountShared(masks, packed.count, lanes, operand, out));
  return copied<Uint16Array>(new Uint16Array(core.words.buffer, out, packed.count), into);
}

export function batchOverlaps(packed: PackedMasks, other: Words, into?: Uint8Array): Uint8Array {
  const { core, lanes, masks, operand, out } = loadWith(packed, other);
  core.check(core.exports._batchOverlaps(masks, packed.count, lanes, operand, out));
  return copied<Uint8Array>(new Uint8Array(core.words.buffer, out, packed.count), into);
}

export function batchOverlapMatrix(packed: PackedMasks): Uint16Array {
  const { core, lanes, masks, out } = loadInto(new Core(), packed, packed.count ** 2 * 2);
  core.check(core.exports._batchOverlapMatrix(masks, packed.count, lanes, out));
  return new Uint16Array(core.words.buffer, out, packed.count ** 2).slice();
}

export function batchCombine(operation: MaskOperation, packed: PackedMasks, other: Words): PackedMasks {
  const { core, lanes, masks, operand, out } = loadWith(packed, other);
  core.check(core.exports._batchCombine(operation, masks, packed.count, lanes, operand, out));
  return { ...packed, words: core.words.slice(out >> 2, (out >> 2) + packed.words.length) };
}
