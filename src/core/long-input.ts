import type { Steps } from "../base/steps.ts";
import type { Core } from "./instance.ts";
import { JobInput } from "./job.ts";

/** About a millisecond of encoding. */
const PART_WORDS = 65_536;
const PARTS_COPIED_AT_ONCE = 16;

/** A job's input that may be too long to write, or to copy, without a pause. */
export class LongInput extends JobInput {
  readonly #parts: Int32Array[] = [];
  #length = 0;

  /** Tells whether enough has been written for a pause. */
  endPart(): boolean {
    if (this.words.length < PART_WORDS) return false;
    this.#length += this.words.length;
    this.#parts.push(new Int32Array(this.words));
    this.words.length = 0;
    return true;
  }

  get bytes(): number {
    return 4 * (this.#length + this.words.length);
  }

  /** @param head Words that come first. */
  *loadInto(core: Core, head: readonly number[] = []): Steps<void> {
    let at = core.reserve(4 * head.length + this.bytes) >> 2;
    for (const [index, part] of [head, ...this.#parts, this.words].entries()) {
      core.words.set(part, at);
      at += part.length;
      if ((index + 1) % PARTS_COPIED_AT_ONCE === 0) yield 0;
    }
  }
}
