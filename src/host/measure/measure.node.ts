// Timing a benchmark on slices of several sizes.
import { type Diagnostic, error, info, warning } from "../../base/diagnostic.ts";
import { CoremaskError, RefusalError } from "../../base/errors.ts";
import { sum, toNanosecond } from "../../base/numbers.ts";
import { cancelled } from "../../base/steps.ts";
import { counted, listed } from "../../base/text.ts";
import { distinctFindings, groupAlike } from "../../base/values.ts";
import type { MeasuredStep } from "../../model/scenario.ts";
import { isSameGpu } from "../../verbs/lease/gpu-identity.ts";
import { acquireLease } from "../leases/acquire.node.ts";
import type { Lease } from "../leases/lease.node.ts";
import { tidily } from "../leases/leases.node.ts";
import { readLedger } from "../ledger/ledger.node.ts";
import { describeHolder } from "../ledger/ledger-format.ts";
import { newMark } from "../programs/mark.node.ts";
import type { Sizes } from "./sizes.node.ts";
import { type Benchmark, Output, timedRun } from "./timed-run.node.ts";

const WATCH_MS = 500;
/** The smallest slice is expected to be at least this many times slower than the largest. */
const LEAST_SPREAD = 1.1;

export interface Run {
  /** Counted from 1. */
  readonly number: number;
  readonly count: number;
  readonly lease: Lease;
}

export interface MeasureOptions extends Benchmark {
  /** Runs of each size, of which the median counts. */
  readonly repeat?: number | undefined;
  readonly onStart: (run: Run) => void;
  readonly onTime: (run: Run, us: number) => void;
  readonly onLine?: ((line: string) => void) | undefined;
}

export interface Measurement {
  /** The fewest units first. */
  readonly measured: readonly MeasuredStep[];
  readonly diagnostics: readonly Diagnostic[];
  /** What ended it early, and the last lines of the program that ran then. */
  readonly failure?: { readonly cause: CoremaskError; readonly tail: readonly string[] };
}

/** @returns A function that stops watching, and warns of the other leases that were seen on the same GPUs. */
function watchNeighbours({ id, ledger, effectiveUnits, unit }: Lease, { gpus }: Sizes): () => Diagnostic[] {
  const holders = new Map<string, string>();
  const look = async (): Promise<void> => {
    for (const other of readLedger(ledger).leases)
      if (other.id !== id && other.slices.some((slice) => gpus.some((gpu) => isSameGpu(gpu, slice))))
        holders.set(other.id, describeHolder(other));
  };
  void tidily(look());
  const timer = setInterval(() => tidily(look()), WATCH_MS);
  return () => {
    clearInterval(timer);
    void tidily(look());
    const message = `The run on ${counted(effectiveUnits, unit)} shared its GPU with ${listed([...holders.values()])}. Neighbours slow a step, so its time may be too long.`;
    return holders.size > 0 ? [warning("not-alone", message)] : [];
  };
}

function mediansOf(times: readonly MeasuredStep[]): MeasuredStep[] {
  const sorted = times.toSorted((a, b) => a.units - b.units || a.us - b.us);
  return groupAlike(sorted, ({ units }) => units).map((runs) => {
    const middle = runs.slice((runs.length - 1) >> 1, (runs.length >> 1) + 1).map(({ us }) => us);
    return { units: runs[0].units, us: toNanosecond(sum(middle) / middle.length) };
  });
}

function review(measured: readonly MeasuredStep[], isWallTime: boolean): Diagnostic[] {
  const times = measured.map(({ us }) => us);
  const isFlat = times.length > 1 && Math.max(...times) < LEAST_SPREAD * Math.min(...times);
  const isRising = times.some((us, index) => us > (times[index - 1] ?? us));
  const problem = isFlat ? "barely differ between sizes" : "do not always fall as the slice grows";
  const advice = isWallTime
    ? "Start-up may hide the work, so read the program's own time with --pattern."
    : "They may be noisy, which --repeat helps, or the work may be bound by the host or run outside the lease.";
  const wall =
    "These are wall times, which include the program's start-up. --pattern reads a time that it prints.";
  return [
    ...(isWallTime && times.length > 0 ? [info("wall-time", wall)] : []),
    ...(isFlat || isRising ? [warning("times-not-falling", `The times ${problem}. ${advice}`)] : []),
  ];
}

/** Each run has a lease of its own. A failure ends the measurement, and keeps the times from before it. */
export async function measure(sizes: Sizes, options: MeasureOptions): Promise<Measurement> {
  const { words, pattern, repeat = 1, signal, onStart, onTime, onLine } = options;
  const count = sizes.requests.length * repeat;
  const times: MeasuredStep[] = [];
  const findings: Diagnostic[] = [];
  const result = (...errors: readonly Diagnostic[]): Measurement => {
    const measured = mediansOf(times);
    return {
      measured,
      diagnostics: [...distinctFindings(findings), ...review(measured, !pattern), ...errors],
    };
  };

  for (let index = 0; index < count; index++) {
    const output = new Output(pattern, onLine);
    try {
      const request = sizes.requests[Math.floor(index / repeat)];
      const mark = newMark();
      const lease = await acquireLease({ ...request, signal, command: words[0] }, mark);
      const run = { number: index + 1, count, lease };
      onStart(run);
      const neighbours = watchNeighbours(lease, sizes);
      const us = await timedRun(
        lease,
        { ...options, mark, onWarning: (finding) => findings.push(finding) },
        output,
      ).finally(() => findings.push(...neighbours()));
      // A program may answer Ctrl-C with the time of a part of its work.
      if (signal.aborted) throw cancelled(signal);
      findings.push(...lease.diagnostics.filter(({ severity }) => severity !== "info"));
      times.push({ units: lease.effectiveUnits, us });
      onTime(run, us);
    } catch (thrown) {
      if (!(thrown instanceof CoremaskError)) throw thrown;
      const place = `run ${index + 1} of ${count}`;
      const cause = signal.aborted ? new CoremaskError("cancelled", `Cancelled in ${place}.`) : thrown;
      const errors = cause instanceof RefusalError ? cause.diagnostics : [error(cause.code, cause.message)];
      const partial = warning(
        "incomplete",
        `The measurement stopped in ${place}. These are the times from before it.`,
      );
      return { ...result(...errors, partial), failure: { cause, tail: signal.aborted ? [] : output.tail } };
    }
  }
  return result();
}
