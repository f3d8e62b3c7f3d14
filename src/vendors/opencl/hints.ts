import { ClKey, ClPerfHint, ClPriorityHint, ClQueueHint } from "../../../assembly/abi/opencl.ts";
import { PRIORITIES, type Priority } from "../../model/control.ts";

/** Every hint has the same three levels. The KHR extensions call the middle one MED. */
export type Level = Priority;
export const LEVELS = PRIORITIES;

export const HINT_NAMES = ["perfHint", "priority", "queuePriority", "queueThrottle"] as const;
export type HintName = (typeof HINT_NAMES)[number];

interface Hint {
  readonly extension: string;
  readonly key: number;
  readonly values: Readonly<Record<Level, number>>;
  /** The C name of a value, with `*` for the level. */
  readonly pattern: string;
  readonly middle: "NORMAL" | "MED";
}

type QcomLevels = typeof ClPerfHint | typeof ClPriorityHint;

function qcomHint(extension: string, key: number, pattern: string, levels: QcomLevels): Hint {
  const values = { high: levels.High, normal: levels.Normal, low: levels.Low };
  return { extension, key, values, pattern, middle: "NORMAL" };
}

function khrHint(extension: string, key: number, pattern: string): Hint {
  const values = { high: ClQueueHint.High, normal: ClQueueHint.Medium, low: ClQueueHint.Low };
  return { extension, key, values, pattern, middle: "MED" };
}

export function hintOf(name: HintName): Hint {
  switch (name) {
    case "perfHint":
      return qcomHint("cl_qcom_perf_hint", ClKey.PerfHint, "CL_PERF_HINT_*_QCOM", ClPerfHint);
    case "priority":
      return qcomHint("cl_qcom_priority_hint", ClKey.PriorityHint, "CL_PRIORITY_HINT_*_QCOM", ClPriorityHint);
    case "queuePriority":
      return khrHint("cl_khr_priority_hints", ClKey.QueuePriority, "CL_QUEUE_PRIORITY_*_KHR");
    case "queueThrottle":
      return khrHint("cl_khr_throttle_hints", ClKey.QueueThrottle, "CL_QUEUE_THROTTLE_*_KHR");
  }
}

/** The level of a context that was given no performance hint. */
export const DEFAULT_PERF_HINT: Level = "high";

/** The number that C passes for a level, such as the second argument of `clSetPerfHintQCOM`. */
export function hintValue(name: HintName, level: Level): number {
  return hintOf(name).values[level];
}

export function levelOf(name: HintName, value: number | bigint): Level | undefined {
  return LEVELS.find((level) => hintValue(name, level) === Number(value));
}

/** `CL_PERF_HINT_LOW_QCOM`. */
export function constantOf(name: HintName, level: Level): string {
  const { pattern, middle } = hintOf(name);
  return pattern.replace("*", level === "normal" ? middle : level.toUpperCase());
}
