import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { checkText } from "../../base/arguments.ts";
import { type InputError, inputError } from "../../base/errors.ts";
import { checkInteger } from "../../base/limits.ts";
import { quote } from "../../base/text.ts";
import { splitEnvironment } from "./read.ts";

function isZombie(directory: string): boolean {
  try {
    return /^State:\s*[ZX]/m.test(readFileSync(join(directory, "status"), "utf8"));
  } catch {
    return false;
  }
}

function noEnvironment(pid: number, directory: string): InputError {
  const reason = isZombie(directory)
    ? "it has exited, and is a zombie until its parent collects it"
    : "it is a kernel thread, or was started with an empty one";
  return inputError("empty-environment", `Process ${pid} has no environment: ${reason}.`);
}

function explainFailure(cause: unknown, pid: number, procRoot: string): InputError {
  const code = (cause as NodeJS.ErrnoException).code;
  const directory = join(procRoot, String(pid));
  // Linux answers a zombie's environment with EACCES or ESRCH, depending on its version.
  if (isZombie(directory) || (code === "ESRCH" && existsSync(directory)))
    return noEnvironment(pid, directory);
  if (code === "EACCES" || code === "EPERM") {
    const message = `You may not read the environment of process ${pid}. Run this as the process's user, or as root.`;
    return inputError("process-forbidden", message);
  }
  if (!existsSync(procRoot)) {
    const message = `Reading another process's environment needs Linux, and there is no ${quote(procRoot)} here.`;
    return inputError("no-proc-filesystem", message);
  }
  if (!existsSync(directory)) {
    const message = `There is no process ${pid}. A process has different ids inside and outside a container.`;
    return inputError("no-such-process", message);
  }
  return inputError("unreadable-process", `The environment of process ${pid} cannot be read (${code}).`);
}

/**
 * The environment that a process was started with. Linux does not show what it has set since,
 * as with Python's `os.environ`.
 */
export function readProcessEnvironment(pid: number, procRoot = "/proc"): Record<string, string> {
  checkText("A path", procRoot);
  const directory = join(procRoot, String(checkInteger("A process id", pid, 1, 2 ** 31 - 1)));
  let dump: string;
  try {
    dump = readFileSync(join(directory, "environ"), "utf8");
  } catch (cause) {
    throw explainFailure(cause, pid, procRoot);
  }
  const environment = splitEnvironment(dump);
  if (Object.keys(environment).length === 0) throw noEnvironment(pid, directory);
  return environment;
}
