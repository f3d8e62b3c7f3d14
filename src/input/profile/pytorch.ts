// The events of a PyTorch profiler trace.
import { inputError } from "../../base/errors.ts";
import { checkLimit } from "../../base/limits.ts";
import { printable } from "../../base/text.ts";
import { isRecord } from "../../base/validate.ts";
import { bytesOfOperator } from "./operators.ts";
import {
  copySignature,
  type JsonObject,
  MOST_RECORDS,
  nameOf,
  type Recording,
  type Signature,
  wholeNumber,
} from "./recording.ts";
import type { TraceParts } from "./splitter.ts";

/** Typical of eleven models that their host held up, on an H200 with PyTorch 2.11, without and with `with_stack`. */
const HOST_OVERHEAD = 1.8;
const HOST_OVERHEAD_WITH_STACKS = 2.2;

const CATEGORY = /"cat"\s*:\s*"([^"]*)"/;
const STEP = /"name"\s*:\s*"ProfilerStep#/;
const CALL_OF_INTEREST = /Launch|Synchronize|Memcpy|Memset/;
const WAIT = /Synchronize|Memcpy(?!.*Async)/;
/** Most operators only make a view or room, and launch nothing. */
const NO_WORK =
  /"aten::(?:as_strided|empty\w*|view|reshape|t|transpose|slice|select|narrow|expand|permute|unsqueeze|detach)"/;

/** Older versions write ids as text, such as "stream 7". */
const idOf = (value: unknown) =>
  wholeNumber(typeof value === "string" ? Number(/^(?:stream )?(\d+)$/.exec(value.trim())?.[1]) : value);

const timeOf = (value: unknown): number => (Number.isFinite(value) ? Number(value) : Number.NaN);

const extentOf = (value: unknown): number[] | undefined =>
  Array.isArray(value) && value.length > 0 && value.every((size) => (wholeNumber(size) ?? 0) > 0)
    ? value
    : undefined;

const argsOf = ({ args }: JsonObject): JsonObject => (isRecord(args) ? args : {});

/** Older versions repeat the correlation id here, which would name another operator. */
const operatorOf = (args: JsonObject) =>
  args["External id"] === args.correlation ? undefined : idOf(args["External id"]);

function launchSignature(event: JsonObject): Signature {
  const args = argsOf(event);
  return {
    name: nameOf(event),
    grid: extentOf(args.grid),
    block: extentOf(args.block),
    sharedBytes: wholeNumber(args["shared memory"]),
    registers: wholeNumber(args["registers per thread"]),
  };
}

function parse(json: string, what: string, line: number): unknown {
  try {
    return JSON.parse(json);
  } catch (cause) {
    const reason = cause instanceof Error ? cause.message.replace(/ in JSON at .*|, (?:\.{3})?".*/s, "") : "";
    const message = `The ${what} that starts here is not valid JSON: ${printable(reason)}.`;
    throw inputError("invalid-trace", message, { line });
  }
}

export class PyTorchEvents implements TraceParts {
  readonly #recording: Recording;

  constructor(recording: Recording) {
    this.#recording = recording;
    recording.hostOverhead = HOST_OVERHEAD;
  }

  member(name: string, json: string, line: number): void {
    if (name !== "deviceProperties") return;
    const devices = parse(json, "list of devices", line);
    if (Array.isArray(devices)) this.#recording.devices = devices.filter(isRecord);
  }

  /** Events of no interest are not parsed: they are most of a trace, and PyTorch writes some as invalid JSON. */
  event(json: string, line: number): void {
    const recording = this.#recording;
    recording.events++;
    const read = () => parse(json, "event", line) as JsonObject;
    const category = CATEGORY.exec(json)?.[1]?.toLowerCase();
    switch (category) {
      case "kernel":
        this.#addWork(read(), launchSignature);
        break;
      case "gpu_memcpy":
      case "gpu_memset":
      case "memcpy":
      case "memset":
        this.#addWork(read(), (event) => copySignature(nameOf(event), wholeNumber(argsOf(event).bytes)));
        break;
      case "cuda_runtime":
      case "cuda_driver":
      case "runtime":
        if (CALL_OF_INTEREST.test(json)) this.#addCall(read());
        break;
      case "user_annotation":
      case "cpu_op":
      case "operator":
        if (STEP.test(json)) recording.mark("steps", timeOf(read().ts));
        else if (category === "user_annotation")
          recording.mark("annotations", Number(/"ts"\s*:\s*([\d.e+]+)/i.exec(json)?.[1]));
        else if (json.includes('"Input Dims"') && !NO_WORK.test(json)) this.#addOperator(json);
        break;
      case "python_function":
        recording.hostOverhead = HOST_OVERHEAD_WITH_STACKS;
        break;
      default:
        // A kernel whose category was damaged, or is new, must not vanish.
        if (json.includes('"grid"') && json.includes('"stream"')) this.#addWork(read(), launchSignature);
        else if (category === undefined && json.includes('"correlation"')) read();
    }
  }

  #addWork(event: JsonObject, signatureOf: (event: JsonObject) => Signature): void {
    const recording = this.#recording;
    const args = argsOf(event);
    recording.add({
      signature: recording.shared(signatureOf(event)),
      stream: recording.streamOf(
        idOf(args.device) ?? idOf(event.pid) ?? 0,
        idOf(args.stream) ?? idOf(event.tid) ?? 0,
      ),
      startUs: timeOf(event.ts),
      durationUs: timeOf(event.dur),
      correlation: idOf(args.correlation),
      operator: operatorOf(args),
    });
  }

  #addCall(event: JsonObject): void {
    const recording = this.#recording;
    const args = argsOf(event);
    const [correlation, atUs] = [idOf(args.correlation), timeOf(event.ts)];
    // Marked by its end, so that a copy that the host waits for comes before its own mark.
    if (WAIT.test(nameOf(event))) recording.mark("waits", atUs + (timeOf(event.dur) || 0));
    // A runtime call and the driver call inside it share an id, and the outer one is the submission.
    if (
      correlation === undefined ||
      !(atUs > 0 && atUs < (recording.calls.get(correlation)?.atUs ?? Number.POSITIVE_INFINITY))
    )
      return;
    recording.calls.set(correlation, {
      signature: recording.shared(launchSignature(event)),
      atUs,
      operator: operatorOf(args),
    });
    checkLimit("launch calls in a trace", recording.calls.size, MOST_RECORDS);
  }

  /** Shapes only refine a prediction, so an operator that cannot be read is one without them. */
  #addOperator(json: string): void {
    const { operatorBytes } = this.#recording;
    let event: JsonObject;
    try {
      event = JSON.parse(json);
    } catch {
      return;
    }
    const [id, bytes] = [idOf(argsOf(event)["External id"]), bytesOfOperator(nameOf(event), argsOf(event))];
    if (id !== undefined && bytes > 0 && operatorBytes.size < MOST_RECORDS) operatorBytes.set(id, bytes);
  }
}
