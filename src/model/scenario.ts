import type { ControlValues, KernelControls, ScenarioControls, TenantControls } from "./control.ts";
import type { Device } from "./device.ts";
import type { Mask } from "./mask.ts";
import type { SavedDevices } from "./saved-devices.ts";
import type { LeasedSlice } from "./slice.ts";

/** Who shares which devices. `plan` and `simulate` take the same object. */
export interface Scenario extends ScenarioControls {
  /** Lets an editor check the file. coremask ignores it. */
  readonly $schema?: string;
  /** The version of this format. Missing means 1. */
  readonly version?: 1;
  /**
   * A catalogue name such as `mi300x`, a description, a list of them, or saved devices.
   * In a file it may also be a path, relative to that file.
   */
  readonly device: string | Device | readonly Device[] | SavedDevices;
  /** How many of `device` there are. Defaults to 1, or to as many as `device` lists. */
  readonly gpus?: number;
  /** Fixes every random draw of a simulation. Defaults to 0. */
  readonly seed?: number;
  /** Slices that others hold, as in the `slices` of leases. The plan avoids their units and memory. */
  readonly held?: readonly LeasedSlice[];
  /** From 1 to 1,024, each with a name of its own. */
  readonly tenants: readonly Tenant[];
}

/**
 * One in-order stream of work. It asks with at most one of `units`, `share`, `mask` and `targetP99Us`.
 * With none it shares the whole device.
 */
export interface Tenant extends TenantControls {
  readonly name: string;
  /** At least this many effective units, on each GPU that it uses. */
  readonly units?: number;
  /** A part of a device: `"25%"`, `"1/3"`, a number above 0 and up to 1, or `"rest"` for what is left. */
  readonly share?: string | number;
  /** Exactly these units, as ranges (`"0-15,32-47"`) or hex (`"0xff00"`). It may overlap another. */
  readonly mask?: string;
  /** The 99th percentile of latency that its requests, or without any its launches, must meet, in microseconds. */
  readonly targetP99Us?: number;
  /** A simulation counts the requests or launches that take longer than this. Defaults to `targetP99Us`. */
  readonly deadlineUs?: number;
  /** Pins it to the GPU with this index, counted from 0. */
  readonly gpu?: number;
  /** Spans this many GPUs with equal slices, as tensor parallelism needs. Defaults to 1. */
  readonly gpus?: number;
  /** Its need on each GPU: bytes, or text such as `"20GiB"`. It guides placement, and `apply` books it. */
  readonly memory?: number | string;
  /** Tenants are streams of one process unless they name different ones. */
  readonly process?: string | number;
  readonly kernels?: readonly Kernel[];
  /** With this, `kernels` are one step of a model, and latencies are those of requests. */
  readonly requests?: Requests;
  /** The time of one step alone on slices of a few sizes. It needs no kernels. */
  readonly measured?: readonly MeasuredStep[];
  /** In a file only: the path of a profiler trace, or traces of one step on slices of several sizes. */
  readonly profile?: string | readonly TraceFile[];
  /** Where the kernels' `tracedUs` come from. */
  readonly traced?: Traced;
  /** True leaves out the host's launch times, as a CUDA or HIP graph does. */
  readonly graph?: boolean;
}

/** With neither `perSecond` nor `atUs`, each request follows the last one's end. */
export interface Requests {
  readonly perSecond?: number;
  /** With `perSecond`. Defaults to `poisson`. */
  readonly arrivals?: "periodic" | "poisson";
  /** Without it, 5,000 requests count, and more follow for as long as a neighbour has some. */
  readonly count?: number;
  /** Each arrival, as from a log. */
  readonly atUs?: readonly number[];
  /** The steps in a request. Defaults to 1. */
  readonly steps?: number;
}

export interface MeasuredStep {
  /** Effective units. */
  readonly units: number;
  readonly us: number;
}

export interface TraceFile {
  readonly path: string;
  /** The effective units of the slice that it was recorded on, which no trace shows. Defaults to the whole card. */
  readonly units?: number;
}

export interface Traced {
  /** The card's name. One that the catalogue lacks is taken to be the scenario's. */
  readonly device?: string;
  /** The effective units of each trace, the most first. */
  readonly units: readonly number[];
  /** How many times slower the host launched under the profiler. Defaults to 1. */
  readonly hostOverhead?: number;
  /** True if the trace lacked the grids of much of the work. */
  readonly guessedGrids?: boolean;
  /** True if its streams ran outside the slice that it was traced on. It is then predicted to share the whole card. */
  readonly escapes?: boolean;
}

/** A kernel, launched once or repeatedly. Times are in microseconds. */
export interface Kernel extends KernelControls {
  /** Shown in traces. */
  readonly name?: string;
  /** Thread blocks (work-groups) in each launch. */
  readonly blocks: number;
  /** Threads in each block. A device whose cores run one block at a time needs none. */
  readonly threads?: number;
  /** Shared memory (LDS) of each block. */
  readonly sharedBytes?: number;
  /** The most of its blocks that fit on one unit, where something else, such as registers, is the limit. */
  readonly blocksPerUnit?: number;
  /** How long one block runs. */
  readonly blockUs: number;
  /** Each block's time varies evenly by up to this fraction either way. */
  readonly blockJitter?: number;
  /** When the first launch is submitted; in a step, from the step's start. Defaults to 0. */
  readonly atUs?: number;
  /** The time between submissions. Without it, each repeat follows the last one's end. */
  readonly everyUs?: number;
  /** With `poisson`, the times between submissions are random, and `everyUs` is their mean. */
  readonly arrivals?: "periodic" | "poisson";
  /** Without `everyUs`: the time from one launch's end to the next one's submission. */
  readonly pauseUs?: number;
  /** Each submission is late by a random time of up to this. */
  readonly jitterUs?: number;
  /** Launches. Defaults to 1. */
  readonly count?: number;

  // The members below count only in a step.
  /** Its duration in each of the tenant's traces. A step goes by these, and not by `blockUs`. */
  readonly tracedUs?: readonly number[];
  /** What it reads and writes in the card's memory. */
  readonly bytes?: number;
  /** A kernel that streams through memory, a copy or memset on the card, or a transfer over the bus. */
  readonly kind?: "streaming" | "copy" | "transfer";
  /** Launches of different streams may overlap. Defaults to 0. */
  readonly stream?: number;
  /** The indexes of earlier kernels that must end before it starts. */
  readonly after?: readonly number[];
  /** The host waits for all earlier kernels, and launches this one so much later. */
  readonly afterWaitUs?: number;
}

/** Where a tenant stays whose GPUs are given, and whose masks may differ among them. */
export interface Place {
  readonly gpu: number;
  readonly mask: Mask;
}

/** What a tenant asks for, on each GPU that it uses. */
export type Ask =
  | { readonly kind: "units"; readonly units: number }
  | { readonly kind: "share"; readonly fraction: number }
  | { readonly kind: "rest" }
  | { readonly kind: "mask"; readonly mask: Mask; readonly places?: readonly Place[] }
  | { readonly kind: "target"; readonly p99Us: number }
  | { readonly kind: "whole" };

/** A scenario that makes sense, with its devices looked up and its defaults filled in. */
export interface CheckedScenario {
  /** One for each GPU. */
  readonly devices: readonly Device[];
  readonly controls: ControlValues;
  readonly seed: number;
  readonly held: readonly LeasedSlice[];
  readonly tenants: readonly CheckedTenant[];
}

export interface CheckedTenant {
  readonly name: string;
  readonly ask: Ask;
  /** An index into `devices`. Present only where `gpus` is 1. */
  readonly gpu?: number;
  /** From 1 to the number of devices. */
  readonly gpus: number;
  /** On each GPU; 0 for no stated need. */
  readonly memoryBytes: number;
  readonly deadlineUs?: number;
  /** Empty for the default process. */
  readonly process: string;
  readonly controls: ControlValues;
  readonly kernels: readonly CheckedKernel[];
  readonly requests?: CheckedRequests | undefined;
}

export type Pace =
  | { readonly arrivals: "back-to-back" }
  | { readonly arrivals: "periodic" | "poisson"; readonly perSecond: number }
  | { readonly arrivals: "logged"; readonly atUs: Float64Array };

export interface CheckedRequests {
  readonly pace: Pace;
  readonly count: number;
  /** Whether it goes on past `count`, while any neighbour has requests that count. */
  readonly isEndless: boolean;
  readonly steps: number;
  readonly step: Step;
}

/** All that is known of one step. It has kernels or measured times, or both. */
export interface Step {
  readonly kernels: readonly Omit<CheckedKernel, "controls">[];
  /** The most units first. */
  readonly measured: readonly MeasuredStep[];
  readonly traced?: Traced | undefined;
  readonly graph: boolean;
}

export interface CheckedKernel extends Omit<Kernel, keyof KernelControls> {
  /** Its own, without those of its tenant. */
  readonly controls: ControlValues;
  readonly atUs: number;
  readonly count: number;
}
