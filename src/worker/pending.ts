import { checkCallbacks, classOf } from "../base/arguments.ts";
import { cancelled } from "../base/steps.ts";
import type { Reply } from "./protocol.ts";
import { SLICE_MS } from "./runner.ts";
import { type Resolve, unpack, unpackInSteps } from "./wire.ts";

/** Takes the members that stay on this thread out of some options. Anything but an object is left for the library to refuse. */
export function splitOptions<Kept extends object>(
  options: unknown,
  names: readonly (keyof Kept & string)[],
): [Partial<Kept>, unknown] {
  if (classOf(options) !== "Object") return [{}, options];
  checkCallbacks(options as Kept, names);
  const kept = names.map((name) => [name, (options as Kept)[name] ?? undefined]);
  const sent = Object.entries(options as object).filter(
    ([name]) => !(names as readonly string[]).includes(name),
  );
  return [Object.fromEntries(kept) as Partial<Kept>, Object.fromEntries(sent)];
}

const callsBySignal = new WeakMap<AbortSignal, { readonly calls: Set<Pending>; abort(): void }>();

/** All the calls under one signal share a listener, since Node warns of a leak at the eleventh. */
function failOnAbort(call: Pending, signal: AbortSignal): void {
  const watch = callsBySignal.get(signal) ?? {
    calls: new Set<Pending>(),
    abort() {
      for (const each of watch.calls) each.fail(cancelled(signal));
    },
  };
  callsBySignal.set(signal, watch);
  if (watch.calls.size === 0) signal.addEventListener("abort", watch.abort);
  watch.calls.add(call);
  call.onEnd(() => {
    watch.calls.delete(call);
    if (watch.calls.size === 0) signal.removeEventListener("abort", watch.abort);
  });
}

/** A call as its caller sees it. It ends once: with the worker's reply, or at once for a reason on this side. */
export class Pending {
  readonly promise: Promise<unknown>;
  #resolve: (result: unknown) => void = () => {};
  #reject: (failure: unknown) => void = () => {};
  #cleanUps: (() => void)[] | undefined = [];

  constructor(signal: AbortSignal | undefined) {
    this.promise = new Promise((resolve, reject) => {
      this.#resolve = resolve;
      this.#reject = reject;
    });
    if (signal?.aborted) this.fail(cancelled(signal));
    else if (signal !== undefined) failOnAbort(this, signal);
  }

  get hasEnded(): boolean {
    return this.#cleanUps === undefined;
  }

  onEnd(cleanUp: () => void): void {
    if (this.#cleanUps === undefined) cleanUp();
    else this.#cleanUps.push(cleanUp);
  }

  fail(failure: unknown): void {
    this.#reject(failure);
    this.#end();
  }

  /** As in the library, what a callback throws ends the call. It is not called after the end. */
  guard<Value>(callback: ((value: Value) => void) | undefined): ((value: Value) => void) | undefined {
    if (callback === undefined) return undefined;
    return (value) => {
      try {
        if (!this.hasEnded) callback(value);
      } catch (failure) {
        this.fail(failure);
      }
    };
  }

  /** A large result is unpacked in slices, with a `pause` between them. */
  async settle(reply: Promise<Reply>, pause: () => Promise<unknown>, resolve?: Resolve): Promise<void> {
    try {
      const answer = await reply;
      if ("failure" in answer) throw unpack(answer.failure);
      const steps = unpackInSteps(answer.result, resolve);
      for (let dueMs = performance.now() + SLICE_MS; !this.hasEnded; ) {
        const step = steps.next();
        if (step.done) {
          this.#resolve(step.value);
          this.#end();
        } else if (performance.now() >= dueMs) {
          await pause();
          dueMs = performance.now() + SLICE_MS;
        }
      }
    } catch (failure) {
      this.fail(failure);
    }
  }

  #end(): void {
    const cleanUps = this.#cleanUps ?? [];
    this.#cleanUps = undefined;
    for (const cleanUp of cleanUps) cleanUp();
  }
}
