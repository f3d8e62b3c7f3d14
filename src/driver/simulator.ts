import type { Diagnostic } from "../base/diagnostic.ts";
import { inputError } from "../base/errors.ts";
import { Pacer, type Steps } from "../base/steps.ts";
import { quote } from "../base/text.ts";
import type { UnitRoom } from "../core/occupancy.ts";
import type { NoteRecord, PolicyInput } from "../core/simulation.ts";
import type { ControlValues } from "../model/control.ts";
import type { Device } from "../model/device.ts";
import type { Mask } from "../model/mask.ts";
import type { TenantOnGpu } from "../model/tenant.ts";

/** An instant, or a change of some quantity, to show in the trace. */
export interface TraceMark {
  readonly name: string;
  /** Makes it a counter. */
  readonly value?: number;
}

export interface RunReport {
  readonly diagnostics: readonly Diagnostic[];
  /** The vendor's own results for the device, such as `relativeEnergy`. */
  readonly figures?: Readonly<Record<string, number>>;
}

/** One device's run, from its vendor's side. Streams are numbered as the tenants that it was begun with. */
export interface PolicyRun {
  readonly policy: PolicyInput;
  /** By stream; higher is more urgent. Absent if all are alike. */
  readonly priorities?: readonly number[];
  /** From the end of a launch until the next one of its stream can start. */
  readonly launchGapUs?: number;
  unitName(unit: number): string;
  /** What the trace should say of each launch of a kernel. */
  launchDetails?(stream: number, kernel: number): Readonly<Record<string, unknown>>;
  /** A run can bring any number of notes, so keep only a bounded digest. */
  onNote?(note: NoteRecord): TraceMark | undefined;
  /** @param figures What the policy's `writeSummary` wrote. */
  finish(figures: readonly number[]): RunReport;
}

/** What the model of whole steps needs to know of a device. */
export interface StepTraits {
  /** Absent if a unit runs one block at a time, whatever its size. */
  readonly room?: UnitRoom;
  /** The most that one unit can load from memory, where an H200's SM is 1. */
  readonly unitWidth?: number;
  /** Between two kernels of a graph. */
  readonly gapUs?: number;
  /** What its profiler adds to a unit's time for each block. */
  readonly profilerBlockUs?: number;
  /** Whether its libraries launch one long block for each unit of the whole card, also on a slice. */
  readonly hasWholeCardGrids?: boolean;
  /** Whether real models were measured on it. */
  readonly isCalibrated?: boolean;
  /** Cards with the same one have units of the same speed. */
  readonly architecture?: string | undefined;
}

/** How the processes on one device take turns, where they do. */
export interface Turns {
  readonly turnUs: number;
  readonly switchUs: number;
  /** What a user should know when there are several. */
  warn(processes: number): Diagnostic;
}

/** What the simulator needs of a vendor. */
export interface Simulator<D extends Device = Device> {
  /** @throws InputError if a kernel could not run on the device. */
  begin(device: D, tenants: readonly TenantOnGpu<D>[]): Steps<PolicyRun>;
  /**
   * The units to which a tenant is sure to keep, or null. Tenants with none in common never hold each other up, unless
   * their processes take `turns`, so a search may leave one out.
   */
  confinementOf(device: D, tenant: TenantOnGpu<D>): Mask | null;
  /** Whether a finding of the plan only repeats what the runs `found`, or contradicts what the model assumes. */
  isRedundant?(finding: Diagnostic, found: readonly Diagnostic[]): boolean;
  stepTraits(device: D): StepTraits;
  /** In the model of whole steps; higher is more urgent. Absent if there are no priorities. */
  urgencyOf?(controls: ControlValues): number;
  readonly turns?: Turns | undefined;
  /** What backs the model of this device, and what it assumes, in a sentence or two. */
  evidence(device: D): string;
}

const KERNELS_CHECKED_AT_ONCE = 65_536;

/** For devices whose units hold blocks by threads and shared memory. Refuses a block that fits on none. */
export function* checkBlocks(
  device: Device,
  tenants: readonly Pick<TenantOnGpu, "path" | "kernels">[],
  { threads, waveThreads, sharedBytes, sharedGrain, reservedBytes }: UnitRoom,
): Steps<void> {
  const limits = {
    threads: threads - (threads % waveThreads),
    sharedBytes: sharedBytes - (sharedBytes % sharedGrain) - reservedBytes,
  };
  const pacer = new Pacer(KERNELS_CHECKED_AT_ONCE);
  for (const { path: tenantPath, kernels } of tenants) {
    for (const [index, kernel] of kernels.entries()) {
      if (pacer.isDue()) yield 0;
      const path = () => `${tenantPath}.kernels[${index}]`;
      if (kernel.threads === undefined) {
        throw inputError("missing-member", `"threads" is required on ${quote(device.name)}.`, {
          path: path(),
        });
      }
      for (const member of ["threads", "sharedBytes"] as const) {
        if ((kernel[member] ?? 0) <= limits[member]) continue;
        const room = `${limits[member]} ${member === "threads" ? "threads" : "bytes of shared memory"}`;
        const message = `On ${quote(device.name)} a unit has room for ${room}, so such a block could never start.`;
        throw inputError("block-too-large", message, { path: `${path()}.${member}` });
      }
    }
  }
}
