// What the three kinds of property list share: widths, packing and unpacking.

import * as v from "valibot";
import { ClEntryFault, type ClList, MAX_CL_LIST_BYTES } from "../../../../assembly/abi/opencl.ts";
import type { Diagnostic } from "../../../base/diagnostic.ts";
import { inputError } from "../../../base/errors.ts";
import { checkLimit } from "../../../base/limits.ts";
import { show } from "../../../base/text.ts";
import { validate } from "../../../base/validate.ts";
import { deepFreeze } from "../../../base/values.ts";
import { type JudgedList, judgeList, type ListEntry, packList } from "../core.ts";
import { entryProblem, problemsOf } from "./list-findings.ts";

export type PointerBytes = 4 | 8;

export interface ListOptions {
  /** The size of a pointer in the process that calls OpenCL. 8 by default. */
  readonly pointerBytes?: PointerBytes;
}

export interface Unpacked<Properties> {
  /** The members that are known and valid. */
  readonly properties: Properties;
  /** Entries of other extensions. */
  readonly unknown: readonly ListEntry[];
  readonly diagnostics: readonly Diagnostic[];
}

export function pointerBytesOf(options: ListOptions | undefined): PointerBytes {
  const schema = v.optional(v.strictObject({ pointerBytes: v.optional(v.picklist([4, 8])) }));
  return validate(schema, options, "options")?.pointerBytes ?? 8;
}

export const entry = (key: number, value: number | bigint | boolean): ListEntry => ({
  key: BigInt(key),
  value: BigInt(value),
});

/** Packs entries, and refuses a list that a driver would. */
export function packChecked(
  list: ClList,
  pointerBytes: PointerBytes,
  entries: readonly ListEntry[],
): Uint8Array {
  const bytes = packList(list, pointerBytes, entries);
  const faulty = judgeList(list, pointerBytes, bytes).entries.find(
    ({ fault }) => fault !== ClEntryFault.None,
  );
  if (faulty === undefined) return bytes;
  const { code, message } = entryProblem(faulty);
  throw inputError(code, message);
}

export function judgeBytes(list: ClList, pointerBytes: PointerBytes, bytes: Uint8Array): JudgedList {
  if (!ArrayBuffer.isView(bytes) || bytes.BYTES_PER_ELEMENT !== 1) {
    throw inputError("invalid-argument", `A property list must be a Uint8Array, not ${show(bytes)}.`);
  }
  checkLimit("bytes in a property list", bytes.length, MAX_CL_LIST_BYTES);
  return judgeList(list, pointerBytes, bytes);
}

/** @param read Turns the valid entries into properties. */
export function unpacked<Properties>(
  judged: JudgedList,
  read: (entries: readonly ListEntry[]) => Properties,
): Unpacked<Properties> {
  const withFault = (wanted: ClEntryFault): ListEntry[] =>
    judged.entries
      .filter(({ fault }) => fault === wanted && !judged.hasOtherWidth)
      .map(({ key, value }) => ({ key, value }));
  return {
    properties: read(withFault(ClEntryFault.None)),
    unknown: withFault(ClEntryFault.UnknownKey),
    diagnostics: problemsOf(judged),
  };
}

/** A list of keys and values, each of which is one member of the result. */
export function unpackMembers<Properties extends object>(
  list: ClList,
  bytes: Uint8Array,
  options: ListOptions | undefined,
  memberOf: (entry: ListEntry) => Properties,
): Unpacked<Properties> {
  const judged = judgeBytes(list, pointerBytesOf(options), bytes);
  return deepFreeze(unpacked(judged, (entries) => Object.assign({}, ...entries.map(memberOf))));
}

/** The members that are set, in the order in which the caller wrote them. */
export function membersInOrder<Checked extends object>(given: object, checked: Checked): (keyof Checked)[] {
  const names = new Set([...Object.keys(given), ...Object.keys(checked)] as (keyof Checked)[]);
  return [...names].filter((name) => checked[name] !== undefined);
}
