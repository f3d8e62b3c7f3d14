// YAML and JSON: Compose files, Kubernetes manifests, Helm charts and their values, and CI workflows.
import { isMap, isScalar, isSeq, type Node, type Scalar, type YAMLMap } from "yaml";
import { warning } from "../../../base/diagnostic.ts";
import { limits } from "../../../base/limits.ts";
import { printable } from "../../../base/text.ts";
import { type Launch, type Reading, type Surroundings, settingsIn, type Variables } from "../reading.ts";
import { cardsOf, startProgram } from "../shell/launch.ts";
import { CHANGES_USER } from "../shell/programs.ts";
import { decoded, joined, type Source, startOf, UNKNOWN } from "../source.ts";
import { ASSIGNMENT, asLine, textOf, type Value } from "../value.ts";
import { addVariable } from "./scalars.ts";
import { DEEPEST_NESTING, type Member, Tree } from "./tree.ts";
import { VariableReader } from "./variables.ts";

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
  readonly parent?: YAMLMap;
}

class Manifest {
  readonly #tree: Tree;
  readonly #reading: Reading;
  readonly #role: Launch["role"];
  readonly #variables: VariableReader;

  constructor(file: Source, reading: Reading, around: Surroundings) {
    this.#tree = new Tree(file);
    this.#reading = reading;
    this.#variables = new VariableReader(this.#tree, reading);
    this.#role = around.role ?? "program";
  }

  read(): void {
    const tree = this.#tree;
    const roots = tree.documents.map(({ contents }) => contents);
    const [fault] = tree.documents.flatMap(({ errors }) => errors);
    const { text } = tree.file;
    const isPlainFile = this.#reading.isWholeFile && !text.includes(UNKNOWN) && !tree.isTemplate;
    if (fault && isPlainFile && this.#reading.mentionsSetting(text)) {
      const message = `This is not valid YAML, so settings after this place may be missed. ${printable(fault.message.slice(0, 200))}.`;
      this.#reading.note(warning("invalid-syntax", message), startOf(tree.file, fault.pos[0]));
    }
    for (const root of roots) {
      // A Secret's `data` is in base64.
      if (tree.textAt(root, "kind") === "Secret" && isMap(root))
        root.items = root.items.filter(({ key }) => String(key) !== "data");
      const name = tree.textAt(root, "metadata", "name")?.replace(/\ue000+/g, "…");
      this.#walk(root, {
        keys: name ? [name] : [],
        at: tree.startOf(root),
        inherited: new Map(),
        siblings: [],
      });
    }
  }

  #walk(node: unknown, place: Place): void {
    const { keys } = place;
    if (keys.length > DEEPEST_NESTING) return;
    // A patch adds one entry to a container's `env`.
    const patched = keys[0] === "value" ? this.#tree.textAt(node, "name") : undefined;
    if (patched && isMap(node) && this.#reading.isSetting(patched))
      this.#variables.assign(patched, node, new Map());
    else if (isMap(node)) this.#readMapping(node, place);
    else if (isSeq(node)) {
      const variables: Variables = new Map();
      this.#variables.collect(node, variables, false, keys.length === 0);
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
    const isChecked = this.#role === "check" || (keys.includes("args") && keys.includes("build"));
    if (settings.length > 0)
      this.#reading.launch({ name, at, settings, add, role: isChecked ? "check" : "spare" });
  }

  #readMapping(node: YAMLMap, place: Place): void {
    const reading = this.#reading;
    const { keys } = place;
    const members = this.#tree.members(node);
    const variables = this.#variables.fromConfigMaps(node);
    this.#variables.collect(node, variables, false, keys.length === 0);
    const isHolder = ([key, value]: Member) => HOLDER.test(key) && !isScalar(value);
    const holders = members.filter(isHolder);
    for (const [, holder] of holders) this.#variables.collect(holder, variables, true);
    for (const part of ["requests", "limits"])
      this.#variables.collect(this.#tree.get(node, "resources", part), variables, false);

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
    const all = new Map([
      ...(isContainer ? this.#variables.extended(node, place.parent) : place.inherited),
      ...variables,
    ]);
    for (const name of variables.keys()) reading.replace(place.inherited.get(name));
    const name = (
      (isService ? undefined : this.#tree.textAt(node, "name")) ??
      keys[0] ??
      "environment"
    ).replace(/\ue000+/g, "…");
    const sharing = isContainer ? this.#sharing(node, all, place) : {};
    const around = { name, role: this.#role, add, ...sharing };
    const [before, given] = [reading.launches.length, settingsIn(all)];
    const used = this.#runCommands(node, isContainer, { ...around, variables: all }, place.at);
    const started = () => reading.launches.slice(before).filter(({ role }) => role === "program");
    // A command that only makes settings, as for a daemon, stands for its container already.
    const hasOwn = ({ role, settings }: Launch) =>
      role === "spare" && settings.some((setting) => !given.includes(setting));
    if (isContainer && started().length === 0 && !reading.launches.slice(before).some(hasOwn))
      reading.launch({ ...around, at: place.at, settings: given });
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
      this.#walk(value, {
        keys: [own, ...keys],
        at: this.#tree.startOf(key),
        inherited: all,
        siblings,
        parent: node,
      });
    }
    if (!isContainer) this.#spare(variables, { ...place, keys: [name, ...keys] }, add);
  }

  /** A holder may be a mapping of further holders, as one for each environment. */
  #hasDepth(node: unknown): boolean {
    return this.#tree.members(node).some(([, value]) => isMap(value) || isSeq(value));
  }

  /** Which others run on the same GPUs. A device plugin gives each container that asks for a GPU its own. */
  #sharing(node: YAMLMap, variables: Variables, { keys, siblings }: Place): Surroundings {
    const texts = (key: string, owner: Node = node) =>
      this.#tree
        .items(this.#tree.get(owner, key))
        .map((item) => (isScalar(item) ? String(item.value) : UNKNOWN));
    const isOwn =
      /^init/.test(keys[0] ?? "") ||
      this.#tree.members(this.#tree.get(node, "resources", "limits")).some(([key]) => key.includes("/"));
    const reserved = this.#tree
      .items(this.#tree.get(node, "deploy", "resources", "reservations", "devices"))
      .flatMap((device) => texts("device_ids", device));
    const chosen = [...variables].flatMap(([name, { value, setting }]) =>
      !setting && name.endsWith("_VISIBLE_DEVICES") && textOf(value) !== "all" ? textOf(value) : [],
    );
    const hasEnded = ({ name }: Launch) =>
      this.#tree.textAt(node, "depends_on", name, "condition") === "service_completed_successfully";
    return {
      alongside: siblings.slice(-limits.tenants).filter((other) => !hasEnded(other)),
      cards: isOwn
        ? UNKNOWN
        : [cardsOf(texts("devices")), ...chosen, ...reserved, ...texts("profiles")].join(""),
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

export function readManifest(source: Source, reading: Reading, around: Surroundings): void {
  new Manifest(source, reading, around).read();
}
