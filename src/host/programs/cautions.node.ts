// What cannot be passed on to a program as it was given.
import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { type Diagnostic, warning } from "../../base/diagnostic.ts";
import { inputError } from "../../base/errors.ts";
import { attempt } from "../../base/system.node.ts";
import { quote } from "../../base/text.ts";
import type { Environment } from "../../driver/launcher.ts";

const WRAPPERS = ["sudo", "doas", "env", "nohup", "nice", "timeout"];
const ENGINES = /^(?:docker|podman|nerdctl)(?:-compose|-remote)?$/;

/** Those of `texts` that Node made of this process's own arguments or variables by replacing bytes. */
function misread(texts: readonly string[], file: "cmdline" | "environ"): string[] {
  const suspects = texts.filter((text) => text.includes("\ufffd"));
  if (suspects.length === 0) return [];
  const given = (attempt(() => readFileSync(`/proc/self/${file}`, "latin1")) ?? "")
    .split("\0")
    .map((text) => Buffer.from(text, "latin1"));
  return suspects.filter((text) =>
    given.some((bytes) => String(bytes) === text && !bytes.equals(Buffer.from(text))),
  );
}

/**
 * Node can hand a program only UTF-8.
 * @throws InputError for an argument that would change, since it might then name another file.
 */
export function checkEncoding(words: readonly string[], env: Environment): Diagnostic[] {
  const [word] = misread(words, "cmdline");
  if (word !== undefined)
    throw inputError(
      "not-utf-8",
      `The argument ${quote(word)} is not UTF-8, and would reach the program changed. Put it in a script.`,
    );
  const settings = Object.entries(env).map(([name, value]) => `${name}=${value}`);
  return misread(settings, "environ").map((setting) =>
    warning("not-utf-8", `The variable ${quote(setting)} is not UTF-8, and reaches the program changed.`),
  );
}

export function checkContainer(words: readonly string[]): Diagnostic[] {
  const names = words.map((word) => basename(word));
  const engine = names
    .slice(0, WRAPPERS.includes(names[0] ?? "") ? undefined : 1)
    .find((name) => ENGINES.test(name));
  const message = `A container inherits no variables from ${engine}, and can outlive it, so this lease will not confine it. Use "coremask acquire --name NAME" instead.`;
  return engine === undefined ? [] : [warning("container-client", message)];
}
