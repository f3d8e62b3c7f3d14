// What the three kinds of property list share: widths, and the words for what the core finds wrong with one.

import * as v from "valibot";
import {
  ClEntryFault,
  ClKey,
  type ClList,
  ClListFault,
  MAX_CL_LIST_BYTES,
} from "../../../../assembly/abi/opencl.ts";
import { type Diagnostic, error, warning } from "../../../base/diagnostic.ts";
import { inputError } from "../../../base/errors.ts";
import { deepFreeze } from "../../../base/freeze.ts";
import { checkLimit } from "../../../base/limits.ts";
import { listed, show } from "../../../base/text.ts";
import { validate } from "../../../base/validate.ts";
import {
  type JudgedEntry,
  type JudgedList,
  judgeList,
  type ListEntry,
  packList,
} from "../../../core/opencl.ts";
import { hexNumber } from "./hex.ts";
import { HINT_NAMES, hintOf, LEVELS } from "./hints.ts";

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

/** Keeps junk from giving a finding for each of its elements. */
const MOST_FAULTY_ENTRIES = 8;

export function pointerBytesOf(options: ListOptions | undefined): PointerBytes {
  const schema = v.optional(v.strictObject({ pointerBytes: v.optional(v.picklist([4, 8])) }));
  return validate(schema, options, "options")?.pointerBytes ?? 8;
}

export const entry = (key: number, value: number | bigint | boolean): ListEntry => ({
  key: BigInt(key),
  value: BigInt(value),
});

/** The C name of a key, or its number. */
export function keyName(key: number | bigint): string {
  const names: Readonly<Record<number, string>> = {
    [ClKey.Platform]: "CL_CONTEXT_PLATFORM",
    [ClKey.InteropUserSync]: "CL_CONTEXT_INTEROP_USER_SYNC",
    [ClKey.PerfHint]: "CL_CONTEXT_PERF_HINT_QCOM",
    [ClKey.PriorityHint]: "CL_CONTEXT_PRIORITY_HINT_QCOM",
    [ClKey.QueueFlags]: "CL_QUEUE_PROPERTIES",
    [ClKey.QueueSize]: "CL_QUEUE_SIZE",
    [ClKey.QueuePriority]: "CL_QUEUE_PRIORITY_KHR",
    [ClKey.QueueThrottle]: "CL_QUEUE_THROTTLE_KHR",
    [ClKey.Equally]: "CL_DEVICE_PARTITION_EQUALLY",
    [ClKey.ByCounts]: "CL_DEVICE_PARTITION_BY_COUNTS",
    [ClKey.ByAffinity]: "CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN",
    [ClKey.ByNames]: "CL_DEVICE_PARTITION_BY_NAMES_INTEL",
  };
  return names[Number(key)] ?? hexNumber(key);
}

function valueRule(key: number): string {
  const hint = HINT_NAMES.map(hintOf).find((candidate) => candidate.key === key);
  if (hint)
    return `It takes ${listed(
      LEVELS.map((level) => `${hexNumber(hint.values[level])} (${level})`),
      "or",
    )}.`;
  if (key === ClKey.QueueFlags)
    return "Only four bits exist: onDevice needs outOfOrder, and onDeviceDefault needs onDevice.";
  return key === ClKey.Platform ? "It takes a platform's handle." : "That is outside its range.";
}

function entryProblem({ key, value, fault }: ListEntry & Pick<JudgedEntry, "fault">): Diagnostic {
  const name = keyName(key);
  switch (fault) {
    case ClEntryFault.UnknownKey:
      return warning(
        "unknown-property",
        `${name} is no key that coremask knows for this list. A driver that does not know it either should refuse the list.`,
      );
    case ClEntryFault.Repeated:
      return error(
        "repeated-property",
        Number(key) === ClKey.ByNames ? `CU ${value} is named twice.` : `${name} is given twice.`,
      );
    case ClEntryFault.WrongQueue:
      return error(
        "wrong-queue",
        `${name} is only for a queue on the ${Number(key) === ClKey.QueueSize ? "device" : "host"}.`,
      );
    default:
      return error("invalid-value", `${name} cannot be ${hexNumber(value)}. ${valueRule(Number(key))}`);
  }
}

function listProblems({ fault, faultOffset }: JudgedList): Diagnostic[] {
  switch (fault) {
    case ClListFault.None:
      return [];
    case ClListFault.Unterminated:
      return [
        error(
          "unterminated-list",
          `The list stops at byte ${faultOffset} without its closing 0, so a driver reads past its end.`,
        ),
      ];
    case ClListFault.TrailingBytes:
      return [
        warning(
          "trailing-bytes",
          `The list closes before byte ${faultOffset}, so no driver reads the data from there on.`,
        ),
      ];
    case ClListFault.NotOneScheme:
      return [
        error(
          "not-one-scheme",
          `Byte ${faultOffset}: a partition list holds exactly one scheme, with at least one value.`,
        ),
      ];
  }
}

function widthProblem({ elementBytes, entries: [first] }: JudgedList): Diagnostic {
  const seen = first
    ? ` It sees the key ${hexNumber(first.key)} with the value ${hexNumber(first.value)}.`
    : "";
  const message = `This list was packed with ${elementBytes === 8 ? 4 : 8}-byte elements, but the driver reads ${elementBytes}-byte ones.`;
  return error("wrong-width", message + seen);
}

/** All that is wrong with a list. The wrong width is reported alone, since the rest follows from it. */
export function problemsOf(judged: JudgedList): Diagnostic[] {
  if (judged.hasOtherWidth) return [widthProblem(judged)];
  const faulty = judged.entries.filter(({ fault }) => fault !== ClEntryFault.None);
  const isUnknown = ({ fault }: JudgedEntry) => fault === ClEntryFault.UnknownKey;
  // Errors first, so that the cap cannot hide them all behind warnings.
  const shown = faulty
    .sort((a, b) => Number(isUnknown(a)) - Number(isUnknown(b)))
    .slice(0, MOST_FAULTY_ENTRIES);
  const problems = shown.map((found) => {
    const problem = entryProblem(found);
    return { ...problem, message: `Byte ${found.offset}: ${problem.message}` };
  });
  return [...problems, ...listProblems(judged)];
}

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
