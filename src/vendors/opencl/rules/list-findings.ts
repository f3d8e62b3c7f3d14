// Puts into words what the core finds wrong with a property list.
import { ClEntryFault, ClKey, ClListFault } from "../../../../assembly/abi/opencl.ts";
import { type Diagnostic, error, warning } from "../../../base/diagnostic.ts";
import { listed } from "../../../base/text.ts";
import type { JudgedEntry, JudgedList, ListEntry } from "../core.ts";
import { HINT_NAMES, hintOf, LEVELS } from "../hints.ts";
import { hexNumber } from "./hex.ts";

/** Keeps junk from giving a finding for each of its elements. */
const MOST_FAULTY_ENTRIES = 8;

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
  const choices = hint && LEVELS.map((level) => `${hexNumber(hint.values[level])} (${level})`);
  if (choices) return `It takes ${listed(choices, "or")}.`;
  if (key === ClKey.QueueFlags)
    return "Only four bits exist: onDevice needs outOfOrder, and onDeviceDefault needs onDevice.";
  return key === ClKey.Platform ? "It takes a platform's handle." : "That is outside its range.";
}

export function entryProblem({ key, value, fault }: ListEntry & Pick<JudgedEntry, "fault">): Diagnostic {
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

function listProblem({ fault, faultOffset }: JudgedList): Diagnostic | undefined {
  switch (fault) {
    case ClListFault.None:
      return undefined;
    case ClListFault.Unterminated:
      return error(
        "unterminated-list",
        `The list stops at byte ${faultOffset} without its closing 0, so a driver reads past its end.`,
      );
    case ClListFault.TrailingBytes:
      return warning(
        "trailing-bytes",
        `The list closes before byte ${faultOffset}, so no driver reads the data from there on.`,
      );
    case ClListFault.NotOneScheme:
      return error(
        "not-one-scheme",
        `Byte ${faultOffset}: a partition list holds exactly one scheme, with at least one value.`,
      );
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
  return problems.concat(listProblem(judged) ?? []);
}
