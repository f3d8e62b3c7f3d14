// Joins the work of the GPUs to the calls that launched it, and to the operators that it serves.
import { groupAlike } from "../../base/values.ts";
import type { RecordedStream, RecordedWork, Recording, Signature } from "./recording.ts";

export interface Launch {
  /** With the figures that only its call has. Its grid counts blocks. */
  readonly signature: Signature;
  readonly stream: RecordedStream;
  /** On the trace's clock. Within a stream it never falls. */
  readonly submitUs: number;
  readonly startUs: number;
  readonly durationUs: number;
  /** Its part of what its operator reads and writes. */
  readonly bytes: number | undefined;
  /** The id of the graph launch that it came with. */
  readonly graph: number | undefined;
}

/** These HIP calls take their grid in threads, and the profiler records it as it is. */
const GRID_IN_THREADS = /^hip(?:Ext|Hcc)ModuleLaunchKernel/;

export const totalUs = (items: readonly { readonly durationUs: number }[]): number =>
  items.reduce((sum, { durationUs }) => sum + durationUs, 0);

function joined(kernel: Signature, call: Signature | undefined): Signature {
  if (call?.grid === undefined || kernel.kind !== undefined) return kernel;
  const { grid = call.grid, block = call.block, sharedBytes = call.sharedBytes } = kernel;
  // A grid that only the kernel's event has comes from the dispatch, and not from the call.
  const isInThreads = GRID_IN_THREADS.test(call.name) && `${call.grid}` === `${grid}`;
  return {
    ...kernel,
    grid: isInThreads ? grid.map((size, axis) => Math.ceil(size / (block?.[axis] ?? 1))) : grid,
    block,
    sharedBytes,
  };
}

function addTo(totals: Map<number, number>, key: number | undefined, amount: number): void {
  if (key !== undefined) totals.set(key, (totals.get(key) ?? 0) + amount);
}

/** In order of submission. */
export function launchesOf({ work, calls, operatorBytes }: Recording): Launch[] {
  const callOf = ({ correlation }: RecordedWork) => calls.get(correlation ?? -1);
  const operatorOf = (each: RecordedWork) => each.operator ?? callOf(each)?.operator;
  const operatorUs = new Map<number, number>();
  const sharers = new Map<number, number>();
  const firstStartsUs = new Map<number, number>();
  const started = work.toSorted((a, b) => a.startUs - b.startUs);
  for (const each of started) {
    addTo(operatorUs, operatorOf(each), each.durationUs);
    addTo(sharers, each.correlation, 1);
    if (each.correlation !== undefined && !firstStartsUs.has(each.correlation))
      firstStartsUs.set(each.correlation, each.startUs);
  }

  const launches = groupAlike(started, ({ stream }) => [stream.gpu, stream.stream]).flatMap((ofStream) => {
    // Without its call, a launch came no later than its start, nor than the next one of its stream.
    let laterUs = Number.POSITIVE_INFINITY;
    const latestUs = ofStream
      .toReversed()
      .map((each) => {
        const calledUs = callOf(each)?.atUs;
        laterUs = Math.min(
          calledUs ?? Math.min(laterUs, firstStartsUs.get(each.correlation ?? -1) ?? laterUs),
          each.startUs,
        );
        return laterUs;
      })
      .reverse();
    let submitUs = 0;
    return ofStream.map((each, index): Launch => {
      const { signature, stream, startUs, durationUs, correlation } = each;
      const [call, operator = -1] = [callOf(each), operatorOf(each)];
      // The order of running is the truth: the two clocks drift, and several threads may feed one stream.
      submitUs = Math.max(submitUs, latestUs[index] as number);
      const isGraph = call
        ? call.signature.name.includes("GraphLaunch")
        : (sharers.get(correlation ?? -1) ?? 0) > 1;
      const part = ((operatorBytes.get(operator) ?? 0) * durationUs) / (operatorUs.get(operator) ?? 0);
      return {
        signature: joined(signature, call?.signature),
        ...{ stream, submitUs, startUs, durationUs },
        bytes: signature.kind ? signature.bytes : (!isGraph && Math.round(part)) || undefined,
        graph: isGraph ? correlation : undefined,
      };
    });
  });
  return launches.sort((a, b) => a.submitUs - b.submitUs || a.startUs - b.startUs);
}
