// The documents of a YAML file, with aliases and merged keys resolved.
import {
  type Document,
  isAlias,
  isMap,
  isNode,
  isPair,
  isScalar,
  isSeq,
  type Node,
  parseAllDocuments,
  type Scalar,
} from "yaml";
import { type Source, startOf } from "../source.ts";
import { scalarSource } from "./scalars.ts";

export const DEEPEST_NESTING = 100;
const MOST_MERGED = 1000;

export type Member = readonly [key: string, value: Node | undefined];

export class Tree {
  readonly file: Source;
  readonly documents: readonly Document.Parsed[];
  /** A template may hold two values of which only one is rendered. */
  readonly isTemplate: boolean;
  readonly #anchors = new Map<string, Node>();
  readonly #anchored = new Map<Node, Node>();
  readonly #inFlow = new Set<unknown>();

  constructor(file: Source) {
    // A line with nothing but a template's actions renders as nothing, or as lines that cannot be known.
    const text = file.text.replace(/^[ \t]*\ue000[ \t\ue000]*$/gm, (line) => " ".repeat(line.length));
    this.file = { ...file, text };
    this.isTemplate = text !== file.text;
    // Every scalar stays text, as a variable's value is.
    this.documents = parseAllDocuments(text, {
      schema: "failsafe",
      uniqueKeys: false,
      logLevel: "silent",
      prettyErrors: false,
    });
    for (const { contents } of this.documents) this.#index(contents, false, 0);
  }

  /** The library's own search for an anchor reads the whole document for each alias. */
  #index(node: unknown, isInFlow: boolean, depth: number): void {
    if (isPair(node)) for (const side of [node.key, node.value]) this.#index(side, isInFlow, depth);
    if (!isNode(node) || depth > DEEPEST_NESTING) return;
    if (isAlias(node)) this.#anchored.set(node, this.#anchors.get(node.source) ?? node);
    else if (node.anchor) this.#anchors.set(node.anchor, node);
    if (isInFlow) this.#inFlow.add(node);
    if (isMap(node) || isSeq(node))
      for (const item of node.items) this.#index(item, isInFlow || node.flow === true, depth + 1);
  }

  startOf(node: unknown): number {
    return startOf(this.file, isNode(node) ? node.range?.[0] : 0);
  }

  resolve(node: unknown): Node | undefined {
    return isNode(node) ? (this.#anchored.get(node) ?? node) : undefined;
  }

  items(node: Node | undefined): Node[] {
    return isSeq(node) ? node.items.flatMap((item) => this.resolve(item) ?? []) : node ? [node] : [];
  }

  /** With those that `<<` merges in, which come first so that the mapping's own replace them. */
  members(node: unknown, seen = new Set<unknown>()): Member[] {
    if (!isMap(node) || seen.has(node) || seen.add(node).size > MOST_MERGED) return [];
    const own = node.items.map(
      ({ key, value }): Member => [isScalar(key) ? String(key.value) : "", this.resolve(value)],
    );
    const bases = own.flatMap(([key, value]) => (key === "<<" ? this.items(value) : []));
    if (bases.length === 0) return own;
    const merged = new Map(bases.flatMap((base) => this.members(base, seen).reverse()).reverse());
    for (const [key] of own) merged.delete(key);
    return [...merged, ...own.filter(([key]) => key !== "<<")];
  }

  get(node: unknown, ...keys: string[]): Node | undefined {
    return keys.reduce(
      (map, wanted) => this.members(map).findLast(([key]) => key === wanted)?.[1],
      this.resolve(node),
    );
  }

  textAt(node: unknown, ...keys: string[]): string | undefined {
    const found = this.get(node, ...keys);
    return isScalar(found) ? String(found.value) : undefined;
  }

  source(node: Scalar): Source {
    return scalarSource(this.file, node, this.#inFlow.has(node));
  }
}
