import { createReadStream } from "node:fs";
import { open, stat } from "node:fs/promises";
import { pipeline } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import { checkText } from "../base/arguments.ts";
import { InputError } from "../base/errors.ts";
import { limits } from "../base/limits.ts";
import { fileError, namingFile, systemCode } from "../base/read-file.node.ts";
import { isGzip, tooLarge } from "./bytes.ts";
import { type ImportedProfile, importProfile, type ProfileOptions } from "./import.ts";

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

/** `importProfile` of a file, a pipe or, for `-`, standard input. Every error about the trace names the file. */
export async function readProfile(path: string, options: ProfileOptions = {}): Promise<ImportedProfile> {
  checkText("A path", path);
  try {
    return await importProfile(chunksOf(path), options);
  } catch (cause) {
    if (!(cause instanceof InputError) && systemCode(cause) !== undefined) throw fileError(path, cause);
    return namingFile(path, () => {
      throw cause;
    });
  }
}
