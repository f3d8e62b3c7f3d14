// What is kept of a trace: kernels by stream, their launch calls, and where steps start.
import { inputError } from "../base/errors.ts";
import { checkLimit, limits } from "../base/limits.ts";
import { printable } from "../base/text.ts";
import { isRecord } from "../base/validate.ts";
import { shortName } from "./names.ts";
import type { TraceParts } from "./splitter.ts";

export type JsonObject = Readonly<Record<string, unknown>>;
type Extent = readonly number[];

/** The figures of a launch. On ROCm they are divided between the kernel's event and its call's. */
export interface Geometry {
  readonly grid: Extent | undefined;
  readonly block: Extent | undefined;
  readonly sharedBytes: number | undefined;
  readonly registers: number | undefined;
}

/** Equal ones are the same object. */
export interface Signature extends Geometry {
  readonly name: string;
}

export interface RecordedKernel {
  readonly signature: Signature;
  readonly startUs: number;
  readonly durationUs: number;
  readonly correlation: number | undefined;
}

export interface LaunchCall {
  readonly signature: Signature;
  readonly atUs: number;
}

export interface RecordedStream {
  readonly gpu: number;
  readonly stream: number;
  /** Empty if the stream was not asked for. */
  readonly kernels: RecordedKernel[];
  count: number;
  busyUs: number;
  copies: number;
  copyUs: number;
}

export interface StreamChoice {
  /** The GPU whose kernels to take, as the trace numbers it. */
  readonly gpu?: number;
  /** The stream to take. Defaults to the one with the most kernels. */
  readonly stream?: number;
}

/** More than PyTorch can write in 2 GiB. It keeps a file of tiny events from using up the memory. */
const MOST_RECORDS = 4_000_000;
const MOST_STREAMS = 65_536;
const CATEGORY = /"cat"\s*:\s*"([^"]*)"/;
const STEP = /"name"\s*:\s*"ProfilerStep#/;
const LAUNCH_OR_WAIT = /Launch|(?:Device|Stream|Ctx)Synchronize/;

export const wholeNumber = (value: unknown): number | undefined =>
  Number.isSafeInteger(value) && Number(value) >= 0 ? Number(value) : undefined;

/** Older versions write ids as text, such as "stream 7". */
const idOf = (value: unknown) =>
  wholeNumber(typeof value === "string" ? Number(/^(?:stream )?(\d+)$/.exec(value.trim())?.[1]) : value);

const timeOf = (value: unknown) =>
  typeof value === "number" && Number.isFinite(value) && value >= 0 ? value : undefined;

/** One of more than eleven days is a time that the profiler lost. */
const durationOf = (value: unknown) => (Number(timeOf(value)) <= limits.timeUs ? timeOf(value) : undefined);

export const nameOf = ({ name }: JsonObject): string => (typeof name === "string" ? name : "");

const extentOf = (value: unknown): Extent | undefined =>
  Array.isArray(value) && value.length > 0 && value.every((size) => (wholeNumber(size) ?? 0) > 0)
    ? value
    : undefined;

const argsOf = ({ args }: JsonObject): JsonObject => (isRecord(args) ? args : {});

function parse(json: string, what: string, line: number): unknown {
  try {
    return JSON.parse(json);
  } catch (cause) {
    const reason = cause instanceof Error ? cause.message.replace(/ in JSON at .*|, (?:\.{3})?".*/s, "") : "";
    const message = `The ${what} that starts here is not valid JSON: ${printable(reason)}.`;
    throw inputError("invalid-trace", message, { line });
  }
}

export class Recording implements TraceParts {
  readonly streams = new Map<string, RecordedStream>();
  /** By correlation id. All kernels of a graph share one. */
  readonly calls = new Map<number, LaunchCall>();
  readonly stepStartsUs: number[] = [];
  readonly synchronisationsUs: number[] = [];
  devices: readonly JsonObject[] = [];
  events = 0;
  /** Kernels whose times the profiler lost. */
  untimed = 0;
  private kept = 0;
  private readonly signatures = new Map<string, Signature>();
  private readonly choice: StreamChoice;

  constructor(choice: StreamChoice) {
    this.choice = choice;
  }

  isChosen({ gpu, stream }: RecordedStream): boolean {
    return gpu === (this.choice.gpu ?? gpu) && stream === (this.choice.stream ?? stream);
  }

  member(name: string, json: string, line: number): void {
    if (name !== "deviceProperties") return;
    const devices = parse(json, "list of devices", line);
    if (Array.isArray(devices)) this.devices = devices.filter(isRecord);
  }

  /** Events of no interest are not parsed: they are most of a trace, and PyTorch writes some as invalid JSON. */
  event(json: string, line: number): void {
    this.events++;
    const read = () => parse(json, "event", line) as JsonObject;
    switch (CATEGORY.exec(json)?.[1]?.toLowerCase()) {
      case "kernel":
        this.addKernel(read());
        break;
      case "gpu_memcpy":
      case "gpu_memset":
      case "memcpy":
      case "memset":
        this.addCopy(read());
        break;
      case "cuda_runtime":
      case "cuda_driver":
      case "runtime":
        if (LAUNCH_OR_WAIT.test(json)) this.addCall(read());
        break;
      case "user_annotation":
      case "cpu_op":
      case "operator":
        if (STEP.test(json)) this.addMark(this.stepStartsUs, read());
        break;
      case undefined:
        // A kernel whose category was damaged must not vanish.
        if (json.includes('"correlation"')) read();
    }
  }

  private streamOf(event: JsonObject): RecordedStream {
    const args = argsOf(event);
    const gpu = idOf(args.device) ?? idOf(event.pid) ?? 0;
    const stream = idOf(args.stream) ?? idOf(event.tid) ?? 0;
    const key = `${gpu} ${stream}`;
    let found = this.streams.get(key);
    if (found === undefined) {
      checkLimit("streams in a trace", this.streams.size + 1, MOST_STREAMS);
      found = { gpu, stream, kernels: [], count: 0, busyUs: 0, copies: 0, copyUs: 0 };
      this.streams.set(key, found);
    }
    return found;
  }

  private signatureOf(event: JsonObject): Signature {
    const args = argsOf(event);
    const name = nameOf(event);
    const [grid, block] = [extentOf(args.grid), extentOf(args.block)];
    const sharedBytes = wholeNumber(args["shared memory"]);
    const registers = wholeNumber(args["registers per thread"]);
    const key = `${grid} ${block} ${sharedBytes} ${registers} ${name}`;
    let found = this.signatures.get(key);
    if (found === undefined) {
      found = { name: shortName(name), grid, block, sharedBytes, registers };
      this.signatures.set(key, found);
    }
    return found;
  }

  private addKernel(event: JsonObject): void {
    const [startUs, durationUs] = [timeOf(event.ts), durationOf(event.dur)];
    if (startUs === undefined || durationUs === undefined || startUs + durationUs === 0) {
      this.untimed++;
      return;
    }
    const stream = this.streamOf(event);
    stream.count++;
    stream.busyUs += durationUs;
    if (!this.isChosen(stream)) return;
    checkLimit("kernels in a trace", ++this.kept, MOST_RECORDS);
    const correlation = idOf(argsOf(event).correlation);
    stream.kernels.push({ signature: this.signatureOf(event), startUs, durationUs, correlation });
  }

  private addCopy(event: JsonObject): void {
    const stream = this.streamOf(event);
    stream.copies++;
    stream.copyUs += durationOf(event.dur) ?? 0;
  }

  private addCall(event: JsonObject): void {
    if (nameOf(event).includes("Synchronize")) {
      this.addMark(this.synchronisationsUs, event);
      return;
    }
    const [correlation, atUs] = [idOf(argsOf(event).correlation), timeOf(event.ts)];
    if (correlation === undefined || atUs === undefined) return;
    // A runtime call and the driver call inside it share an id, and the outer one is the submission.
    if (atUs >= (this.calls.get(correlation)?.atUs ?? Number.POSITIVE_INFINITY)) return;
    this.calls.set(correlation, { signature: this.signatureOf(event), atUs });
    checkLimit("launch calls in a trace", this.calls.size, MOST_RECORDS);
  }

  private addMark(marksUs: number[], event: JsonObject): void {
    const atUs = timeOf(event.ts);
    if (atUs !== undefined) checkLimit("steps or waits in a trace", marksUs.push(atUs), MOST_RECORDS);
  }
}
