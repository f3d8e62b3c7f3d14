// The events of a PyTorch profiler trace.
import { inputError } from "../../base/errors.ts";
import { checkLimit } from "../../base/limits.ts";
import { product, sum } from "../../base/numbers.ts";
import { printable } from "../../base/text.ts";
import { isRecord } from "../../base/validate.ts";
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

// The least that a PyTorch operator reads and writes, from the shapes of its inputs. A trace has none of its outputs.

interface Tensor {
  readonly sizes: readonly number[];
  readonly elementBytes: number;
  readonly bytes: number;
}

/** The first that matches. A list of tensors names no type, and mostly holds halves. */
const ELEMENT_BYTES: readonly (readonly [RegExp, number])[] = [
  [/^c10::complex<double>/, 16],
  [/^(?:double|long|c10::complex<float>)/, 8],
  [/^(?:float|int|unsigned int)$/, 4],
  [/^(?:c10::(?:BFloat16|Half)|short|TensorList)/, 2],
  [/^(?:bool|(?:un)?signed char|c10::Float\d)/, 1],
];

const listOf = (value: unknown): readonly unknown[] => (Array.isArray(value) ? value : []);
const isSizes = (value: unknown): value is number[] =>
  Array.isArray(value) && value.length > 0 && value.every(Number.isSafeInteger);

function tensorsOf(args: JsonObject): Tensor[] {
  return listOf(args["Input Dims"]).flatMap((dims, input) => {
    const type = listOf(args["Input type"])[input];
    const elementBytes = ELEMENT_BYTES.find(
      ([pattern]) => typeof type === "string" && pattern.test(type),
    )?.[1];
    if (elementBytes === undefined) return [];
    const strides = listOf(listOf(args["Input Strides"])[input]);
    return (isSizes(dims) ? [dims] : listOf(dims).filter(isSizes)).map((sizes) => {
      // An axis that is broadcast is read once.
      const bytes = elementBytes * product(sizes.filter((_, axis) => strides[axis] !== 0));
      return { sizes, elementBytes, bytes };
    });
  });
}

/** The first list among the arguments that is not a padding, which `cudnn_convolution` alone has first. */
function strideOf(name: string, args: JsonObject): number {
  const lists = listOf(args["Concrete Inputs"]).filter(
    (text) => typeof text === "string" && text.startsWith("["),
  );
  const text = lists[name.endsWith("cudnn_convolution") ? 1 : 0];
  return product(Array.from(String(text).matchAll(/\d+/g), Number)) || 1;
}

/** 0 if its shapes say nothing. */
function bytesOfOperator(name: string, args: JsonObject): number {
  const tensors = tensorsOf(args);
  const [first, second] = tensors;
  if (first === undefined) return 0;
  const inputs = sum(tensors.map(({ bytes }) => bytes));
  const [left, right] = tensors.filter(({ sizes }) => sizes.length > 1).slice(-2);
  if (left && right && /::_?(?:add|badd|scaled_|int_)?b?mm/.test(name))
    return inputs + product(left.sizes.slice(0, -1)) * (right.sizes.at(-1) ?? 1) * left.elementBytes;
  if (second && /conv(?!.*backward)/.test(name))
    return inputs + ((first.bytes / (first.sizes[1] || 1)) * (second.sizes[0] ?? 1)) / strideOf(name, args);
  // Of a table only the rows that are looked up count, and a bag adds them up as it goes.
  if (second && /embedding(?!.*backward)|index_select/.test(name)) {
    const rows = (product(second.sizes) * first.bytes) / (first.sizes[0] || 1);
    return name.includes("bag") ? rows : 2 * rows;
  }
  // Any other lookup touches an unknown part of its input, as does attention over a cache that is laid out in pages.
  if (/index|gather|scatter|cache|paged/.test(name)) return 0;
  if (name.includes("attention")) return inputs + first.bytes;
  // These write little, or into an input. Anything else is taken to write as much as its largest input.
  if (/copy_|fill_|zero_|sum|mean|argm|topk|amax/.test(name)) return inputs;
  return inputs + tensors.reduce((most, { bytes }) => Math.max(most, bytes), 0);
}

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
