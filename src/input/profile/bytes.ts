// From the chunks of a file, packed or not, to its text.
import { CoremaskError, type InputError, inputError, invalidArgument } from "../../base/errors.ts";
import { decoderFor } from "../../base/file-text.ts";
import { limits } from "../../base/limits.ts";
import { inBytes, show } from "../../base/text.ts";

export type Chunks = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

/** Enough to tell gzip or a byte-order mark. */
const MAGIC_BYTES = 4;
/** Bounds each decoded string, however large the caller's chunks are. */
const TEXT_PIECE_BYTES = 64 * 1024;
/** Deflate expands at most about 1,000 times, so this bounds what one write leaves queued. */
const PACKED_PIECE_BYTES = 16 * 1024;

export const isGzip = (start: Uint8Array): boolean => start[0] === 0x1f && start[1] === 0x8b;

export function tooLarge(isUnpacked: boolean): InputError {
  return inputError(
    "limit-exceeded",
    `The trace${isUnpacked ? ", once unpacked," : ""} is larger than the limit of ${inBytes(limits.traceBytes)}. Record fewer steps, or without with_stack.`,
  );
}

export const isChunks = (value: unknown): value is Chunks =>
  typeof value === "object" &&
  value !== null &&
  !ArrayBuffer.isView(value) &&
  (Symbol.asyncIterator in value || Symbol.iterator in value);

export function* pieces(chunk: Uint8Array, size: number): Generator<Uint8Array> {
  for (let at = 0; at < chunk.length; at += size) yield chunk.subarray(at, at + size);
}

/** The same bytes within the limit, with the magic ones in the first chunk. */
async function* checked(chunks: Chunks, isUnpacked: boolean): AsyncGenerator<Uint8Array> {
  let total = 0;
  let start: number[] = [];
  for await (const chunk of chunks) {
    if (!ArrayBuffer.isView(chunk))
      throw invalidArgument(`Each chunk of a trace must be a Uint8Array, not ${show(chunk)}.`);
    const missing = Math.max(0, MAGIC_BYTES - total);
    total += chunk.length;
    if (total > limits.traceBytes) throw tooLarge(isUnpacked);
    start.push(...chunk.subarray(0, missing));
    if (start.length === MAGIC_BYTES) {
      yield Uint8Array.from(start);
      start = [];
    }
    if (chunk.length > missing) yield chunk.subarray(missing);
  }
  if (start.length > 0) yield Uint8Array.from(start);
}

async function* gunzipped(chunks: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  const { readable, writable } = new DecompressionStream("gzip");
  const reader = readable.getReader();
  const writer = writable.getWriter();
  let sourceFailure: { readonly cause: unknown } | undefined;
  let packedBytes = 0;

  // Each write is awaited, because a pipe in Node would queue thousands of chunks.
  async function feed(): Promise<void> {
    const succeeds = (write: Promise<void>) => write.then(() => true).catch(() => false);
    try {
      for await (const chunk of chunks) {
        for (const piece of pieces(chunk, PACKED_PIECE_BYTES)) {
          packedBytes += piece.length;
          // A copy, since the source may reuse its buffer. The reader reports a failed write.
          if (!(await succeeds(writer.write(new Uint8Array(piece))))) return;
        }
      }
      await succeeds(writer.close());
    } catch (cause) {
      sourceFailure = { cause };
      await succeeds(writer.abort(cause));
    }
  }

  void feed();
  try {
    for (let next = await reader.read(); !next.done; next = await reader.read()) yield next.value;
  } catch (cause) {
    if (cause instanceof CoremaskError) throw cause;
    if (sourceFailure === undefined) {
      const message = `The gzip data is cut short or damaged within its first ${packedBytes} bytes. Copy or record the trace again.`;
      throw inputError("damaged-archive", message);
    }
  } finally {
    await reader.cancel().catch(() => {});
  }
  if (sourceFailure !== undefined) throw sourceFailure.cause;
}

/** A trace's bytes, unpacked if they are gzip. */
async function* unpacked(chunks: Chunks): AsyncGenerator<Uint8Array> {
  const source = checked(chunks, false);
  const first = await source.next();
  if (first.done) return;
  const start = first.value;
  async function* whole(): AsyncGenerator<Uint8Array> {
    try {
      yield start;
      yield* source;
    } finally {
      await source.return(undefined);
    }
  }
  yield* isGzip(start) ? checked(gunzipped(whole()), true) : whole();
}

/** Decodes chunks in turn. Invalid bytes become U+FFFD, because PyTorch writes some into the names of Python frames. */
export function textDecoder(): (chunk: Uint8Array) => Generator<string> {
  let decoder: TextDecoder | undefined;
  return function* (chunk) {
    decoder ??= decoderFor(chunk);
    for (const piece of pieces(chunk, TEXT_PIECE_BYTES)) yield decoder.decode(piece, { stream: true });
  };
}

export async function* textOf(chunks: Chunks): AsyncGenerator<string> {
  const decode = textDecoder();
  for await (const chunk of unpacked(chunks)) yield* decode(chunk);
}
