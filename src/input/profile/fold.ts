// Makes one step of the steps that a trace has, and joins that to traces of the same step on other slices.
import { inputError } from "../../base/errors.ts";
import { sum } from "../../base/numbers.ts";
import { counted, percent } from "../../base/text.ts";
import { groupAlike } from "../../base/values.ts";
import { type Launch, totalUs } from "./launches.ts";
import { keyOf } from "./steps.ts";

/** A launch within its step. */
export interface StepLaunch extends Pick<Launch, "signature" | "stream" | "durationUs" | "bytes"> {
  /** From the step's first. */
  readonly atUs: number;
  readonly afterWaitUs: number | undefined;
  readonly after: readonly number[];
}

export interface Folded {
  readonly launches: readonly StepLaunch[];
  /** The steps whose medians it has. Just one if they are not alike. */
  readonly used: number;
  /** The first step, if it was unlike the others. */
  readonly warmUp: readonly Launch[];
  /** The GPU time of the shortest and the longest step, if they are not alike. */
  readonly spreadUs?: readonly [number, number];
}

/** Steps are alike if this part of them take the median GPU time, give or take `TOLERANCE` of it. */
const LEAST_ALIKE = 0.9;
const TOLERANCE = 0.25;
/** How far back a launch looks for those of other streams that it may have waited for. */
const LOOK_BACK = 16;
/** Libraries may choose other kernels on a slice, but not for more than this part of the launches. */
const MOST_UNMATCHED = 2 / 3;

/** The lower one of an even count, since the profiler's own work only ever adds time. */
const median = (values: readonly number[]): number =>
  Float64Array.from(values).sort()[(values.length - 1) >> 1] ?? 0;

const endOf = ({ startUs, durationUs }: Launch): number => startUs + durationUs;

/** For each of `own`, the launch of `other` that has its name for as many-th a time. */
function matches<Other extends Pick<Launch, "signature">>(
  own: readonly Pick<Launch, "signature">[],
  other: readonly Other[],
): (Other | undefined)[] {
  const byName = new Map(
    groupAlike(other, ({ signature }) => signature.name).map((group) => [
      group[0].signature.name,
      group.reverse(),
    ]),
  );
  return own.map(({ signature }) => byName.get(signature.name)?.pop());
}

/**
 * A trace does not say what waited for what. So a launch is kept behind the last one of each other stream that had ended
 * when it started, which keeps every real wait, and every overlap that was seen.
 */
function waitsAmong(started: readonly Launch[]): number[][] {
  const ending = started
    .map((launch, index) => ({ launch, index }))
    .sort((a, b) => endOf(a.launch) - endOf(b.launch));
  const seen = new Map<Launch["stream"], number>();
  let ended = 0;
  return started.map(({ stream, startUs }, own) => {
    for (
      let next = ending[ended];
      next && endOf(next.launch) <= startUs && next.index < own;
      next = ending[ended]
    )
      ended++;
    const fresh = ending.slice(Math.max(seen.get(stream) ?? 0, ended - LOOK_BACK), ended);
    seen.set(stream, ended);
    const last = new Map(fresh.map(({ launch, index }) => [launch.stream, index]));
    last.delete(stream);
    return [...last.values()].sort((a, b) => a - b);
  });
}

/**
 * @param waitsUs When each wait of the host ended, rising.
 * @param trims Whether a kernel that started before the last of its stream had ended counts only from then.
 */
function laidOut(step: readonly Launch[], waitsUs: Float64Array, trims: boolean): StepLaunch[] {
  const started = step.toSorted((a, b) => a.startUs - b.startUs);
  const waits = waitsAmong(started);
  const firstUs = step[0]?.submitUs ?? 0;
  const streamEndsUs = new Map<Launch["stream"], number>();
  let [submittedUs, lastEndUs] = [firstUs, firstUs];
  let wait = waitsUs.findIndex((atUs) => atUs > firstUs);
  return started.map((launch, index) => {
    const { signature, stream, bytes, submitUs, startUs, durationUs } = launch;
    const passed = wait;
    while ((waitsUs[wait] ?? Number.POSITIVE_INFINITY) <= submitUs) wait++;
    const hasWaited = index > 0 && wait > passed && lastEndUs <= submitUs;
    const afterWaitUs = hasWaited ? submitUs - Math.max(submittedUs, lastEndUs) : undefined;
    const overlapUs = trims
      ? Math.min(durationUs, Math.max(0, (streamEndsUs.get(stream) ?? 0) - startUs))
      : 0;
    streamEndsUs.set(stream, Math.max(streamEndsUs.get(stream) ?? 0, endOf(launch)));
    submittedUs = Math.max(submittedUs, submitUs);
    lastEndUs = Math.max(lastEndUs, endOf(launch));
    return {
      signature,
      stream,
      bytes,
      durationUs: durationUs - overlapUs,
      // A host that ran ahead was held up by earlier steps, which the next request does not have.
      atUs: Math.min(submittedUs - firstUs, startUs - (started[0]?.startUs ?? 0)),
      afterWaitUs,
      after: waits[index] ?? [],
    };
  });
}

function areAlike(steps: readonly (readonly Launch[])[]): boolean {
  const timesUs = steps.map(totalUs);
  const usualUs = median(timesUs);
  const alike = timesUs.filter((timeUs) => Math.abs(timeUs - usualUs) <= TOLERANCE * usualUs);
  return alike.length >= LEAST_ALIKE * steps.length && new Set(steps.map(keyOf)).size === 1;
}

/** Medians of steps that are alike. Of others the longest, as a p99 will see it. */
export function fold(all: readonly (readonly Launch[])[], waits: readonly number[], trims: boolean): Folded {
  const waitsUs = Float64Array.from(waits).sort();
  const [first = [], ...later] = all;
  const isWarmUp =
    later.length > 0 &&
    !areAlike(all) &&
    (areAlike(later) ? later.length > 1 || totalUs(first) > totalUs(later[0] ?? []) : false);
  const [steps, warmUp] = isWarmUp ? [later, first] : [all, []];
  const rising = steps.toSorted((a, b) => totalUs(a) - totalUs(b));
  if (!areAlike(steps)) {
    const longest = rising.at(-1) ?? [];
    return {
      launches: laidOut(longest, waitsUs, trims),
      used: 1,
      warmUp,
      spreadUs: [totalUs(rising[0] ?? []), totalUs(longest)],
    };
  }
  const typical = laidOut(rising[(rising.length - 1) >> 1] ?? [], waitsUs, trims);
  const others = steps.map((step) => matches(typical, laidOut(step, waitsUs, trims)));
  let atUs = 0;
  const launches = typical.map((launch, index) => {
    const medianOf = (member: "atUs" | "durationUs" | "afterWaitUs") =>
      median(others.flatMap((step) => step[index]?.[member] ?? []));
    // What only some steps have, such as a cold one, says nothing of the others' pace.
    if (others.every((step) => step[index] !== undefined)) atUs = Math.max(atUs, medianOf("atUs"));
    const afterWaitUs = launch.afterWaitUs === undefined ? undefined : medianOf("afterWaitUs");
    return { ...launch, durationUs: medianOf("durationUs"), atUs, afterWaitUs };
  });
  return { launches, used: steps.length, warmUp };
}

/** The part of the longer step's launches that the other lacks. */
export function unmatchedPart(own: readonly StepLaunch[], other: readonly StepLaunch[]): number {
  return (
    1 - matches(own, other).filter((match) => match !== undefined).length / Math.max(own.length, other.length)
  );
}

/** The duration of each of `own` in another trace. The time of kernels that have no match is shared out, so none is lost. */
export function durationsIn(own: readonly StepLaunch[], other: readonly StepLaunch[]): number[] {
  const matched = matches(own, other);
  const unmatched = own.filter((_, index) => matched[index] === undefined);
  const lacking = unmatchedPart(own, other);
  if (lacking > MOST_UNMATCHED) {
    const message = `These traces are not of the same step: one has ${counted(own.length, "kernel")} and another ${other.length}, and ${percent(lacking)} have no match by name. For several models, give each its own name.`;
    throw inputError("traces-differ", message);
  }
  const matchedUs = sum(matched.map((match) => match?.durationUs ?? 0));
  const spareUs = totalUs(other) - matchedUs;
  const unmatchedUs = totalUs(unmatched);
  return own.map(({ durationUs }, index) => {
    const match = matched[index];
    if (match === undefined) return (spareUs * durationUs) / unmatchedUs || 0;
    return unmatchedUs > 0 ? match.durationUs : match.durationUs * (1 + (spareUs / matchedUs || 0));
  });
}
