// What an import says about its method, and about what it left out.
import { type Diagnostic, info, warning } from "../base/diagnostic.ts";
import { toNanosecond } from "../base/numbers.ts";
import { counted, listed, namesOf, percent } from "../base/text.ts";
import type { Gpu } from "./gpu.ts";
import type { Launches } from "./launches.ts";
import type { RecordedKernel, RecordedStream, Recording } from "./recording.ts";
import { totalUs } from "./steps.ts";

/** The code of the findings that every import has. */
export const METHOD = "import-method";

const MOST_STREAMS_NAMED = 6;
/** Below this part of the GPU time, an overlap is the rounding of timestamps. */
const LEAST_OVERLAP = 0.02;

export function method({ vendor, units }: Gpu): Diagnostic[] {
  const limits =
    vendor === "cuda"
      ? "threads, shared memory and registers; blocksPerUnit appears where registers are the limit. The simulator adds the time to dispatch blocks, so kernels of many short blocks come out longer than measured"
      : "threads and dynamic LDS; a ROCm trace has neither registers nor static LDS, so fewer may fit. Where shader engines differ in size, the slowest one's waves count";
  return [
    `A trace times kernels, not blocks, so blockUs is an estimate: duration / waves, where waves = ceil(blocks / (${units} units x blocks that fit on one)). What fits follows from ${limits}.`,
    "It assumes that a kernel had the GPU to itself, that its blocks take equally long, and that they take as long on a slice. Kernels bound by memory bandwidth can run faster on a slice than this predicts, and libraries may choose other grids there.",
    "atUs is the time of the launch call, counted from the first. It includes the profiler's overhead on the CPU, and does not move when earlier kernels run late.",
  ].map((message) => info(METHOD, message));
}

export function describeStreams(streams: readonly RecordedStream[]): string {
  const named = streams
    .slice(0, MOST_STREAMS_NAMED)
    .map(
      ({ gpu, stream, count, busyUs }) =>
        `GPU ${gpu} stream ${stream} (${counted(count, "kernel")}, ${toNanosecond(busyUs)} us)`,
    );
  const more = streams.length - named.length;
  return listed(more > 0 ? [...named, `${more} more`] : named);
}

export function describeKernels(kernels: readonly RecordedKernel[]): string {
  const names = [...new Set(kernels.map(({ signature }) => signature.name))].map((name) => ({ name }));
  return `${counted(kernels.length, "kernel")} (${toNanosecond(totalUs(kernels))} us; ${namesOf(names)})`;
}

/** @param others The other streams that have kernels. */
export function omissions(
  { untimed }: Recording,
  chosen: RecordedStream,
  others: readonly RecordedStream[],
  { launches, leftOut, withoutCall, overlapUs }: Launches,
): Diagnostic[] {
  const overlap = overlapUs / totalUs(launches);
  return [
    info("stream-imported", `Imported from ${describeStreams([chosen])}.`),
    others.length > 0 &&
      warning(
        "other-streams",
        `Left out, since a tenant is one stream: ${describeStreams(others)}. Import each with --gpu and --stream.`,
      ),
    chosen.copies > 0 &&
      info(
        "copies-left-out",
        `Left out: ${counted(chosen.copies, "memcpy or memset operation")} on this stream (${toNanosecond(chosen.copyUs)} us).`,
      ),
    leftOut["no-grid"].length > 0 &&
      warning(
        "no-grid",
        `Left out for lack of grid and block sizes: ${describeKernels(leftOut["no-grid"])}.`,
      ),
    leftOut["no-fit"].length > 0 &&
      warning("no-fit", `Left out as too large for this GPU: ${describeKernels(leftOut["no-fit"])}.`),
    untimed > 0 &&
      warning("no-times", `Left out for lack of a start and a duration: ${counted(untimed, "kernel")}.`),
    withoutCall > 0 &&
      info(
        "no-launch-call",
        `The trace has no launch call for ${counted(withoutCall, "kernel")}, so the start stands for the submission.`,
      ),
    overlap > LEAST_OVERLAP &&
      warning(
        "kernels-overlap",
        `${percent(overlap)} of the kernels' time overlaps an earlier kernel of the stream. A tenant runs them one after another, and so takes longer.`,
      ),
  ].filter((finding) => finding !== false);
}
