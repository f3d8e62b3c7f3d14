// The text that a command of a script prints or is fed.
import type { Command } from "unbash";
import type { Reading } from "../reading.ts";
import { decoded, joined, type Source, slice, startOf } from "../source.ts";
import { asLine, sliceValue, textOf, type Value } from "../value.ts";
import { namesIn } from "./paths.ts";
import { expandFields, expandWord, inHereDocument, knownText, type Scope } from "./words.ts";

/** What a here-document or a here-string gives a command. */
export function hereText({ redirects }: Command, scope: Scope): Source | undefined {
  const here = redirects.findLast(({ type }) => type !== "Redirect");
  if (here?.type === "HereString") return here.target && joined(expandWord(here.target, scope));
  if (here?.type !== "HereDoc") return undefined;
  const raw = slice(scope.source, here.body.pos, here.body.end);
  if (here.delimiter?.quoted) return raw;
  if (here.body.parts) return joined(expandWord(here.body, scope, inHereDocument));
  return decoded(raw, raw.text.replace(/\\(?:\n|([\\$`]))/g, "$1"), inHereDocument, true);
}

/** What `echo`, `printf` or `cat` prints. */
export function outputOf(node: Command | undefined, scope: Scope): Source | undefined {
  if (node?.name === undefined) return undefined;
  if (!/^(?:echo|printf)$/.test(node.name.value)) return hereText(node, scope);
  const words = node.args.flatMap((word) =>
    word.type === "Word" && !/^-[neE]+$/.test(word.text) ? expandFields(word, scope) : [],
  );
  if (words.length === 0) return undefined;
  const [format = [], ...rest] = words;
  const slots = node.name.value === "printf" ? [...textOf(format).matchAll(/%[sd]/g)] : [];
  const filled = slots.flatMap(({ index }, at) => [
    ...sliceValue(format, (slots[at - 1]?.index ?? -2) + 2, index),
    ...(rest[at] ?? []),
  ]);
  const line =
    slots.length > 0
      ? joined([...filled, ...sliceValue(format, (slots.at(-1)?.index ?? 0) + 2)])
      : asLine(words);
  return { ...line, text: line.text.replace(/\\n/g, " \n") };
}

/** Reads a script, a manifest or an env file that the command writes, or hands to another program. */
export function readWritten(
  node: Command,
  feeder: Command | undefined,
  words: readonly Value[],
  scope: Scope,
  reading: Reading,
  isDead: boolean,
): void {
  const { source } = scope;
  const name = knownText(words[0]) ?? "";
  const isPrinter = /^(?:echo|printf|cat)$/.test(name);
  const target = node.redirects.find(
    (redirect) => redirect.type === "Redirect" && /^>[>|]?$/.test(redirect.operator),
  );
  const file = target?.type === "Redirect" ? (target.target?.value ?? "") : words.slice(1).map(textOf).at(-1);
  const written = source.text.slice(feeder?.pos ?? node.pos, node.end);
  if (isPrinter || /^(?:printenv|grep)$/.test(name))
    for (const key of namesIn(written)) reading.understand(key, startOf(source, node.end - 1));
  if (isPrinter && target === undefined) return;
  const text = isPrinter ? outputOf(node, scope) : (hereText(node, scope) ?? outputOf(feeder, scope));
  if (text === undefined || !reading.mentionsSetting(text.text)) return;
  // What is echoed into a file is most often a line of a log.
  const isEchoed = /^(?:echo|printf)$/.test(isPrinter ? name : (feeder?.name?.value ?? ""));
  if (isEchoed && !/^export /.test(text.text) && !/env|\.sh$|rc$|profile$/i.test(file ?? "")) return;
  reading.read(text, { file: file ?? "" }, { role: isDead ? "check" : "program" });
}
