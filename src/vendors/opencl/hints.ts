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

export function hintOf(name: HintName): Hint {
  const values = (of: typeof ClPerfHint | typeof ClPriorityHint) => ({
    high: of.High,
    normal: of.Normal,
    low: of.Low,
  });
  const queueValues = { high: ClQueueHint.High, normal: ClQueueHint.Medium, low: ClQueueHint.Low };
  switch (name) {
    case "perfHint":
      return {
        extension: "cl_qcom_perf_hint",
        key: ClKey.PerfHint,
        values: values(ClPerfHint),
        pattern: "CL_PERF_HINT_*_QCOM",
        middle: "NORMAL",
      };
    case "priority":
      return {
        extension: "cl_qcom_priority_hint",
        key: ClKey.PriorityHint,
        values: values(ClPriorityHint),
        pattern: "CL_PRIORITY_HINT_*_QCOM",
        middle: "NORMAL",
      };
    case "queuePriority":
      return {
        extension: "cl_khr_priority_hints",
        key: ClKey.QueuePriority,
        values: queueValues,
        pattern: "CL_QUEUE_PRIORITY_*_KHR",
        middle: "MED",
      };
    case "queueThrottle":
      return {
        extension: "cl_khr_throttle_hints",
        key: ClKey.QueueThrottle,
        values: queueValues,
        pattern: "CL_QUEUE_THROTTLE_*_KHR",
        middle: "MED",
      };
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
