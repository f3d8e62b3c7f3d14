import { bytesOf } from "./host.ts";
import { floatWords } from "./inputs.ts";

const EDGE_INTS = [16, 31, 32, 33, 127, 128, 129, 256, 257, 1024, 1025, 4096, 4097, 65535, 65536, 1e9];
const WILD_INTS = [-1, -2, 2 ** 30, 2 ** 31 - 1, -(2 ** 31)];
const MOST_BUDGET = 100_000;
const EDGE_FLOATS = [
  Number.NaN,
  1 / 0,
  -1 / 0,
  -0,
  0,
  -1,
  1,
  5e-324,
  1e-300,
  1e-9,
  1e12,
  2 ** 53 - 1,
  1e19,
  1e308,
];
const TOKENS = [
  ..."0919,-:; x+.e\0\xff",
  "0x",
  "ffffffff",
  "4294967295",
  "99999999999999999999",
  "GPU-",
  "nan",
];

/** Damages sessions. The same seed gives the same damage. */
export class Mutator {
  #state;
  #sessions;
  #inputs;

  constructor(seed, sessions) {
    this.#state = seed >>> 0;
    this.#sessions = sessions;
    this.#inputs = new Set(sessions.flat().map(({ input }) => input));
  }

  /** From the high bits of a linear congruential generator. */
  below(limit) {
    this.#state = (Math.imul(this.#state, 1664525) + 1013904223) >>> 0;
    return Math.floor((this.#state / 2 ** 32) * limit);
  }

  pick(items) {
    return items[this.below(items.length)];
  }

  next() {
    // Longer sessions have far more state to get wrong.
    const [a, b] = [this.pick(this.#sessions), this.pick(this.#sessions)];
    const calls = (a.length > b.length ? a : b).map((call) => ({ ...call }));
    for (let left = 1 + this.below(3); left > 0; left--) this.#damage(calls);
    // A damaged input may soundly ask for a billion blocks, and then
    // the checked build takes a minute over a step of the largest budget.
    const isIntact = calls.every(({ input }) => !input || this.#inputs.has(input));
    for (const call of isIntact ? [] : calls)
      if (call.job.endsWith("Step")) call.args = call.args.map((budget) => Math.min(budget, MOST_BUDGET));
    return calls;
  }

  #damage(calls) {
    const choice = this.below(10);
    const loading = calls.find(({ input }) => input);
    const at = this.below(calls.length);
    if (choice < 7 && loading) loading.input = this.#damageInput(loading.input);
    else if (choice < 9) {
      const { args = [] } = calls[at];
      const which = this.below(args.length);
      calls[at].args = args.map((arg, index) => (index === which ? this.#intNear(arg) : arg));
    } else {
      const stray = this.pick(this.below(2) ? calls : this.pick(this.#sessions));
      calls.splice(at + this.below(2), this.below(2), {
        ...stray,
        input: this.below(2) ? stray.input : undefined,
      });
    }
  }

  #intNear(value) {
    const choices = [value + 1, value - 1, value * 2, this.below(10), this.below(10), this.below(400)];
    return this.pick([...choices, this.pick(EDGE_INTS), this.pick(WILD_INTS), this.below(2 ** 32)]) | 0;
  }

  #damageInput(input) {
    const at = this.below(input.length);
    const word = at & ~3;
    const replace = (start, length, bytes) =>
      Buffer.concat([input.subarray(0, start), bytes, input.subarray(start + length)]);
    const choice = this.below(16);
    if (choice === 0) return input.subarray(0, at);
    if (choice === 1) return replace(word, 0, input.subarray(word, word + 4 * this.below(20)));
    if (choice < 4 || (input[0] >= 0x20 && input[1] >= 0x20) || word + 4 > input.length)
      return replace(at, this.below(2), Buffer.from(this.pick(TOKENS), "latin1"));
    if (choice < 8) return replace(word, 8, bytesOf(floatWords(this.pick(EDGE_FLOATS))));
    return replace(word, 4, bytesOf([this.#intNear(input.readInt32LE(word))]));
  }
}
