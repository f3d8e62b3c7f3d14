import type { Diagnostic } from "../base/diagnostic.ts";
import { inputError } from "../base/errors.ts";
import { quote } from "../base/text.ts";
import type { KernelInput, NoteRecord, PolicyInput } from "../core/simulation.ts";
import type { Device } from "../device/device.ts";
import type { Mask } from "../mask/mask.ts";
import type { ControlValues } from "./control.ts";
import type { PlacedTenant } from "./planner.ts";

export interface RunKernel extends KernelInput {
  readonly name?: string;
  /** Its own, over those of its tenant. */
  readonly controls: ControlValues;
}

/** A tenant on the one device that is being simulated. It has at least one kernel. */
export interface RunTenant<D extends Device = Device> extends PlacedTenant<D> {
  readonly kernels: readonly RunKernel[];
  /** That of its slice of this device. */
  readonly mask: Mask | null;
}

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
  unitName(unit: number): string;
  /** What the trace should say of each launch of a kernel. */
  launchDetails?(stream: number, kernel: number): Readonly<Record<string, unknown>>;
  /** A run can bring any number of notes, so keep only a bounded digest. */
  onNote?(note: NoteRecord): TraceMark | undefined;
  /** @param figures What the policy's `writeSummary` wrote. */
  finish(figures: readonly number[]): RunReport;
}

/** What the simulator needs of a vendor. */
export interface Simulator<D extends Device = Device> {
  /** @throws InputError if a kernel could not run on the device. */
  begin(device: D, tenants: readonly RunTenant<D>[]): PolicyRun;
  /** True only if neither can ever hold the other up, so that a search may leave one out. */
  areIndependent(device: D, a: RunTenant<D>, b: RunTenant<D>): boolean;
  /** Whether a finding of the plan only repeats what the runs `found`, or contradicts what the model assumes. */
  isRedundant?(finding: Diagnostic, found: readonly Diagnostic[]): boolean;
  /** What backs the model of this device, and what it assumes, in a sentence or two. */
  evidence(device: D): string;
}

interface BlockLimits {
  readonly threads: number;
  readonly sharedBytes: number;
}

/** For devices whose units hold blocks by threads and shared memory. Refuses a block that fits on none. */
export function checkBlocks(device: Device, tenants: readonly RunTenant[], limits: BlockLimits): void {
  for (const { path: tenantPath, kernels } of tenants) {
    for (const [index, kernel] of kernels.entries()) {
      const path = `${tenantPath}.kernels[${index}]`;
      if (kernel.threads === undefined) {
        throw inputError("missing-member", `"threads" is required on ${quote(device.name)}.`, { path });
      }
      for (const member of ["threads", "sharedBytes"] as const) {
        if ((kernel[member] ?? 0) <= limits[member]) continue;
        const room = `${limits[member]} ${member === "threads" ? "threads" : "bytes of shared memory"}`;
        const message = `On ${quote(device.name)} a unit has room for ${room}, so such a block could never start.`;
        throw inputError("block-too-large", message, { path: `${path}.${member}` });
      }
    }
  }
}
