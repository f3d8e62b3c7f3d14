// Changes to YAML or JSON as cuts in its text, so that comments, quotes and layout stay as they were typed.
import {
  type Document,
  isAlias,
  isCollection,
  isMap,
  isNode,
  isPair,
  isScalar,
  isSeq,
  type Node,
  type Pair,
  parseAllDocuments,
  stringify,
  visit,
  type YAMLMap,
  type YAMLSeq,
} from "yaml";
import { inputError } from "../../base/errors.ts";
import { withoutColours } from "../../base/file-text.ts";
import { isRecord } from "../../base/validate.ts";
import { isBlank, keepSourceText } from "../../input/scenario/yaml.ts";

export type Path = readonly (string | number)[];
type Collection = YAMLMap | YAMLSeq;

function refuse(): never {
  throw inputError("unwritable-scenario", "This change cannot be made where the text has it. Edit the text.");
}

const startOf = (part: unknown): number =>
  isPair(part) ? startOf(part.key) : isNode(part) ? (part.range?.[0] ?? 0) : 0;

const isTable = (value: unknown): value is object[] => Array.isArray(value) && value.some(isRecord);

const pairIn = (map: YAMLMap, key: unknown): Pair | undefined =>
  map.items.find((pair) => isScalar(pair.key) && (pair.key.source ?? pair.key.value) === key);

export class YamlText {
  #text: string;
  #parsed: { document: Document; data: unknown } | undefined;

  constructor(text: string) {
    // The reader of scenarios ends a line at a lone carriage return, and the parser does not.
    this.#text = withoutColours(text).replace(/\r(?!\n)/g, "\n");
  }

  /** @throws InputError if a change has left it unreadable. */
  get text(): string {
    this.#read();
    return this.#text;
  }

  /** With aliases and merges followed. */
  get(path: Path): unknown {
    return path.reduce((value, step) => Reflect.get(Object(value), step), this.#read().data);
  }

  /** @param place.instead A member whose place it takes. Otherwise a new one follows `place.after`, or the last. */
  set(path: Path, key: string, value: unknown, place: { instead?: string; after?: string } = {}): void {
    const map = this.#own(path);
    if (!isMap(map)) refuse();
    const pair = pairIn(map, key) ?? pairIn(map, place.instead);
    if (pair === undefined) {
      this.#insert(map, pairIn(map, place.after) ?? map.items.at(-1), key, value);
      return;
    }
    const isRenamed = pair !== pairIn(map, key);
    this.#replace(map, pair, value);
    if (!isRenamed) return;
    const at = this.#text.indexOf(place.instead as string, startOf(pair));
    this.#cut(at, at + (place.instead as string).length, key);
  }

  /** Removes a member of a map, or an item of a list with the comments inside it. */
  remove(path: Path, step: string | number): void {
    if (this.get([...path, step]) === undefined) return;
    const holder = this.#own(path);
    const part = isMap(holder) ? pairIn(holder, step) : holder.items[step as number];
    if (part === undefined) this.#unmerge(path, step as string);
    else if (!this.#inlineAliasInto(this.#spanOf(holder, part))) {
      this.#delete(holder, part);
      if (isSeq(holder)) return;
    }
    this.remove(path, step);
  }

  append(path: Path, item: object): void {
    const list = this.#own(path);
    if (!isSeq(list)) refuse();
    const last = list.items.at(-1);
    if (list.flow || last === undefined) {
      this.#addToFlow(list, last, this.#inline(item));
      return;
    }
    const { start, end } = this.#spanOf(list, last);
    const indent = this.#indentAt(start);
    // Comments that stand deeper than the dash are the last item's.
    const rest = new RegExp(`.*(?:\\r?\\n${indent} +#.*)*`).exec(this.#text.slice(end));
    this.#addLines(end + (rest?.[0].length ?? 0), indent, this.#itemLines(item));
  }

  #read(): { document: Document; data: unknown } {
    if (this.#parsed !== undefined) return this.#parsed;
    // A fence becomes a comment of the same length.
    const plain = this.#text.replace(/^(\ufeff?)`(?=``\w*[ \t]*$)/gm, "$1#");
    const documents = parseAllDocuments(plain, { merge: true, keepSourceTokens: true, logLevel: "error" });
    const document = documents.find((each) => !isBlank(each));
    if (document === undefined || document.errors.length > 0) refuse();
    keepSourceText(document);
    // The text has been checked against the limits on aliases already.
    this.#parsed = { document, data: document.toJS({ maxAliasCount: -1 }) };
    return this.#parsed;
  }

  #cut(start: number, end: number, text = ""): void {
    this.#text = this.#text.slice(0, start) + text + this.#text.slice(end);
    this.#parsed = undefined;
  }

  /** What comes through an alias or `<<` is others' too, so it is copied to this place first. */
  #own(path: Path): Collection {
    const { document } = this.#read();
    const node = path.length === 0 ? document.contents : document.getIn(path, true);
    if (isCollection(node)) return node;
    const value = this.get(path) ?? {};
    if (typeof value !== "object") refuse();
    if (isAlias(node)) this.#cut(startOf(node), this.#endOf(node), this.#inline(value));
    else if (!isSeq(this.#own(path.slice(0, -1))))
      this.set(path.slice(0, -1), String(path.at(-1)), value, { after: "name" });
    const copy = this.#read().document.getIn(path, true);
    return isAlias(copy) ? this.#own(path) : isCollection(copy) ? copy : refuse();
  }

  /** A member that comes through `<<` cannot be taken back, so the others are written out. */
  #unmerge(path: Path, key: string): void {
    for (const [name, value] of Object.entries(this.get(path) as object))
      if (name !== key && !pairIn(this.#own(path) as YAMLMap, name)) this.set(path, name, value);
    const map = this.#own(path) as YAMLMap;
    this.#delete(map, pairIn(map, "<<") ?? refuse());
  }

  /** Before an anchor goes, one of its aliases gets the value. False once there is none left. */
  #inlineAliasInto({ start, end }: { start: number; end: number }): boolean {
    const { document } = this.#read();
    const before = this.#text;
    visit(document, {
      Alias: (_, alias) => {
        const at = startOf(alias) >= end ? startOf(alias.resolve(document)) : -1;
        if (at < start || at >= end) return undefined;
        const value = (alias.resolve(document) as Node).toJS(document, { maxAliasCount: -1 });
        this.#cut(startOf(alias), this.#endOf(alias), this.#inline(value));
        return visit.BREAK;
      },
    });
    return this.#text !== before;
  }

  /** Without the comments and line ends that follow. */
  #endOf(part: unknown): number {
    if (isPair(part)) return this.#endOf(part.value ?? part.key);
    if (isCollection(part) && !part.flow) return this.#endOf(part.items.at(-1));
    const [start = 0, end = 0] = (isNode(part) && part.range) || [];
    return start + this.#text.slice(start, end).trimEnd().length;
  }

  /** From its dash or anchor, if it has one. */
  #spanOf(holder: Collection, part: unknown): { start: number; end: number } {
    const first = this.#marksOf(holder, (holder.items as unknown[]).indexOf(part)).find(({ type }) =>
      ["seq-item-ind", "anchor", "tag"].includes(type),
    );
    return { start: first?.offset ?? startOf(part), end: this.#endOf(part) };
  }

  /** The punctuation before an item. */
  #marksOf({ srcToken }: Collection, index: number): readonly { type: string; offset: number }[] {
    return (srcToken && "items" in srcToken && srcToken.items[index]?.start) || [];
  }

  #lineStart = (at: number): number => (at === 0 ? 0 : this.#text.lastIndexOf("\n", at - 1) + 1);
  #lineEnd = (at: number): number => at + this.#text.slice(at).search(/\r?\n|$/);
  #indentAt = (at: number): string =>
    " ".repeat(this.#text.slice(this.#lineStart(at), at).replace("\ufeff", "").length);
  #startsLine = (at: number): boolean => this.#text.slice(this.#lineStart(at), at).trim() === "";
  #newline = (): string => (this.#text.includes("\r\n") ? "\r\n" : "\n");
  #isJson = (): boolean => /^\s*(?:```\w*\s+)?\{\s*"/.test(this.#text);

  #inline(value: unknown): string {
    const yaml = stringify([value], { collectionStyle: "flow", lineWidth: 0, aliasDuplicateObjects: false });
    const text = yaml.trim().slice(1, -1).trim();
    return this.#isJson() || text.includes("\n") ? JSON.stringify(value) : text;
  }

  /** A list of kernels or GPUs has a line for each. */
  #memberLines(key: string, value: unknown): string[] {
    if (!isTable(value)) return [`${key}: ${this.#inline(value)}`];
    const rows = value.flatMap((row) =>
      key === "tenants" ? this.#itemLines(row) : `- ${this.#inline(row)}`,
    );
    return [`${key}:`, ...rows.map((row) => `  ${row}`)];
  }

  #itemLines(item: object): string[] {
    return Object.entries(item)
      .flatMap(([key, value]) => this.#memberLines(key, value))
      .map((line, row) => `${row === 0 ? "-" : " "} ${line}`);
  }

  #addLines(at: number, indent: string, lines: readonly string[]): void {
    this.#cut(at, at, lines.map((line) => this.#newline() + indent + line).join(""));
  }

  #addToFlow(holder: Collection, after: unknown, text: string): void {
    if (after === undefined) {
      this.#cut(startOf(holder) + 1, startOf(holder) + 1, isMap(holder) ? ` ${text} ` : text);
      return;
    }
    const { start, end } = this.#spanOf(holder, after);
    const gap = this.#startsLine(start) ? this.#newline() + this.#indentAt(start) : " ";
    this.#cut(end, end, `,${gap}${text}`);
  }

  #insert(map: YAMLMap, after: Pair | undefined, key: string, value: unknown): void {
    if (map.flow) this.#addToFlow(map, after, `${this.#inline(key)}: ${this.#inline(value)}`);
    else {
      const { start, end } = this.#spanOf(map, after);
      this.#addLines(this.#lineEnd(end), this.#indentAt(start), this.#memberLines(key, value));
    }
  }

  #replace(map: YAMLMap, pair: Pair, value: unknown): void {
    const old = pair.value;
    if (!isNode(old)) refuse();
    const [afterColon, end] = [this.#text.indexOf(":", this.#endOf(pair.key)) + 1, this.#endOf(old)];
    if (!map.flow && isTable(value)) {
      const [, ...rows] = this.#memberLines(String(pair.key), value);
      this.#addLines(this.#lineEnd(end), this.#indentAt(startOf(pair)), rows);
      if (startOf(old) < end) this.#cut(afterColon, end);
    } else if (startOf(old) === end) this.#cut(afterColon, afterColon, ` ${this.#inline(value)}`);
    else if (isCollection(old) && !old.flow) {
      this.#cut(this.#lineEnd(afterColon), this.#lineEnd(end));
      this.#cut(afterColon, afterColon, ` ${this.#inline(value)}`);
    } else {
      const quoting = typeof value === "string" && isScalar(old) ? old.type : undefined;
      const single = quoting === "QUOTE_SINGLE" && `'${String(value).replaceAll("'", "''")}'`;
      const text = quoting === "QUOTE_DOUBLE" ? JSON.stringify(value) : single || this.#inline(value);
      this.#cut(startOf(old), end, text);
    }
  }

  #delete(holder: Collection, part: unknown): void {
    const { start, end } = this.#spanOf(holder, part);
    const index = (holder.items as unknown[]).indexOf(part);
    const commaBefore = (at: number) =>
      this.#marksOf(holder, at).find(({ type }) => type === "comma")?.offset;
    const [own, next] = [commaBefore(index), commaBefore(index + 1)];
    if (!holder.flow && holder.items.length === 1) this.#cut(start, end, isMap(holder) ? "{}" : " []");
    else if (own !== undefined && this.#text.slice(own + 1, start).trim() === "") this.#cut(own, end);
    else {
      if (next !== undefined) this.#cut(next, next + 1);
      // A tenant takes its comment along. That of a member may speak of more.
      const tail = (isSeq(holder) && !holder.flow ? /^.*/ : /^ */).exec(this.#text.slice(end))?.[0] ?? "";
      const last = end + tail.length;
      if (this.#startsLine(start) && last === this.#lineEnd(end))
        this.#cut(Math.max(0, this.#lineStart(start) - this.#newline().length), last);
      else this.#cut(start, last);
      if (own !== undefined && next === undefined) this.#cut(own, own + 1);
    }
  }
}
