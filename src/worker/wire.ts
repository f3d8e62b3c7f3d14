// How values cross between threads: devalue writes them as text, and what is large travels beside that.
// Comlink's transfer handlers are global and see only the outermost value, so none is used.

import { DevalueError, parse, type StringifyOptions, stringify } from "devalue";
import { classOf } from "../base/arguments.ts";
import { CoremaskError, DriverError, InputError, inputError, RefusalError } from "../base/errors.ts";
import { quote } from "../base/text.ts";
import { isJsonMap, jsonMap } from "../base/values.ts";
import type { SimulatedLaunch } from "../engine/predict/result.ts";
import { Mask } from "../model/mask.ts";
import { MaskBatch } from "../model/mask-batch.ts";
import { vendorErrors } from "../vendors/registry.errors.ts";

// A simulation may list millions of launches. Cloning those would stall the receiving thread for seconds.

const MEMBERS = ["kernel", "submitUs", "startUs", "endUs"] as const;
const STRIDE = MEMBERS.length + 1;
const LAUNCHES_IN_A_STEP = 2048;

function isLaunch(value: unknown): value is SimulatedLaunch {
  if (!isObject(value)) return false;
  const launch = value as SimulatedLaunch;
  return (
    MEMBERS.every((member) => typeof launch[member] === "number") &&
    Object.keys(launch).length === MEMBERS.length + (launch.timedOut === true ? 1 : 0)
  );
}

function packLaunches(launches: readonly SimulatedLaunch[]): Float64Array<ArrayBuffer> {
  const packed = new Float64Array(launches.length * STRIDE);
  let at = 0;
  for (const launch of launches) {
    for (const member of MEMBERS) packed[at++] = launch[member];
    packed[at++] = launch.timedOut ? 1 : 0;
  }
  return packed;
}

/** Fills `launches` in steps, and freezes it. */
function* unpackLaunches(packed: Float64Array, launches: SimulatedLaunch[]): Generator<void> {
  for (let at = 0; at < packed.length; at += STRIDE) {
    const launch = {
      kernel: packed[at] as number,
      submitUs: packed[at + 1] as number,
      startUs: packed[at + 2] as number,
      endUs: packed[at + 3] as number,
    };
    launches.push(Object.freeze(packed[at + 4] === 0 ? launch : { ...launch, timedOut: true }));
    if (launches.length % LAUNCHES_IN_A_STEP === 0) yield;
  }
  Object.freeze(launches);
}

/** Shorter lists are written as quickly as they are packed. */
const LEAST_PACKED_LENGTH = 64;

/** Each comes before its base class. */
const ERRORS = [
  ...vendorErrors,
  DriverError,
  InputError,
  RefusalError,
  CoremaskError,
  TypeError,
  RangeError,
  SyntaxError,
  Error,
];

export interface Packed {
  readonly text: string;
  /** Left to the structured clone. The text refers to them by place, counting from 1. */
  readonly attachments: readonly unknown[];
}

export interface Parcel {
  readonly content: Packed;
  /** The buffers in it. Nothing else holds them, so they can be transferred. */
  readonly buffers: ArrayBuffer[];
}

export interface PackOptions {
  /** A result is given away. Otherwise its typed arrays are copied, and stay usable. */
  readonly isResult?: boolean;
  /** Plain data that stands for an object which stays on its thread. */
  refer?(value: object): unknown;
}

const isObject = (value: unknown): value is object => typeof value === "object" && value !== null;
const isData = (value: object): boolean =>
  classOf(value) === "Object" && inheritedMember(value) === undefined;

/** An instance of a class crosses as its own members, and nothing is awaited. */
const OPTIONS: StringifyOptions = {
  operations: {
    shapeOf: (value) => (isData(value) ? { kind: "plain", keys: Object.keys(value) } : { kind: "not-plain" }),
    isThenable: () => false,
  },
};

/** A getter or a value on a prototype, which the library would read and a copy would lose. */
function inheritedMember(record: object): string | undefined {
  const prototype: object | null = Object.getPrototypeOf(record);
  if (prototype === null || prototype === Object.prototype) return undefined;
  const found = Object.entries(Object.getOwnPropertyDescriptors(prototype)).find(
    ([key, { value }]) => key !== "__proto__" && typeof value !== "function",
  );
  return found?.[0] ?? inheritedMember(prototype);
}

function describe(value: unknown): string {
  if (!isObject(value)) return `A ${typeof value}`;
  if (classOf(value) !== "Object") return `An instance of ${classOf(value)}`;
  return `An object that inherits ${quote(inheritedMember(value) ?? "")}`;
}

function partsOfError(error: Error) {
  const { name, message, stack } = error;
  const kind = ERRORS.findIndex((type) => error instanceof type);
  const options = "cause" in error ? { cause: error.cause } : {};
  return { kind, name, message, stack, options, members: { ...error } };
}

function errorFromParts(parts: ReturnType<typeof partsOfError>): Error {
  const { kind, name, message, stack, options, members } = parts;
  // The class's own constructor would compose the message a second time.
  const error: Error = Reflect.construct(Error, [message, options], ERRORS[kind] ?? Error);
  if (error.name !== name) error.name = name;
  error.stack = stack;
  return Object.assign(error, members);
}

/** Posting a view sends the whole buffer behind it, so only its own bytes are copied. */
function copyOf(view: ArrayBufferView): ArrayBufferView {
  const { buffer } = new Uint8Array(view.buffer, view.byteOffset, view.byteLength).slice();
  // Node's Buffer has a deprecated constructor.
  return Reflect.construct(view instanceof Uint8Array ? Uint8Array : view.constructor, [buffer]);
}

/** @throws InputError, with the place, for a function or anything else that cannot cross. */
export function pack(root: unknown, { isResult = false, refer }: PackOptions = {}): Parcel {
  const attachments: unknown[] = [];
  const buffers = new Set<ArrayBuffer>();
  const attachView = (view: ArrayBufferView): number => {
    const isWhole = view.buffer instanceof ArrayBuffer && view.byteLength === view.buffer.byteLength;
    const sent = isResult && isWhole ? view : copyOf(view);
    buffers.add(sent.buffer as ArrayBuffer);
    return attachments.push(sent);
  };
  const isLong = (value: unknown): value is unknown[] =>
    isResult && Array.isArray(value) && value.length >= LEAST_PACKED_LENGTH;

  // The first to give something takes the value.
  const reducers: Record<string, (value: unknown) => unknown> = {
    mask: (value) => value instanceof Mask && value.toHex(),
    batch: (value) =>
      value instanceof MaskBatch && attachments.push(Array.from(value, (mask) => mask.toHex())),
    view: (value) => ArrayBuffer.isView(value) && attachView(value),
    error: (value) => value instanceof Error && partsOfError(value),
    jsonMap: (value) => value instanceof Map && isJsonMap(value) && [...value],
    reference: (value) => isObject(value) && refer?.(value),
    launches: (value) =>
      isLong(value) && Object.isFrozen(value) && value.every(isLaunch) && attachView(packLaunches(value)),
    frozen: (value) =>
      isObject(value) &&
      Object.isFrozen(value) &&
      (Array.isArray(value) ? value.slice() : isData(value) && { ...value }),
    numbers: (value) =>
      isLong(value) &&
      value.every((item) => typeof item === "number") &&
      attachView(Float64Array.from(value)),
    // JSON can give an object this member, which devalue refuses.
    entries: (value) => isObject(value) && Object.hasOwn(value, "__proto__") && Object.entries(value),
  };
  try {
    const text = stringify(root, reducers, OPTIONS);
    return { content: { text, attachments }, buffers: [...buffers] };
  } catch (failure) {
    const path = isResult ? "result" : "arguments";
    if (failure instanceof RangeError)
      throw inputError("invalid-argument", "A value so deep or so large cannot be sent to another thread.", {
        path,
      });
    if (!(failure instanceof DevalueError)) throw failure;
    const message = `${describe(failure.value)} cannot be sent to another thread.`;
    throw inputError("invalid-argument", message, { path: path + failure.path });
  }
}

export type Resolve = (reference: unknown) => unknown;

/** Unpacks what `pack` gave. Only lists of launches take more than one step. */
export function* unpackInSteps({ text, attachments }: Packed, resolve?: Resolve): Generator<void, unknown> {
  const attached = <Value>(place: number) => attachments[place - 1] as Value;
  const unfinished: Generator<void>[] = [];
  const frozen: object[] = [];
  const value: unknown = parse(text, {
    mask: (hex: string) => Mask.parse(hex),
    batch: (place: number) => MaskBatch.from(attached<string[]>(place).map((hex) => Mask.parse(hex))),
    view: attached,
    error: errorFromParts,
    jsonMap,
    reference: (reference: unknown) => resolve?.(reference),
    launches(place: number) {
      const launches: SimulatedLaunch[] = [];
      unfinished.push(unpackLaunches(attached(place), launches));
      return launches;
    },
    // One that contains itself is not yet complete here.
    frozen(copy: object) {
      frozen.push(copy);
      return copy;
    },
    numbers: (place: number) => Array.from(attached<Float64Array>(place)),
    entries: Object.fromEntries,
  });
  for (const copy of frozen) Object.freeze(copy);
  for (const steps of unfinished) yield* steps;
  return value;
}

export function unpack(content: Packed, resolve?: Resolve): unknown {
  const steps = unpackInSteps(content, resolve);
  for (;;) {
    const step = steps.next();
    if (step.done) return step.value;
  }
}
