import { sharedCore } from "./instance.ts";
import type { KernelInput } from "./simulation.ts";

/** What one unit can hold at once. */
export interface UnitRoom {
  readonly threads: number;
  /** Threads are held in groups of this many. */
  readonly waveThreads: number;
  readonly blocks: number;
  readonly sharedBytes: number;
  /** Shared memory that the system takes in every block, and the grain to which the sum is rounded. */
  readonly reservedBytes: number;
  readonly sharedGrain: number;
}

/** 0 if not even one block does. A unit without a `room` runs one at a time. */
export function blocksThatFit(
  room: UnitRoom | undefined,
  {
    threads = 1,
    sharedBytes = 0,
    blocksPerUnit = 0,
  }: Pick<KernelInput, "threads" | "sharedBytes" | "blocksPerUnit">,
): number {
  if (room === undefined) return 1;
  const unit = [
    room.threads,
    room.waveThreads,
    room.blocks,
    room.sharedBytes,
    room.reservedBytes,
    room.sharedGrain,
  ];
  const { exports } = sharedCore<{ _blocksThatFit(...figures: number[]): number }>();
  return exports._blocksThatFit(threads, sharedBytes, blocksPerUnit, ...unit);
}
