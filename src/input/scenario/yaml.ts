// Reads a scenario in YAML, which may be JSON with slips in it.
import { type Document, isAlias, isMap, isNode, isScalar, isSeq, LineCounter, parseAllDocuments } from "yaml";
import { inputError } from "../../base/errors.ts";
import { DEEPEST_NESTING, givenTwice, TOO_DEEP } from "../../base/json-text.ts";
import type { Written } from "../../base/places.ts";
import { inBytes, quote } from "../../base/text.ts";
import type { Scenario } from "../../model/scenario.ts";
import { explainSyntax, type Refuse, refuseCommonSlips, refuseOpenQuote } from "./slips.ts";

export const SEPARATORS = ",\n[{";
/** Each of these can cost the parser a value or an error. */
const INDICATORS = /,\s*\n|[\n,[\]{}&*!\\]|["'](?=\s*["'])|[-?:](?=\s)/g;
/** The most heap that one took, as measured on Node 20. A separator takes up to twice as much. */
const INDICATOR_BYTES = 700;
/** The parser reads on after a fault, slowly, so this much of a long text is tried first. */
const FIRST_LOOK = 64 * 1024;
const SPLIT_AT_COMMA =
  'Between { and }, a comma ends a value. Put a mask in quotes, as in "0-7,16-23", and write numbers as 1000 or 0.5.';
const MOST_ALIASES = 10_000;
const MOST_ALIASED_VALUES = 1_000_000;

const offsetOf = (node: unknown): number => (isNode(node) ? (node.range?.[0] ?? 0) : 0);

/** Refuses repeated keys, and aliases that would cost far more to follow than the file is long. */
function checkStructure(root: unknown, refuse: Refuse): void {
  const sizes = new Map<string, number>();
  let aliases = 0;
  let aliasedValues = 0;

  function measure(node: unknown, depth: number): number {
    if (!isNode(node)) return 0;
    const at = offsetOf(node);
    if (depth > DEEPEST_NESTING) refuse("limit-exceeded", TOO_DEEP, at);
    if (isAlias(node)) {
      const size =
        sizes.get(node.source) ??
        refuse("syntax-error", `The alias ${quote(`*${node.source}`)} has no complete anchor before it.`, at);
      aliasedValues += size;
      if (++aliases <= MOST_ALIASES && aliasedValues <= MOST_ALIASED_VALUES) return size;
      refuse(
        "limit-exceeded",
        `Too many aliases: the limit is ${MOST_ALIASES}, which may stand for ${MOST_ALIASED_VALUES} values in all.`,
        at,
      );
    }
    if (node.anchor) sizes.delete(node.anchor);
    let size = 1;
    if (isSeq(node)) for (const item of node.items) size += measure(item, depth + 1);
    const keys = new Set<string>();
    for (const { key, value } of isMap(node) ? node.items : []) {
      if (!isScalar(key))
        refuse(
          "syntax-error",
          "Expected a member's name here. Is a {{ template }} still to be filled in?",
          offsetOf(key),
        );
      const name = String(key.source ?? key.value);
      if (value === null && /^\d/.test(name)) refuse("syntax-error", SPLIT_AT_COMMA, offsetOf(key));
      if (/^\/[/*]/.test(name))
        refuse("syntax-error", "JSON has no comments. Remove this one, or start it with #.", offsetOf(key));
      if (keys.has(name)) refuse("repeated-member", givenTwice(name), offsetOf(key));
      keys.add(name);
      size += measure(value, depth + 1);
    }
    if (node.anchor) sizes.set(node.anchor, size);
    return size;
  }

  measure(root, 0);
}

/** The members of a tenant that are text, even where they are written like numbers. */
export const NAMING_MEMBERS = ["name", "process"] as const;

/** YAML makes a number of `name: 007`, and an inexact one of a long `mask: 0xff…`. */
export function keepSourceText(document: Document): void {
  const tenants = document.get("tenants");
  for (const tenant of isSeq(tenants) ? tenants.items.filter(isMap) : []) {
    for (const member of [...NAMING_MEMBERS, "mask"]) {
      const node = tenant.get(member, true);
      if (!isScalar(node) || typeof node.value === "string" || !node.source) continue;
      // `mask: 15` could be unit 15 or 0xf, so it stays a number and is refused.
      if (member === "mask" ? node.source.startsWith("0x") : node.value !== null) node.value = node.source;
    }
  }
}

function asWritten(document: Document, node: unknown): Written {
  const content = () => (isAlias(node) ? node.resolve(document) : node);
  return {
    offset: offsetOf(node),
    item(index) {
      const list = content();
      return isSeq(list) && index in list.items ? asWritten(document, list.items[index]) : undefined;
    },
    members() {
      const object = content();
      return (isMap(object) ? object.items : []).map(({ key, value }) => ({
        name: String(key),
        offset: offsetOf(key),
        value: asWritten(document, value ?? key),
      }));
    },
  };
}

/** The start of `text` that the parser can hold in `heapBytes`. */
function affordablePart(text: string, heapBytes: number): string {
  let spentBytes = 0;
  for (const { 0: indicator, index } of text.matchAll(INDICATORS)) {
    spentBytes += SEPARATORS.includes(indicator.charAt(0)) ? 2 * INDICATOR_BYTES : INDICATOR_BYTES;
    if (spentBytes > heapBytes) return text.slice(0, index);
  }
  return text;
}

function parseYaml(text: string, refuse: Refuse): readonly Document.Parsed[] {
  // The parser keeps an Error for each of what may be millions of faults, and their stacks would be most of its cost.
  const { stackTraceLimit } = Error;
  const lineCounter = new LineCounter();
  Reflect.set(Error, "stackTraceLimit", 0);
  try {
    return parseAllDocuments(text, {
      lineCounter,
      schema: "core",
      merge: true,
      uniqueKeys: false,
      resolveKnownTags: false,
      prettyErrors: false,
    });
  } catch (cause) {
    // It reports every fault in the documents, but for a stack that overflows as thousands of levels end.
    if (!(cause instanceof RangeError)) throw cause;
  } finally {
    Reflect.set(Error, "stackTraceLimit", stackTraceLimit);
  }
  return refuse("limit-exceeded", TOO_DEEP, lineCounter.lineStarts.at(-2) ?? 0);
}

export const isBlank = ({ contents }: Document) =>
  contents === null || (isScalar(contents) && contents.source === "");

/** Whether the start of a text already shows a fault. One near the cut may come of the cut. */
function showsFault(documents: readonly Document.Parsed[], { length }: string): boolean {
  const [problem] = documents.flatMap((each) => each.errors);
  return (problem?.pos[1] ?? length) <= length / 2 || documents.filter((each) => !isBlank(each)).length > 1;
}

function parse(text: string, heapBytes: number, refuse: Refuse): Document {
  const affordable = affordablePart(text, heapBytes);
  let part = affordable.length > 2 * FIRST_LOOK ? affordable.slice(0, FIRST_LOOK) : affordable;
  let documents = parseYaml(part, refuse);
  if (part !== affordable && !showsFault(documents, part)) {
    part = affordable;
    documents = parseYaml(part, refuse);
  }
  const errors = documents.flatMap((each) => each.errors);
  const overflow = errors.find(({ code }) => code === "RESOURCE_EXHAUSTION");
  if (overflow !== undefined) refuse("limit-exceeded", TOO_DEEP, overflow.pos[0]);
  const problem = errors.find(({ pos }) => part === text || pos[1] <= part.length / 2);
  if (part !== text && !showsFault(documents, part)) {
    const message = `Reading past here would exceed the limit of ${inBytes(heapBytes)} of free heap. Raise it with NODE_OPTIONS=--max-old-space-size=MIB.`;
    refuse("limit-exceeded", message, part.length);
  }
  const [document, second] = documents.filter((each) => !isBlank(each));
  // A no-break space is no syntax error: it becomes part of a name.
  if (problem !== undefined || !isMap(document?.contents) || /^ *\u00a0/m.test(text))
    refuseCommonSlips(text, refuse);
  if (problem !== undefined) {
    refuseOpenQuote(text, problem.pos[0], refuse);
    refuse("syntax-error", explainSyntax(text, problem.message, problem.pos[0]), problem.pos[0]);
  }
  if (document === undefined)
    throw inputError("empty-file", 'The scenario is empty. It needs "device" and "tenants".');
  if (second !== undefined) {
    refuse(
      "several-documents",
      "A second YAML document starts here, and a file holds one scenario.",
      second.range[0],
    );
  }
  if (!isMap(document.contents)) {
    refuse("wrong-type", 'A scenario is an object with "device" and "tenants".', offsetOf(document.contents));
  }
  checkStructure(document.contents, refuse);
  return document;
}

export function readYaml(
  text: string,
  heapBytes: number,
  refuse: Refuse,
): { scenario: Scenario; root: Written } {
  const document = parse(text, heapBytes, refuse);
  keepSourceText(document);
  return { scenario: toData(document), root: asWritten(document, document.contents) };
}

function toData(document: Document): Scenario {
  try {
    // checkStructure has bounded the aliases. The parser's own bound would refuse 101 tenants that share kernels.
    return document.toJS({ maxAliasCount: -1 });
  } catch (cause) {
    throw inputError(
      "syntax-error",
      explainSyntax("", cause instanceof Error ? cause.message : String(cause), 0),
    );
  }
}
