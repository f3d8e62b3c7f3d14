import { closeSync, openSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { inputError } from "../base/errors.ts";
import { fileLabel, systemCode, systemReason } from "../base/read-file.node.ts";

/** Turns the system's failure to write `path` into an `InputError`. */
export function writing<Result>(path: string, write: () => Result): Result {
  try {
    return write();
  } catch (cause) {
    if (systemCode(cause) === undefined) throw cause;
    throw inputError("unwritable-file", `${fileLabel(path)} was not written: ${systemReason(cause)}.`);
  }
}

/** A reader such as `head` may close a pipe early, which is no fault. */
function writeUnlessClosed(file: number, text: string): void {
  try {
    writeFileSync(file, text);
  } catch (cause) {
    if (systemCode(cause) !== "EPIPE") throw cause;
  }
}

/** Writes a file piece by piece. What was there before stays until all has been written. */
export async function writeInPieces<Result>(
  path: string,
  produce: (write: (text: string) => void) => Promise<Result>,
): Promise<Result> {
  // A pipe or a device must be written to, not replaced.
  const isReplaceable = writing(path, () => statSync(path, { throwIfNoEntry: false })?.isFile() ?? true);
  const draft = isReplaceable ? `${path}.${process.pid}.part` : path;
  const file = writing(path, () => openSync(draft, "w"));
  try {
    const result = await produce((text) => writing(path, () => writeUnlessClosed(file, text))).finally(() =>
      closeSync(file),
    );
    if (isReplaceable) writing(path, () => renameSync(draft, path));
    return result;
  } finally {
    if (isReplaceable) rmSync(draft, { force: true });
  }
}
