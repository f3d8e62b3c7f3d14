import { deepStrictEqual } from "node:assert";
import { inspect } from "node:util";
import { CoremaskError } from "../../src/index.ts";
import { Mutator } from "./mutator.ts";

/**
 * One way into the product.
 * @typedef {object} Reader
 * @property {unknown[]} samples Inputs that it accepts. The first is also the known call.
 * @property {(input: any) => unknown} read May assert more about its own answer.
 * @property {boolean} [neverThrows]
 */

const MOST_KEPT = 2000;
const LONGEST_MESSAGE = 5000;

export const shown = (input) =>
  inspect(input, {
    depth: null,
    maxArrayLength: 40,
    maxStringLength: 3000,
    breakLength: 200,
    compact: true,
  });

function checkDiagnostic({ code, message, span, line }, input) {
  const require = (holds, fault) => {
    if (!holds) throw new Error(`${code} ${fault}: ${JSON.stringify(message.slice(0, 300))}`);
  };
  require(code !== "core-refused", "shows that a check before the core is missing");
  require(message.length <= LONGEST_MESSAGE, "has an endless message");
  require(!/(?!\n)\p{Cc}/u.test(message), "passes a control character on");
  require(span === undefined || (span.start >= 0 && span.start <= span.end), "has a wrong span");
  require(line === undefined || (Number.isInteger(line) && line > 0), "has a wrong line");
  const [leak] = /(?<!not )\bundefined\b|(?<!inf or )\bNaN\b|\[object |\[native code/.exec(message) ?? [];
  if (leak === undefined) return;
  const whole = inspect(input, { depth: null, maxArrayLength: null, maxStringLength: null });
  require(whole.toLowerCase().includes(leak.toLowerCase()), `says ${leak}`);
}

/** A result equals its JSON form, which has no NaN and no functions. */
function checkValues(value, path) {
  if (typeof value === "function" || (typeof value === "number" && !Number.isFinite(value)))
    throw new Error(`The result's ${path} is ${value}`);
  if (typeof value !== "object" || value === null || ArrayBuffer.isView(value)) return;
  for (const name in value) checkValues(value[name], name);
}

/** Throws if the reader misbehaves. Else it says what kind of answer the input got. */
export async function tryInput(reader, input) {
  let diagnostics = [];
  let isRefused = false;
  try {
    const result = await reader.read(input);
    checkValues(result, "value");
    diagnostics = result?.diagnostics ?? [];
  } catch (cause) {
    if (!(cause instanceof CoremaskError) || reader.neverThrows) throw cause;
    diagnostics = cause.diagnostics ?? [cause];
    isRefused = true;
  }
  for (const diagnostic of diagnostics) checkDiagnostic(diagnostic, input);
  const codes = [...new Set(diagnostics.map(({ code }) => code))].sort();
  const wording = diagnostics[0]?.message.replace(/".*"|[^a-z]+/gis, "").slice(0, 20);
  return { isRefused, kind: `${isRefused ? codes[0] : codes} ${wording}` };
}

/** Feeds damaged input to one reader. An input that gets a new kind of answer is kept, to be damaged further. */
export class Campaign {
  accepted = 0;
  refused = 0;
  kinds = new Set();
  #reader;
  #mutator;
  #known;
  #kept = [[], []];

  static async start(reader, seed) {
    const campaign = new Campaign();
    campaign.#reader = reader;
    campaign.#mutator = new Mutator(seed, reader.samples);
    campaign.#known = await reader.read(reader.samples[0]);
    return campaign;
  }

  nextInput() {
    const mutator = this.#mutator;
    const [accepted, refused] = this.#kept;
    let input =
      mutator.pick(mutator.pick([[], [], accepted, accepted, refused])) ?? mutator.pick(this.#reader.samples);
    for (let left = mutator.pick([1, 1, 1, 2, 2, 3, 6]); left > 0; left--) input = mutator.damage(input);
    return input;
  }

  async try(input) {
    const { isRefused, kind } = await tryInput(this.#reader, input);
    const count = isRefused ? ++this.refused : ++this.accepted;
    if (isRefused || count % 16 === 0)
      deepStrictEqual(
        await this.#reader.read(this.#reader.samples[0]),
        this.#known,
        "The next call is spoilt",
      );
    const kept = this.#kept[Number(isRefused)];
    if (!this.kinds.has(kind) && kept.length < MOST_KEPT) kept.push(input);
    this.kinds.add(kind);
  }
}
