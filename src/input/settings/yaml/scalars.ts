// The text of a YAML scalar, and how to write into it or beside it.
import { isMap, isScalar, isSeq, type Node, parse, type Scalar, type YAMLMap, type YAMLSeq } from "yaml";
import type { Edit } from "../../../base/diagnostic.ts";
import { decoded, type Source, slice } from "../source.ts";

const inDouble = (text: string): string => JSON.stringify(text).slice(1, -1);

/** Whether text without quotes is that same string, also to Kubernetes, which reads YAML 1.1. */
function mayBePlain(text: string, isInFlow: boolean): boolean {
  if (!/^-{0,2}[\w$/.]/.test(text) || /[\n\t]|: | #|[: ]$/.test(text) || (isInFlow && /[,[\]{}]/.test(text)))
    return false;
  return (["1.1", "1.2"] as const).every((version) => parse(text, { version, logLevel: "silent" }) === text);
}

export function scalarSource(file: Source, node: Scalar, isInFlow: boolean): Source {
  const [start = 0, end = start] = node.range ?? [];
  const raw = slice(file, start, end);
  const text = String(node.value ?? "");
  const inner = slice(raw, 1, Math.max(1, raw.text.length - 1));
  if (node.type === "QUOTE_DOUBLE") return decoded(inner, text, inDouble, true);
  if (node.type === "QUOTE_SINGLE")
    return decoded(inner, text, (meant) => (meant.includes("\n") ? undefined : meant.replaceAll("'", "''")));
  if (node.type === "BLOCK_LITERAL" || node.type === "BLOCK_FOLDED") {
    const body = slice(raw, raw.text.indexOf("\n") + 1);
    const indent = /^( *)\S/m.exec(body.text)?.[1] ?? "";
    const block = decoded(body, text, (meant) =>
      node.type === "BLOCK_FOLDED" && meant.includes("\n")
        ? undefined
        : meant.replaceAll("\n", `\n${indent}`),
    );
    // What is put before a character goes after the indentation of its line.
    const edit: Source["edit"] = (from, to, meant) =>
      from === to && /\S/.test(text[from] ?? "")
        ? block.edit(from, from + 1, meant + text[from])
        : block.edit(from, to, meant);
    return { ...block, edit };
  }
  const plain = decoded(raw, text, (meant) => meant);
  return {
    ...plain,
    edit(from, to, meant) {
      const whole = text.slice(0, from) + meant + text.slice(to);
      // A number that stood without quotes may stay one, as a Kubernetes resource must.
      const staysNumber = [text, whole].every((one) => /^(?:0|[1-9]\d{0,8})$/.test(one));
      if (text !== "" && (staysNumber || mayBePlain(whole, isInFlow))) return plain.edit(from, to, meant);
      return whole.includes("\ue000")
        ? undefined
        : raw.edit(0, raw.text.length, `${file.text[start - 1] === ":" ? " " : ""}"${inDouble(whole)}"`);
    },
  };
}

/** Puts a member or an item, written on one line, before the first of a collection. */
function prepend(file: Source, node: YAMLMap | YAMLSeq, entry: string): Edit | undefined {
  const [start = 0] = node.range ?? [];
  if (node.flow) return file.edit(start + 1, start + 1, node.items.length > 0 ? `${entry}, ` : entry);
  const indent = " ".repeat(start - file.text.lastIndexOf("\n", start - 1) - 1);
  return file.edit(start, start + 1, `${isSeq(node) ? "- " : ""}${entry}\n${indent}${file.text[start]}`);
}

/**
 * Adds a variable to a service or a container.
 * @param holder Its own `env` or `environment`, if it has one.
 */
export function addVariable(
  file: Source,
  owner: YAMLMap,
  holder: Node | undefined,
  isKubernetes: boolean,
  name: string,
  value: string,
): Edit | undefined {
  const pair = `{ "name": "${name}", "value": "${inDouble(value)}" }`;
  const isJson = file.text[owner.range?.[0] ?? 0] === "{";
  const member = `${isJson ? `"${name}"` : name}: "${inDouble(value)}"`;
  if (isMap(holder)) return prepend(file, holder, member);
  if (isSeq(holder))
    return prepend(
      file,
      holder,
      isKubernetes && !isScalar(holder.items[0]) ? pair : `"${name}=${inDouble(value)}"`,
    );
  if (holder !== undefined) return undefined;
  return prepend(file, owner, isKubernetes ? `env: [${pair}]` : `environment: { ${member} }`);
}
