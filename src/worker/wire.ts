// How values cross between threads. Comlink's transfer handlers are global and see only the outermost value, so none is used.
import { inputError } from "../base/errors.ts";
import { isJsonMap, jsonMap } from "../base/json-map.ts";
import { quote } from "../base/text.ts";
import { joinPath } from "../base/validate.ts";
import type { Words } from "../core/job.ts";
import type { SimulatedLaunch } from "../engine/predict/result.ts";
import { Mask, maskOf, wordsOf } from "../model/mask.ts";
import { MaskBatch } from "../model/mask-batch.ts";
import { isLaunch, packLaunches, unpackLaunches } from "./launch-list.ts";
import { type ErrorParts, errorFromParts, partsOfError } from "./wire-errors.ts";

/** Shorter lists are cloned as quickly as they are packed. */
const LEAST_PACKED_LENGTH = 64;
/** Far beyond any input of the library's. */
const MOST_DEPTH = 200;

/** What a structured clone would lose. Each travels in a Map, as Maps themselves do, so no data can pass for one. */
type Special =
  | readonly ["mask", Words]
  | readonly ["batch", Words[]]
  | readonly ["map" | "json-map", unknown]
  | readonly ["set", unknown]
  | readonly ["error", unknown]
  | readonly ["numbers", Float64Array]
  | readonly ["launches", Float64Array]
  | readonly ["frozen", unknown]
  | readonly ["thawed", unknown]
  | readonly ["reference", unknown];

const special = (...entry: Special): unknown => new Map<string, unknown>([entry]);
const isRecord = (value: object): boolean => Object.prototype.toString.call(value) === "[object Object]";

/** Several times as quick as `Object.fromEntries`. The spread keeps a member named `__proto__` a member. */
function mapMembers(record: object, change: (value: unknown, key: string) => unknown): object {
  const copy: Record<string, unknown> = { ...record };
  for (const key of Object.keys(copy)) copy[key] = change(copy[key], key);
  return copy;
}

/** A getter or a value on a prototype, which the library would read and a copy would lose. */
function inheritedMember(record: object): string | undefined {
  const prototype: object | null = Object.getPrototypeOf(record);
  if (prototype === null || prototype === Object.prototype) return undefined;
  const found = Object.entries(Object.getOwnPropertyDescriptors(prototype)).find(
    ([key, { value }]) => key !== "__proto__" && typeof value !== "function",
  );
  return found?.[0] ?? inheritedMember(prototype);
}

export interface Parcel {
  readonly content: unknown;
  /** The buffers in it. Nothing else holds them, so they can be transferred. */
  readonly buffers: ArrayBuffer[];
}

export interface PackOptions {
  /** A result is given away. Otherwise its typed arrays are copied, and stay usable. */
  readonly isResult?: boolean;
  /** Plain data that stands for an object which stays on its thread. */
  refer?(value: object): unknown;
}

class Packer {
  readonly buffers = new Set<ArrayBuffer>();
  readonly #options: PackOptions;
  readonly #trail: (string | number)[] = [];

  constructor(options: PackOptions) {
    this.#options = options;
  }

  pack(value: unknown, isInFrozen: boolean): unknown {
    if (typeof value === "function" || typeof value === "symbol") throw this.#refuse(`A ${typeof value}`);
    if (typeof value !== "object" || value === null) return value;
    if (value instanceof Mask) return special("mask", wordsOf(value));
    if (value instanceof MaskBatch) return special("batch", Array.from(value, wordsOf));
    if (ArrayBuffer.isView(value)) return this.#view(value);
    const reference = this.#options.refer?.(value);
    if (reference !== undefined) return special("reference", this.pack(reference, false));
    if (value instanceof Error) return special("error", this.pack(partsOfError(value), false));
    if (value instanceof Map)
      return special(isJsonMap(value) ? "json-map" : "map", this.pack([...value], false));
    if (value instanceof Set) return special("set", this.pack([...value], false));
    if (!Array.isArray(value) && !isRecord(value)) return this.#cloned(value);
    const isFrozen = Object.isFrozen(value);
    const packed = Array.isArray(value) ? this.#list(value, isFrozen) : this.#record(value, isFrozen);
    if (isFrozen === isInFrozen) return packed;
    return isFrozen ? special("frozen", packed) : special("thawed", packed);
  }

  #member(key: string | number, value: unknown, isInFrozen: boolean): unknown {
    if (this.#trail.push(key) > MOST_DEPTH) throw this.#refuse("A value that contains itself");
    const packed = this.pack(value, isInFrozen);
    this.#trail.pop();
    return packed;
  }

  #record(record: object, isFrozen: boolean): unknown {
    const inherited = inheritedMember(record);
    if (inherited !== undefined) throw this.#refuse(`An object that inherits ${quote(inherited)}`);
    return mapMembers(record, (value, key) => this.#member(key, value, isFrozen));
  }

  #list(list: readonly unknown[], isFrozen: boolean): unknown {
    if (this.#options.isResult && list.length >= LEAST_PACKED_LENGTH) {
      if (list.every((item) => typeof item === "number"))
        return special("numbers", this.#view(Float64Array.from(list)));
      if (isFrozen && list.every(isLaunch)) return special("launches", this.#view(packLaunches(list)));
    }
    return list.map((item, index) => this.#member(index, item, isFrozen));
  }

  /** Posting a view sends the whole buffer behind it, so a part of one is cut out first. */
  #view<View extends ArrayBufferView>(view: View): View {
    const { buffer, byteOffset, byteLength } = view;
    if (this.#options.isResult && buffer instanceof ArrayBuffer && byteLength === buffer.byteLength) {
      this.buffers.add(buffer);
      return view;
    }
    const copy = new Uint8Array(buffer, byteOffset, byteLength).slice();
    this.buffers.add(copy.buffer);
    // Node's Buffer has a deprecated constructor.
    return Reflect.construct(view instanceof Uint8Array ? Uint8Array : view.constructor, [copy.buffer]);
  }

  #cloned(value: object): unknown {
    try {
      return structuredClone(value);
    } catch {
      throw this.#refuse(
        `An instance of ${Object.prototype.toString.call(value).slice("[object ".length, -1)}`,
      );
    }
  }

  #refuse(what: string): Error {
    const path = this.#trail
      .slice(0, 8)
      .reduce<string>(
        (outer, key) => (typeof key === "number" ? `${outer}[${key}]` : joinPath(outer, key)),
        this.#options.isResult ? "result" : "arguments",
      );
    return inputError("invalid-argument", `${what} cannot be sent to another thread.`, { path });
  }
}

/** @throws InputError, with the place, for a function or anything else that cannot cross. */
export function pack(value: unknown, options: PackOptions = {}): Parcel {
  const packer = new Packer(options);
  return { content: packer.pack(value, false), buffers: [...packer.buffers] };
}

export type Resolve = (reference: unknown) => unknown;

/** Unpacks what `pack` gave. Only lists of launches take more than one step. */
export function* unpackInSteps(content: unknown, resolve?: Resolve): Generator<void, unknown> {
  const unfinished: Generator<void>[] = [];

  function ofSpecial([kind, held]: Special, isFrozen: boolean): unknown {
    switch (kind) {
      case "mask":
        return maskOf(held);
      case "batch":
        return MaskBatch.from(held.map(maskOf));
      case "map":
        return new Map(walk(held, false) as [unknown, unknown][]);
      case "json-map":
        return jsonMap(walk(held, false) as [unknown, unknown][]);
      case "set":
        return new Set(walk(held, false) as unknown[]);
      case "error":
        return errorFromParts(walk(held, false) as ErrorParts);
      case "numbers":
        return isFrozen ? Object.freeze(Array.from(held)) : Array.from(held);
      case "launches": {
        const launches: SimulatedLaunch[] = [];
        unfinished.push(unpackLaunches(held, launches));
        return launches;
      }
      case "frozen":
      case "thawed":
        return walk(held, kind === "frozen");
      case "reference":
        return resolve?.(walk(held, false));
    }
  }

  function walk(value: unknown, isFrozen: boolean): unknown {
    if (typeof value !== "object" || value === null) return value;
    if (value instanceof Map) return ofSpecial([...value][0] as Special, isFrozen);
    if (!Array.isArray(value) && !isRecord(value)) return value;
    const copy = Array.isArray(value)
      ? value.map((item) => walk(item, isFrozen))
      : mapMembers(value, (member) => walk(member, isFrozen));
    return isFrozen ? Object.freeze(copy) : copy;
  }

  const value = walk(content, false);
  for (const steps of unfinished) yield* steps;
  return value;
}

export function unpack(content: unknown, resolve?: Resolve): unknown {
  const steps = unpackInSteps(content, resolve);
  for (;;) {
    const step = steps.next();
    if (step.done) return step.value;
  }
}
