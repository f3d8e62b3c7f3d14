// The many ways in which a YAML file writes a variable.
import { isMap, isScalar, isSeq, type Node, type Scalar, type YAMLMap } from "yaml";
import { type Diagnostic, error, warning } from "../../../base/diagnostic.ts";
import { interpolate } from "../interpolate.ts";
import { isPlainWord, isVariableName } from "../names.ts";
import type { Reading, Variable, Variables } from "../reading.ts";
import { ASSIGNMENT, computed, placeOfValue, splitAssignment, textOf, type Value } from "../value.ts";
import type { Tree } from "./tree.ts";

const LONGEST_EXTENSION = 8;

/** In a list, quotes after the `=` are not YAML's. */
function keptQuotes(variable: string, value: Value): Diagnostic[] {
  const fix = /^'(.*)'$/.exec(textOf(value))?.[1];
  const message = `In a list, the quotes stay part of ${variable}. Leave them out, or put them around the whole item.`;
  // Two quotes hide every GPU, just as the empty list that was meant does.
  return fix === undefined || (fix === "" && variable.endsWith("_VISIBLE_DEVICES"))
    ? []
    : [error("quotes-in-value", message, { variable, fix })];
}

export class VariableReader {
  readonly #tree: Tree;
  readonly #reading: Reading;
  readonly #configMaps = new Map<string, Node | undefined>();

  constructor(tree: Tree, reading: Reading) {
    this.#tree = tree;
    this.#reading = reading;
    for (const { contents } of tree.documents)
      if (tree.textAt(contents, "kind") === "ConfigMap")
        this.#configMaps.set(tree.textAt(contents, "metadata", "name") ?? "", tree.get(contents, "data"));
  }

  assign(name: string, given: Node | undefined, variables: Variables): Variable | undefined {
    // GitLab and many charts take `NAME: { value }`, and a job's matrix has a list of values, of which each is checked.
    const node = isMap(given) ? this.#tree.get(given, "value") : given;
    if (isSeq(node) && isVariableName(name) && this.#reading.isSetting(name))
      for (const item of this.#tree.items(node).filter(isScalar)) this.assign(name, item, variables);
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
  collect(node: Node | undefined, variables: Variables, isHolder: boolean, isTop = false): void {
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
      if (counts(name)) keep(name, this.assign(name, value, variables));
    for (const item of isSeq(node) ? this.#tree.items(node) : []) {
      const name = isScalar(item)
        ? (ASSIGNMENT.exec(String(item.value))?.[1] ?? String(item.value))
        : this.#nameOf(item, isHolder);
      if (name === undefined && isHolder && isMap(item)) this.collect(item, variables, true);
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
        if (/^value$/i.test(key)) keep(name, this.assign(name, value, variables));
        if (key !== "valueFrom" || !isScalar(this.#tree.get(item, "name"))) continue;
        const [map = "", entry = ""] = ["name", "key"].map((part) =>
          this.#tree.textAt(value, "configMapKeyRef", part),
        );
        const unknown = () =>
          reading.assign(name, computed(this.#tree.source(this.#tree.get(item, "name") as Scalar)));
        keep(
          name,
          this.assign(name, this.#tree.get(this.#configMaps.get(map), entry), new Map()) ?? unknown(),
        );
      }
    }
  }

  /** Amazon's templates write `Name`. Outside a holder, `key` most often picks an entry of something else. */
  #nameOf(item: Node, isHolder: boolean): string | undefined {
    return ["name", "Name", ...(isHolder ? ["key"] : [])].flatMap(
      (key) => this.#tree.textAt(item, key) ?? [],
    )[0];
  }

  /** The variables of the services in this file that a Compose service `extends`. */
  extended(node: YAMLMap, services: YAMLMap | undefined): Variables {
    const tree = this.#tree;
    const chain = new Set<Node | undefined>([node]);
    for (const service of chain) {
      const name = tree.textAt(service, "extends") ?? tree.textAt(service, "extends", "service");
      if (name !== undefined && !tree.get(service, "extends", "file") && chain.size < LONGEST_EXTENSION)
        chain.add(tree.get(services, name));
    }
    return new Map(
      [...chain]
        .slice(1)
        .reverse()
        .flatMap((service) => {
          const variables: Variables = new Map();
          this.collect(tree.get(service, "environment"), variables, true);
          return [...variables];
        }),
    );
  }

  /** What a container's `envFrom` gives it. A `prefix` makes other names of them. */
  fromConfigMaps(container: YAMLMap): Variables {
    const tree = this.#tree;
    const variables: Variables = new Map();
    for (const from of tree.items(tree.get(container, "envFrom")))
      if (!tree.textAt(from, "prefix"))
        this.collect(this.#configMaps.get(tree.textAt(from, "configMapRef", "name") ?? ""), variables, true);
    return variables;
  }
}
