// A host that knows nothing of the library. A call is `{ job, args, input }`, where `input`, if any, is reserved first.
import { readFileSync } from "node:fs";
import { fromRoot } from "../support/files.ts";

export const releaseModule = new WebAssembly.Module(readFileSync(fromRoot("build/coremask.wasm")));

export const bytesOf = (words) => Buffer.from(Int32Array.from(words).buffer);
export const wordsOf = (bytes) => [...new Int32Array(Uint8Array.from(bytes).buffer)];

export class Host {
  inputPointer = 0;

  constructor(module = releaseModule) {
    this.core = new WebAssembly.Instance(module).exports;
  }

  view(pointer, length) {
    return Buffer.from(this.core.memory.buffer, pointer, length);
  }

  load(input) {
    this.inputPointer = this.core.reserve(input.length);
    input.copy(this.view(this.inputPointer, input.length));
  }

  /** `pointers` lists the arguments that are offsets into the input. */
  call({ job, args = [], input, pointers = [] }) {
    if (input) this.load(input);
    const status = this.core[job](
      ...args.map((arg, at) => arg + (pointers.includes(at) ? this.inputPointer : 0)),
    );
    return { status, result: Buffer.from(this.view(this.core.resultPointer(), this.core.resultBytes())) };
  }
}

export const versionOne = JSON.parse(readFileSync(fromRoot("test/vectors/abi/version-1.json"), "utf8"));

/** Recorded calls, by the name of their session. */
export function readVectors() {
  const fromHex = (text) => (text === undefined ? undefined : Buffer.from(text, "hex"));
  return Object.entries(versionOne.sessions).map(([name, calls]) => ({
    name,
    calls: calls.map((call) => ({ ...call, input: fromHex(call.input), result: fromHex(call.result) })),
  }));
}
