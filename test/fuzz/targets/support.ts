import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { CoremaskError } from "../../../src/index.ts";
import { coremask } from "../../support/cli.ts";
import { filesIn, fromRoot } from "../../support/root.ts";

export const textsIn = (folder, ending) =>
  filesIn(folder, ending)
    .sort()
    .map((path) => readFileSync(fromRoot(path), "utf8"));

/** Makes one choice for an input, and always the same. */
export const choiceFor = (input, choices) => choices[input.length % choices.length];

/** For a step after the input was accepted, where even a refusal is a fault. */
export function mustWork(action) {
  try {
    return action();
  } catch (cause) {
    throw cause instanceof CoremaskError ? new Error(`Its own output is refused: ${cause.message}`) : cause;
  }
}

/** Runs the command on a file, which takes the input through decoding and the result through rendering. */
export async function commandOn(content, ...args) {
  const folder = mkdtempSync(join(tmpdir(), "coremask-"));
  try {
    writeFileSync(join(folder, "input"), content);
    const { status, stdout, stderr } = await coremask([...args, join(folder, "input")]);
    if (status > 2 || stdout + stderr === "") throw new Error(`The command ended with ${status}`);
    if (/(?![\n\t])\p{Cc}/u.test(stdout + stderr)) throw new Error("The command printed a control character");
    if (status === 2) throw new CoremaskError("unreadable", "The command refused the file.");
    return { status };
  } finally {
    rmSync(folder, { recursive: true });
  }
}
