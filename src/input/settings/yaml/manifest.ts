// YAML and JSON: Compose files, Kubernetes manifests, Helm charts and their values, and CI workflows.
import { isMap, isScalar, isSeq, type Node, type Scalar, type YAMLMap } from "yaml";
import { type Diagnostic, error, warning } from "../../../base/diagnostic.ts";
import { limits } from "../../../base/limits.ts";
import { printable } from "../../../base/text.ts";
import { interpolate } from "../interpolate.ts";
import { isPlainWord, isVariableName } from "../names.ts";
import {
  type Launch,
  type Reading,
  type Surroundings,
  settingsIn,
  type Variable,
  type Variables,
} from "../reading.ts";
import { cardsOf, startProgram } from "../shell/launch.ts";
import { CHANGES_USER } from "../shell/programs.ts";
import { decoded, joined, type Source, startOf, UNKNOWN } from "../source.ts";
import { ASSIGNMENT, asLine, computed, placeOfValue, splitAssignment, textOf, type Value } from "../value.ts";
import { addVariable } from "./scalars.ts";
import { DEEPEST_NESTING, type Member, Tree } from "./tree.ts";

/** Keys that hold the variables of the mapping that they are in. */
const HOLDER = /^(?:(?:extra|container|remote)_?)?(?:envs?|environment|variables)(?:_?var(?:iable)?s)?$/i;
const COMMAND = ["entrypoint", "command", "args"];
const SCRIPT = ["before_script", "setup", "script", "commands", "run"];
const PROSE = /^(?:description|help|comment|message|title|name|summary|doc|notes?|if|when)$/i;

interface Place {
  /** The key that it stands under, and the one above that. */
  readonly keys: readonly string[];
  readonly at: number;
  /** What a CI workflow hands down to its jobs and steps. */
  readonly inherited: Variables;
  /** The services or containers that run beside it. */
  readonly siblings: Launch[];
}

class Manifest {
  readonly #tree: Tree;
  readonly #reading: Reading;
  readonly #role: Launch["role"];
  readonly #configMaps = new Map<string, Node | undefined>();

  constructor(file: Source, reading: Reading, around: Surroundings) {
    this.#tree = new Tree(file);
    this.#reading = reading;
    this.#role = around.role ?? "program";
  }

  read(): void {
    const tree = this.#tree;
    const roots = tree.documents.map(({ contents }) => contents);
    const [fault] = tree.documents.flatMap(({ errors }) => errors);
    if (fault && this.#reading.isWholeFile && !tree.file.text.includes(UNKNOWN) && !tree.isTemplate) {
      const message = `This is not valid YAML, so settings after this place may be missed. ${printable(fault.message.slice(0, 200))}.`;
      this.#reading.note(warning("invalid-syntax", message), startOf(tree.file, fault.pos[0]));
    }
    for (const root of roots)
      if (tree.textAt(root, "kind") === "ConfigMap")
        this.#configMaps.set(tree.textAt(root, "metadata", "name") ?? "", tree.get(root, "data"));
    for (const root of roots) {
      const name = tree.textAt(root, "metadata", "name")?.replace(/\ue000+/g, "…");
      this.#walk(root, {
        keys: name ? [name] : [],
        at: tree.startOf(root),
        inherited: new Map(),
        siblings: [],
      });
    }
  }

  #assign(name: string, node: Node | undefined, variables: Variables): Variable | undefined {
    if (!isScalar(node)) return undefined;
    const source = this.#tree.source(node);
    const isPlain = node.type === "PLAIN";
    // Compose takes a variable with no value from its own environment.
    const isOpen = (isPlain && /^(?:|~|null)$/.test(source.text)) || node.tag?.startsWith("!");
    const findings: Diagnostic[] = [];
    if (isPlain && /^0x[\da-f]+$/i.test(source.text) && isVariableName(name)) {
      const message = `YAML reads an unquoted hex value as a number, so ${name} may arrive in decimal. Put it in quotes.`;
      findings.push(warning("unquoted-value", message, { variable: name, fix: source.text }));
    }
    return this.#reading.assign(
      name,
      isOpen ? computed(source) : interpolate(source, variables),
      "children",
      findings,
    );
  }

  /** Reads `NAME: value`, `- NAME=value` or `- { name, value }`. Outside a holder, only what is plainly a setting counts. */
  #collect(node: Node | undefined, variables: Variables, isHolder: boolean, isTop = false): void {
    const reading = this.#reading;
    const counts = (name: string) =>
      isHolder ||
      /^[A-Z]\w*_\w+$/.test(name) ||
      (isPlainWord(name)
        ? isTop && reading.isSetting(name)
        : reading.isSetting(name) || reading.vocabulary.foreign?.includes(name));
    const keep = (name: string, variable: Variable | undefined) => {
      if (variable === undefined) return;
      if (!this.#tree.isTemplate && variables.get(name)?.setting !== variable.setting)
        reading.replace(variables.get(name), placeOfValue(variable.value, false));
      variables.set(name, variable);
    };
    for (const [name, value] of this.#tree.members(node))
      if (counts(name)) keep(name, this.#assign(name, value, variables));
    for (const item of isSeq(node) ? this.#tree.items(node) : []) {
      const name = isScalar(item)
        ? (ASSIGNMENT.exec(String(item.value))?.[1] ?? String(item.value))
        : this.#tree.textAt(item, "name");
      if (name === undefined && isHolder && isMap(item)) this.#collect(item, variables, true);
      if (name === undefined || !counts(name)) continue;
      if (isScalar(item)) {
        const source = this.#tree.source(item);
        const value = splitAssignment(interpolate(source, new Map()))?.[1];
        if (value !== undefined && (isHolder || !/\s[a-z./]/.test(source.text)))
          keep(name, reading.assign(name, value, "children", keptQuotes(name, value)));
        else if (isHolder && reading.isSetting(name)) keep(name, reading.assign(name, computed(source)));
        continue;
      }
      for (const [key, value] of this.#tree.members(item)) {
        if (key === "value") keep(name, this.#assign(name, value, variables));
        if (key !== "valueFrom") continue;
        const [map = "", entry = ""] = ["name", "key"].map((part) =>
          this.#tree.textAt(value, "configMapKeyRef", part),
        );
        const unknown = () =>
          reading.assign(name, computed(this.#tree.source(this.#tree.get(item, "name") as Scalar)));
        keep(
          name,
          this.#assign(name, this.#tree.get(this.#configMaps.get(map), entry), new Map()) ?? unknown(),
        );
      }
    }
  }

  #walk(node: unknown, place: Place): void {
    const { keys } = place;
    if (keys.length > DEEPEST_NESTING) return;
    if (isMap(node)) this.#readMapping(node, place);
    else if (isSeq(node)) {
      const variables: Variables = new Map();
      this.#collect(node, variables, false, keys.length === 0);
      this.#spare(variables, place);
      const siblings: Launch[] = [];
      for (const item of node.items) {
        const isRead = isScalar(item) && variables.has(ASSIGNMENT.exec(String(item.value))?.[1] ?? "");
        if (!isRead)
          this.#walk(item, {
            ...place,
            keys: [keys[0] ?? "", ...keys],
            at: this.#tree.startOf(item),
            siblings,
          });
      }
    } else if (
      isScalar(node) &&
      !PROSE.test(keys[0] ?? "") &&
      this.#reading.mentionsSetting(String(node.value)) &&
      /[=\n]|: /.test(String(node.value))
    ) {
      this.#reading.read(
        this.#tree.source(node),
        { file: keys[0] ?? "" },
        { role: this.#role, ...(keys[0] && { name: keys[0] }) },
      );
    }
  }

  #spare(variables: Variables, { keys, at }: Place, add?: Launch["add"]): void {
    const settings = settingsIn(variables);
    const name = keys.find((key) => !/^(?:data|stringData)$/.test(key) && !HOLDER.test(key)) ?? "environment";
    if (settings.length > 0)
      this.#reading.launch({ name, at, settings, add, role: this.#role === "check" ? "check" : "spare" });
  }

  #readMapping(node: YAMLMap, place: Place): void {
    const reading = this.#reading;
    const { keys } = place;
    const members = this.#tree.members(node);
    const variables: Variables = new Map();
    for (const from of this.#tree.items(this.#tree.get(node, "envFrom")))
      this.#collect(
        this.#configMaps.get(this.#tree.textAt(from, "configMapRef", "name") ?? ""),
        variables,
        true,
      );
    this.#collect(node, variables, false, keys.length === 0);
    const isHolder = ([key, value]: Member) => HOLDER.test(key) && !isScalar(value);
    const holders = members.filter(isHolder);
    for (const [, holder] of holders) this.#collect(holder, variables, true);
    for (const part of ["requests", "limits"])
      this.#collect(this.#tree.get(node, "resources", part), variables, false);

    const isService = keys[1] === "services" && keys[0] !== "services";
    const isKubernetes =
      /containers$/i.test(keys[0] ?? "") || (!isService && isSeq(this.#tree.get(node, "env")));
    const isContainer = isService || /containers$/i.test(keys[0] ?? "");
    const ownHolder = node.items.find(({ key }) => isScalar(key) && HOLDER.test(String(key.value)))?.value as
      | Node
      | undefined;
    const add: Launch["add"] = (name, value) =>
      addVariable(
        this.#tree.file,
        node,
        ownHolder ?? holders[0]?.[1] ?? (isContainer ? undefined : node),
        isKubernetes,
        name,
        value,
      );
    const all = new Map([...(isContainer ? [] : place.inherited), ...variables]);
    for (const name of variables.keys()) reading.replace(place.inherited.get(name));
    const name = (
      (isService ? undefined : this.#tree.textAt(node, "name")) ??
      keys[0] ??
      "environment"
    ).replace(/\ue000+/g, "…");
    const sharing = isContainer ? this.#sharing(node, all, place) : {};
    const around = { name, role: this.#role, add, ...sharing };
    const before = reading.launches.length;
    const used = this.#runCommands(node, isContainer, { ...around, variables: all }, place.at);
    const started = () => reading.launches.slice(before).filter(({ role }) => role === "program");
    if (isContainer && started().length === 0)
      reading.launch({ ...around, at: place.at, settings: settingsIn(all) });
    if (isContainer) place.siblings.push(...started());

    const siblings: Launch[] = [];
    for (const { key, value } of node.items) {
      const own = isScalar(key) ? String(key.value) : "";
      if (
        used.includes(own) ||
        (HOLDER.test(own) && !isScalar(value) && !this.#hasDepth(value)) ||
        reading.isSetting(own)
      )
        continue;
      this.#walk(value, { keys: [own, ...keys], at: this.#tree.startOf(key), inherited: all, siblings });
    }
    if (!isContainer) this.#spare(variables, { ...place, keys: [name, ...keys] }, add);
  }

  /** A holder may be a mapping of further holders, as one for each environment. */
  #hasDepth(node: unknown): boolean {
    return this.#tree.members(node).some(([, value]) => isMap(value) || isSeq(value));
  }

  /** Which others run on the same GPUs. A device plugin gives each container that asks for a GPU its own. */
  #sharing(node: YAMLMap, variables: Variables, { keys, siblings }: Place): Surroundings {
    const texts = (key: string) =>
      this.#tree
        .items(this.#tree.get(node, key))
        .map((item) => (isScalar(item) ? String(item.value) : UNKNOWN));
    const isOwn =
      /^init/.test(keys[0] ?? "") ||
      this.#tree.members(this.#tree.get(node, "resources", "limits")).some(([key]) => key.includes("/"));
    const chosen = [...variables].flatMap(([name, { value, setting }]) =>
      !setting && name.endsWith("_VISIBLE_DEVICES") && textOf(value) !== "all" ? textOf(value) : [],
    );
    return {
      alongside: siblings.slice(-limits.tenants),
      cards: isOwn ? UNKNOWN : [cardsOf(texts("devices")), ...chosen, ...texts("profiles")].join(""),
    };
  }

  /** Follows a container's command or a job's script, and returns the keys that it took them from. */
  #runCommands(
    node: YAMLMap,
    isContainer: boolean,
    around: Surroundings & { variables: Variables },
    at: number,
  ): string[] {
    const reading = this.#reading;
    const present = (keys: readonly string[]) =>
      keys.filter(
        (key) =>
          this.#tree.get(node, key) !== undefined &&
          this.#tree.items(this.#tree.get(node, key)).every(isScalar),
      );
    const wordsOf = (key: string) =>
      this.#tree.items(this.#tree.get(node, key)).map((item) => this.#tree.source(item as Scalar));
    const [command, script] = [present(COMMAND), present(SCRIPT)];
    // Compose and Kubernetes both turn `$$` into `$`. The shell gives any other reference the same value.
    const words = command
      .flatMap(wordsOf)
      .map(
        (word): Value => [
          isContainer
            ? decoded(word, word.text.replaceAll("$$", "$"), (text) => text.replaceAll("$", "$$$$"))
            : word,
        ],
      );
    if (words.some((word) => reading.mentionsSetting(textOf(word)) || CHANGES_USER.test(textOf(word)))) {
      if (command.length === 1 && isScalar(this.#tree.get(node, ...command)))
        reading.read(joined(words.flat()), { kind: "shell" }, around);
      else if (words.length === 1 || /\s/.test(textOf(words[0] as Value)))
        reading.read(asLine(words, "\n"), { kind: "shell" }, around);
      else startProgram(words, { ...around, reading, at });
    }
    const lines = script.flatMap(wordsOf).map((line): Value => [line]);
    if (
      lines.length > 0 &&
      (settingsIn(around.variables).length > 0 || lines.some((line) => reading.mentionsSetting(textOf(line))))
    ) {
      const source = asLine(lines, "\n");
      reading.read(source, { kind: /\$env:/i.test(source.text) ? "pasted" : "shell" }, around);
    }
    return [...command, ...script];
  }
}

/** In a list, quotes after the `=` are not YAML's. */
function keptQuotes(variable: string, value: Value): Diagnostic[] {
  const fix = /^'(.*)'$/.exec(textOf(value))?.[1];
  const message = `In a list, the quotes stay part of ${variable}. Leave them out, or put them around the whole item.`;
  return fix === undefined ? [] : [error("quotes-in-value", message, { variable, fix })];
}

export function readManifest(source: Source, reading: Reading, around: Surroundings): void {
  new Manifest(source, reading, around).read();
}
