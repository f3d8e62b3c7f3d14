// A Dockerfile: each build stage is a process, and the last is the image.

import {
  DockerfileParser,
  type From,
  type Instruction,
  type JSONInstruction,
  type PropertyInstruction,
} from "dockerfile-ast";
import { checkLimit, limits } from "../../base/limits.ts";
import { lineStarts } from "../../base/places.ts";
import { interpolate, isPlainValue, unquote } from "./interpolate.ts";
import {
  type Launch,
  type Reading,
  type Setting,
  type Surroundings,
  settingsIn,
  type Variables,
} from "./reading.ts";
import { startProgram } from "./shell/launch.ts";
import { CHANGES_USER } from "./shell/programs.ts";
import { decoded, type Escape, type Source, slice, startOf } from "./source.ts";
import { asDefault, computed, placeOfValue, textOf, type Value } from "./value.ts";

type Range = ReturnType<Instruction["getRange"]>;

interface Stage {
  readonly name: string;
  readonly at: number;
  /** Where an `ENV` can be added. */
  end: number;
  readonly environment: Variables;
  readonly args: Variables;
  /** The last `ENTRYPOINT` and `CMD`. */
  readonly commands: Map<string, Instruction>;
}

/** The variables of these names, and those that their values name. An `ENV` hides an `ARG` of the same name. */
function variablesNamed(wanted: readonly string[], { environment, args }: Stage): Variables {
  const variables: Variables = new Map();
  const names = new Set(wanted);
  for (const name of names) {
    const variable = environment.get(name) ?? args.get(name);
    if (variable === undefined) continue;
    variables.set(name, variable);
    for (const word of namesIn(textOf(variable.value))) names.add(word);
  }
  return variables;
}

const namesIn = (text: string): string[] => text.match(/\w+/g) ?? [];

const inQuotes: Escape = (text) => (text.includes("\n") ? undefined : text.replace(/["\\$]/g, "\\$&"));
const inJson: Escape = (text) => JSON.stringify(text).slice(1, -1);

class Dockerfile {
  readonly #source: Source;
  readonly #reading: Reading;
  readonly #starts: number[];
  readonly #parsed: ReturnType<typeof DockerfileParser.parse>;
  readonly #continuation: RegExp;
  /** Settings that hold only during the build. */
  readonly #unused: Setting[] = [];

  constructor(source: Source, reading: Reading) {
    this.#source = source;
    this.#reading = reading;
    this.#starts = lineStarts(source.text);
    this.#parsed = DockerfileParser.parse(source.text);
    this.#continuation = new RegExp(
      `\\${this.#parsed.getEscapeCharacter()}[ \\t]*\\n(?:[ \\t]*(?:#.*)?\\n){0,999}`,
      "g",
    );
  }

  #offset({ line, character }: Range["start"]): number {
    return (this.#starts[line] ?? 0) + character;
  }

  /** With continued lines joined, and without the comments among them. */
  #text({ start, end }: Range): Source {
    const raw = slice(this.#source, this.#offset(start), this.#offset(end));
    const marked = raw.text.replace(this.#continuation, (gap) => "\0".repeat(gap.length));
    return decoded({ ...raw, text: marked }, marked.replaceAll("\0", ""), (text) => text);
  }

  /** All the values of one instruction see the variables as they were before it. */
  properties(instruction: Instruction, variables: Pick<Variables, "get">): [string, Value | undefined][] {
    return (instruction as PropertyInstruction).getProperties().map((property) => {
      const range = property.getValueRange();
      return [
        property.getName(),
        range ? unquote(this.#text(range), (text) => interpolate(text, variables), inQuotes) : undefined,
      ];
    });
  }

  #wordsOf(instruction: Instruction | undefined): Value[] | undefined {
    if (!(instruction as JSONInstruction | undefined)?.getClosingBracket()) return undefined;
    return (instruction as JSONInstruction).getJSONStrings().map((word) => {
      const raw = this.#text(word.getJSONRange());
      return [decoded(raw, raw.text.replace(/\\(["\\/])/g, "$1"), inJson, true)];
    });
  }

  /** Runs an instruction in the shell's form, or several in JSON's as one command. */
  #run(
    instructions: readonly Instruction[],
    around: Surroundings & { variables: Variables },
    at: number,
  ): void {
    const [first] = instructions;
    const range = first?.getArgumentsRange();
    if (first === undefined || !range) return;
    if (this.#wordsOf(first) !== undefined) {
      const words = instructions.flatMap((instruction) => this.#wordsOf(instruction) ?? []);
      startProgram(words, { ...around, reading: this.#reading, at });
      return;
    }
    const line = this.#text({ start: range.start, end: first.getRange().end });
    // Flags such as --mount are the builder's, and a lone here-document is the script itself.
    const [lead = "", word] = /^(?:--\S+\s+){0,99}(?:<<-?["']?(\w+)["']?[ \t]*\n)?/.exec(line.text) ?? [];
    const end = word !== undefined && line.text.endsWith(word) ? line.text.length - word.length : undefined;
    this.#reading.read(slice(line, lead.length, end), { kind: "shell" }, around);
  }

  /** It gets only the variables that it can use, since a copy of all would cost each `RUN` the file's length. */
  #checkRun(instruction: Instruction, stage: Stage, at: number): void {
    const reading = this.#reading;
    const text = instruction.getTextContent();
    const variables = variablesNamed([...reading.vocabulary.known, ...namesIn(text)], stage);
    const settings = settingsIn(variables);
    if (reading.mentionsSetting(text)) this.#run([instruction], { role: "check", variables }, at);
    else if (settings.length > 0) reading.launch({ name: stage.name, at: stage.at, settings, role: "check" });
  }

  read(around: Surroundings): void {
    const reading = this.#reading;
    const open = (name: string, at: number, base?: Stage): Stage => ({
      name,
      at,
      end: 0,
      environment: new Map(base?.environment),
      args: new Map(base?.args),
      commands: new Map(base?.commands),
    });
    // What comes before the first FROM is a stage only in a pasted part of a file.
    const head = open("image", startOf(this.#source));
    const stages: Stage[] = [];
    for (const instruction of this.#parsed.getInstructions()) {
      const keyword = instruction.getKeyword();
      const { start, end } = instruction.getRange();
      const at = startOf(this.#source, this.#offset(start));
      if (keyword === "FROM") {
        checkLimit("build stages", stages.length + 1, limits.tenants);
        const image = ((instruction as From).getImage() ?? "").replace(/\$\{?(\w+)\}?/g, (_, key) =>
          textOf(head.args.get(key)?.value ?? []),
        );
        const base = stages.findLast(({ name }) => name.toLowerCase() === image.toLowerCase());
        stages.push(open((instruction as From).getBuildStage() ?? `stage ${stages.length}`, at, base));
      }
      const stage = stages.at(-1) ?? head;
      const { environment, args, commands } = stage;
      if (keyword === "CMD" || keyword === "ENTRYPOINT") commands.set(keyword, instruction);
      else stage.end = this.#offset(end);
      if (keyword === "RUN") this.#checkRun(instruction, stage, at);
      const [, word, body] =
        (keyword === "COPY" && /^.*<<-?["']?(\w+).*\n([\s\S]*)$/.exec(instruction.getTextContent())) || [];
      if (word !== undefined && body !== undefined && reading.mentionsSetting(body))
        reading.read(
          slice(this.#source, this.#offset(end) - body.length, this.#offset(end) - word.length),
          {},
          { role: "check" },
        );
      // An export lasts only for its own RUN.
      if (keyword === "RUN" && /^RUN\s+export\s[^&;|\n]*$/i.test(instruction.getTextContent()))
        this.#unused.push(...(reading.launches.at(-1)?.settings ?? []));
      if (keyword !== "ENV" && keyword !== "ARG") continue;
      for (const [name, value] of this.properties(instruction, {
        get: (key) => environment.get(key) ?? args.get(key),
      })) {
        if (keyword === "ARG") {
          const given = value ? asDefault(value) : head.args.get(name)?.value;
          reading.understand(name, at);
          if (given) args.set(name, { value: given, reach: "shell" });
          else args.delete(name);
          if (value && reading.isSetting(name) && !this.#source.text.match(`\\$\\{?${name}\\b`))
            this.#unused.push(reading.assign(name, value).setting as Setting);
        } else {
          const variable = reading.assign(
            name,
            value ?? computed(slice(this.#source, this.#offset(start), this.#offset(end))),
          );
          reading.replace(environment.get(name), placeOfValue(variable.value, false));
          environment.set(name, variable);
        }
      }
    }
    this.#launch(stages.length > 0 ? stages : [head], around);
  }

  #launch(stages: readonly Stage[], around: Surroundings): void {
    const reading = this.#reading;
    for (const stage of stages) {
      const { name, at, end, environment, commands } = stage;
      // A stage with a command of its own is an image too, which --target builds.
      const others = stage === stages.at(-1) ? stages.filter((other) => other !== stage) : [];
      const served = new Set(
        others.flatMap((other) => (other.commands.size > 0 ? settingsIn(other.environment) : [])),
      );
      const settings = [
        ...others.flatMap((other) => settingsIn(other.environment)),
        ...(stage === stages.at(-1) ? this.#unused : []),
      ].filter((setting) => !environment.has(setting.name) && !served.has(setting));
      const lost = {
        settings,
        reason:
          "the image, which keeps only the ENV of its last stage and of the stages that it is built FROM. Set it with ENV there.",
      };
      const add: Launch["add"] = (key, value) =>
        this.#source.edit(end, end, `\nENV ${key}=${isPlainValue(value) ? value : `"${inQuotes(value)}"`}`);
      const own = { role: around.role ?? "program", name, lost, add };
      const before = reading.launches.length;
      const instructions = ["ENTRYPOINT", "CMD"].flatMap((keyword) => commands.get(keyword) ?? []);
      const sets = instructions
        .map((one) => one.getTextContent())
        .some((text) => reading.mentionsSetting(text) || CHANGES_USER.test(text));
      // An entry point's script most often ends by running the command.
      const isSplit =
        instructions.length > 1 &&
        !/sh"\s*,\s*"-\w*c"/.test(instructions[0]?.getTextContent() ?? "") &&
        reading.mentionsSetting(instructions[1]?.getTextContent() ?? "");
      if (sets)
        this.#run(instructions.slice(isSplit ? 1 : 0), { ...own, variables: new Map(environment) }, at);
      if (!reading.launches.slice(before).some(({ role }) => role === own.role))
        reading.launch({ ...own, at, settings: settingsIn(environment) });
    }
  }
}

export function readDockerfile(source: Source, reading: Reading, around: Surroundings): void {
  new Dockerfile(source, reading).read(around);
}
