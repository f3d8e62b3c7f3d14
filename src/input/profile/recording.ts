// What is kept of a trace, whatever its format: the work of the GPUs, the calls that launched it, and where steps may start.
import { checkLimit, limits } from "../../base/limits.ts";

const LONGEST_NAME = 120;
/** Past this, nothing of a name is looked at. */
const LONGEST_READ = 4096;
/** In PyTorch's generic kernels, the template argument that says what is computed. */
const OPERATION = /\b\w*(?:Functor\w*|_kernel_cuda|_kernel_impl|KernelImpl|_kernel|Ops)\b/;

function withoutBrackets(name: string): string {
  let depth = 0;
  let outside = "";
  for (const character of name) {
    if ("<(".includes(character)) depth++;
    else if (">)".includes(character)) depth = Math.max(0, depth - 1);
    else if (depth === 0) outside += character;
  }
  return outside;
}

function withoutCpp(name: string): string {
  if (!/^void |::|^\w+[<(].*\)$/.test(name)) return name;
  const plain = name.replaceAll("(anonymous namespace)::", "");
  const base = /\w+$/.exec(withoutBrackets(plain).trim())?.[0];
  if (base === undefined) return name;
  const template = plain.indexOf(`${base}<`);
  if (template < 0) return base;
  const inner = plain.slice(template + base.length + 1);
  // CUTLASS's kernels are all named Kernel or device_kernel, after the type that they run.
  const detail = /^(?:Kernel\d?|device_kernel|kernel)$/.test(base)
    ? /([A-Za-z_]\w*)[<>,]/.exec(inner)?.[1]
    : operationIn(inner);
  return detail === undefined ? base : `${base}<${detail}>`;
}

/** Passes over the wrappers that all operations share. */
function operationIn(templateArguments: string): string | undefined {
  const wrappers = /\b(?:gpu_kernel\w*|[AB]?UnaryFunctor|BinaryFunctor)\b/g;
  return OPERATION.exec(templateArguments.replace(wrappers, ""))?.[0];
}

/** A kernel's name without return type, namespaces, parameters and most template arguments. */
export function shortName(name: string): string {
  const characters = [...withoutCpp(name.trim().slice(0, LONGEST_READ))];
  return characters.length > LONGEST_NAME
    ? `${characters.slice(0, LONGEST_NAME - 3).join("")}...`
    : characters.join("");
}

export type JsonObject = Readonly<Record<string, unknown>>;
type Extent = readonly number[];

/** On ROCm the figures of a launch are divided between the kernel's event and its call's. Equal ones are the same object. */
export interface Signature {
  readonly name: string;
  readonly grid?: Extent | undefined;
  readonly block?: Extent | undefined;
  readonly sharedBytes?: number | undefined;
  readonly registers?: number | undefined;
  /** Absent for a kernel. */
  readonly kind?: "copy" | "transfer" | undefined;
  /** What a copy reads and writes. */
  readonly bytes?: number | undefined;
}

export interface RecordedWork {
  readonly signature: Signature;
  readonly stream: RecordedStream;
  readonly startUs: number;
  readonly durationUs: number;
  readonly correlation: number | undefined;
  /** The id of the framework's operator that it belongs to. */
  readonly operator?: number | undefined;
}

export interface LaunchCall {
  readonly signature: Signature;
  readonly atUs: number;
  readonly operator: number | undefined;
}

export interface RecordedStream {
  readonly gpu: number;
  readonly stream: number;
  kernels: number;
  kernelUs: number;
}

export interface StreamChoice {
  /** The only GPU whose work to take, as the trace numbers it. */
  readonly gpu?: number;
  /** The only stream to take. */
  readonly stream?: number;
}

/** More than PyTorch can write in 2 GiB. It keeps a file of tiny events from using up the memory. */
export const MOST_RECORDS = 4_000_000;
const MOST_STREAMS = 65_536;

export const wholeNumber = (value: unknown): number | undefined =>
  Number.isSafeInteger(value) && Number(value) >= 0 ? Number(value) : undefined;

export const nameOf = ({ name }: JsonObject): string => (typeof name === "string" ? name : "");

/** Whether a copy with this name goes over the bus, and what it moves through the card's memory. */
export function copySignature(name: string, bytes: number | undefined): Signature {
  const isSet = /memset/i.test(name);
  const isOnCard = isSet || /DtoD|Device-to-Device|[AD]to[AD]|Array/i.test(name);
  return {
    name,
    kind: isOnCard ? "copy" : "transfer",
    bytes: isOnCard && bytes ? bytes * (isSet ? 1 : 2) : undefined,
  };
}

export class Recording {
  readonly streams = new Map<string, RecordedStream>();
  /** Of the chosen streams. */
  readonly work: RecordedWork[] = [];
  /** By correlation id. All kernels of a graph share one. */
  readonly calls = new Map<number, LaunchCall>();
  /** The least that each operator reads and writes, by its id. */
  readonly operatorBytes = new Map<number, number>();
  /** When each `ProfilerStep` starts, each other annotation, and each wait of the host for the GPU. */
  readonly marksUs = { steps: [] as number[], annotations: [] as number[], waits: [] as number[] };
  /** As PyTorch's `deviceProperties`. A CSV file gives at most an `id` and a `name`. */
  devices: JsonObject[] = [];
  /** How many times slower the host launched under this profiler. */
  hostOverhead = 1;
  events = 0;
  /** Kernels and copies whose times the profiler lost. */
  untimed = 0;
  readonly #signatures = new Map<string, Signature>();
  readonly #choice: StreamChoice;

  constructor(choice: StreamChoice) {
    this.#choice = choice;
  }

  isChosen({ gpu, stream }: RecordedStream): boolean {
    return gpu === (this.#choice.gpu ?? gpu) && stream === (this.#choice.stream ?? stream);
  }

  streamOf(gpu: number, stream: number): RecordedStream {
    const key = `${gpu} ${stream}`;
    let found = this.streams.get(key);
    if (found === undefined) {
      checkLimit("streams in a trace", this.streams.size + 1, MOST_STREAMS);
      found = { gpu, stream, kernels: 0, kernelUs: 0 };
      this.streams.set(key, found);
    }
    return found;
  }

  /** The one object that stands for all like this one, with a short name. */
  shared(signature: Signature): Signature {
    const { name, grid, block, sharedBytes, registers, kind, bytes } = signature;
    const key = `${grid} ${block} ${sharedBytes} ${registers} ${kind} ${bytes} ${name}`;
    let found = this.#signatures.get(key);
    if (found === undefined) {
      found = { ...signature, name: shortName(name) };
      this.#signatures.set(key, found);
    }
    return found;
  }

  add(work: RecordedWork): void {
    const { stream, signature, startUs, durationUs } = work;
    // The profiler writes 0 for a time that it lost, and so a duration can also be that of a whole epoch.
    if (!(startUs >= 0 && durationUs >= 0 && durationUs <= limits.timeUs && startUs + durationUs > 0)) {
      if (this.isChosen(stream)) this.untimed++;
      return;
    }
    if (signature.kind === undefined) {
      stream.kernels++;
      stream.kernelUs += durationUs;
    }
    if (this.isChosen(stream)) checkLimit("kernels in a trace", this.work.push(work), MOST_RECORDS);
  }

  mark(kind: keyof Recording["marksUs"], atUs: number): void {
    if (atUs >= 0) checkLimit("steps or waits in a trace", this.marksUs[kind].push(atUs), MOST_RECORDS);
  }
}
