// Node reports a child that a real-time signal killed as one that exited with 0, so its status is read before Node reaps it.
//
// Signals reach the event loop through a pipe, which libuv reads after every other descriptor that is ready. A second
// reader of that pipe is woken first. Its buffer is empty, so it takes nothing, and fails with ENOBUFS.

import { constants, openSync } from "node:fs";
import { type OnReadOpts, Socket, type SocketConstructorOpts } from "node:net";
import { attempt, statOf } from "../../base/system.node.ts";

const SIGNAL_BITS = 0x7f;

/** @returns A function that stops watching, and gives the number of the signal that killed the child, or 0. */
export function watchDeath(pid: number, signalPipes: readonly number[]): () => number {
  const readers = new Set<Socket>();
  let signal = 0;
  const listen = (pipe: number): void => {
    const fd = attempt(() => openSync(`/proc/self/fd/${pipe}`, constants.O_NONBLOCK));
    if (fd === undefined) return;
    const onread: OnReadOpts = { buffer: Buffer.alloc(0), callback: () => true };
    const reader = new Socket({ fd, writable: false, onread } as SocketConstructorOpts);
    readers.add(reader);
    reader.on("error", () => {
      const stat = statOf(pid);
      if (stat?.hasEnded) signal = stat.waitStatus & SIGNAL_BITS;
    });
    reader.on("close", () => readers.delete(reader) && listen(pipe));
  };
  signalPipes.forEach(listen);
  return () => {
    for (const reader of readers) reader.destroy();
    readers.clear();
    return signal;
  };
}
