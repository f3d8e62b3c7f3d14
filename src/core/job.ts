import type { Span } from "../base/diagnostic.ts";

/** A mask as the core takes it: signed 32-bit words, lowest first, without high zero words. */
export type Words = readonly number[];

const float = /* @__PURE__ */ new DataView(/* @__PURE__ */ new ArrayBuffer(8));

/** Builds a job's input. */
export class JobInput {
  readonly words: number[] = [];

  ints(...values: readonly (number | boolean)[]): this {
    for (const value of values) this.words.push(Number(value));
    return this;
  }

  floats(...values: readonly number[]): this {
    for (const value of values) {
      float.setFloat64(0, value, true);
      this.words.push(float.getInt32(0, true), float.getInt32(4, true));
    }
    return this;
  }

  mask(words: Words): this {
    this.words.push(words.length, ...words);
    return this;
  }
}

/** Reads a job's result in order, straight from the core's memory. */
export class JobResult {
  readonly #memory: Int32Array;
  readonly #end: number;
  #at: number;

  constructor(memory: Int32Array, pointer: number, bytes: number) {
    this.#memory = memory;
    this.#at = pointer >> 2;
    this.#end = pointer + bytes;
  }

  get done(): boolean {
    return this.#at * 4 >= this.#end;
  }

  int(): number {
    return this.#memory[this.#at++] as number;
  }

  skip(words: number): void {
    this.#at += words;
  }

  /** The one that lies so many words back. */
  intBefore(words: number): number {
    return this.#memory[this.#at - words] as number;
  }

  flag(): boolean {
    return this.int() !== 0;
  }

  float(): number {
    float.setInt32(0, this.int(), true);
    float.setInt32(4, this.int(), true);
    return float.getFloat64(0, true);
  }

  mask(): Words {
    const words = new Array<number>(this.int());
    const memory = this.#memory;
    const first = this.#at;
    for (let index = 0; index < words.length; index++) words[index] = memory[first + index] as number;
    this.skip(words.length);
    return words;
  }

  /** Reads items until the result ends. */
  rest<Item>(read: () => Item): Item[] {
    const items: Item[] = [];
    while (!this.done) items.push(read());
    return items;
  }

  /** A copy of all that is left. */
  bytes(): Uint8Array {
    return new Uint8Array(this.#memory.buffer, this.#at * 4, this.#end - this.#at * 4).slice();
  }

  text(): string {
    return new TextDecoder().decode(this.bytes());
  }
}

/** Returns a function that turns the core's UTF-8 offsets into a span of `text`, widened to whole characters. */
export function spanFinder(text: string, bytes: number): (start: number, end: number) => Span {
  if (bytes === text.length) return (start, end) => ({ start, end });
  const starts: number[] = [];
  const ends = [0];
  let offset = 0;
  for (const character of text) {
    const code = character.codePointAt(0) ?? 0;
    for (let left = code < 0x80 ? 1 : code < 0x800 ? 2 : code < 0x10000 ? 3 : 4; left > 0; left--) {
      starts.push(offset);
      ends.push(offset + character.length);
    }
    offset += character.length;
  }
  return (start, end) => ({ start: starts[start] ?? offset, end: ends[end] ?? offset });
}
