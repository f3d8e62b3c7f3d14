import { hashOf } from "../../base/numbers.ts";
import { Pacer, scaled } from "../../base/steps.ts";
import {
  type BlockRecord,
  CoreSimulation,
  type LaunchRecord,
  type RunSummary,
  type StreamCounts,
} from "../../core/simulation.ts";
import type { RunReport, Simulator } from "../../driver/simulator.ts";
import type { Device } from "../../model/device.ts";
import type { Step } from "../../model/scenario.ts";
import type { PlacedTenant, TenantOnGpu } from "../../model/tenant.ts";
import type { Observer } from "./observer.ts";

/** Events in one step: a few milliseconds of work. */
const STEP_EVENTS = 32_768;
/** An event can cost more the more tenants have masks of their own, so from here on steps have fewer. */
const FEW_TENANTS = 8;

/** What tenants are simulated on. */
export interface Testbed {
  readonly simulator: Simulator;
  readonly devices: readonly Device[];
  readonly seed: number;
}

export interface RunOptions {
  readonly onLaunch?: ((launch: LaunchRecord) => void) | undefined;
  readonly observers?: readonly Observer[];
  /** The observers hear only of so many tenants. The others are stand-ins. */
  readonly observed?: number;
  /** Ends the run early. */
  readonly isEnough?: (countsOf: (stream: number) => StreamCounts) => boolean;
}

export type GpuOutcome = RunSummary & RunReport & { readonly launchGapUs: number };

export const hasWork = ({ kernels, requests }: Pick<PlacedTenant, "kernels" | "requests">): boolean =>
  kernels.length > 0 || requests !== undefined;

/** How many of so many can be late, with the p99 still on time. */
export const mayMiss = (count: number): number => count - Math.ceil((count * 99) / 100);

export const launchesOf = ({ kernels }: Pick<Step, "kernels">): number =>
  kernels.reduce((sum, { count }) => sum + count, 0);

export const blocksOf = ({ kernels }: PlacedTenant): number =>
  kernels.reduce((sum, { blocks, count }) => sum + blocks * count, 0);

/** Those that have a slice of the GPU. */
export function tenantsOn(gpu: number, tenants: readonly PlacedTenant[]): TenantOnGpu[] {
  return tenants.flatMap((tenant) => {
    const slice = tenant.slices.find((candidate) => candidate.gpu === gpu);
    return slice ? [{ ...tenant, slices: [slice], mask: slice.mask }] : [];
  });
}

/** A tenant's draws follow its name, so they stay the same when others come, go or move. */
export const seedOf = (name: string): number => hashOf(name.normalize());

/** Simulates one GPU, yielding the number of blocks that have ended after each step. */
export function* runGpu(
  { simulator, devices, seed }: Testbed,
  gpu: number,
  tenants: readonly TenantOnGpu[],
  { onLaunch, observers = [], observed = tenants.length, isEnough }: RunOptions = {},
): Generator<number, GpuOutcome> {
  const run = yield* simulator.begin(devices[gpu] as Device, tenants);
  const streams = tenants.map(({ name, kernels, deadlineUs = 0 }, index) => ({
    seed: seedOf(name),
    priority: run.priorities?.[index] ?? 0,
    deadlineUs,
    kernels,
  }));
  const watching = observers.map((observer) => observer.forGpu(gpu, tenants.slice(0, observed), run));
  const tellLaunch = (launch: LaunchRecord): void => {
    onLaunch?.(launch);
    if (launch.stream < observed) for (const observer of watching) observer.launch(launch);
  };
  const tellBlock = (block: BlockRecord): void => {
    if (block.stream < observed) for (const observer of watching) observer.block(block);
  };
  const simulation = yield* CoreSimulation.begin(streams, run.policy, seed, {
    onLaunch: onLaunch || watching.length > 0 ? tellLaunch : undefined,
    onBlock: watching.length > 0 ? tellBlock : undefined,
    onNote(note) {
      const mark = run.onNote?.(note);
      if (mark !== undefined) for (const observer of watching) observer.mark(mark, note);
    },
  });
  const budget = Math.ceil(STEP_EVENTS * Math.min(1, FEW_TENANTS / tenants.length));
  // Asking for the progress takes a look at every tenant.
  const pacer = new Pacer(STEP_EVENTS);
  let blocksEnded = 0;
  // The last step yields too, or a search of many short runs could not be cancelled.
  for (let isRunning = true; isRunning; ) {
    isRunning = yield* scaled(simulation.step(budget), () => blocksEnded);
    isRunning &&= !isEnough?.(simulation.progress().countsOf);
    if (pacer.isDue(budget) || !isRunning) ({ blocksEnded } = simulation.progress());
    yield blocksEnded;
  }
  const { figures, ...summary } = simulation.finish();
  return { ...summary, ...run.finish(figures), launchGapUs: run.launchGapUs ?? 0 };
}
