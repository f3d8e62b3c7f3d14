import { checkMembers } from "../base/arguments.ts";
import type { Diagnostic } from "../base/diagnostic.ts";
import { inputError } from "../base/errors.ts";
import { deepFreeze } from "../base/freeze.ts";
import { checkInteger, limits } from "../base/limits.ts";
import { counted, show } from "../base/text.ts";
import type { Kernel, Tenant } from "../scenario/scenario.ts";
import { findDevice } from "../vendors/devices.ts";
import { type Chunks, isChunks, textOf } from "./bytes.ts";
import { describeKernels, describeStreams, method, omissions } from "./findings.ts";
import { identifyGpu, namedGpu } from "./gpu.ts";
import { launchesOf } from "./launches.ts";
import { type RecordedStream, Recording, type StreamChoice } from "./recording.ts";
import { type Pace, schedule } from "./schedule.ts";
import { TraceSplitter } from "./splitter.ts";
import { findRepetition } from "./steps.ts";

export interface ProfileOptions extends StreamChoice, Pace {
  /** The tenant's name. Defaults to `imported`. */
  readonly name?: string;
  /** The catalogue name of the GPU that the trace was recorded on, in place of what the trace says. */
  readonly device?: string;
  /** False keeps each launch, even where a step repeats. */
  readonly fold?: boolean;
}

export interface ImportedProfile {
  readonly tenant: Tenant & { readonly kernels: readonly Kernel[] };
  /** The catalogue name that the trace's GPU matches. */
  readonly device: string | null;
  /** The method, and what was left out. */
  readonly diagnostics: readonly Diagnostic[];
}

function checkArguments(chunks: unknown, options: ProfileOptions): void {
  const refuse = (rule: string, value: unknown) =>
    inputError("invalid-argument", `${rule}, not ${show(value)}.`);
  if (!isChunks(chunks))
    throw inputError(
      "invalid-argument",
      "A trace must be a stream or a list of Uint8Array chunks, as in [bytes].",
    );
  checkMembers("The options", options, ["name", "device", "gpu", "stream", "everyUs", "count", "fold"]);
  const { name, gpu, stream, everyUs, count, fold } = options;
  if (name !== undefined && (typeof name !== "string" || name.trim() === ""))
    throw refuse("name must be text that is not empty", name);
  if (gpu !== undefined) checkInteger("gpu", gpu, 0, Number.MAX_SAFE_INTEGER);
  if (stream !== undefined) checkInteger("stream", stream, 0, Number.MAX_SAFE_INTEGER);
  if (count !== undefined) checkInteger("count", count, 1, Number.MAX_SAFE_INTEGER);
  if (everyUs !== undefined && !(Number.isFinite(everyUs) && everyUs > 0 && everyUs <= limits.timeUs))
    throw refuse(`everyUs must be a number above 0 and at most ${limits.timeUs}`, everyUs);
  if (fold !== undefined && typeof fold !== "boolean") throw refuse("fold must be true or false", fold);
}

/** The stream to import, then the others. It goes by kernels and not by time, as collectives spend theirs waiting. */
function rankStreams(recording: Recording): [RecordedStream, ...RecordedStream[]] {
  const streams = [...recording.streams.values()]
    .filter(({ count }) => count > 0)
    .sort((a, b) => b.count - a.count || a.gpu - b.gpu || a.stream - b.stream);
  const chosen = streams.find((stream) => recording.isChosen(stream));
  if (chosen !== undefined) return [chosen, ...streams.filter((stream) => stream !== chosen)];
  if (streams.length > 0)
    throw inputError(
      "unknown-stream",
      `No kernel ran on that GPU and stream. The trace has ${describeStreams(streams)}.`,
    );
  throw inputError(
    "no-kernels",
    recording.untimed > 0
      ? `The trace has ${counted(recording.untimed, "GPU kernel")}, but none with a start and a duration (numbers in "ts" and "dur").`
      : `The trace has ${counted(recording.events, "event")}, but no GPU kernel. Record it with torch.profiler and ProfilerActivity.CUDA.`,
  );
}

/**
 * Reads one stream of a PyTorch profiler trace, plain or gzip, as a tenant.
 * @throws InputError, with the line where there is one.
 */
export async function importProfile(chunks: Chunks, options: ProfileOptions = {}): Promise<ImportedProfile> {
  checkArguments(chunks, options);
  const named = options.device === undefined ? undefined : namedGpu(findDevice(options.device));
  const recording = new Recording(options);
  const splitter = new TraceSplitter(recording);
  for await (const text of textOf(chunks)) splitter.push(text);
  splitter.end();

  const [chosen, ...others] = rankStreams(recording);
  const { gpu, device, diagnostics } = named ?? identifyGpu(recording.devices, chosen.gpu);
  const found = launchesOf(chosen.kernels, recording.calls, gpu);
  if (found.launches.length === 0) {
    const cause = found.leftOut["no-fit"].length > 0 ? "blocks that fit on this GPU" : "grid and block sizes";
    throw inputError(
      "no-kernels",
      `The stream has ${describeKernels(chosen.kernels)}, but none with ${cause}.`,
    );
  }
  const repetition = options.fold === false ? undefined : findRepetition(found.launches, recording);
  if (repetition === undefined && (options.count === undefined) !== (options.everyUs === undefined))
    throw inputError(
      "no-step",
      "There is no repeating step to take a period or a count from. Give both --every and --count.",
    );
  const scheduled = schedule(found.launches, repetition, options);
  if (!scheduled.kernels.every(({ atUs = 0, everyUs = 0 }) => Math.max(atUs, everyUs) <= limits.timeUs))
    throw inputError(
      "limit-exceeded",
      `The stream's kernels lie further apart than the limit of ${limits.timeUs} us. Does the trace mix two clocks?`,
    );
  return deepFreeze({
    tenant: { name: options.name ?? "imported", kernels: scheduled.kernels },
    device,
    diagnostics: [
      ...method(gpu),
      ...diagnostics,
      ...omissions(recording, chosen, others, found),
      ...scheduled.diagnostics,
    ],
  });
}
