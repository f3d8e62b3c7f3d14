import { transfer } from "comlink";
import { type Chunks, pieces } from "../input/profile/bytes.ts";
import type { Pending } from "./pending.ts";
import type { Callbacks } from "./protocol.ts";
import { pack } from "./wire.ts";

/** Bounds each copy, however large the caller's chunks are. */
const PIECE_BYTES = 1024 * 1024;

async function* piecesOf(chunks: Chunks): AsyncGenerator<unknown> {
  for await (const chunk of chunks) yield* chunk instanceof Uint8Array ? pieces(chunk, PIECE_BYTES) : [chunk];
}

/** Lets the worker read a stream at its own pace. The stream is closed when the call ends, and its failure is the call's. */
export function pullFrom(chunks: Chunks, pending: Pending): Callbacks["pull"] {
  const source = piecesOf(chunks);
  pending.onEnd(() => void source.return(undefined).catch(() => {}));
  async function read() {
    try {
      const next = await source.next();
      if (next.done) return undefined;
      const { content, buffers } = pack(next.value);
      return transfer({ chunk: content }, buffers);
    } catch (failure) {
      pending.fail(failure);
      return undefined;
    }
  }
  // Reading starts before the call's turn, since a Node stream that fails with no reader ends the process.
  const ahead = [read()];
  return () => ahead.pop() ?? read();
}
