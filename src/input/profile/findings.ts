// What an import says about its method, and about what it left out.
import { type Diagnostic, info, warning } from "../../base/diagnostic.ts";
import { product, sum, toNanosecond } from "../../base/numbers.ts";
import { counted, inMicroseconds, listedUpTo, percent } from "../../base/text.ts";
import { type Folded, unmatchedPart } from "./fold.ts";
import { hasGrid } from "./kernels.ts";
import { type Launch, totalUs } from "./launches.ts";
import type { RecordedStream, Recording } from "./recording.ts";
import type { Evidence, Steps } from "./steps.ts";

const MOST_STREAMS_NAMED = 6;
/** A host that takes less of the step than this to launch it is not worth a mention. */
const NOTABLE_HOST = 0.8;

const NOTABLY_UNMATCHED = 0.1;
const NO_SLOWER = 1.02;

const EVIDENCE: Readonly<Record<Exclude<Evidence, "none">, string>> = {
  "profiler-steps": "ProfilerStep annotations",
  "graph-launches": "graph launches",
  annotations: "the program's annotations",
  synchronisations: "synchronisations",
  order: "the order of the kernels alone",
};
const HOW_TO_MARK = "To mark steps, synchronise after each one, or call the profiler's step().";

export function describeStreams(streams: readonly RecordedStream[]): string {
  const describe = ({ gpu, stream, kernels, kernelUs }: RecordedStream) =>
    `GPU ${gpu} stream ${stream} (${counted(kernels, "kernel")}, ${toNanosecond(kernelUs)} us)`;
  return listedUpTo(MOST_STREAMS_NAMED, streams, describe);
}

function describeWork(launches: readonly Pick<Launch, "signature" | "durationUs">[]): string {
  const copies = launches.filter(({ signature }) => signature.kind !== undefined).length;
  const others = copies === 0 ? "" : ` and ${copies} ${copies === 1 ? "copy" : "copies"}`;
  return `${counted(launches.length - copies, "kernel")}${others} (${inMicroseconds(totalUs(launches))} on the GPU)`;
}

export function stepFindings(
  { evidence, steps, before, after }: Steps,
  { launches, used, warmUp, spreadUs }: Folded,
): Diagnostic[] {
  const step = describeWork(launches);
  if (evidence === "none")
    return [
      info(
        "one-step",
        `No graph launch, annotation or synchronisation marks a step that repeats, so the whole trace is one step: ${step}. ${HOW_TO_MARK}`,
      ),
    ];
  const found = `Going by ${EVIDENCE[evidence]}, the trace has ${counted(steps.length, "step")}. A step is ${step}${used > 1 ? `, with the median times of ${used}` : ""}.`;
  const early = [...before, ...warmUp];
  const leftOut = totalUs(early) > totalUs(launches) * steps.length ? warning : info;
  return [
    evidence === "order"
      ? warning("steps-guessed", `${found} That may be one layer of the model. ${HOW_TO_MARK}`)
      : info("steps-folded", found),
    spreadUs &&
      warning(
        "uneven-steps",
        `The steps are not alike, and take from ${spreadUs.map(inMicroseconds).join(" to ")} on the GPU. The longest stands for all.`,
      ),
    early.length > 0 &&
      leftOut(
        "warm-up",
        `Left out as warm-up: ${describeWork(early)} before the steps. If that is part of a request, --no-fold keeps the whole trace as one.`,
      ),
    after.length > 0 &&
      info(
        "outside-steps",
        `Left out as no whole step: ${describeWork(after)} after the last one. --no-fold keeps each launch.`,
      ),
  ].filter((finding) => typeof finding === "object");
}

/** The part of the step's time that its kernels without a grid take. */
export const gridlessShare = ({ launches }: Folded): number =>
  totalUs(launches.filter((launch) => launch.signature.kind === undefined && !hasGrid(launch))) /
    totalUs(launches) || 0;

export function workFindings(recording: Recording, folded: Folded): Diagnostic[] {
  const streams = [...recording.streams.values()]
    .filter(({ kernels }) => kernels > 0)
    .sort((a, b) => b.kernels - a.kernels);
  const others = streams.filter((stream) => !recording.isChosen(stream));
  const gridless = gridlessShare(folded);
  return [
    info(
      "stream-imported",
      `Imported from ${describeStreams(streams.filter((stream) => recording.isChosen(stream)))}.`,
    ),
    others.length > 0 && info("other-streams", `Left out by --gpu or --stream: ${describeStreams(others)}.`),
    gridless > 0 &&
      info(
        "no-grid",
        `Kernels that take ${percent(gridless)} of the time have no grid in the trace, as in a HIP graph. Each gets one from its duration, so a second trace on a slice helps more than usual.`,
      ),
    recording.untimed > 0 &&
      warning(
        "no-times",
        `The profiler lost the start or the duration of ${counted(recording.untimed, "kernel")}, which cannot be counted.`,
      ),
  ].filter((finding) => finding !== false);
}

/**
 * A step that is no slower on half the card or less, though most of its kernels have more blocks than the slice has
 * units, did not keep to that slice.
 */
export function ignoresSlice(whole: Folded & { units: number }, slice: Folded & { units: number }): boolean {
  const large = slice.launches.filter(({ signature: { grid = [] } }) => product(grid) >= 2 * slice.units);
  const isSmall = 2 * slice.units <= whole.units && 2 * totalUs(large) > totalUs(slice.launches);
  return isSmall && totalUs(slice.launches) <= NO_SLOWER * totalUs(whole.launches);
}

export function matchFindings(own: Folded, other: Folded, units: number): Diagnostic[] {
  const lacking = unmatchedPart(own.launches, other.launches);
  const message = `${percent(lacking)} of the launches have no match in the trace on ${units} units. A library may choose other kernels on a slice, but check that both traces are of the same model and input.`;
  return lacking > NOTABLY_UNMATCHED ? [warning("kernels-unmatched", message)] : [];
}

export function escapeFinding(units: number, hasStreams: boolean): Diagnostic {
  const cause = hasStreams
    ? "A library's own streams, such as those of cuDNN's recurrent layers, are outside a green context. It is predicted to share the whole card with its neighbours. A slice of the whole process, as from coremask run, would hold it."
    : "Unless memory alone bounds it, that trace did not run on a slice, and predictions for slices are too fast.";
  return warning("slice-not-held", `The step is no slower on ${units} units than on more. ${cause}`);
}

export function hostFindings({ launches }: Folded, overhead: number): Diagnostic[] {
  // While the host waits for the card, it is not the one that holds the step up.
  const hostUs = sum(
    launches.map(({ atUs, afterWaitUs }, index) => afterWaitUs ?? atUs - (launches[index - 1]?.atUs ?? 0)),
  );
  if (hostUs < NOTABLE_HOST * totalUs(launches) || hostUs === 0) return [];
  const allowed = overhead > 1 ? `, or about ${inMicroseconds(hostUs / overhead)} without the profiler` : "";
  const message = `The host took ${inMicroseconds(hostUs)} to launch the step${allowed}, and no slice makes it faster than that. To predict it as a graph replay, import it with --graph, or give the tenant "graph: true".`;
  return [info("host-bound", message)];
}
