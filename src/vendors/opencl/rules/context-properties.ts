import * as v from "valibot";
import { ClKey, ClList } from "../../../../assembly/abi/opencl.ts";
import { validate } from "../../../base/validate.ts";
import type { ListEntry } from "../core.ts";
import { hintOf, hintValue, LEVELS, type Level, levelOf } from "../hints.ts";
import {
  entry,
  type ListOptions,
  membersInOrder,
  type PointerBytes,
  packChecked,
  pointerBytesOf,
  type Unpacked,
  unpackMembers,
} from "./lists.ts";

/** The first argument of `clCreateContext`. */
export interface ContextProperties {
  /** A `cl_platform_id`. Unpacking gives a bigint. */
  readonly platform?: bigint | number;
  readonly interopUserSync?: boolean;
  /** `CL_CONTEXT_PERF_HINT_QCOM`. A context without it is `high`. */
  readonly perfHint?: Level;
  /** `CL_CONTEXT_PRIORITY_HINT_QCOM`, which only creation can set. */
  readonly priority?: Level;
}

function schemaFor(pointerBytes: PointerBytes) {
  const inexact = "Expected a whole number below 2^53, or a BigInt.";
  return v.strictObject({
    platform: v.optional(
      v.pipe(
        v.union([v.bigint(), v.number()]),
        v.check((handle) => typeof handle === "bigint" || Number.isSafeInteger(handle), inexact),
        v.check(
          (handle) => handle > 0 && handle < 2n ** BigInt(8 * pointerBytes),
          ({ input }) =>
            `Expected a handle above 0 that fits a pointer of ${pointerBytes} bytes, not ${input}.`,
        ),
      ),
    ),
    interopUserSync: v.optional(v.boolean()),
    perfHint: v.optional(v.picklist(LEVELS)),
    priority: v.optional(v.picklist(LEVELS)),
  });
}

/** A `cl_context_properties` array for a little-endian process: the members in order, then the terminator. */
export function packContextProperties(properties: ContextProperties, options?: ListOptions): Uint8Array {
  const pointerBytes = pointerBytesOf(options);
  const checked = validate(schemaFor(pointerBytes), properties) as Required<ContextProperties>;
  const entries = membersInOrder(properties, checked).map((name) => {
    if (name === "platform") return entry(ClKey.Platform, checked.platform);
    if (name === "interopUserSync") return entry(ClKey.InteropUserSync, checked.interopUserSync);
    return entry(hintOf(name).key, hintValue(name, checked[name]));
  });
  return packChecked(ClList.Context, pointerBytes, entries);
}

function memberOf({ key, value }: ListEntry): ContextProperties {
  if (Number(key) === ClKey.Platform) return { platform: value };
  if (Number(key) === ClKey.InteropUserSync) return { interopUserSync: value !== 0n };
  const name = Number(key) === ClKey.PerfHint ? "perfHint" : "priority";
  return { [name]: levelOf(name, value) };
}

/** Reads a list as a driver does. A fault in it is a diagnostic. No bytes at all stand for a null list. */
export function unpackContextProperties(
  bytes: Uint8Array,
  options?: ListOptions,
): Unpacked<ContextProperties> {
  return unpackMembers(ClList.Context, bytes, options, memberOf);
}
