// Gathers what the reader of each syntax finds: the assignments, and the programs that they reach.
import { type Diagnostic, type Edit, info, type Span, warning } from "../../base/diagnostic.ts";
import { checkLimit, limits } from "../../base/limits.ts";
import { quote } from "../../base/text.ts";
import { isPlainWord, isVariableName, judgeName, type Vocabulary } from "./names.ts";
import { type Source, standIn, UNKNOWN } from "./source.ts";
import { isKnown, placeOfValue, textOf, type Value } from "./value.ts";

/** One assignment of a known name. */
export interface Setting {
  readonly name: string;
  readonly value: Value;
  /** About how it is written. */
  readonly findings: Diagnostic[];
}

export interface Variable {
  readonly value: Value;
  /** The elements of a shell's array. */
  readonly items?: readonly Value[] | undefined;
  /** Their keys, if the array is associative. */
  readonly keys?: readonly string[] | undefined;
  /** Who gets it: only the shell, the programs that it starts, or every program on the host. */
  readonly reach: "shell" | "children" | "host";
  readonly setting?: Setting | undefined;
}

export type Variables = Map<string, Variable>;

/** A program, service, container or build stage. */
export interface Launch {
  readonly name: string;
  /** Its offset in the file. */
  readonly at: number;
  readonly settings: readonly Setting[];
  /**
   * - `program`: it is started here.
   * - `spare`: settings that no program is seen to get. It is dropped if one turns out to.
   * - `check`: its settings are checked, but it is no process, as in a branch that is not taken.
   */
  readonly role: "program" | "spare" | "check";
  /** Settings that were made on its way, and do not arrive. */
  readonly lost?: { readonly settings: readonly Setting[]; readonly reason: string } | undefined;
  /** Those that are still running when it starts. */
  readonly alongside?: readonly Launch[] | undefined;
  /** Launches see the same GPUs only if this is the same. */
  readonly cards?: string | undefined;
  /** Gives it a variable that it lacks. */
  readonly add?: ((name: string, value: string) => Edit | undefined) | undefined;
}

/** A finding and its offset in the file. */
export interface Placed {
  readonly finding: Diagnostic;
  readonly at: number;
}

/** What a text inherits from the one around it. */
export interface Surroundings extends Partial<Omit<Launch, "at" | "settings">> {
  readonly variables?: Variables;
}

export type Kind = "shell" | "dockerfile" | "yaml" | "systemd" | "pasted";

/** Reads text of any kind. Without a kind, its name or content tells. */
export type ReadText = (source: Source, as: { kind?: Kind; file?: string }, around?: Surroundings) => void;

export const settingsIn = (variables: Variables): Setting[] => {
  const settings: Setting[] = [];
  for (const { setting } of variables.values()) if (setting) settings.push(setting);
  return settings;
};

/** Keeps a damaged file from producing a finding for each of its lines. */
const MOST_ODD_NAMES = 20;
const DEEPEST_EMBEDDING = 8;
/** What `xargs`, `sed`, CMake or a reader is meant to fill in. */
const PLACEHOLDER = /<[A-Za-z][\w -]{0,40}>|\{[\w%#]{0,40}\}|@\w{1,40}@|%\w{1,40}%|__\w{1,40}__/;

export class Reading {
  readonly vocabulary: Vocabulary;
  /** Assignments and removals seen, of any name. */
  statements = 0;
  /** Whether this is a whole script or manifest, where a word such as `timeout` is no setting. */
  isWholeFile = false;
  /** The last offset in the file at which a reader understood each known name. */
  readonly understood = new Map<string, number>();
  readonly launches: Launch[] = [];
  readonly #text: string;
  readonly #isArgument: boolean;
  readonly #readText: ReadText;
  readonly #names: RegExp;
  readonly #settings = new Map<string, Setting>();
  readonly #launchKeys = new Map<string, Launch>();
  readonly #ids = new Map<Setting, number>();
  /** With the note on each that an assignment, and not just one command's prefix, replaced. */
  readonly #replaced = new Map<Setting, Placed | undefined>();
  readonly #places: number[] = [];
  readonly #judged = new Set<string>();
  readonly #notes: Placed[] = [];
  /** The text names an argument of an API call, such as `blockDim`. */
  readonly #hasCalls: boolean;
  #depth = 0;

  constructor(text: string, vocabulary: Vocabulary, isArgument: boolean, readText: ReadText) {
    this.#text = text;
    this.vocabulary = vocabulary;
    this.#isArgument = isArgument;
    this.#readText = readText;
    this.#hasCalls = vocabulary.known.some((name) => /[a-z][A-Z]/.test(name) && text.includes(name));
    const names = [
      ...vocabulary.known.filter((name) => !isPlainWord(name)),
      vocabulary.daemon?.program ?? "(?!)",
    ];
    this.#names = new RegExp(`\\b(?:${names.join("|")})\\b`);
  }

  readonly read: ReadText = (source, as, around) => {
    if (this.#depth > DEEPEST_EMBEDDING) return;
    this.#depth++;
    this.#readText(source, as, around);
    this.#depth--;
  };

  mentionsSetting(text: string): boolean {
    return this.#names.test(text);
  }

  isSetting(name: string): boolean {
    return (
      this.vocabulary.known.includes(name) && !(this.isWholeFile && isPlainWord(name) && !this.#hasCalls)
    );
  }

  note(finding: Diagnostic, at: number): void {
    this.#notes.push({ finding, at });
  }

  understand(name: string, at: number): void {
    if (this.isSetting(name)) this.understood.set(name, Math.max(at, this.understood.get(name) ?? 0));
  }

  /** Records an assignment. One that is passed again, as in a loop, gives the same setting. */
  assign(
    name: string,
    given: Value,
    reach: Variable["reach"] = "children",
    findings: readonly Diagnostic[] = [],
  ): Variable {
    this.statements++;
    if (!this.isSetting(name)) {
      if (reach === "children" || !this.isWholeFile) this.judge(name, given);
      return { value: given, reach };
    }
    const isOpen = PLACEHOLDER.test(textOf(given)) && !textOf(given).includes("$");
    const value = isOpen ? given.map((piece) => ({ ...piece, ...standIn(piece, UNKNOWN) })) : given;
    const text = textOf(value);
    checkLimit(`bytes in ${name}`, new TextEncoder().encode(text).length, limits.variableBytes);
    const at = placeOfValue(value, false);
    this.understand(name, at);
    const key = `${name} ${at} ${placeOfValue(value)} ${text}`;
    const setting = this.#settings.get(key) ?? { name, value, findings: [...findings] };
    if (!this.#ids.has(setting)) this.#ids.set(setting, this.#places.push(placeOfValue(value)));
    this.#settings.set(key, setting);
    return { value, reach, setting };
  }

  /** Reports a name that programs get, if it is misspelt or another vendor's. */
  judge(name: string, value: Value): void {
    if (this.#judged.has(name) || (this.isWholeFile && !/_|\/|[a-z][A-Z]/.test(name))) return;
    this.#judged.add(name);
    const isForeign = this.vocabulary.foreign?.includes(name);
    if (!isForeign && this.#notes.length >= MOST_ODD_NAMES) return;
    const finding = judgeName(name, this.vocabulary, this.#isArgument);
    // A name that the file itself reads is a variable of its own.
    if (
      finding === undefined ||
      (!isForeign && ["$", "${", "$("].some((sign) => this.#text.includes(sign + name)))
    )
      return;
    this.note(finding, placeOfValue(value, false));
  }

  /** @param at Where it is replaced or unset for good. Without that, one command has another value. */
  replace(earlier: Variable | undefined, at?: number, change = "is set again"): void {
    const setting = earlier?.setting;
    if (setting === undefined || this.#replaced.get(setting) !== undefined) return;
    const { name, value } = setting;
    const message = `${name} ${change}, so its earlier value ${quote(textOf(value))} does not count.`;
    const finding = info("setting-overridden", message, { variable: name });
    this.#replaced.set(setting, at !== undefined && isKnown(value) ? { finding, at } : undefined);
  }

  /** Whether the value of any setting is written in this stretch of the file. */
  hasSettingIn({ start, end }: Span): boolean {
    return this.#places.some((at) => at >= start && at < end);
  }

  /** Whether commands have had another value in its place, and nothing has replaced it for good. */
  isShadowed(setting: Setting): boolean {
    return this.#replaced.has(setting) && this.#replaced.get(setting) === undefined;
  }

  /** A launch that was seen before, with the same settings, is not listed again. */
  launch(launch: Launch): Launch {
    const key = `${launch.at} ${launch.role} ${launch.name} ${launch.settings.map((setting) => this.#ids.get(setting)).sort()}`;
    const earlier = this.#launchKeys.get(key);
    if (earlier !== undefined) return earlier;
    this.#launchKeys.set(key, launch);
    this.launches.push(launch);
    return launch;
  }

  /** The launches in the order of the file, with one for each setting that would otherwise go unchecked. */
  finish(): { launches: Launch[]; notes: Placed[] } {
    const programs = this.launches.filter(({ role }) => role === "program");
    const lastWith = new Map(programs.flatMap(({ settings }, index) => settings.map((one) => [one, index])));
    const lost = new Map<Setting, string>();
    for (const [index, launch] of programs.entries()) {
      // One that a later program gets was meant for that one.
      for (const setting of launch.lost?.settings ?? [])
        if ((lastWith.get(setting) ?? -1) < index) lost.set(setting, launch.lost?.reason ?? "");
    }
    const isSpare = (setting: Setting) => !lastWith.has(setting) && !lost.has(setting);
    const launches = this.launches.filter(({ role, settings }) => role !== "spare" || settings.some(isSpare));
    const checked = new Set(launches.flatMap(({ settings }) => settings));
    const notes = [...this.#notes];
    for (const setting of this.#settings.values()) {
      const { name, value } = setting;
      const reason = lost.get(setting);
      if (reason !== undefined && isVariableName(name)) {
        const finding = warning("setting-never-arrives", `${name} does not reach ${reason}`, {
          variable: name,
        });
        notes.push({ finding, at: placeOfValue(value, false) });
      }
      if (checked.has(setting)) continue;
      const replaced = this.#replaced.get(setting);
      if (replaced !== undefined && reason === undefined) notes.push(replaced);
      else if (reason !== undefined || !this.#replaced.has(setting))
        launches.push({ name, at: placeOfValue(value), settings: [setting], role: "check" });
    }
    return { launches: launches.sort((a, b) => a.at - b.at), notes };
  }
}
