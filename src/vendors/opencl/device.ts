import type { Device } from "../../model/device.ts";
import type { HintName, Level } from "./hints.ts";

export const DEVICE_TYPES = ["gpu", "cpu", "accelerator", "custom"] as const;
export type DeviceType = (typeof DEVICE_TYPES)[number];

/** The ways to cut a device into sub-devices. */
export const SCHEMES = ["equally", "counts", "affinity", "names"] as const;
export type PartitionScheme = (typeof SCHEMES)[number];

export interface ClockStep {
  readonly mhz: number;
  /** The RPMh voltage level: a rank, not millivolts. */
  readonly corner?: number;
  /** The peak memory bandwidth voted for, in GB/s. Real bandwidth is higher, so use only ratios. */
  readonly memoryVote?: number;
  /** Only some speed bins of the chip have this step. */
  readonly binned?: boolean;
}

/** One OpenCL device. */
export interface OpenClDevice extends Device {
  readonly vendor: "opencl";
  readonly type: DeviceType;
  /** What is known of Adreno's clock and partitions applies only where this is set. */
  readonly family?: "adreno";
  /** The OpenCL version that it implements, such as `3.0`. */
  readonly version?: string;
  /** The hints whose extensions its driver lists. Absent if unknown. */
  readonly hints?: readonly HintName[];
  /** How it can be cut into sub-devices. Absent if unknown. */
  readonly partitions?: readonly PartitionScheme[];
  /** In ascending order. Absent if unknown. */
  readonly clocks?: readonly ClockStep[];
}

/** Undefined if the description does not say. */
export function supportsHint({ hints, version }: OpenClDevice, hint: HintName): boolean | undefined {
  // The extension is defined from OpenCL 1.1 on.
  return hint === "perfHint" && version === "1.0" ? false : hints?.includes(hint);
}

export interface ClockRange {
  readonly lowestMhz: number;
  readonly highestMhz: number;
}

/**
 * Where the clock is expected while only contexts of this level are busy, before thermal limits; null without a
 * table. `high` is a range only where the top step depends on the speed bin.
 */
export function clockRange({ clocks = [] }: OpenClDevice, level: Level): ClockRange | null {
  const [bottom] = clocks;
  const top = clocks.at(-1);
  if (bottom === undefined || top === undefined) return null;
  const lowest = level === "high" ? (clocks.findLast(({ binned }) => !binned) ?? bottom) : bottom;
  return { lowestMhz: lowest.mhz, highestMhz: (level === "low" ? bottom : top).mhz };
}

/** Those that every speed bin has. */
export function usableSteps(device: OpenClDevice): readonly ClockStep[] {
  const topMhz = clockRange(device, "high")?.lowestMhz;
  return device.clocks?.filter(({ mhz, binned }) => mhz === topMhz || !binned) ?? [];
}

/** "220 MHz", "220-680 MHz". */
export function rangeText({ lowestMhz, highestMhz }: ClockRange): string {
  return `${lowestMhz === highestMhz ? "" : `${lowestMhz}-`}${highestMhz} MHz`;
}
