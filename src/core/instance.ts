import { MAX_VARIABLE_BYTES } from "../../assembly/abi/limits.ts";
import { Status } from "../../assembly/abi/status.ts";
import { CoremaskError, invalidArgument } from "../base/errors.ts";
import type { Steps } from "../base/steps.ts";
import { calculatorBytes } from "./binary.ts";
import { type JobInput, JobResult } from "./job.ts";

/** The exports that every job needs. Each module of this folder declares the ones that it adds. */
interface JobExports {
  readonly memory: { readonly buffer: ArrayBuffer };
  reserve(bytes: number): number;
  resultPointer(): number;
  resultBytes(): number;
}

/** Gives the bytes of one half of the core. */
type Half = () => Uint8Array<ArrayBuffer>;

/** The whole core, where the host supplied it. */
let supplied: WebAssembly.Module | undefined;
const compiled = /* @__PURE__ */ new Map<Half, WebAssembly.Module>();

function compile(half: Half): WebAssembly.Module {
  try {
    const module = compiled.get(half) ?? new WebAssembly.Module(half());
    compiled.set(half, module);
    return module;
  } catch (cause) {
    const message = "The core needs WebAssembly with SIMD; in a page, also the 'wasm-unsafe-eval' policy.";
    throw new CoremaskError("wasm-unavailable", message, { cause });
  }
}

function instantiate(module: WebAssembly.Module): WebAssembly.Instance {
  try {
    return new WebAssembly.Instance(module);
  } catch (cause) {
    const message = "The core got no memory. Under ulimit -v, start Node with --disable-wasm-trap-handler.";
    throw new CoremaskError("wasm-unavailable", message, { cause });
  }
}

/**
 * Supplies the core, for a host that compiles no WASM at run time. Call it before anything else.
 * @param module `coremask/coremask.wasm` of this very release, as a `WebAssembly.Module`. Node's types lack that name.
 */
export function useCore(module: object): void {
  const isCore =
    module instanceof WebAssembly.Module &&
    WebAssembly.Module.exports(module).some(({ name }) => name === "abiVersion");
  if (!isCore) throw invalidArgument("Expected coremask.wasm as a WebAssembly.Module.");
  supplied = module;
}

/** One instance of the WASM core. Its memory holds one job at a time. */
export class Core<Exports = unknown> {
  readonly exports: JobExports & Exports;
  #words: Int32Array;
  #bytes: Uint8Array;
  readonly #encoder = new TextEncoder();

  constructor(half: Half = calculatorBytes) {
    this.exports = instantiate(supplied ?? compile(half)).exports as unknown as JobExports & Exports;
    this.#words = new Int32Array(this.exports.memory.buffer);
    this.#bytes = new Uint8Array(this.exports.memory.buffer);
  }

  /** All of memory. Growth replaces the view, so read this member afresh after any job. */
  get words(): Int32Array {
    this.#followGrowth();
    return this.#words;
  }

  /** Ends the job before, and returns the address of room for the next one's input. */
  reserve(bytes: number): number {
    const pointer = this.exports.reserve(bytes);
    if (pointer === 0)
      throw new CoremaskError("limit-exceeded", `The core cannot hold ${bytes} bytes of input.`);
    this.#followGrowth();
    return pointer;
  }

  /** @param rest Words that follow the input's. */
  load({ words }: JobInput, rest: ArrayLike<number> = []): void {
    const start = this.reserve((words.length + rest.length) * 4) >> 2;
    this.words.set(words, start);
    this.words.set(rest, start + words.length);
  }

  loadBytes(bytes: Uint8Array): void {
    const pointer = this.reserve(bytes.length);
    this.#bytes.set(bytes, pointer);
  }

  /** Stores text as UTF-8, and returns its length in bytes. */
  loadText(text: string): number {
    const pointer = this.reserve(text.length * 3);
    return this.#encoder.encodeInto(text, this.#bytes.subarray(pointer, pointer + text.length * 3)).written;
  }

  /** Passes on what an export returned, unless it refused its arguments: callers check those first. */
  check(status: number): number {
    if (status === Status.BadArgument) throw new CoremaskError("core-refused", "The core refused its input.");
    return status;
  }

  /** The answer of the job that returned `status`. Read it before the next job. */
  result(status: number): JobResult {
    this.check(status);
    return new JobResult(this.words, this.exports.resultPointer(), this.exports.resultBytes());
  }

  #followGrowth(): void {
    if (this.#words.length > 0) return;
    this.#words = new Int32Array(this.exports.memory.buffer);
    this.#bytes = new Uint8Array(this.exports.memory.buffer);
  }
}

let shared: Core | undefined;

/** The instance for jobs that finish within one call. */
export function sharedCore<Exports>(): Core<Exports> {
  shared ??= new Core();
  return shared as Core<Exports>;
}

/** Pauses the shared instance's job. Whatever runs meanwhile gets another instance. */
export function* pauseSharedJob(): Steps<void> {
  const paused = shared;
  shared = undefined;
  yield 0;
  shared = paused;
}

/**
 * Stores a variable's value as a job's input. Returns its length in bytes, or undefined if it is past the limit.
 * @param prefix ASCII that the job expects before the value.
 */
export function loadVariable(text: string, prefix = ""): number | undefined {
  if (text.length > MAX_VARIABLE_BYTES) return undefined;
  const bytes = sharedCore().loadText(prefix + text) - prefix.length;
  return bytes > MAX_VARIABLE_BYTES ? undefined : bytes;
}
