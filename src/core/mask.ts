import { MAX_MASK_WORDS } from "../../assembly/abi/limits.ts";
import type { MaskOperation, TextFault } from "../../assembly/abi/mask.ts";
import { Status } from "../../assembly/abi/status.ts";
import type { Span } from "../base/diagnostic.ts";
import { type Core, sharedCore } from "./instance.ts";
import { JobInput, type JobResult, spanFinder, type Words } from "./job.ts";

export { MaskOperation, TextFault } from "../../assembly/abi/mask.ts";

interface MaskExports {
  _registerAddress(): number;
  _registerCombine(operation: MaskOperation, wordsA: number, wordsB: number): number;
  _registerTest(operation: MaskOperation, wordsA: number, wordsB: number): number;
  _registerComplement(words: number, width: number): number;
  _registerCount(words: number): number;
  _registerCountShared(words: number): number;
  _registerNext(words: number, from: number): number;
  _registerWidth(words: number): number;
  maskParse(bytes: number): Status;
  maskToHex(): Status;
  maskToRanges(): Status;
  maskToIndexes(): Status;
}

const NONE: Words = [];

let core: Core<MaskExports> | undefined;
/** The index of register A among the words of memory. */
let registerA = 0;

function withRegisters(a: Words, b: Words): Core<MaskExports> {
  if (core === undefined) {
    core = sharedCore<MaskExports>();
    registerA = core.exports._registerAddress() >> 2;
  }
  const memory = core.words;
  const startA = registerA;
  const startB = startA + MAX_MASK_WORDS;
  for (let index = 0; index < a.length; index++) memory[startA + index] = a[index] as number;
  for (let index = 0; index < b.length; index++) memory[startB + index] = b[index] as number;
  return core;
}

function readRegister(memory: Int32Array, length: number): Words {
  const words = new Array<number>(length);
  const start = registerA;
  for (let index = 0; index < length; index++) words[index] = memory[start + index] as number;
  return words;
}

export function combine(operation: MaskOperation, a: Words, b: Words): Words {
  const { exports, words } = withRegisters(a, b);
  return readRegister(words, exports._registerCombine(operation, a.length, b.length));
}

export function leavesAnyBit(operation: MaskOperation, a: Words, b: Words): boolean {
  return withRegisters(a, b).exports._registerTest(operation, a.length, b.length) === 1;
}

export function complement(a: Words, width: number): Words {
  const { exports, words } = withRegisters(a, NONE);
  return readRegister(words, exports._registerComplement(a.length, width));
}

export function count(a: Words): number {
  return withRegisters(a, NONE).exports._registerCount(a.length);
}

export function countShared(a: Words, b: Words): number {
  return withRegisters(a, b).exports._registerCountShared(Math.min(a.length, b.length));
}

/** -1 if there is none. */
export function nextBit(a: Words, from: number): number {
  return withRegisters(a, NONE).exports._registerNext(a.length, from) - 1;
}

export function width(a: Words): number {
  return withRegisters(a, NONE).exports._registerWidth(a.length);
}

export function parse(text: string): { words: Words } | { fault: TextFault; span: Span } {
  const core = sharedCore<MaskExports>();
  const bytes = core.loadText(text);
  const status = core.exports.maskParse(bytes);
  const result = core.result(status);
  if (status === Status.Ok) return { words: result.mask() };
  return { fault: result.int(), span: spanFinder(text, bytes)(result.int(), result.int()) };
}

function convert(job: "maskToHex" | "maskToRanges" | "maskToIndexes", a: Words): JobResult {
  const core = sharedCore<MaskExports>();
  core.load(new JobInput().mask(a));
  return core.result(core.exports[job]());
}

export function toHex(a: Words): string {
  return convert("maskToHex", a).text();
}

export function toRanges(a: Words): string {
  return convert("maskToRanges", a).text();
}

export function toIndexes(a: Words): number[] {
  const result = convert("maskToIndexes", a);
  return result.rest(() => result.int());
}
