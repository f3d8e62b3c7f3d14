import { closeSync, openSync, readSync } from "node:fs";
import { type InputError, inputError, revised } from "./errors.ts";
import { decodeText } from "./file-text.ts";
import { limits } from "./limits.ts";
import { printable } from "./text.ts";

const STANDARD_INPUT = 0;
const CHUNK_BYTES = 64 * 1024;
const RETRY_MILLISECONDS = 5;

/** The text of a file, a pipe or, for `-`, standard input. Every error names the file. */
export function readTextFile(path: string, limitBytes: number = limits.fileBytes): string {
  const bytes = readBytes(path, limitBytes);
  return namingFile(path, () => decodeText(bytes));
}

/** Runs `read`, and adds the file's name to each problem of an `InputError` that it throws. */
export function namingFile<T>(path: string, read: () => T): T {
  try {
    return read();
  } catch (cause) {
    throw inFile(path, cause);
  }
}

/** What `namingFile` throws in place of `cause`. */
export const inFile = (path: string, cause: unknown): unknown =>
  revised(cause, (problems) =>
    problems.map((problem) => ({ ...problem, message: `${problem.message} (In ${fileLabel(path)}.)` })),
  );

/** A path for a message, in full. */
export function fileLabel(path: string): string {
  return path === "-" ? "standard input" : `"${printable(path)}"`;
}

/** `ENOENT` and the like. */
export function systemCode(cause: unknown): string | undefined {
  return cause instanceof Error && "code" in cause ? String(cause.code) : undefined;
}

const REASONS: Readonly<Record<string, string>> = {
  EACCES: "permission was denied",
  EADDRINUSE: "it is in use",
  EDQUOT: "the disk quota is used up",
  EEXIST: "it exists already",
  EFBIG: "the limit on a file's size was reached",
  EISDIR: "it is a folder",
  ENOENT: "its folder does not exist",
  ENOSPC: "the disk is full",
  ENOTDIR: "a file stands where its path needs a folder",
  EPERM: "permission was denied",
  EROFS: "the file system is read-only",
};

/** Why the system would not make or write something, as a clause. */
export function systemReason(cause: unknown): string {
  const code = systemCode(cause);
  return REASONS[code ?? ""] ?? `the system reports ${code}`;
}

/** The `InputError` for a failed file operation. */
export function fileError(path: string, cause: unknown): InputError {
  const file = fileLabel(path);
  const code = systemCode(cause);
  switch (code) {
    case "ENOENT":
    case "ENOTDIR":
      return inputError("file-not-found", `There is no file ${file}.`);
    case "EISDIR":
      return inputError("not-a-file", `Cannot read ${file}: it is a folder, not a file.`);
    case "EACCES":
    case "EPERM":
      return inputError("file-forbidden", `Cannot read ${file}: permission denied.`);
    default:
      return inputError("file-unreadable", `Cannot read ${file}: the system reports ${code ?? cause}.`);
  }
}

// Pipes and the files of /proc and /sys report no true size, so only reading finds their end.
function readBytes(path: string, limitBytes: number): Uint8Array {
  let descriptor: number | undefined;
  const chunk = Buffer.allocUnsafe(CHUNK_BYTES);
  const chunks: Buffer[] = [];
  let total = 0;
  try {
    descriptor = path === "-" ? STANDARD_INPUT : openSync(path, "r");
    while (total <= limitBytes) {
      const count = readChunk(descriptor, chunk);
      if (count === 0) return Buffer.concat(chunks);
      chunks.push(Buffer.from(chunk.subarray(0, count)));
      total += count;
    }
  } catch (cause) {
    throw fileError(path, cause);
  } finally {
    if (descriptor !== undefined && path !== "-") closeSync(descriptor);
  }
  const limit = limitBytes % 2 ** 20 === 0 ? `${limitBytes / 2 ** 20} MiB` : `${limitBytes} bytes`;
  throw inputError(
    "limit-exceeded",
    `Cannot read ${fileLabel(path)}: it is larger than the limit of ${limit}.`,
  );
}

function readChunk(descriptor: number, chunk: Buffer): number {
  for (;;) {
    try {
      return readSync(descriptor, chunk);
    } catch (cause) {
      // Windows reports the end of a pipe as an error.
      if (systemCode(cause) === "EOF") return 0;
      // An inherited pipe may be non-blocking, and its writer slow.
      if (systemCode(cause) !== "EAGAIN") throw cause;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, RETRY_MILLISECONDS);
    }
  }
}
