import type { Device } from "../../model/device.ts";

/** One AMD GPU as the runtime sees it: a whole card, one GCD, or one partition. */
export interface AmdDevice extends Device {
  readonly vendor: "amd";
  /** The instruction set, such as `gfx942`. Old kernels do not report it. */
  readonly gfx?: string;
  /** XCCs. */
  readonly dies: number;
  /** Working shader engines on each die. */
  readonly enginesPerDie: number;
  readonly arraysPerEngine: number;
  /** True from gfx10 on, where CUs come in pairs: work-group processors (WGPs). */
  readonly wgp: boolean;
  /**
   * This very chip's working CUs, indexed `[die][engine][array]`.
   * Without it, figures hold for the worst way in which the chip may have been harvested.
   */
  readonly cusPerArray?: readonly (readonly (readonly number[])[])[];
  /** `GPU-` and 16 lower-case hex digits, as `ROCR_VISIBLE_DEVICES` takes it. */
  readonly uuid?: string;
  /** `domain:bus:device.function`, such as `0000:c1:00.0`. */
  readonly pci?: string;
  /** N in `/dev/dri/renderDN`. It can change when the host restarts or the card is partitioned. */
  readonly renderMinor?: number;
  /** Threads in a wave. */
  readonly waveSize?: number;
  readonly wavesPerCu?: number;
  /** Shared memory (LDS) on each CU. */
  readonly ldsBytes?: number;
  /** True if it is reached through WSL, where masks do nothing. */
  readonly wsl?: boolean;
}
