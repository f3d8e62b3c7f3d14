// Finds the steps of a trace.
import { type Launch, totalUs } from "./launches.ts";
import type { Recording } from "./recording.ts";

export type Evidence =
  "profiler-steps" | "graph-launches" | "annotations" | "synchronisations" | "order" | "none";

type Stretch = readonly Launch[];

export interface Steps {
  readonly evidence: Evidence;
  readonly steps: readonly Stretch[];
  /** What came before the first step, and after the last. */
  readonly before: Stretch;
  readonly after: Stretch;
}

/** A step that the trace's end cut off may have this many marks in it. */
const MOST_TRAILING_STRETCHES = 4;
/** After the last step may come this part of one in other work, such as fetching a result. */
const MOST_TRAILING_WORK = 0.02;
/** A warm-up that is longer than the steps runs this part of their kernels, and at least so many. */
const WARM_UP_LIKENESS = 0.8;
const LEAST_WARM_UP_KERNELS = 4;

const namesIn = (launches: Stretch): Set<string> => new Set(launches.map(({ signature }) => signature.name));

/** Equal for stretches with the same kernels, in whatever order their streams ran them. A memset may come only once. */
export const keyOf = (stretch: Stretch): string =>
  stretch
    .filter(({ signature }) => signature.kind === undefined)
    .map(({ signature }) => signature.name)
    .sort()
    .join("\n");

function cutWhere(launches: Stretch, startsAnother: (launch: Launch, index: number) => boolean): Stretch[] {
  const stretches: Launch[][] = [];
  for (const [index, launch] of launches.entries()) {
    if (startsAnother(launch, index) || index === 0) stretches.push([]);
    stretches.at(-1)?.push(launch);
  }
  return stretches;
}

function cutAt(launches: Stretch, marksUs: readonly number[]): Stretch[] {
  const sorted = Float64Array.from(marksUs).sort();
  let passed = 0;
  return cutWhere(launches, ({ submitUs }) => {
    const before = passed;
    while (passed < sorted.length && (sorted[passed] as number) <= submitUs) passed++;
    return passed > before;
  });
}

/** The longest ending of `keys` before `end` that repeats. It is Knuth, Morris and Pratt's table, backwards. */
function periodicEnding(
  keys: readonly string[],
  end: number,
): { period: number; length: number } | undefined {
  const borders = new Int32Array(Math.max(0, end));
  let best: { period: number; length: number } | undefined;
  for (let at = 1, border = 0; at < end; at++) {
    const isSame = () => keys[end - 1 - at] === keys[end - 1 - border];
    while (border > 0 && !isSame()) border = borders[border - 1] ?? 0;
    if (isSame()) border++;
    borders[at] = border;
    const period = at + 1 - border;
    if (border > 0 && (at + 1) % period === 0) best = { period, length: at + 1 };
  }
  return best;
}

/** What repeats may be only the layers of one step. Then other work stands before and after it. */
function isConvincing({ evidence, steps, before, after }: Steps): boolean {
  const [step = []] = steps;
  const [own, earlier] = [namesIn(step), namesIn(before)];
  const foreign = after.filter(({ signature }) => signature.kind === undefined && !own.has(signature.name));
  if (own.size === 0 || step.every(({ signature }) => signature.kind)) return false;
  if (totalUs(foreign) > MOST_TRAILING_WORK * totalUs(step) || after.length - foreign.length > step.length)
    return false;
  const likeness = [...own].filter((name) => earlier.has(name)).length;
  const isWarmUp = likeness >= WARM_UP_LIKENESS * own.size;
  const isMost = steps.length * step.length >= before.length;
  if (evidence === "order") return before.every(({ signature }) => signature.kind) || (isWarmUp && isMost);
  return isMost || (isWarmUp && likeness >= LEAST_WARM_UP_KERNELS);
}

function repeating(stretches: readonly Stretch[], evidence: Evidence): Steps | undefined {
  const keys = stretches.map(keyOf);
  const candidates = Array.from({ length: MOST_TRAILING_STRETCHES + 1 }, (_, trailing) => {
    const end = keys.length - trailing;
    const { period = 1, length = 0 } = periodicEnding(keys, end) ?? {};
    return { end, period, length };
  });
  for (const { end, period, length } of candidates
    .filter(({ length }) => length > 0)
    .sort((a, b) => b.length - a.length)) {
    const first = end - length;
    const found = {
      evidence,
      steps: Array.from({ length: length / period }, (_, step) =>
        stretches.slice(first + step * period, first + (step + 1) * period).flat(),
      ),
      before: stretches.slice(0, first).flat(),
      after: stretches.slice(end).flat(),
    };
    if (isConvincing(found)) return found;
  }
  return undefined;
}

/** The program said what a step is, so the steps need not be alike. */
function annotated(launches: Stretch, startsUs: readonly number[]): Steps | undefined {
  const firstUs = startsUs.reduce((least, atUs) => Math.min(least, atUs), Number.POSITIVE_INFINITY);
  const steps = cutAt(
    launches.filter(({ submitUs }) => submitUs >= firstUs),
    startsUs,
  );
  const before = launches.filter(({ submitUs }) => submitUs < firstUs);
  const hasKernels = steps.some((step) => step.some(({ signature }) => signature.kind === undefined));
  return hasKernels ? { evidence: "profiler-steps", steps, before, after: [] } : undefined;
}

export const wholeTrace = (launches: Stretch): Steps => ({
  evidence: "none",
  steps: [launches],
  before: [],
  after: [],
});

export function findSteps(launches: Stretch, { steps, annotations, waits }: Recording["marksUs"]): Steps {
  const stated = annotated(launches, steps);
  if (stated !== undefined) return stated;
  let graph: number | undefined;
  const graphs = cutWhere(launches, (launch) => {
    const isNew = launch.graph !== undefined && launch.graph !== graph;
    graph = launch.graph ?? graph;
    return isNew;
  });
  const byGraph = repeating(graphs, "graph-launches");
  if (byGraph?.steps[0]?.every((launch) => launch.graph !== undefined)) return byGraph;
  // Layers can have annotations or waits of their own, so the longest step is the likeliest.
  const marked = [
    repeating(cutAt(launches, annotations), "annotations"),
    repeating(cutAt(launches, waits), "synchronisations"),
    byGraph,
  ]
    .filter((found) => found !== undefined)
    .sort((a, b) => (b.steps[0]?.length ?? 0) - (a.steps[0]?.length ?? 0));
  // What repeats inside one graph, or before the only wait of a trace with annotations, is a layer.
  const byOrder =
    graph === undefined
      ? repeating(
          launches.map((launch) => [launch]),
          "order",
        )
      : undefined;
  return marked[0] ?? byOrder ?? wholeTrace(launches);
}
