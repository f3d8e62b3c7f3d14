// One simple command of a script: its assignments, the built-ins that change variables, and what it reads.
import type { Assignment, Command, Word } from "unbash";
import type { Launch, Reading, Surroundings, Variable } from "../reading.ts";
import { type Source, slice, startOf } from "../source.ts";
import {
  computed,
  type Piece,
  placeOfValue,
  sliceValue,
  splitAssignment,
  textOf,
  type Value,
} from "../value.ts";
import { asShellWord } from "../write.ts";
import { addExport } from "./add.ts";
import { keepLimits } from "./daemon.ts";
import { startProgram } from "./launch.ts";
import { hereText, outputOf, readWritten } from "./output.ts";
import { forget, namesIn, type Path } from "./paths.ts";
import { HOUSEKEEPING, STOPS, WRAPPING } from "./programs.ts";
import { MORE_OF_A_VALUE, type Slips, spacesAroundEquals } from "./slips.ts";
import { expandFields, expandWord, type Scope } from "./words.ts";

/** What a command needs of the script around it. */
export interface Shell {
  readonly reading: Reading;
  readonly source: Source;
  readonly around: Surroundings;
  readonly slips: Slips;
  /** Some of its commands may be titles or prose. */
  readonly isPasted: boolean;
  readonly isInBackground: boolean;
  readonly hidden: Map<string, Variable | undefined> | undefined;
  /** Text in variables that looks like a command with a setting, by its offset. */
  readonly stored: Map<number, Value>;
  scopeOf(path: Path): Scope;
  /** Undefined if there is no such function. */
  call(name: string, args: readonly Value[], path: Path): Path[] | undefined;
}

export interface Call {
  readonly node: Command;
  /** The command before it in a pipeline. */
  readonly feeder?: Command | undefined;
}

const DECLARES = /^(?:export|declare|typeset|readonly|local)$/i;
const MOST_RUNNING = 64;
const MOST_ELEMENTS = 1024;

class SimpleCommand {
  readonly #shell: Shell;
  readonly #call: Call;
  readonly #path: Path;
  readonly #scope: Scope;
  /** The word of the script that each argument ends with. */
  readonly #origins = new Map<Value, Word>();

  constructor(shell: Shell, call: Call, path: Path) {
    this.#shell = shell;
    this.#call = call;
    this.#path = path;
    this.#scope = shell.scopeOf(path);
  }

  run(): Path[] {
    const [{ node }, path, shell] = [this.#call, this.#path, this.#shell];
    const prefix = node.prefix.filter((word) => word.type === "Assignment");
    const name = node.name?.value ?? "";
    if (DECLARES.test(name)) return this.#declare(name.toLowerCase());
    const assigned = prefix.map(
      (word) => [word.name, this.#evaluate(word, node.name && "children")] as const,
    );
    if (node.name === undefined || shell.slips.isStray(node.name.pos)) {
      for (const [key, variable] of assigned) this.#store(key, variable);
      return [path];
    }
    const words = [node.name, ...node.args].flatMap((word) => this.#fieldsOf(word));
    const [command = "", ...args] = words.map(textOf);
    const hidden = assigned.map(([key]) => [key, path.variables.get(key)] as const);
    for (const [key, variable] of assigned) {
      shell.reading.replace(path.variables.get(key));
      path.variables.set(key, variable);
    }
    const ends = shell.call(command, words.slice(1), path);
    const isDone = ends !== undefined || this.#builtIn(command, args, words.slice(1));
    if (!isDone && words.length > 0)
      this.#start(
        words,
        assigned.some(([, { setting }]) => setting),
      );
    for (const { variables } of ends ?? [path])
      for (const [key, variable] of hidden) variable ? variables.set(key, variable) : variables.delete(key);
    return ends ?? [path];
  }

  #fieldsOf(word: Word | Assignment): Value[] {
    if (word.type === "Assignment") return [[slice(this.#shell.source, word.pos, word.end)]];
    const fields = expandFields(word, this.#scope);
    if (fields.length === 1) this.#origins.set(fields[0] as Value, word);
    return fields;
  }

  #assign(
    name: string,
    given: Value,
    word: { pos: number; end: number } | undefined,
    reach?: Variable["reach"],
  ): Variable {
    const { reading, slips } = this.#shell;
    const { value, findings } = word ? slips.check(name, given, word) : { value: given, findings: [] };
    const isExported = this.#path.exportsAll || this.#path.variables.get(name)?.reach === "children";
    return reading.assign(name, value, reach ?? (isExported ? "children" : "shell"), findings);
  }

  #evaluate(word: Assignment, reach?: Variable["reach"]): Variable {
    const { name, value, append, index } = word;
    const earlier = this.#path.variables.get(name);
    const anything = computed(slice(this.#shell.source, word.pos, word.end));
    if (value.type === "ArrayValue") {
      const items = [
        ...(append ? (earlier?.items ?? [anything]) : []),
        ...value.elements.flatMap((item) => expandFields(item, this.#scope)),
      ];
      const heads = items.map((item) => /^\[([\w.-]+)\]=/.exec(textOf(item)));
      if (items.length < MOST_ELEMENTS && heads.every((head) => head !== null)) {
        const keys = heads.map(([, key = ""]) => key);
        const own = items.map((item, at) => sliceValue(item, heads[at]?.[0].length ?? 0));
        if (keys.length > 0) return { value: anything, items: own, keys, reach: "shell" };
      }
      const isPlain =
        items.length < MOST_ELEMENTS && !value.elements.some(({ text }) => text.startsWith("["));
      return { value: items[0] ?? anything, items: isPlain ? items : undefined, reach: "shell" };
    }
    const own = expandWord(value, this.#scope);
    if (index !== undefined) return { value: anything, reach: "shell" };
    const before = append ? (earlier && earlier.value.length < 256 ? earlier.value : anything) : [];
    return this.#assign(
      name,
      [...before.map((piece) => ({ ...piece, isComputed: true })), ...own],
      word,
      reach,
    );
  }

  #store(name: string, variable: Variable): void {
    const { variables, isDead } = this.#path;
    const earlier = variables.get(name);
    for (const value of variable.setting ? [] : (variable.items ?? [variable.value]))
      if (/_\w+=["']?\d/.test(textOf(value)) && this.#shell.reading.mentionsSetting(textOf(value)))
        this.#shell.stored.set(placeOfValue(value, false), value);
    // A value that goes into the next one is not lost.
    const isUsed = variable.value.some(({ references, isComputed }) => references || isComputed);
    if (!isDead && earlier?.setting !== variable.setting)
      this.#shell.reading.replace(earlier, isUsed ? undefined : placeOfValue(variable.value, false));
    variables.set(name, variable);
  }

  #unset(word: Value): void {
    const { reading } = this.#shell;
    const [name, at] = [textOf(word), placeOfValue(word, false)];
    reading.statements++;
    reading.understand(name, at);
    if (!this.#path.isDead) reading.replace(this.#path.variables.get(name), at, "is unset");
    this.#path.variables.delete(name);
  }

  #declare(command: string): Path[] {
    const { args } = this.#call.node;
    const { reading, hidden } = this.#shell;
    const { variables } = this.#path;
    const flags = args.flatMap(({ text }) => (text.startsWith("-") ? text : [])).join("");
    const reach = command === "export" || flags.includes("x") ? "children" : undefined;
    const store = (name: string, variable: Variable) => {
      const isLocal = command !== "export" && !flags.includes("g") && hidden !== undefined;
      if (isLocal && !hidden.has(name)) hidden.set(name, variables.get(name));
      this.#store(name, variable);
    };
    for (const [index, word] of args.entries()) {
      if (word.type === "Assignment") {
        store(word.name, this.#evaluate(word, reach));
        continue;
      }
      const whole = expandWord(word, this.#scope);
      const [name = textOf(whole), value] = splitAssignment(whole) ?? [];
      const [next, last] = [args[index + 1], args[index + 2]];
      const own = variables.get(name);
      if (value !== undefined) store(name, this.#assign(name, value, word, reach));
      else if (next?.type === "Word" && next.text.startsWith("=") && reading.isSetting(name)) {
        const spaced =
          next.text === "=" && last?.type === "Word"
            ? expandWord(last, this.#scope)
            : sliceValue(expandWord(next, this.#scope), 1);
        store(name, reading.assign(name, spaced, "children", [spacesAroundEquals(name, true)]));
      } else if (command === "export" && flags === "-n") this.#unset(whole);
      else if (reach === undefined) store(name, { value: computed(whole[0] as Piece), reach: "shell" });
      else if (!MORE_OF_A_VALUE.test(next?.text ?? "")) {
        reading.understand(name, placeOfValue(whole, false));
        if (own !== undefined && own.setting === undefined) reading.judge(name, own.value);
        own?.setting?.findings.splice(
          0,
          Infinity,
          ...own.setting.findings.filter(({ severity }) => severity !== "info"),
        );
        if (own !== undefined) variables.set(name, { ...own, reach });
        else {
          const unknown = reading.assign(
            name,
            computed(whole[0] as Piece),
            reading.isSetting(name) ? reach : "shell",
          );
          variables.set(name, { ...unknown, reach });
        }
      }
    }
    return [this.#path];
  }

  /** Whether it is a built-in that has now been dealt with. Those of csh, fish and cmd.exe's `setx` count too. */
  #builtIn(command: string, args: readonly string[], words: readonly Value[]): boolean {
    const path = this.#path;
    const flags = args.filter((arg) => /^[-+]/.test(arg)).join("");
    const operands = words.filter((_, index) => !/^[-+][-A-Za-z]/.test(args[index] ?? ""));
    const [name, value] = operands;
    const anywhere = () => computed(slice(this.#shell.source, this.#call.node.pos, this.#call.node.end));
    if (command === "exit" || command === "return" || command === "break" || command === "continue")
      path.left = command;
    else if (
      /^unset(?:env)?$/.test(command) ||
      (command === "set" && /^(?:-[gU]?e[gU]?|--erase)$/.test(flags))
    )
      for (const word of operands) this.#unset(word);
    else if (
      /^set(?:env|x)$/i.test(command) ||
      (command === "set" && /^(?:-[glU]*x[glU]*|--export)+$/.test(flags) && value)
    ) {
      if (name && value)
        this.#store(textOf(name), this.#assign(textOf(name), value, this.#origins.get(value), "children"));
    } else if (command === "set") {
      const option = args.includes("allexport")
        ? args[args.indexOf("allexport") - 1]
        : args.find((arg) => /^[-+][a-z]*a[a-z]*$/.test(arg));
      if (option !== undefined) path.exportsAll = option.startsWith("-");
      if (args.includes("--")) forget(path, "@123456789", anywhere());
    } else if (command === "source" || command === ".") {
      // An empty variable is most likely there for that file to fill.
      forget(
        path,
        [...path.variables].flatMap(([key, own]) => (textOf(own.value) === "" ? key : [])),
        anywhere(),
      );
    } else if (command === "shift") forget(path, "@123456789", anywhere());
    else if (
      /^(?:read|readarray|mapfile|getopts|let)$/.test(command) ||
      (command === "printf" && args[0] === "-v")
    ) {
      for (const key of namesIn(
        (command === "printf" ? args.slice(1, 2) : args.filter((arg) => !/^-|\s/.test(arg))).join(),
      ))
        this.#store(key, this.#assign(key, anywhere(), undefined));
    } else if (command === "wait") path.running = [];
    else if (command === ":") {
      // `: "${NAME:=default}"` assigns.
      for (const [index, word] of this.#call.node.args.entries()) {
        const key = /^"?\$\{(\w+):?=/.exec(word.text)?.[1];
        if (key !== undefined && words[index]) this.#store(key, this.#assign(key, words[index], undefined));
      }
    } else if (this.#shell.reading.isSetting(command) && args[0]?.startsWith("=")) {
      const spaced = args[0] === "=" && words[1] ? words[1] : sliceValue(words[0] as Value, 1);
      this.#store(
        command,
        this.#shell.reading.assign(command, spaced, "children", [spacesAroundEquals(command, true)]),
      );
    } else return false;
    return true;
  }

  #start(words: readonly Value[], hasOwnSetting: boolean): void {
    const [{ node, feeder }, path] = [this.#call, this.#path];
    const { reading, source, around, slips, isPasted, isInBackground } = this.#shell;
    const quiet = { ...this.#scope, substitute() {} };
    // An env file's `CMD=python /app/serve.py` looks like a prefix and a program.
    if (isPasted && !hasOwnSetting && node.prefix.length > 0 && textOf(words[0] as Value).startsWith("/"))
      return;
    const name = textOf(words[0] as Value);
    // Which programs it ends is not followed, so none is taken to go on.
    if (STOPS.test(words.slice(0, 4).map(textOf).join(" "))) path.running = [];
    if (HOUSEKEEPING.test(name) && !WRAPPING.test(name)) {
      readWritten(node, feeder, words, quiet, reading, path.isDead);
      return;
    }
    let isInputRead = false;
    const prefix: Launch["add"] = (name, value) =>
      source.edit(node.pos, node.pos, `${name}=${asShellWord(value)} `);
    const isFirst = reading.launches.length === 0 && !isInBackground;
    const variables = new Map(path.variables);
    const { launches, isDetached } = startProgram(words, {
      ...around,
      reading,
      variables,
      at: startOf(source, node.pos),
      role: path.isDead ? "check" : "program",
      alongside: path.running,
      isPasted: isPasted && !(hasOwnSetting && /^[a-z./~]/.test(textOf(words[0] as Value))),
      add: around.add ?? (isFirst ? addExport(source, false) : prefix),
      input() {
        isInputRead = true;
        return hereText(node, quiet) ?? outputOf(feeder, quiet);
      },
      assign: (name, value, word) => this.#assign(name, value, this.#origins.get(word), "children"),
    });
    keepLimits(reading, variables, path.variables);
    if (launches.length > 0) slips.noteUnexported(path.variables, launches);
    if (isInBackground || isDetached) path.running = [...path.running, ...launches].slice(-MOST_RUNNING);
    if (!isInputRead) readWritten(node, feeder, words, quiet, reading, path.isDead);
  }
}

export function runCommand(shell: Shell, call: Call, path: Path): Path[] {
  if (shell.slips.isStray(call.node.pos)) return [path];
  return new SimpleCommand(shell, call, path).run();
}
