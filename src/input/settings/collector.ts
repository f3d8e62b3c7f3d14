import { type Diagnostic, error, info, warning } from "../../base/diagnostic.ts";
import { checkLimit, limits } from "../../base/limits.ts";
import { closest } from "../../base/suggest.ts";
import { listed, quote } from "../../base/text.ts";
import { findExpression } from "../../driver/settings/value.ts";
import { BareAssignments, type Placed } from "./bare.ts";
import { type Environment, type Launch, Scopes } from "./scopes.ts";

/** A command, service or container with settings of its own. */
export interface PastedCommand {
  readonly line: number;
  readonly values: Readonly<Record<string, string>>;
  /** Where each value was assigned. */
  readonly lines: Readonly<Record<string, number>>;
}

export interface PastedSettings {
  /** The known settings that are set, each as the runtime would receive it. */
  readonly values: Readonly<Record<string, string>>;
  readonly diagnostics: readonly Diagnostic[];
  /** Only if there are several. `values` are those of the last. */
  readonly commands?: readonly PastedCommand[];
}

/** The names that a reader looks for. */
export interface Vocabulary {
  /** Those that the device's vendor understands, the most usual first. */
  readonly known: readonly string[];
  /** Those that only other vendors understand. They are reported wherever they are set. */
  readonly foreign: readonly string[];
}

/** Any other name is a member of a vendor's API, which no environment sets. */
export const isVariableName = (name: string): boolean => !/[a-z]/.test(name);

/** A name such as `timeout` is also a command, an option and an ordinary word. */
const isPlainWord = (name: string): boolean => /^[a-z]+$/.test(name);

/** Keeps a damaged file from producing a finding for each of its lines. */
const MOST_UNKNOWN_NAMES = 20;

const firstWord = (name: string): string => name.split("_", 1)[0] ?? "";

function intendedName(name: string, known: readonly string[]): string | undefined {
  const match = closest(name, known);
  if (match === undefined) return undefined;
  // AMD_VISIBLE_DEVICES and TPU_VISIBLE_DEVICES are other programs' variables, not slips.
  const sameEnding =
    name.includes("_") && name.slice(firstWord(name).length) === match.slice(firstWord(match).length);
  return sameEnding && closest(firstWord(name), known.map(firstWord)) === undefined ? undefined : match;
}

const valuesOf = (environment: Environment): Record<string, string> =>
  Object.fromEntries(
    [...environment].flatMap(([name, { value }]) => (value === undefined ? [] : [[name, value]])),
  );

/** Each finding once. Only those of the last launch keep a span, since it points into that one's value. */
function findingsOf(launches: readonly Launch[]): Placed[] {
  const final = new Set(launches.at(-1)?.environment.values());
  const all = new Set(launches.flatMap(({ environment }) => [...environment.values()]));
  return [...all].flatMap((setting) =>
    setting.findings.map((finding) => {
      const { span: _span, ...spanless } = finding;
      return { finding: final.has(setting) ? finding : spanless, at: setting.at };
    }),
  );
}

/** Gathers what the readers of each syntax find, and decides what is worth saying about it. */
export class Collector {
  /** Assignments and removals seen, of any name. */
  statements = 0;
  readonly scopes = new Scopes();
  readonly bare = new BareAssignments();
  readonly #known: readonly string[];
  readonly #foreign: readonly string[];
  readonly #warnOfOthers: boolean;
  readonly #knownNames: RegExp;
  readonly #unknown = new Map<string, Placed>();
  readonly #unrelated = new Set<string>();
  /** The first place, since its last assignment, where a name stood and was not understood. */
  readonly #unread = new Map<string, Placed>();
  /** Lower-case names that the current statement has dealt with. */
  readonly #understood = new Set<string>();

  constructor({ known, foreign }: Vocabulary, warnOfOthers: boolean) {
    this.#known = known;
    this.#foreign = foreign;
    this.#warnOfOthers = warnOfOthers;
    const names = known.map((name) => name.replace(/\W/g, "\\$&")).join("|") || "(?!)";
    this.#knownNames = new RegExp(`(\\$\\{?(?:env:)?|%)?\\b(${names})\\b([ \\t]*=)?`, "gi");
  }

  /** True for a known name, a likely misspelling of one, and a name that is plainly another vendor's. */
  concerns(name: string): boolean {
    if (this.#foreign.includes(name)) return !isPlainWord(name);
    return this.#known.includes(name) || intendedName(name, this.#known) !== undefined;
  }

  /** @param findings About how this value was written. A later assignment discards them with it. */
  assign(name: string, value: string, at: number, findings: readonly Diagnostic[] = []): void {
    if (!this.#accept(name, at)) return;
    checkLimit(`bytes in ${name}`, new TextEncoder().encode(value).length, limits.variableBytes);
    const expression = findExpression(name, value);
    this.#store(name, value, at, expression ? [...findings, expression] : findings);
  }

  /** Like `assign`, for a `NAME=value` with neither `export` nor a command. */
  assignBare(
    name: string,
    value: string,
    at: number,
    isQuoted: boolean,
    findings: readonly Diagnostic[] = [],
  ): void {
    this.assign(name, value, at, findings);
    // A value that is miswritten has a graver finding, whose fix exports it.
    const isSound = findings.length === 0 && findExpression(name, value) === undefined;
    if (isSound && this.#known.includes(name) && isVariableName(name)) this.bare.assigned(name, at, isQuoted);
  }

  /** For a value that a program computes. */
  assignCode(name: string, code: string, at: number): void {
    if (!this.#accept(name, at)) return;
    const message = `${name} is set to the expression ${quote(code)}, which coremask does not run. Give the value that it stands for.`;
    this.#store(name, undefined, at, [error("unexpanded-expression", message, { variable: name })]);
  }

  /** Notes that later assignments of a name reach programs without another `export`. */
  exported(name: string): void {
    if (this.#known.includes(name)) this.bare.exported(name);
  }

  unset(name: string, at: number): void {
    if (this.#accept(name, at)) this.#store(name, undefined, at, [], "is unset");
  }

  /** For `export NAME` and `-e NAME`, which pass on a value that was set elsewhere. */
  passOn(name: string, at: number): void {
    if (!this.#known.includes(name)) return;
    this.#understood.add(name.toLowerCase());
    this.bare.exported(name);
    if (!this.scopes.has(name)) this.#noteUnread(name, at, this.#valueNotGiven(name));
  }

  /** Ends a statement, and notes each known name in it that no reader dealt with. */
  endStatement(statement: string, start: number): void {
    for (const { name, at, isReference } of this.#namesIn(statement, start)) {
      if (this.#understood.has(name.toLowerCase())) continue;
      const isSet = this.scopes.has(name);
      if (isReference && isSet) continue;
      const message = `${name} appears here, but not as an assignment that coremask can read. Write it as ${name}=value.`;
      const unreadable = (isSet ? warning : error)("unreadable-setting", message, { variable: name });
      this.#noteUnread(name, at, isReference ? this.#valueNotGiven(name) : unreadable);
    }
    this.#understood.clear();
  }

  /** A root shell's prompt looks like a comment, so an assignment found only in one gets a word. */
  comment(comment: string, start: number): void {
    for (const { name, at, hasEquals } of this.#namesIn(comment, start)) {
      if (!hasEquals || this.scopes.has(name)) continue;
      const message = `${name} is assigned only in a comment, so it counts as not set.`;
      this.#noteUnread(name, at, info("commented-setting", message, { variable: name }));
    }
  }

  /** @param lineAt Turns an offset into a line number, where the input has lines. */
  finish(lineAt?: (at: number) => number): PastedSettings {
    const launches = this.scopes.finish();
    // Without lines, as in arguments, the pieces make up one environment.
    const merged = { at: 0, environment: new Map(launches.flatMap(({ environment }) => [...environment])) };
    const told = lineAt ? launches : [merged];
    const placed = [
      ...findingsOf(told),
      ...this.bare.findings().filter(({ finding }) => lineAt !== undefined || finding.severity !== "info"),
      ...this.#unknown.values(),
      ...this.#unread.values(),
    ];
    const values = valuesOf((told.at(-1) as Launch).environment);
    if (lineAt === undefined) return { values, diagnostics: placed.map(({ finding }) => finding) };
    const diagnostics = placed
      .sort((a, b) => a.at - b.at)
      .map(({ finding, at }) => ({ ...finding, line: lineAt(at) }));
    if (launches.length === 1) return { values, diagnostics };
    const commands = launches.map(({ at, environment }) => ({
      line: lineAt(at),
      values: valuesOf(environment),
      lines: Object.fromEntries(Array.from(environment, ([name, setting]) => [name, lineAt(setting.at)])),
    }));
    return { values, diagnostics, commands };
  }

  *#namesIn(text: string, start: number) {
    for (const match of text.matchAll(this.#knownNames)) {
      const typed = match[2] ?? "";
      const name = this.#known.find((known) => known.toLowerCase() === typed.toLowerCase()) ?? typed;
      const isAssigned = Boolean(match[3]) && text[match.index - 1] !== "-";
      if (isPlainWord(name) && !isAssigned) continue;
      yield { name, at: start + match.index, isReference: Boolean(match[1]), hasEquals: Boolean(match[3]) };
    }
  }

  #valueNotGiven(name: string): Diagnostic {
    const message = `${name} is used here, but its value comes from elsewhere, so it counts as not set.`;
    return warning("value-not-given", message, { variable: name });
  }

  #noteUnread(name: string, at: number, finding: Diagnostic): void {
    const earlier = this.#unread.get(name)?.finding.severity;
    const graver = earlier !== finding.severity && (earlier === "info" || finding.severity === "error");
    if (earlier === undefined || graver) this.#unread.set(name, { finding, at });
  }

  #accept(name: string, at: number): boolean {
    this.statements++;
    this.#understood.add(name.toLowerCase());
    if (this.#known.includes(name)) return true;
    if (this.#unknown.has(name) || this.#unrelated.has(name)) return false;
    const hasRoom = this.#unknown.size < MOST_UNKNOWN_NAMES || this.#foreign.includes(name);
    const finding = hasRoom ? this.#judgeUnknown(name) : undefined;
    if (finding) this.#unknown.set(name, { finding, at });
    else this.#unrelated.add(name);
    return false;
  }

  #judgeUnknown(name: string): Diagnostic | undefined {
    if (this.#foreign.includes(name)) {
      return warning(
        "unsupported-setting",
        `${name} is for another vendor's devices, so it has no effect on this one.`,
      );
    }
    const intended = intendedName(name, this.#known);
    if (intended !== undefined) {
      // A script may well have a TIMEOUT of its own.
      const mayBeUnrelated = !this.#warnOfOthers && isVariableName(name) && !isVariableName(intended);
      const reason = intended.toLowerCase() === name.toLowerCase() ? ": letter case matters" : "";
      const message = `Nothing reads ${quote(name)}${reason}. Did you mean "${intended}"?`;
      return (mayBeUnrelated ? warning : error)("unknown-setting", message);
    }
    if (!this.#warnOfOthers) return undefined;
    const known = this.#known.length > 0 ? ` It knows ${listed(this.#known)}.` : "";
    return warning(
      "unrelated-setting",
      `coremask leaves out ${quote(name)}, which it does not know for this device.${known}`,
    );
  }

  #store(
    name: string,
    value: string | undefined,
    at: number,
    given: readonly Diagnostic[],
    change = "is set again",
  ): void {
    const findings = [...given];
    const earlier = this.scopes.set(name, { value, at, findings })?.value;
    if (earlier !== undefined) {
      const message = `${name} ${change}, so its earlier value ${quote(earlier)} does not count.`;
      findings.push(info("setting-overridden", message, { variable: name }));
    }
    this.#unread.delete(name);
  }
}
