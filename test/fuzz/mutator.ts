// Damages text by its words, numbers and lines, bytes by their fields, and data by its members.

const NUMBERS = [
  ...[
    0, 1, 2, 3, 7, 8, 15, 16, 31, 32, 33, 38, 64, 100, 132, 255, 256, 257, 303, 304, 1024, 1025, 4095, 4096,
    4097,
  ],
  ...[65535, 65536, 1e9, 2 ** 31 - 1, 2 ** 31, 2 ** 32 - 1, 2 ** 32, 1e12, 2 ** 53 - 1, 2 ** 53, 1e21, 1e308],
  ...[-0, -1, -(2 ** 31), 0.5, 0.001, 1e-9, 5e-324, Number.NaN, 1 / 0, -1 / 0],
];
const NUMERALS = [
  "0x",
  "0xffffffff",
  "0X1F",
  "007",
  "+1",
  "1e999",
  "1,5",
  ".inf",
  ".nan",
  "18446744073709551615",
];
const TOKENS = [
  ..."\0\t\n\r \"'`#$%&()*+,-./:;<=>?@[\\]^{|}~!\u00a0\u200b\u2028\ufeff“–٣İß😀",
  ...[
    "\r\n",
    "\\\n",
    "\ud800",
    "\x1b[31m",
    "\x1b",
    "$(",
    "${",
    "{{",
    "$&",
    "\\u",
    "```",
    "---\n",
    "- ",
    ": ",
    "  ",
  ],
  ...[
    "__proto__",
    "constructor",
    "toString",
    "null",
    "true",
    "&a ",
    "*a",
    "<<: ",
    "? ",
    "!!binary ",
    "!!set ",
  ],
];
const ODD_VALUES = [
  null,
  undefined,
  true,
  false,
  "",
  " ",
  "constructor",
  [],
  {},
  [[]],
  [null],
  { toString: 1 },
];
const WORD = /[a-z_]\w*/gi;
const LONGEST = 40_000;

const isRecord = (value) => typeof value === "object" && value !== null && !(value instanceof Uint8Array);

/** The same seed gives the same damage. */
export class Mutator {
  #state;
  #texts = [];
  #words = [];
  /** Every member of the samples, as its name and value. */
  #members = [];
  #valuesByName = new Map();

  /** @param samples Sound inputs, whose pieces are grafted into others. */
  constructor(seed, samples) {
    this.#state = seed >>> 0;
    for (const sample of samples) this.#learn(sample);
    this.#words = [...new Set(this.#texts.flatMap((text) => text.match(WORD) ?? []))];
  }

  #learn(value) {
    if (typeof value === "string") this.#texts.push(value);
    for (const [name, member] of isRecord(value) ? Object.entries(value) : []) {
      if (!Array.isArray(value)) this.#members.push([name, member]);
      if (!this.#valuesByName.has(name)) this.#valuesByName.set(name, []);
      this.#valuesByName.get(name).push(member);
      this.#learn(member);
    }
  }

  /** A counter with its bits mixed, so that successive draws are unrelated. */
  below(limit) {
    this.#state = (this.#state + 0x9e3779b9) >>> 0;
    let bits = Math.imul(this.#state ^ (this.#state >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return Math.floor((((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32) * limit);
  }

  pick(items) {
    return items[this.below(items.length)];
  }

  #oneOf(...makers) {
    return this.pick(makers)();
  }

  number(near) {
    return this.pick([
      near + 1,
      near - 1,
      near * 2,
      this.below(10),
      this.below(400),
      this.pick(NUMBERS),
      this.pick(NUMBERS),
    ]);
  }

  text(text) {
    const at = this.below(text.length + 1);
    const splice = (length, insert) => text.slice(0, at) + insert + text.slice(at + length);
    const replaceOne = (pattern, replace) => {
      const search = new RegExp(pattern, "gim");
      search.lastIndex = at;
      const match = search.exec(text) ?? search.exec(text);
      return match ? text.slice(0, match.index) + replace(match[0]) + text.slice(search.lastIndex) : text;
    };
    const other = () => this.pick(this.#texts) ?? "";
    const word = () => this.pick(this.#words) ?? "";
    const number = () => replaceOne("0x[\\da-f]+|\\d+", (digits) => this.number(Number(digits)));
    const line = (replace) => replaceOne("^.*\\n?", replace);
    return this.#oneOf(
      number,
      number,
      number,
      () => replaceOne("\\d+", () => this.pick([...NUMERALS, "9".repeat(this.below(400))])),
      () => replaceOne("[\\da-f]", () => this.below(16).toString(16)),
      () => replaceOne(WORD.source, word),
      () => replaceOne("[^\\w\\s]|\\s", () => this.pick(TOKENS)),
      () => splice(this.below(2), this.pick(TOKENS)),
      () => splice(0, this.pick([word(), this.pick(TOKENS)])),
      () => splice(1 + this.below(8), ""),
      () => splice(0, other().slice(this.below(40)).slice(0, this.below(60))),
      () =>
        splice(0, text.slice(at, at + 1 + this.below(12)).repeat(this.pick([1, 1, 1, 2, 2, 5, 70, 3000]))),
      () => line(() => ""),
      () => line((found) => found + found),
      () => line((found) => `${this.pick(other().split("\n"))}\n${found}`),
      () => this.pick([text.slice(0, at), text.slice(at), `${text}\n${other()}`, text.toUpperCase()]),
    ).slice(0, LONGEST);
  }

  bytes(bytes) {
    const at = this.below(bytes.length + 1);
    const field = at & ~3;
    const splice = (start, length, insert) =>
      Uint8Array.from(Buffer.concat([bytes.subarray(0, start), insert, bytes.subarray(start + length)]));
    const other = Math.max(0, this.below(bytes.length) & ~3);
    return this.#oneOf(
      () => splice(at, 1, Uint8Array.of(this.below(256))),
      () => splice(field, 1, Uint8Array.of(bytes[field] + this.below(9) - 4)),
      () => splice(field, 4, new Uint8Array(Int32Array.of(this.number(bytes[field])).buffer)),
      () => splice(field, 4 * this.below(6), new Uint8Array()),
      () => splice(field, 0, bytes.subarray(other, other + 4 * this.below(11))),
      () => this.pick([bytes.slice(0, at), splice(0, 0, bytes)]),
    ).slice(0, LONGEST);
  }

  /** Keeps the type of `value`, but not always those of its members. It changes nothing in place. */
  damage(value) {
    if (typeof value === "string") return this.text(value);
    if (typeof value === "number") return this.number(value);
    if (typeof value === "boolean") return !value;
    if (value instanceof Uint8Array) return this.bytes(value);
    if (!isRecord(value)) return this.pick(ODD_VALUES);
    const entries = Object.entries(value);
    // Of two members the larger, so that the damage reaches deep.
    const [first, second] = [this.below(entries.length), this.below(entries.length)];
    const at = isRecord(entries[second]?.[1]) ? second : first;
    const [name, member] = entries[at] ?? [];
    const choice = name === undefined ? 0 : this.below(20);
    if (choice < 2)
      entries.push(Array.isArray(value) ? [name, member] : (this.pick(this.#members) ?? ["", 0]));
    else if (choice === 2) entries.splice(at, 1);
    else if (choice === 3)
      entries[at] = this.below(4) ? [name, this.pick(ODD_VALUES)] : [this.text(name), member];
    else if (choice < 7) entries[at] = [name, this.pick(this.#valuesByName.get(name) ?? NUMBERS)];
    else entries[at] = [name, this.damage(member)];
    return Array.isArray(value) ? entries.map(([, item]) => item) : Object.fromEntries(entries);
  }
}
