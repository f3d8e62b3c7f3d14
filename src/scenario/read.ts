import { type Document, isAlias, isMap, isNode, isScalar, isSeq, LineCounter } from "yaml";
import type { Diagnostic } from "../base/diagnostic.ts";
import { inputError } from "../base/errors.ts";
import { checkLimit, limits } from "../base/limits.ts";
import { printable, quote } from "../base/text.ts";
import { joinPath } from "../base/validate.ts";
import type { Scenario } from "./scenario.ts";
import { DEEPEST_NESTING, parseYaml } from "./yaml.ts";

export interface ScenarioSource {
  readonly scenario: Scenario;
  /** Adds the line and column of the diagnostic's `path`, or else of its `tenant`. */
  locate(diagnostic: Diagnostic): Diagnostic;
}

const TOO_DEEP = `Values are nested more than ${DEEPEST_NESTING} deep.`;
/** The parser takes about a kilobyte for each value, so dense text within the size limit could exhaust memory. */
const MOST_SEPARATORS = 2_000_000;
const MOST_ALIASES = 10_000;
const MOST_ALIASED_VALUES = 1_000_000;

type Refuse = (code: string, message: string, offset: number) => never;

const offsetOf = (node: unknown): number => (isNode(node) ? (node.range?.[0] ?? 0) : 0);

/** The likeliest cause of text that is not a scenario, in the user's terms and not the parser's. */
function refuseCommonSlips(text: string, refuse: Refuse): void {
  const afterKey = text.search(/:\u00a0/);
  if (afterKey >= 0)
    refuse("syntax-error", "A no-break space follows this colon. YAML needs a plain space.", afterKey);
  const first = /^[ \t]*(?!#|%|---)(\S.*)/m.exec(text);
  if (first?.[1] !== undefined && !/^(?:[{[&!]|- |[^:]*:(?:\s|$))/.test(first[1])) {
    const message = `Expected "name: value", not ${quote(first[1])}. If this is a title, a prompt or a comment, remove it or put # before it.`;
    refuse("syntax-error", message, first.index);
  }
  const indent = /^ *[\t\u00a0][\t\u00a0 ]*(?=[^\s#])/m.exec(text);
  if (indent !== null && !/^\s*\{/.test(text)) {
    const character = indent[0].includes("\t") ? "a tab" : "a no-break space";
    refuse(
      "syntax-error",
      `This line is indented with ${character}. YAML allows only plain spaces.`,
      indent.index,
    );
  }
}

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
        refuse("syntax-error", `The alias *${printable(node.source)} has no complete anchor before it.`, at);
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
      if (keys.has(name))
        refuse("repeated-member", `${quote(name)} is given twice. Keep one.`, offsetOf(key));
      keys.add(name);
      size += measure(value, depth + 1);
    }
    if (node.anchor) sizes.set(node.anchor, size);
    return size;
  }

  measure(root, 0);
}

function tenantNodes(document: Document): readonly unknown[] {
  const tenants = document.get("tenants");
  return isSeq(tenants) ? tenants.items : [];
}

/** YAML makes a number of `name: 007`, and an inexact one of a long `mask: 0xff…`. */
export function keepSourceText(document: Document): void {
  for (const tenant of tenantNodes(document).filter(isMap)) {
    for (const member of ["name", "process", "mask"]) {
      const node = tenant.get(member, true);
      if (!isScalar(node) || typeof node.value === "string" || !node.source) continue;
      // `mask: 15` could be unit 15 or 0xf, so it stays a number and is refused.
      if (member === "name" || (member === "mask" ? node.source.startsWith("0x") : node.value !== null)) {
        node.value = node.source;
      }
    }
  }
}

/** The node at `path`, or the nearest one above it that the file has. */
function findNode(document: Document, path: string, wantKey: boolean): unknown {
  let found: unknown = document.contents;
  for (let reached = ""; reached !== path; ) {
    const node: unknown = isAlias(found) ? found.resolve(document) : found;
    const leadsOn = (next: string) => path.startsWith(next) && /^(?:$|[.[])/.test(path.slice(next.length));
    if (isSeq(node)) {
      const index = Number(/^\[(\d+)\]/.exec(path.slice(reached.length))?.[1]);
      if (node.items[index] === undefined) break;
      [found, reached] = [node.items[index], joinPath(reached, index)];
    } else {
      const pair = isMap(node)
        ? node.items.find(({ key }) => leadsOn(joinPath(reached, String(key))))
        : undefined;
      if (pair === undefined) break;
      reached = joinPath(reached, String(pair.key));
      found = wantKey && reached === path ? pair.key : (pair.value ?? pair.key);
    }
  }
  return found;
}

function countSeparators(text: string): number {
  let count = 0;
  for (const separator of ",\n[{") {
    for (let at = text.indexOf(separator); at >= 0; at = text.indexOf(separator, at + 1)) count++;
  }
  return count;
}

function parse(text: string, lineCounter: LineCounter, refuse: Refuse): Document {
  const { documents, problem } = parseYaml(text, lineCounter);
  const [document, second] = documents;
  // A no-break space is no syntax error: it becomes part of a name.
  if (problem !== undefined || !isMap(document?.contents) || /^ *\u00a0/m.test(text))
    refuseCommonSlips(text, refuse);
  if (problem?.isTooDeep) refuse("limit-exceeded", TOO_DEEP, problem.offset);
  if (problem !== undefined) {
    const reason = printable(problem.message.slice(0, 200));
    refuse("syntax-error", `This is not valid YAML or JSON: ${reason}.`, problem.offset);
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

/**
 * Reads a scenario from YAML or JSON. Only its syntax is checked: `plan` or `simulate` does the rest,
 * and `locate` places what they find.
 */
export function readScenarioText(text: string): ScenarioSource {
  checkLimit("bytes in a scenario", new TextEncoder().encode(text).length, limits.fileBytes);
  checkLimit("lines, commas and brackets in a scenario", countSeparators(text), MOST_SEPARATORS);
  const lineCounter = new LineCounter();
  const position = (offset: number) => {
    const { line, col } = lineCounter.linePos(offset);
    return { line, column: col };
  };
  const refuse: Refuse = (code, message, offset) => {
    throw inputError(code, message, position(offset));
  };
  const document = parse(text.replace(/^\ufeff+/, "").replace(/\r\n?/g, "\n"), lineCounter, refuse);
  keepSourceText(document);
  return {
    scenario: toData(document),
    locate(diagnostic) {
      const { path, tenant, code, line } = diagnostic;
      const node =
        path === undefined
          ? tenantNodes(document).find(
              (each) => tenant !== undefined && isMap(each) && each.get("name") === tenant,
            )
          : findNode(document, path, code === "unknown-member");
      return node === undefined || line !== undefined
        ? diagnostic
        : { ...diagnostic, ...position(offsetOf(node)) };
    },
  };
}

function toData(document: Document): Scenario {
  try {
    // checkStructure has bounded the aliases. The parser's own bound would refuse 101 tenants that share kernels.
    return document.toJS({ maxAliasCount: -1 });
  } catch (cause) {
    throw inputError(
      "syntax-error",
      `This is not valid YAML: ${printable(cause instanceof Error ? cause.message : String(cause))}.`,
    );
  }
}
