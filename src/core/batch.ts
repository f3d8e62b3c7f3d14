import { type MaskOperation, TILE_MASKS, TILE_ROW_BYTES } from "../../assembly/abi/mask.ts";
import type { Status } from "../../assembly/abi/status.ts";
import { Core } from "./instance.ts";
import type { Words } from "./job.ts";

interface BatchExports {
  _batchCounts(batch: number, tiles: number, rows: number, out: number): Status;
  _batchCountShared(batch: number, tiles: number, rows: number, other: number, out: number): Status;
  _batchOverlaps(batch: number, tiles: number, rows: number, other: number, out: number): Status;
  _batchCombine(
    operation: MaskOperation,
    batch: number,
    tiles: number,
    rows: number,
    other: number,
    out: number,
  ): Status;
}

/** `count` masks of `stride` words each, in the core's tiles. The stride is even. Never changed once made. */
export interface PackedMasks {
  readonly words: Int32Array;
  readonly count: number;
  readonly stride: number;
}

const tilesFor = (count: number): number => Math.ceil(count / TILE_MASKS);

/** Where a word of one mask lies among a batch's words. */
const placeOf = (mask: number, word: number, stride: number): number =>
  (mask - (mask % TILE_MASKS)) * stride + (word & ~1) * TILE_MASKS + (mask % TILE_MASKS) * 2 + (word & 1);

export function pack(masks: readonly Words[], leastStride = 1): PackedMasks {
  const widest = masks.reduce((most, words) => Math.max(most, words.length), leastStride);
  const stride = widest + (widest % 2);
  const words = new Int32Array(tilesFor(masks.length) * TILE_MASKS * stride);
  for (const [index, mask] of masks.entries())
    for (let word = 0; word < mask.length; word++) words[placeOf(index, word, stride)] = mask[word] as number;
  return { words, count: masks.length, stride };
}

/** One mask's words, high zero ones included. */
export const unpack = ({ words, stride }: PackedMasks, index: number): number[] =>
  Array.from({ length: stride }, (_, word) => words[placeOf(index, word, stride)] as number);

/** A batch in a core's memory, followed by room for the output and for one operand. */
interface LoadedBatch {
  core: Core<BatchExports>;
  batch: number;
  tiles: number;
  rows: number;
  out: number;
  operand: number;
}

function loadInto(core: Core<BatchExports>, { words, count, stride }: PackedMasks): LoadedBatch {
  const start = core.reserve(TILE_ROW_BYTES + 2 * words.byteLength + stride * 4);
  const batch = Math.ceil(start / TILE_ROW_BYTES) * TILE_ROW_BYTES;
  const out = batch + words.byteLength;
  core.words.set(words, batch >> 2);
  return { core, batch, tiles: tilesFor(count), rows: stride / 2, out, operand: out + words.byteLength };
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
  if (packed.words.byteLength > MOST_RESIDENT_BYTES) return loadInto(new Core(), packed);
  residentCore ??= new Core();
  // Loading ends the last batch's stay, even if it fails.
  resident = undefined;
  resident = { packed, loaded: loadInto(residentCore, packed) };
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
  const { core, batch, tiles, rows, out } = load(packed);
  core.check(core.exports._batchCounts(batch, tiles, rows, out));
  return copied<Uint16Array>(new Uint16Array(core.words.buffer, out, packed.count), into);
}

export function batchCountShared(packed: PackedMasks, other: Words, into?: Uint16Array): Uint16Array {
  const { core, batch, tiles, rows, operand, out } = loadWith(packed, other);
  core.check(core.exports._batchCountShared(batch, tiles, rows, operand, out));
  return copied<Uint16Array>(new Uint16Array(core.words.buffer, out, packed.count), into);
}

export function batchOverlaps(packed: PackedMasks, other: Words, into?: Uint8Array): Uint8Array {
  const { core, batch, tiles, rows, operand, out } = loadWith(packed, other);
  core.check(core.exports._batchOverlaps(batch, tiles, rows, operand, out));
  return copied<Uint8Array>(new Uint8Array(core.words.buffer, out, packed.count), into);
}

export function batchOverlapMatrix(packed: PackedMasks): Uint16Array {
  const { count } = packed;
  const matrix = new Uint16Array(count ** 2);
  for (let row = 0; row < count; row++)
    batchCountShared(packed, unpack(packed, row), matrix.subarray(row * count, (row + 1) * count));
  return matrix;
}

export function batchCombine(operation: MaskOperation, packed: PackedMasks, other: Words): PackedMasks {
  const { core, batch, tiles, rows, operand, out } = loadWith(packed, other);
  core.check(core.exports._batchCombine(operation, batch, tiles, rows, operand, out));
  return { ...packed, words: core.words.slice(out >> 2, (out >> 2) + packed.words.length) };
}
