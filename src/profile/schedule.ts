// Writes launches as a scenario's kernels: one by one, or as a repeating step.

import { type Diagnostic, info, warning } from "../base/diagnostic.ts";
import { toNanosecond } from "../base/numbers.ts";
import { counted } from "../base/text.ts";
import type { Kernel } from "../scenario/scenario.ts";
import type { Launch } from "./launches.ts";
import { median, type Repetition, stepsOf, totalUs } from "./steps.ts";

export interface Pace {
  /** Submits the step this often, in microseconds, and not as recorded. */
  readonly everyUs?: number;
  /** Submits the step this many times. */
  readonly count?: number;
}

export interface Schedule {
  readonly kernels: readonly Kernel[];
  readonly diagnostics: readonly Diagnostic[];
}

/** A trace's resolution. Older ones count whole microseconds, so a duration can be 0. */
const NANOSECOND = 0.001;
/** Recorded periods this many times apart are not one pace. */
const UNEVEN = 2;

function kernelOf({ shape, durationUs }: Launch, atUs: number): Kernel {
  const blockUs = Number((Math.max(NANOSECOND, durationUs) / shape.waves).toPrecision(6));
  return { ...shape.members, blockUs, atUs: toNanosecond(atUs) };
}

const startOf = (launches: readonly Launch[]) => launches[0]?.submitUs ?? 0;

function oneByOne(launches: readonly Launch[], fromUs: number): Kernel[] {
  return launches.map((launch) => kernelOf(launch, fromUs + (launch.submitUs - startOf(launches))));
}

/** With submissions counted from the step's first. */
function medianStep(steps: readonly (readonly Launch[])[]): Launch[] {
  return (steps[0] ?? []).map(({ shape }, index) => ({
    shape,
    submitUs: toNanosecond(median(steps.map((step) => (step[index]?.submitUs ?? 0) - startOf(step)))),
    durationUs: median(steps.map((step) => step[index]?.durationUs ?? 0)),
  }));
}

function repeated(step: readonly Launch[], fromUs: number, everyUs: number, count: number): Schedule {
  const spanUs = toNanosecond((step.at(-1)?.submitUs ?? 0) - startOf(step));
  const busyUs = toNanosecond(totalUs(step));
  const diagnostics: Diagnostic[] = [];
  // Launches run in order of submission, so overlapping steps would be shuffled into each other.
  const isTooLong = spanUs >= everyUs;
  if (isTooLong) {
    const message = `Submitting a step took ${spanUs} us, and one is due every ${everyUs} us. Its kernels are submitted together, as a graph's are.`;
    diagnostics.push(warning("step-submitted-at-once", message));
  }
  if (busyUs > everyUs) {
    const message = `A step keeps the GPU busy for ${busyUs} us, and one is due every ${everyUs} us. The queue, and so the latency, grows with each step.`;
    diagnostics.push(warning("steps-queue-up", message));
  }
  const kernels = isTooLong ? step.map((launch) => kernelOf(launch, fromUs)) : oneByOne(step, fromUs);
  return { kernels: kernels.map((kernel) => ({ ...kernel, everyUs, count })), diagnostics };
}

function folded(launches: readonly Launch[], repetition: Repetition, pace: Pace): Schedule {
  const { first, length, count, evidence } = repetition;
  const steps = stepsOf(launches, repetition);
  const step = medianStep(steps);
  const periodsUs = steps
    .slice(1)
    .map((next, index) => toNanosecond(startOf(next) - startOf(steps[index] ?? [])));
  const recordedUs = toNanosecond(Math.max(median(periodsUs), (step.at(-1)?.submitUs ?? 0) + NANOSECOND));
  periodsUs.sort((a, b) => a - b);
  const [leastUs = 0, mostUs = 0] = [periodsUs[0], periodsUs.at(-1)];
  const diagnostics = [
    info(
      "steps-folded",
      `Going by ${evidence}, a step of ${counted(length, "kernel")} runs ${count} times, ${leastUs === mostUs ? leastUs : `${leastUs} to ${mostUs}`} us apart. It is written once, with median times. --no-fold keeps each launch.`,
    ),
  ];
  if (pace.everyUs === undefined && mostUs > UNEVEN * leastUs) {
    const message = `The steps came unevenly, but the scenario has one every ${recordedUs} us. --every sets another pace.`;
    diagnostics.push(warning("uneven-steps", message));
  }

  const isPaced = pace.everyUs !== undefined || pace.count !== undefined;
  const others = launches.length - count * length;
  if (isPaced && others > 0)
    diagnostics.push(
      warning("outside-steps", `Left out: ${counted(others, "kernel")} outside the repeating steps.`),
    );
  const head = isPaced ? [] : launches.slice(0, first);
  const tail = isPaced ? [] : launches.slice(first + count * length);
  const fromUs = isPaced ? 0 : startOf(steps[0] ?? []) - startOf(launches);
  const body = repeated(step, fromUs, pace.everyUs ?? recordedUs, pace.count ?? count);
  const pauseUs = Math.max(NANOSECOND, startOf(tail) - (steps.at(-1)?.at(-1)?.submitUs ?? 0));
  const tailUs = (body.kernels.at(-1)?.atUs ?? 0) + (count - 1) * recordedUs + pauseUs;
  return {
    kernels: [...oneByOne(head, 0), ...body.kernels, ...oneByOne(tail, tailUs)],
    diagnostics: [...diagnostics, ...body.diagnostics],
  };
}

/** Without a repetition, a pace repeats all the launches as one step. */
export function schedule(
  launches: readonly Launch[],
  repetition: Repetition | undefined,
  pace: Pace,
): Schedule {
  if (repetition !== undefined) return folded(launches, repetition, pace);
  if (pace.everyUs === undefined) return { kernels: oneByOne(launches, 0), diagnostics: [] };
  const { kernels, diagnostics } = repeated(launches, 0, pace.everyUs, pace.count ?? 1);
  const whole = info(
    "trace-repeated",
    `The whole trace, ${counted(launches.length, "kernel")}, is taken as one step.`,
  );
  return { kernels, diagnostics: [whole, ...diagnostics] };
}
