// Follows a shell script through its branches, loops and functions, without running anything.
import {
  type AndOr,
  type Case,
  type Command,
  type If,
  type ParsedScript,
  parse,
  type SyntaxNode,
  type Word,
} from "unbash";
import { checkLimit } from "../../../base/limits.ts";
import { type Reading, type Surroundings, settingsIn, type Variable } from "../reading.ts";
import { joined, type Source, slice, startOf } from "../source.ts";
import { computed, isKnown, rangeOf, textOf, type Value } from "../value.ts";
import { addExport } from "./add.ts";
import { type Call, runCommand, type Shell } from "./command.ts";
import { keepLimits } from "./daemon.ts";
import {
  assignedIn,
  compare,
  decide,
  feedingSettings,
  forget,
  forked,
  merged,
  namesIn,
  type Path,
  type Verdict,
} from "./paths.ts";
import { Slips } from "./slips.ts";
import { readBatchExports } from "./slurm.ts";
import { counting, expandFields, expandWord, MOST_ITEMS, type Scope } from "./words.ts";

/** Past this much work, loops are no longer unrolled, nor functions entered again, nor paths kept apart. */
const MOST_STEPS = 200_000;
const MOST_LAUNCHES = 512;
const DEEPEST_NESTING = 200;
const DEEPEST_SUBSTITUTION = 4;

/** Statements of pasted text that are not the shell's, by the offset of the `:` that holds their place. */
type Asides = ReadonlyMap<number, (path: Path) => void>;

/** The parser reads the text of an expansion once for every level around it. */
function checkNesting(text: string): void {
  let depth = 0;
  for (const [sign] of text.matchAll(/\$[({]|[)}]/g)) {
    depth = Math.max(0, depth + (sign.length === 2 ? 1 : -1));
    checkLimit("expansions inside each other", depth, DEEPEST_NESTING);
  }
}

class Script implements Shell {
  readonly reading: Reading;
  readonly source: Source;
  readonly around: Surroundings;
  readonly slips: Slips;
  readonly asides: Asides | undefined;
  readonly isPasted: boolean;
  readonly stored = new Map<number, Value>();
  isInBackground = false;
  readonly #functions = new Map<string, SyntaxNode>();
  readonly #called = new Set<SyntaxNode>();
  readonly #calling = new Set<SyntaxNode>();
  readonly #visited = new Set<SyntaxNode>();
  readonly #visitedAsides = new Set<number>();
  readonly #matters: ReadonlySet<string>;
  /** What `local` has hidden in the function that is running. */
  hidden: Map<string, Variable | undefined> | undefined;
  #steps = 0;
  #depth = 0;
  #substitutions = 0;

  constructor(source: Source, reading: Reading, around: Surroundings, asides?: Asides) {
    this.slips = new Slips(source, reading);
    this.source = this.slips.source;
    this.reading = reading;
    this.around = around;
    this.asides = asides;
    this.isPasted = asides !== undefined;
    this.#matters = feedingSettings(source.text, reading.vocabulary.known);
  }

  read(hasCommands: boolean): void {
    const { reading, source, around } = this;
    if (hasCommands) checkNesting(source.text);
    const start: Path = {
      variables: new Map(around.variables),
      exportsAll: false,
      running: around.alongside ?? [],
      isDead: around.role === "check",
    };
    const before = reading.launches.length;
    readBatchExports(source, reading, start.variables);
    const ends = hasCommands ? this.#run(parse(source.text), [start]) : [start];
    const last = ends.findLast(({ left }) => !left) ?? ends[0] ?? start;
    if (around.variables) keepLimits(reading, last.variables, around.variables);
    // Text that is no shell script may hide them from its parser.
    for (const [at, aside] of this.asides ?? []) if (!this.#visitedAsides.has(at)) aside(last);
    for (const body of this.#functions.values()) if (!this.#called.has(body)) this.#check(body, last);
    for (const value of [...this.stored.values()].slice(0, MOST_LAUNCHES))
      if (!this.isPasted && !reading.hasSettingIn(rangeOf(value)))
        reading.read(joined(value), { kind: "shell" }, { role: "check" });
    const programs = reading.launches.slice(before).filter(({ role }) => role === "program");
    const reached = new Set(
      programs.flatMap(({ settings, lost }) => [...settings, ...(lost?.settings ?? [])]),
    );
    // A shell that it started has listed these already.
    const listed = new Set(
      reading.launches.slice(before).flatMap(({ role, settings }) => (role === "spare" ? settings : [])),
    );
    for (const { variables, isDead } of ends) {
      if (
        programs.length > 0 &&
        settingsIn(variables).every((setting) => reached.has(setting) || reading.isShadowed(setting))
      )
        continue;
      if (!this.isPasted && around.role !== "check") this.slips.noteUnexported(variables);
      if (listed.size > 0 && settingsIn(variables).every((setting) => listed.has(setting))) continue;
      const role = isDead || programs.length > 0 ? "check" : "spare";
      const add = around.add ?? addExport(source, this.isPasted);
      reading.launch({
        name: "environment",
        ...around,
        at: startOf(source),
        settings: settingsIn(variables),
        role,
        add,
      });
    }
  }

  scopeOf(path: Path): Scope {
    const substitute = (script: () => ParsedScript | undefined) => {
      // The parser reads the text of each once for every level around it.
      const inner = this.#substitutions++ < DEEPEST_SUBSTITUTION ? script() : undefined;
      // Offsets inside escaped backticks are not those of the file.
      if (inner !== undefined && inner.source === undefined) this.#inSubshell(inner, path);
      this.#substitutions--;
    };
    return { source: this.source, variables: path.variables, substitute };
  }

  call(name: string, args: readonly Value[], path: Path): Path[] | undefined {
    const body = this.#functions.get(name);
    if (body === undefined || this.#calling.has(body)) return body && [path];
    if (this.#isSpent() && this.#called.has(body)) return [path];
    const outer = this.hidden;
    const positions = ["@", ..."123456789"];
    const hidden = new Map(positions.map((key) => [key, path.variables.get(key)]));
    const nothing = computed(slice(this.source, body.pos, body.pos + 1));
    // An unknown word may be several, which would shift those after it.
    const firstUnknown = args.findIndex((arg) => !isKnown(arg));
    for (const [index, key] of positions.entries()) {
      const value = args[index - 1] ?? (firstUnknown < 0 && index > 0 ? undefined : nothing);
      if (value === undefined) path.variables.delete(key);
      else path.variables.set(key, { value, reach: "shell", items: index === 0 ? args : undefined });
    }
    this.hidden = hidden;
    this.#called.add(body);
    this.#calling.add(body);
    const ends = this.#run(body, [path]);
    this.#calling.delete(body);
    this.hidden = outer;
    for (const end of ends) {
      if (end.left === "return") end.left = undefined;
      for (const [key, variable] of hidden)
        variable ? end.variables.set(key, variable) : end.variables.delete(key);
    }
    return ends;
  }

  #isSpent(): boolean {
    return this.#steps > MOST_STEPS || this.reading.launches.length > MOST_LAUNCHES;
  }

  #fork(path: Path): Path {
    this.#steps += path.variables.size >> 4;
    return this.#steps > 4 * MOST_STEPS ? { ...path } : forked(path);
  }

  #merge(paths: Path[]): Path[] {
    return paths.length < 2 ? paths : merged(paths, this.#isSpent() ? new Set() : this.#matters);
  }

  /** Checks what is written in code that is not reached. */
  #check(node: SyntaxNode, path: Path): void {
    if (this.#visited.has(node)) return;
    const variables = new Map([...path.variables].filter(([, { setting }]) => setting));
    this.#run(node, [{ ...path, variables, isDead: true, left: undefined }]);
  }

  /** Only what holds for the whole host outlasts a subshell. */
  #inSubshell(node: SyntaxNode, path: Path): void {
    const ends = this.#run(node, [this.#fork(path)]);
    keepLimits(this.reading, ends[0]?.variables ?? path.variables, path.variables);
    path.running = ends[0]?.running ?? path.running;
  }

  #run(node: SyntaxNode | undefined, paths: Path[]): Path[] {
    if (node === undefined || this.#depth > DEEPEST_NESTING) return paths;
    const [first] = paths;
    if (first && paths.every(({ left }) => left)) {
      this.#check(node, first);
      return paths;
    }
    this.#visited.add(node);
    this.#depth++;
    const ends =
      node.type === "Script" || node.type === "CompoundList"
        ? node.commands.reduce((live, statement) => this.#run(statement, live), paths)
        : this.#merge(
            first && paths.length === 1
              ? this.#step(node, first)
              : paths.flatMap((path) => (path.left ? [path] : this.#step(node, path))),
          );
    this.#depth--;
    return ends;
  }

  #step(node: SyntaxNode, path: Path): Path[] {
    this.#steps++;
    switch (node.type) {
      case "Statement": {
        if (!node.background) return this.#run(node.command, [path]);
        const outer = this.isInBackground;
        this.isInBackground = true;
        this.#inSubshell(node.command, path);
        this.isInBackground = outer;
        return [path];
      }
      case "Command": {
        const aside = this.asides?.get(node.pos);
        if (aside === undefined) return runCommand(this, { node }, path);
        this.#visitedAsides.add(node.pos);
        aside(path);
        return [path];
      }
      case "Pipeline":
        return this.#pipe(node.commands, path);
      case "AndOr":
        return this.#andOr(node, path);
      case "If":
        return this.#if(node, path);
      case "Case":
        return this.#case(node, path);
      case "For":
      case "Select": {
        const items = node.wordlist?.flatMap((word) => expandFields(word, this.scopeOf(path))) ?? [];
        return this.#for(node, node.name.value, items, path);
      }
      case "ArithmeticFor": {
        const counted = counting(slice(this.source, node.pos, node.body.pos), path.variables);
        const body = this.source.text.slice(node.body.pos, node.end);
        return counted && !assignedIn(body).includes(counted[0])
          ? this.#for(node, ...counted, path)
          : this.#repeat(node, [node.body], path);
      }
      case "While":
        return this.#repeat(node, [node.clause, node.body], path);
      case "Subshell":
      case "Coproc":
        this.#inSubshell(node.body, path);
        return [path];
      case "BraceGroup":
        return this.#run(node.body, [path]);
      case "Redirected":
        return this.#run(node.command, [path]);
      case "Function":
        this.#functions.set(node.name.value, node.body);
        return [path];
      case "ArithmeticCommand":
        if (/\+\+|--|[^=!<>]=[^=]/.test(node.body)) this.#forget(path, node, namesIn);
        return [path];
      default:
        return [path];
    }
  }

  #forget(path: Path, { pos, end }: SyntaxNode, find: (text: string) => string[]): Path {
    const part = slice(this.source, pos, end);
    this.#steps += part.text.length >> 8;
    forget(path, find(part.text), computed(part));
    return path;
  }

  #pipe(commands: readonly SyntaxNode[], path: Path): Path[] {
    if (commands.length === 1) return this.#run(commands[0], [path]);
    let feeder: Command | undefined;
    for (const node of commands) {
      const call: Call | undefined = node.type === "Command" ? { node, feeder } : undefined;
      if (call?.node.name === undefined) this.#inSubshell(node, path);
      else {
        const [end = path] = runCommand(this, call, this.#fork(path));
        keepLimits(this.reading, end.variables, path.variables);
        path.running = end.running;
      }
      feeder = call?.node;
    }
    return [path];
  }

  /** Takes the ways that a condition leaves open. Against a default, what was tested is no longer known. */
  #branch(
    test: SyntaxNode,
    verdict: Verdict,
    path: Path,
    ways: [yes: SyntaxNode | undefined, no: (path: Path) => Path[]],
  ): Path[] {
    const [yes, no] = ways;
    const other = this.#fork(path);
    const tested = (text: string) => namesIn(text.match(/\$\{?\w+/g)?.join() ?? "");
    // A word such as `auto` is tested so that it never becomes a setting.
    const words = (text: string) =>
      tested(text).filter(
        (name) => !/\d/.test(textOf(path.variables.get(name)?.value ?? [])) && path.variables.has(name),
      );
    if (verdict !== undefined) this.#forget(verdict.holds ? other : path, test, tested);
    else for (const way of [other, path]) this.#forget(way, test, words);
    if (!verdict?.isSure) return [...this.#run(yes, [path]), ...no(other)];
    if (!verdict.holds) {
      if (yes) this.#check(yes, path);
      return no(other);
    }
    if (!this.#isSpent()) no({ ...other, left: "exit" });
    return this.#run(yes, [path]);
  }

  #decide(test: SyntaxNode, path: Path): Verdict {
    return decide(test, (word: Word) => expandWord(word, { ...this.scopeOf(path), substitute() {} }));
  }

  #if(node: If, path: Path): Path[] {
    const arms = [node, ...node.elif];
    const from = (index: number, start: Path): Path[] => {
      const arm = arms[index];
      if (arm === undefined || index > DEEPEST_NESTING) return this.#run(node.else, [start]);
      const [tested = start] = this.#run(arm.clause, [start]);
      return this.#branch(arm.clause, this.#decide(arm.clause, tested), tested, [
        arm.then,
        (rest) => from(index + 1, rest),
      ]);
    };
    return from(0, path);
  }

  #case({ word, items }: Case, path: Path): Path[] {
    const scope = this.scopeOf(path);
    const subject = expandWord(word, scope);
    const from = (index: number, start: Path): Path[] => {
      const item = items[index];
      if (item === undefined || index > DEEPEST_NESTING) return [start];
      if (item.pattern.some(({ text }) => text === "*")) return this.#run(item.body, [start]);
      const verdicts = item.pattern.map((pattern) => compare("=", [subject, expandWord(pattern, scope)]));
      const verdict =
        verdicts.find((one) => one?.holds) ?? (verdicts.includes(undefined) ? undefined : verdicts[0]);
      return this.#branch(word, verdict, start, [item.body, (rest) => from(index + 1, rest)]);
    };
    return from(0, path);
  }

  /** Commands are taken to succeed, so only a test makes what follows `&&` uncertain. */
  #andOr({ commands, operators }: AndOr, path: Path): Path[] {
    let paths = this.#run(commands[0], [path]);
    for (const [index, operator] of operators.entries()) {
      const [before, next] = [commands[index] as SyntaxNode, commands[index + 1]];
      const isTest =
        before.type !== "Command" || /^(?:\[|test|grep|command|which)$/.test(before.name?.text ?? "");
      if (operator === "&&" && !isTest) paths = this.#run(next, paths);
      else {
        const ends = paths.flatMap((start) => {
          const verdict = index === 0 ? this.#decide(before, start) : undefined;
          const turned = verdict && { ...verdict, holds: verdict.holds === (operator === "&&") };
          return this.#branch(before, turned, start, [next, (rest) => [rest]]);
        });
        paths = this.#merge(ends);
      }
    }
    return paths;
  }

  /** Whether any setting can depend on how often a loop runs. */
  #maySet({ pos, end }: SyntaxNode): boolean {
    const text = this.source.text.slice(pos, end);
    return (
      this.reading.mentionsSetting(text) ||
      namesIn(text).some((name) => this.#matters.has(name)) ||
      [...this.#functions.keys()].some((name) => text.includes(name))
    );
  }

  #for(node: SyntaxNode & { body: SyntaxNode }, name: string, items: readonly Value[], path: Path): Path[] {
    const anything = computed(slice(this.source, node.pos, node.body.pos));
    const enter = (start: Path, value: Value) =>
      start.variables.set(
        name,
        this.reading.assign(name, value, start.variables.get(name)?.reach ?? "shell"),
      );
    if (items.length > MOST_ITEMS || !items.some(isKnown) || this.#isSpent() || !this.#maySet(node)) {
      enter(path, anything);
      return this.#repeat(node.body, [node.body], path);
    }
    // An unknown word may be any number of items, so what the loop counts is unknown.
    if (!items.every(isKnown)) this.#forget(path, node.body, assignedIn);
    let paths = [path];
    for (const item of items) {
      for (const start of paths) if (!start.left) enter(start, item);
      paths = resumed(this.#run(node.body, paths), /continue/);
    }
    return resumed(paths, /break/);
  }

  /** A loop of unknown length is followed once, and what it assigns is unknown from its start. */
  #repeat(loop: SyntaxNode, parts: readonly SyntaxNode[], path: Path): Path[] {
    const skipped = this.#fork(this.#forget(path, loop, assignedIn));
    const ends = resumed(
      parts.reduce((paths, part) => this.#run(part, paths), [path]),
      /continue|break/,
    );
    return ends.some(({ left }) => !left) ? ends : [...ends, skipped];
  }
}

function resumed(paths: Path[], after: RegExp): Path[] {
  for (const path of paths) if (after.test(path.left ?? "")) path.left = undefined;
  return paths;
}

export function readScript(
  source: Source,
  reading: Reading,
  around: Surroundings,
  pasted?: { asides: Asides; hasCommands: boolean },
): void {
  new Script(source, reading, around, pasted?.asides).read(pasted?.hasCommands ?? true);
}
