// What the importer of profiler traces needs of a vendor.

import type { UnitRoom } from "../core/occupancy.ts";
import type { Device } from "../model/device.ts";

/** What a trace's `deviceProperties` say, in the terms of a description. */
export interface TracedCard {
  readonly title: string;
  readonly units: number;
  /** The compute capability, or the first two parts of a gfx version: "9.0", "9.4". */
  readonly architecture: string;
  readonly memoryBytes: number;
  readonly waveSize: number;
}

export interface Tracing<D extends Device = Device> {
  /**
   * Undefined if the card is not this vendor's. Vendors are asked in the registry's order.
   * @param card With the trace's `numSms` as its units.
   */
  recognise(card: TracedCard, properties: object): TracedCard | undefined;
  architectureOf(device: D): string | undefined;
  /**
   * The vendor's own members of a card that the catalogue lacks, the likeliest first.
   * @param relatives The catalogue's cards of the same architecture.
   */
  guessMembers(card: TracedCard, relatives: readonly D[]): object[];
  /** What such a description lacks, after "That does not give". */
  readonly untold: string;
  /** False if a kernel's GPU is numbered otherwise than the trace's list of devices. */
  readonly namesItsGpu: boolean;
  /** Whether a library's own streams can run outside the slice that a step was traced on. */
  readonly streamsEscape: boolean;
  /** The blocks that fit on a unit by their registers. Absent if traces do not show registers. */
  blocksByRegisters?(room: UnitRoom, threads: number, registers: number): number;
  /** The rounds in which the whole card runs so many blocks. */
  waves(device: D, blocks: number, blocksPerUnit: number): number;
}
