// Reads the text of one trace, in any of the formats, down to its step.
import type { Diagnostic } from "../../base/diagnostic.ts";
import { inputError } from "../../base/errors.ts";
import { checkLimit, limits } from "../../base/limits.ts";
import { sum } from "../../base/numbers.ts";
import { counted } from "../../base/text.ts";
import { findDevice } from "../../vendors/devices.ts";
import { CSV_HEADER, CsvTrace } from "./csv.ts";
import { describeStreams, stepFindings, workFindings } from "./findings.ts";
import { type Folded, fold } from "./fold.ts";
import { type Gpu, gpuOf, identifyGpu } from "./gpu.ts";
import { launchesOf } from "./launches.ts";
import { PyTorchEvents } from "./pytorch.ts";
import { type RecordedStream, Recording, type StreamChoice } from "./recording.ts";
import { JSON_START, LONGEST_PREAMBLE, TraceSplitter } from "./splitter.ts";
import { findSteps, wholeTrace } from "./steps.ts";

export interface TraceOptions extends StreamChoice {
  /** The catalogue name of the GPU that the trace was recorded on, in place of what the trace says. */
  readonly device?: string;
  /** False takes the whole trace as one step, with every launch as it was recorded. */
  readonly fold?: boolean;
}

export interface Trace {
  readonly gpu: Gpu;
  /** How many its step runs on. */
  readonly gpus: number;
  readonly folded: Folded;
  readonly steps: number;
  readonly hostOverhead: number;
  readonly diagnostics: readonly Diagnostic[];
}

/** The chosen stream with the most kernels. */
function mainStream(recording: Recording): RecordedStream {
  const streams = [...recording.streams.values()]
    .filter(({ kernels }) => kernels > 0)
    .sort((a, b) => b.kernels - a.kernels || a.gpu - b.gpu || a.stream - b.stream);
  const chosen = streams.find((stream) => recording.isChosen(stream));
  if (chosen !== undefined) return chosen;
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

/** Whichever format starts first counts, so that it does not matter how much has been read. */
function isTable(start: string): boolean {
  const header = start.search(CSV_HEADER);
  return header >= 0 && !JSON_START.test(start.slice(0, header + 1));
}

/** With the gaps that a prediction adds, a step must stay within the limit on times. */
const LONGEST_STEP_US = limits.timeUs / 2;

export class TraceReader {
  readonly #options: TraceOptions;
  readonly #named: Gpu | undefined;
  readonly #recording: Recording;
  /** Until it shows the format. */
  #start = "";
  #format: CsvTrace | TraceSplitter | undefined;

  constructor(options: TraceOptions) {
    this.#options = options;
    this.#named = options.device === undefined ? undefined : gpuOf(findDevice(options.device));
    this.#recording = new Recording(options);
  }

  push(text: string): void {
    if (this.#format !== undefined) {
      this.#format.push(text);
      return;
    }
    this.#start += text;
    // The text may end in the middle of a word.
    if (
      JSON_START.test(this.#start) ||
      isTable(this.#start.replace(/\w{1,16}$/, "")) ||
      this.#start.length > LONGEST_PREAMBLE
    )
      this.#begin();
  }

  #begin(): CsvTrace | TraceSplitter {
    this.#format = isTable(this.#start)
      ? new CsvTrace(this.#recording)
      : new TraceSplitter(new PyTorchEvents(this.#recording));
    this.#format.push(this.#start);
    return this.#format;
  }

  end(): Trace {
    (this.#format ?? this.#begin()).end();
    const recording = this.#recording;
    const main = mainStream(recording);
    const gpu = this.#named ?? identifyGpu(recording.devices, main.gpu);
    const launches = launchesOf(recording);
    const folds = this.#options.fold !== false;
    const steps = folds ? findSteps(launches, recording.marksUs) : wholeTrace(launches);
    const folded = fold(steps.steps, recording.marksUs.waits, folds);
    checkLimit("kernels in a step", folded.launches.length, limits.kernels);
    const inTurnUs = sum(folded.launches.map(({ durationUs, afterWaitUs = 0 }) => durationUs + afterWaitUs));
    if (folded.launches.some(({ atUs }) => atUs + inTurnUs > LONGEST_STEP_US)) {
      const message = `The kernels lie further apart than the limit of ${LONGEST_STEP_US} us. Does the trace mix two clocks?`;
      throw inputError("limit-exceeded", message);
    }
    const working = folded.launches.filter(({ signature }) => signature.kind === undefined);
    return {
      gpu,
      gpus: Math.min(limits.devices, new Set(working.map(({ stream }) => stream.gpu)).size),
      folded,
      steps: steps.steps.length - Math.sign(folded.warmUp.length),
      hostOverhead: folds ? recording.hostOverhead : 1,
      diagnostics: [
        ...gpu.diagnostics,
        ...workFindings(recording, folded),
        ...(folds ? stepFindings(steps, folded) : []),
      ],
    };
  }
}
