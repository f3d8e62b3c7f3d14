// A job reads little-endian values from the buffer that `reserve` gave, and appends its answer to the result.
import { MAX_INPUT_BYTES } from "./abi/limits";
import { Status } from "./abi/status";

const FIRST_RESULT_BYTES: usize = 1024;
const PAGE_BITS: usize = 16;

let inputStart: usize = 0;
let inputEnd: usize = 0;
let cursor: usize = 0;
/** The end of the input, or of the sized record that is being read. */
let readEnd: usize = 0;
let misread = false;
/** Whether each record of this job, in its input and its results, comes after its length in bytes. */
let isSized = false;

let result: usize = 0;
let resultSize: usize = 0;
let resultCapacity: usize = 0;
let recordStart: usize = 0;
let generation: i64 = 0;

/** The input is the heap's first block, so it keeps its place and its bytes. */
function freeAllButInput(bytes: usize): void {
  __reset();
  generation++;
  inputStart = heap.alloc(bytes);
  readEnd = inputEnd = inputStart + bytes;
  result = resultSize = resultCapacity = 0;
}

/** The allocator would trap where the host denies it memory. */
function growToHold(bytes: usize): bool {
  const missing = <i32>((__heap_base + bytes + FIRST_RESULT_BYTES) >> PAGE_BITS) + 1 - memory.size();
  return missing <= 0 || memory.grow(missing) >= 0;
}

/** Ends the job before, and returns room for the next one's input. If there is none, it returns 0 and the input is empty. */
export function reserve(bytes: u32): usize {
  const fits = bytes <= <u32>MAX_INPUT_BYTES && growToHold(bytes);
  freeAllButInput(<usize>(fits ? bytes : <u32>0));
  return fits ? inputStart : 0;
}

export function resultPointer(): usize {
  return result;
}

export function resultBytes(): usize {
  return resultSize;
}

/** Changes whenever memory is freed, so that a resumable job can tell that its state is gone. */
export function heapGeneration(): i64 {
  return generation;
}

/** Frees all that earlier jobs allocated, so a host that repeats a job without `reserve` does not use up memory. */
export function beginJob(): void {
  freeAllButInput(inputBytes());
  cursor = inputStart;
  misread = isSized = false;
}

/** For the later calls of a resumable job, whose state must stay. */
export function clearResult(): void {
  resultSize = 0;
}

/** For a job that may have written part of a result. A refusal has none. */
export function refuse(): Status {
  clearResult();
  return Status.BadArgument;
}

/** Whether every read so far was inside the input and inside its range. */
export function inputIsValid(): bool {
  return !misread;
}

export function rejectInput(): void {
  misread = true;
}

export function inputPointer(): usize {
  return inputStart;
}

export function inputBytes(): usize {
  return inputEnd - inputStart;
}

export function inputHolds(pointer: usize, bytes: u64): bool {
  return pointer >= inputStart && <u64>pointer + bytes <= <u64>inputEnd;
}

/** A bad read gives `least`, so that the caller can go on safely and check `inputIsValid` once. */
export function readInt(least: i32, most: i32): i32 {
  if (cursor + 4 <= readEnd) {
    const value = load<i32>(cursor);
    cursor += 4;
    if (value >= least && value <= most) return value;
  }
  misread = true;
  return least;
}

export function readFlag(): bool {
  return readInt(0, 1) === 1;
}

export function readFloat(least: f64, most: f64): f64 {
  if (cursor + 8 <= readEnd) {
    const value = load<f64>(cursor);
    cursor += 8;
    // Times are ordered by their bits, which would put -0 last.
    if (value >= least && value <= most) return value === 0 ? 0 : value;
  }
  misread = true;
  return least;
}

/** The address of what is read next. The input stays in place until the next job. */
export function readPointer(): usize {
  return cursor;
}

/** Room for `bytes` more of the result. It may move at the next write. */
export function extendResult(bytes: usize): usize {
  if (resultSize + bytes > resultCapacity) {
    resultCapacity = max(FIRST_RESULT_BYTES, 2 * (resultSize + bytes));
    const larger = heap.alloc(resultCapacity);
    memory.copy(larger, result, resultSize);
    result = larger;
  }
  resultSize += bytes;
  return result + resultSize - bytes;
}

/** Gives back the end of the room that `extendResult` gave. */
export function shortenResult(bytes: usize): void {
  resultSize -= bytes;
}

export function writeByte(value: i32): void {
  store<u8>(extendResult(1), value);
}

export function writeInt(value: i32): void {
  store<i32>(extendResult(4), value);
}

export function writeFloat(value: f64): void {
  store<f64>(extendResult(8), value);
}

/** Call it before the first read. Without it, the functions below do nothing and records follow each other bare. */
export function useSizedRecords(): void {
  isSized = true;
  readEnd = cursor;
}

/** A field that is added to a record is read only if this holds, and is otherwise 0. */
export function recordHasMore(): bool {
  return isSized && !misread && cursor < readEnd;
}

/** Fields that this core does not know must be 0, which asks for nothing: to skip others would give a wrong answer. */
export function leaveRecord(): void {
  while (recordHasMore()) readInt(0, 0);
  readEnd = inputEnd;
}

/** Leaves one record of the input, and confines reading to the next. */
export function nextRecord(): void {
  if (!isSized) return;
  leaveRecord();
  const bytes = readInt(0, MAX_INPUT_BYTES);
  if (inputHolds(cursor, bytes)) readEnd = cursor + bytes;
  else misread = true;
}

/** Records of a result do not nest. A field may be added to one only in a job with sized records. */
export function openRecord(): void {
  if (isSized) writeInt(0);
  recordStart = resultSize;
}

export function closeRecord(): void {
  if (isSized) store<i32>(result + recordStart - 4, <i32>(resultSize - recordStart));
}
