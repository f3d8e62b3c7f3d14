import { checkObject } from "../../../base/arguments.ts";
import { type InputError, inputError } from "../../../base/errors.ts";
import { checkInteger, checkLimit } from "../../../base/limits.ts";
import { didYouMean } from "../../../base/suggest.ts";
import { listed, quote, show } from "../../../base/text.ts";
import { ATTR_VALUE_OFFSET, AttrId, AttrPacker, packConfigBytes } from "../core.ts";
import {
  ATTR_NAMES,
  type AttrName,
  idOf,
  LARGEST_U32,
  LARGEST_U64,
  type LaunchAttrs,
  largestNumber,
  rangeOf,
} from "./attributes.ts";

export interface PackedLists {
  /** Every list's records, back to back. */
  readonly bytes: Uint8Array;
  /** List `i` is `bytes.subarray(offsets[i], offsets[i + 1])`. */
  readonly offsets: Uint32Array;
}

const MOST_LISTS = 1_000_000;
/** Stands for the index of a list that is not part of a batch. */
const ALONE = -1;

export const BOTH_TIMEOUTS = "timeout and timeoutUs cannot stand together, even if one is 0.";
export const BOTH_MEMORY_NAMES = "localMemorySize and dynUBufSize are two names for one attribute.";

const refusal = (code: string, message: string, list: number): InputError =>
  inputError(code, message, { path: list === ALONE ? undefined : `lists[${list}]` });

function unknownAttribute(name: string, list: number): InputError {
  const hint =
    name === "rsv"
      ? " It is reserved, and always packed as 0."
      : didYouMean(name, ATTR_NAMES) || ` Known: ${listed(ATTR_NAMES)}.`;
  return refusal("unknown-attribute", `There is no attribute ${quote(name)} to set.${hint}`, list);
}

function badValue(name: string, value: unknown, list: number): InputError {
  const given = typeof value === "bigint" ? `${value}n` : show(value);
  const hint = name === "timeoutUs" ? " From 2^53 on, give it as a BigInt." : "";
  return refusal("attribute-out-of-range", `${name} must be ${rangeOf(name)}, not ${given}.${hint}`, list);
}

/** By id. A table, because the ids of a batch follow no pattern that a processor could predict. */
const LARGEST = /* @__PURE__ */ Float64Array.from({ length: AttrId.TimeoutUs + 1 }, (_, id) =>
  largestNumber(id),
);

function fits(id: AttrId, value: unknown): value is number | bigint {
  if (typeof value === "number" && value >>> 0 === value) return value <= (LARGEST[id] as number);
  if (id !== AttrId.TimeoutUs) return false;
  return typeof value === "bigint"
    ? BigInt.asUintN(64, value) === value
    : Number.isSafeInteger(value) && Number(value) > 0;
}

/** Returns the bytes that all lists so far take. */
function addList(packer: AttrPacker, given: LaunchAttrs | undefined, list: number): number {
  // The full check is too slow for every list.
  const attrs: Readonly<Record<string, unknown>> =
    given?.constructor === Object
      ? (given as Record<string, unknown>)
      : checkObject(list === ALONE ? "The attributes" : `lists[${list}]`, given);
  let length = 0;
  let seen = 0;
  for (const name in attrs) {
    const id = idOf(name);
    const value = attrs[name];
    if (id === 0) throw unknownAttribute(name, list);
    if (value === undefined) continue;
    if (!fits(id, value)) throw badValue(name, value, list);
    // The two timeouts share a bit, as the two names of one id do.
    const bit = 1 << Math.min(id, AttrId.Timeout);
    if (seen & bit) {
      const reason = id === AttrId.LocalMemorySize ? BOTH_MEMORY_NAMES : BOTH_TIMEOUTS;
      throw refusal("conflicting-attributes", `${reason} Keep one of them.`, list);
    }
    seen |= bit;
    packer.set(length++, id, value);
  }
  return packer.endList(length);
}

/**
 * An array of `aclrtLaunchKernelAttr`, 20 bytes each, in key order. Unused and reserved bytes are zero.
 * @throws InputError for an unknown name, a value out of range, or both timeouts.
 */
export function packAttrs(attrs: LaunchAttrs): Uint8Array {
  const packer = new AttrPacker(1);
  addList(packer, attrs, ALONE);
  return packer.pack();
}

/** `packAttrs` for many lists, with one call into the core and one buffer. */
export function packAttrLists(lists: readonly LaunchAttrs[]): PackedLists {
  if (!Array.isArray(lists)) {
    throw inputError("invalid-argument", `Expected an array of attribute lists, not ${show(lists)}.`);
  }
  checkLimit("attribute lists", lists.length, MOST_LISTS);
  const offsets = new Uint32Array(lists.length + 1);
  const packer = new AttrPacker(lists.length);
  for (let index = 0; index < lists.length; index++)
    offsets[index + 1] = addList(packer, lists[index], index);
  return { bytes: packer.pack(), offsets };
}

/** The 16 bytes of an `aclrtLaunchKernelAttrValue` with one member set. */
export function packAttrValue<Name extends AttrName>(
  name: Name,
  value: NonNullable<LaunchAttrs[Name]>,
): Uint8Array {
  // A list leaves out what is undefined, but here that would leave nothing.
  return packAttrs({ [name]: value ?? null }).slice(ATTR_VALUE_OFFSET);
}

/** The 16 bytes of an `aclrtLaunchKernelCfg`. `attrs` is the address of the records in the caller's memory. */
export function packConfig(config: { readonly attrs: bigint; readonly numAttrs: number }): Uint8Array {
  const attrs: unknown = config?.attrs;
  if (attrs === 0n) {
    const message = "The runtime refuses a null attrs, even with numAttrs 0. Pass no configuration instead.";
    throw inputError("null-attrs", message);
  }
  if (typeof attrs !== "bigint" || attrs < 0n || attrs > LARGEST_U64) {
    throw inputError("invalid-argument", `attrs must be a 64-bit address as a BigInt, not ${show(attrs)}.`);
  }
  return packConfigBytes(attrs, checkInteger("numAttrs", config.numAttrs, 0, LARGEST_U32));
}
