// Follows a command through its wrappers, such as `sudo` and `docker run`, to the program that it starts.
import { warning } from "../../../base/diagnostic.ts";
import {
  type Launch,
  type Reading,
  type Setting,
  type Surroundings,
  settingsIn,
  type Variable,
  type Variables,
} from "../reading.ts";
import { joined, type Source, UNKNOWN } from "../source.ts";
import {
  ASSIGNMENT,
  asLine,
  computed,
  isKnown,
  matchesIn,
  type Piece,
  placeOfValue,
  sliceValue,
  splitAssignment,
  textOf,
  type Value,
} from "../value.ts";
import { asShellWord } from "../write.ts";
import { controlDaemon, keepLimits } from "./daemon.ts";
import {
  HOUSEKEEPING,
  isPlainlyProgram,
  LOGIN,
  SHELLS,
  WRAPPERS,
  WRAPPING,
  type Wrapper,
} from "./programs.ts";
import { readExports } from "./slurm.ts";

export interface Start extends Surroundings {
  readonly reading: Reading;
  readonly at: number;
  /** The command's own copy. */
  readonly variables: Variables;
  /** It may be a title or prose. */
  readonly isPasted?: boolean;
  /** What it reads on standard input. */
  readonly input?: (() => Source | undefined) | undefined;
  /** Assigns what a word holds from some point to its end, which the shell may have cut. */
  assign?(name: string, value: Value, word: Value): Variable;
}

export interface Started {
  readonly launches: readonly Launch[];
  /** They go on after the command returns. */
  readonly isDetached: boolean;
}

const baseName = (word: string): string => word.slice(word.lastIndexOf("/") + 1);
/** How programs that are not known, such as a cluster's own launcher, take a variable. */
const ANY_PROGRAM = /^(?:-[ex]|--?g?env|--setenv)$/;
const CLIENT_OPTION = /^(?:container|-[Hcn]|--(?:context|host|config|namespace|log-level)(?:=.*)?)$/;
const MOST_WRAPPERS = 16;

class Starter {
  readonly #words: readonly Value[];
  readonly #texts: readonly string[];
  readonly #start: Start;
  #variables: Variables;
  #around: Surroundings;
  #next = 0;
  isDetached = false;

  constructor(words: readonly Value[], start: Start) {
    this.#words = words;
    this.#texts = words.map(textOf);
    this.#start = start;
    this.#variables = start.variables;
    const { name, role, lost, alongside, cards, add } = start;
    this.#around = { ...(name && { name }), role: role ?? "program", lost, alongside, cards, add };
  }

  run(): void {
    const [texts, { reading, input, isPasted }] = [this.#texts, this.#start];
    const own = new Set(settingsIn(this.#variables));
    let wrappers = 0;
    for (; wrappers < MOST_WRAPPERS; wrappers++) {
      const name = baseName(texts[this.#next] ?? "");
      let verb = 1;
      // The client's own options come before its subcommand.
      while (CLIENT_OPTION.test(texts[this.#next + verb] ?? ""))
        verb += /^(?:container|-.*=.*)$/.test(texts[this.#next + verb] ?? "") ? 1 : 2;
      const withVerb = WRAPPERS.get(`${name} ${texts[this.#next + verb]}`);
      // A launcher that is held in a variable may take assignments too.
      const isLauncher =
        name.includes(UNKNOWN) && reading.isSetting(ASSIGNMENT.exec(texts[this.#next + 1] ?? "")?.[1] ?? "");
      const wrapper = withVerb ?? WRAPPERS.get(isLauncher ? "env" : name);
      if (wrapper === undefined) break;
      if (name === "command" && /^-[vV]/.test(texts[this.#next + 1] ?? "")) return;
      this.#next += withVerb ? verb + 1 : 1;
      this.#unwrap(wrapper, name);
      if (wrapper.takesLine && this.#next < texts.length) {
        // What `eval "$(…)"` runs is most often more assignments.
        if (name !== "eval" || /[^\ue000]/.test(texts.slice(this.#next).join("")))
          this.#readLine(asLine(this.#words.slice(this.#next)));
        return;
      }
    }
    const [program = "", ...args] = texts.slice(this.#next);
    const name = baseName(program);
    const isSu = name === "su" || name === "runuser";
    if (isSu && args.some((arg) => /^(?:-l?|--login)$/.test(arg))) this.#drop(LOGIN, this.#next, () => true);
    if (SHELLS.test(name) || isSu || (program === "" && wrappers > 0)) {
      const option = args.findIndex((arg) => /^-[a-z]*c[a-z]*$/.test(arg));
      const line =
        option < 0
          ? undefined
          : this.#words.slice(this.#next + option + 2).find((word) => !textOf(word).startsWith("-"));
      const script = line ? joined(line) : args.every((arg) => arg.startsWith("-")) ? input?.() : undefined;
      if (script !== undefined) {
        this.#variables = new Map(
          [...this.#variables].filter(([, { reach, setting }]) => setting || reach !== "shell"),
        );
        this.#readLine(script);
        return;
      }
    }
    if (name === reading.vocabulary.daemon?.program) {
      controlDaemon(reading, args, this.#variables, input?.(), this.#start.variables);
      return;
    }
    if (WRAPPING.test(name) || !HOUSEKEEPING.test(name)) this.#readArguments(name);
    if (HOUSEKEEPING.test(name)) return;
    const isSet = () => settingsIn(this.#variables).some((setting) => !own.has(setting));
    if (/^(?:docker|podman)(?:-compose)?$/.test(name) && !isSet()) return;
    if (program === "" && this.#around.name === undefined && !isSet()) return;
    if (isPasted && wrappers === 0 && !isPlainlyProgram([program, ...args]) && !isSet()) return;
    // An interpreter is known by what it runs.
    const script = /^(?:python[\d.]*|bash|sh|node|torchrun)$/.test(name)
      ? args.find((arg) => /^[\w./-]+\.\w+$/.test(arg) && !/^[-\d]/.test(arg))
      : "";
    this.#launch([name, baseName(script ?? "")].join(" ").trim());
  }

  #launch(program: string): void {
    const name = (this.#around.name ?? program).replace(/^\ue000*$/, "program").replace(/\ue000+/g, "…");
    this.#start.reading.launch({
      role: "program",
      ...this.#around,
      name,
      at: this.#start.at,
      settings: settingsIn(this.#variables),
    });
  }

  #readLine(line: Source): void {
    const { reading } = this.#start;
    const before = reading.launches.length;
    reading.read(line, { kind: "shell" }, { ...this.#around, variables: this.#variables });
    keepLimits(reading, this.#variables, this.#start.variables);
    if (
      this.#around.name !== undefined &&
      reading.launches.slice(before).every(({ role }) => role !== "program") &&
      !reading.mentionsSetting(line.text)
    )
      this.#launch("");
  }

  #set(word: Value, from: number, into: Variables): void {
    const { reading, assign } = this.#start;
    const rest = sliceValue(word, from);
    const [name = textOf(rest), value] = splitAssignment(rest) ?? [];
    const inherited = this.#variables.get(name);
    if (value !== undefined) {
      reading.replace(inherited);
      into.set(name, assign?.(name, value, word) ?? reading.assign(name, value));
    } else if (inherited !== undefined) {
      reading.understand(name, placeOfValue(word, false));
      into.set(name, inherited);
    } else if (this.#around.lost?.settings.some((setting) => setting.name === name))
      reading.understand(name, placeOfValue(word, false));
    else if (reading.isSetting(name)) into.set(name, reading.assign(name, computed(rest[0] as Piece)));
  }

  /** Reads a wrapper's options and operands. */
  #unwrap(wrapper: Wrapper, name: string): void {
    const [words, texts, { reading, assign }] = [this.#words, this.#texts, this.#start];
    const given: Variables = new Map();
    const first = this.#next;
    const devices: string[] = [];
    let drops = wrapper.drops !== undefined && wrapper.dropsWith === undefined;
    let operands = wrapper.operands ?? 0;
    let mayPassAny = false;
    for (; this.#next < texts.length; this.#next++) {
      const text = texts[this.#next] as string;
      if (!text.startsWith("-")) {
        // An unknown word before an option is more options.
        if (
          text.startsWith(UNKNOWN) &&
          !text.includes("/") &&
          texts[this.#next + 1]?.startsWith("-") &&
          !wrapper.takesLine
        )
          mayPassAny = true;
        else if (wrapper.takesAssignments && ASSIGNMENT.test(text))
          this.#set(words[this.#next] as Value, 0, given);
        else if (operands-- <= 0) break;
        else if (wrapper.sets) {
          this.#around = { ...this.#around, name: text };
          this.#next++;
          break;
        }
        continue;
      }
      const [, option = text, equals = ""] =
        /^(--[\w-]+|-[ex](?=[A-Z_]\w*=)|-[A-Za-z]+)(=?)/.exec(text) ?? [];
      const isAttached = option.length < text.length;
      // No list of flags is complete, but a long option is seldom another's value.
      const isFlag = /^--[a-z]/.test(texts[this.#next + 1] ?? "");
      const takesValue = wrapper.sets?.test(option) || (!isFlag && wrapper.takesValue?.test(text));
      if (!isAttached && takesValue) this.#next++;
      const [word, from] = [words[this.#next], isAttached ? option.length + equals.length : 0];
      if (word === undefined) break;
      const value = textOf(word).slice(from);
      if (wrapper.sets?.test(option)) this.#set(word, from, given);
      else if (
        /^--?g?env$/.test(option) &&
        ASSIGNMENT.test(isAttached ? value : (texts[this.#next + 1] ?? ""))
      )
        this.#set(words[isAttached ? this.#next : ++this.#next] as Value, from, given);
      else if (option === "--export") {
        const items = readExports(
          sliceValue(word, from),
          reading,
          assign && ((key, own) => assign(key, own, word)),
        );
        drops = !items.has("ALL") && isKnown(word);
        for (const [key, variable = this.#variables.get(key)] of items)
          if (variable) given.set(key, variable);
      } else if (option === "--preserve-env" && isAttached)
        for (const key of matchesIn(sliceValue(word, from), /\w+/g)) this.#set(key, 0, given);
      else if (name === "env" && /^(?:-u|--unset)$/.test(option)) {
        reading.replace(this.#variables.get(value));
        reading.understand(value, placeOfValue(word, false));
        this.#variables.delete(value);
      } else if (/^--?(?:g?env|g?mca)$/.test(option) && !takesValue && this.#next + 2 < texts.length) {
        // MPI's launchers take a name and a value as two words.
        this.#next += 2;
        const key = texts[this.#next - 1] as string;
        if (option.endsWith("env")) given.set(key, reading.assign(key, words[this.#next] as Value));
      } else if (/^--(?:device|gpus)$/.test(option)) devices.push(value);
      mayPassAny ||=
        option === "--env-file" || (wrapper.sets?.test(option) === true && value.startsWith(UNKNOWN));
      drops = (drops || wrapper.dropsWith?.test(text) === true) && !wrapper.keepsWith?.test(text);
      this.isDetached ||= wrapper.sets !== undefined && /^(?:-[it]*d[it]*|--detach)$/.test(text);
    }
    if (wrapper.choosesGpus) this.#around = { ...this.#around, cards: UNKNOWN };
    else if (devices.length > 0) this.#around = { ...this.#around, cards: cardsOf(devices) };
    if (drops) this.#drop(wrapper, first, (setting) => !mayPassAny && !given.has(setting.name));
    // Apptainer hands a variable with its prefix to the container, whatever else it drops.
    for (const [key, { value }] of /^(?:apptainer|singularity)$/.test(name) ? this.#start.variables : []) {
      const inner = /^(?:APPTAINER|SINGULARITY)ENV_(\w+)/.exec(key)?.[1];
      if (inner !== undefined && !given.has(inner)) given.set(inner, reading.assign(inner, value));
    }
    this.#variables = new Map([...this.#variables, ...given]);
  }

  #drop(wrapper: Wrapper, first: number, isLost: (setting: Setting) => boolean): void {
    // One that the command line uses in another way, as in `--gpus device=$NAME`, has done its job.
    const used = this.#words
      .flat()
      .flatMap(({ references = [] }) => references.map(({ text }) => text))
      .join();
    const dropped = [...this.#variables.values()].flatMap(({ setting, reach }) =>
      setting && reach === "children" && isLost(setting) && !used.includes(setting.name) ? [setting] : [],
    );
    const settings = [...(this.#around.lost?.settings ?? []), ...dropped];
    const reason = dropped.length > 0 ? `the program, because ${wrapper.drops}.` : this.#around.lost?.reason;
    const before = this.#words[wrapper.sets ? first : this.#next]?.[0];
    const option = wrapper.sets
      ? wrapper.sets.test("--env")
        ? "--env "
        : "--setenv "
      : wrapper.takesAssignments
        ? ""
        : "env ";
    const add: Launch["add"] = (name, value) => {
      const edit = before?.references ? undefined : before?.edit(0, 0, "");
      return edit && { ...edit, text: `${option}${name}=${asShellWord(value)} ` };
    };
    this.#around = { ...this.#around, add, lost: reason === undefined ? undefined : { settings, reason } };
    this.#variables = new Map([...this.#variables].filter(([, { reach }]) => reach === "host"));
  }

  /** Finds the variables and the command lines among the arguments of a program that is not known. */
  #readArguments(program: string): void {
    const { reading } = this.#start;
    // make hands the assignments among its arguments to every command.
    const isMake = program === "make";
    let isAfterEnv = false;
    for (let index = this.#next + 1; index < this.#words.length; index++) {
      const [word, text] = [this.#words[index] as Value, this.#texts[index] as string];
      const [name = "", value] = splitAssignment(word) ?? [];
      isAfterEnv = baseName(text) === "env" || (isAfterEnv && value !== undefined);
      if (!reading.mentionsSetting(text)) continue;
      const from = /^--(?:set)?env=/.exec(text)?.[0].length ?? 0;
      const before = this.#texts[index - 1] ?? "";
      if (from > 0 || isAfterEnv || (isMake && value) || ANY_PROGRAM.test(before))
        this.#set(word, from, this.#variables);
      else if (/=\S*\s/.test(text))
        reading.read(
          joined(sliceValue(word, /^--[\w-]+=/.exec(text)?.[0].length ?? 0)),
          { kind: "shell" },
          { role: "check" },
        );
      // A list of several is not taken apart.
      else if (value && reading.isWholeFile && reading.isSetting(name) && !textOf(value).includes("=")) {
        // An option's value, or what stands before a command, may well be handed on.
        const isMisplaced =
          !before.startsWith("-") &&
          !WRAPPING.test(program) &&
          /^(?:-|\w+=|$)/.test(this.#texts[index + 1] ?? "");
        const message = `${name} is an argument here, so it is not in the program's environment. Put it before the command.`;
        const findings = isMisplaced ? [warning("setting-never-arrives", message, { variable: name })] : [];
        reading.assign(name, value, "children", findings);
      }
    }
  }
}

/** Names the GPUs that a container is given, so that two containers can be compared. Empty for all of them. */
export function cardsOf(devices: readonly string[]): string {
  return devices
    .flatMap((device) => /renderD\d+|gpu=\w+(?<!all)$|device=.*|\ue000/.exec(device)?.[0] ?? [])
    .sort()
    .join();
}

export function startProgram(words: readonly Value[], start: Start): Started {
  const starter = new Starter(words, start);
  const before = start.reading.launches.length;
  starter.run();
  const launches = start.reading.launches.slice(before).filter(({ role }) => role === "program");
  return { launches, isDetached: starter.isDetached };
}
