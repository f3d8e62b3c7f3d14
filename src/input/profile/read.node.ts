import { createReadStream, readFileSync, statSync } from "node:fs";
import { open, stat } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import { createGunzip, gunzipSync } from "node:zlib";
import { checkText } from "../../base/arguments.ts";
import { InputError, inputError } from "../../base/errors.ts";
import { limits } from "../../base/limits.ts";
import { fileError, inFile, systemCode } from "../../base/read-file.node.ts";
import { validate } from "../../base/validate.ts";
import type { TraceFile } from "../../model/scenario.ts";
import { profileSchema } from "../scenario/schema.ts";
import { isGzip, textDecoder, tooLarge } from "./bytes.ts";
import {
  checkProfileOptions,
  type ImportedProfile,
  type ProfileOptions,
  profileOf,
  readTrace,
  type SizedTrace,
} from "./import.ts";
import { TraceReader } from "./trace.ts";

const CHUNK_BYTES = 1024 * 1024;

const streamOf = (path: string) => createReadStream(path, { highWaterMark: CHUNK_BYTES });

/** What a gzip file's last four bytes give as its unpacked size, modulo 4 GiB. 0 for other files. */
async function claimedBytes(path: string, size: number): Promise<number> {
  const file = await open(path);
  try {
    const readAt = async (position: number) => (await file.read(Buffer.alloc(4), 0, 4, position)).buffer;
    return isGzip(await readAt(0)) ? (await readAt(Math.max(0, size - 4))).readUInt32LE() : 0;
  } finally {
    await file.close();
  }
}

/** Several times faster than an import, which is left to report any damage. */
async function unpacksPastLimit(path: string): Promise<boolean> {
  let total = 0;
  const count = async (chunks: AsyncIterable<Uint8Array>) => {
    for await (const { length } of chunks) {
      total += length;
      if (total > limits.traceBytes) return;
    }
  };
  await pipeline(streamOf(path), createGunzip({ chunkSize: CHUNK_BYTES }), count).catch(() => {});
  return total > limits.traceBytes;
}

async function* chunksOf(path: string): AsyncGenerator<Uint8Array> {
  if (path === "-") return yield* process.stdin;
  const status = await stat(path);
  if (status.size > limits.traceBytes) throw tooLarge(false);
  // A file that was cut short claims any size, so the claim alone is no reason to refuse it.
  const isSuspect = status.isFile() && (await claimedBytes(path, status.size)) > limits.traceBytes;
  if (isSuspect && (await unpacksPastLimit(path))) throw tooLarge(true);
  yield* streamOf(path);
}

function named(path: string, cause: unknown): never {
  if (!(cause instanceof InputError) && systemCode(cause) !== undefined) throw fileError(path, cause);
  throw inFile(path, cause);
}

export const traceFilesOf = (traces: string | readonly TraceFile[]): readonly TraceFile[] =>
  typeof traces === "string" ? [{ path: traces }] : traces;

/**
 * `importProfile` of a file, a pipe or, for `-`, standard input; or of several traces of one step, on slices of different
 * sizes, which give a far better prediction. Every error about a trace names its file.
 */
export async function readProfile(
  traces: string | readonly TraceFile[],
  options: ProfileOptions = {},
): Promise<ImportedProfile> {
  if (Array.isArray(traces)) validate(profileSchema(), traces, "traces");
  else checkText("A path", traces);
  checkProfileOptions(options);
  const read: SizedTrace[] = [];
  for (const { path, units } of traceFilesOf(traces))
    read.push({ ...(await readTrace(chunksOf(path), options).catch((cause) => named(path, cause))), units });
  return profileOf(read, options);
}

function unpackedSync(path: string): Uint8Array {
  if (statSync(path).size >= limits.traceBytes) throw tooLarge(false);
  const bytes = readFileSync(path);
  try {
    return isGzip(bytes) ? gunzipSync(bytes, { maxOutputLength: limits.traceBytes }) : bytes;
  } catch (cause) {
    if (systemCode(cause) === "ERR_BUFFER_TOO_LARGE") throw tooLarge(true);
    throw inputError(
      "damaged-archive",
      "The gzip data is cut short or damaged. Copy or record the trace again.",
    );
  }
}

/** For a scenario file, which is read in one go. It holds each whole trace in memory. */
export function readProfileSync(files: readonly TraceFile[], options: ProfileOptions): ImportedProfile {
  const read = files.map(({ path, units }): SizedTrace => {
    try {
      const reader = new TraceReader(options);
      for (const text of textDecoder()(unpackedSync(path))) reader.push(text);
      return { ...reader.end(), units };
    } catch (cause) {
      return named(path, cause);
    }
  });
  return profileOf(read, options);
}
