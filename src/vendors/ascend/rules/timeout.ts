import type { Family, KernelType } from "../device.ts";
import type { TimeoutAttr } from "./attributes.ts";
import { attributeSupport } from "./families.ts";
import { packAttrs } from "./pack.ts";

export interface EffectiveTimeout {
  /**
   * `default`: none was asked for. `ignored`: the product applies its default all the same. `rounded`: up to
   * whole ticks. `clamped`: down to the longest. `as-asked`: no rule for it is known.
   */
  readonly outcome: "default" | "ignored" | "forever" | "rounded" | "clamped" | "as-asked";
  /** Null for ever, and for the default of an AI CPU kernel, which is not known. */
  readonly us: number | null;
  /** Null where the request is not counted in ticks. */
  readonly ticks: number | null;
}

/** 2^32 ns. From A2 on the driver reports the tick, and this is the runtime's fallback. */
export const TICK_US = 4_294_967.296;
export const MOST_TICKS = 254;
export const LONGEST_US = 1_090_921_693.184;
export const AI_CPU_EXTRA_TICKS = 4;

/** The families that do not count a launch's timeout in ticks, with their documented defaults. */
const OLDER_DEFAULTS_US: Partial<Record<Family, number>> = { "310p": 547e6, "910": 68e6 };

/** What was asked for, in microseconds, as the double that the runtime divides. */
export function requestedUs({ timeout, timeoutUs }: TimeoutAttr): number | undefined {
  return timeout !== undefined ? timeout * 1e6 : timeoutUs === undefined ? undefined : Number(timeoutUs);
}

/**
 * The timeout in force for a launch, in a process that has set none of its own.
 * @param attrs Any attributes. Only the timeouts count.
 */
export function effectiveTimeout(
  family: Family,
  kernelType: KernelType,
  attrs: TimeoutAttr = {},
): EffectiveTimeout {
  const isApplied = attributeSupport(family, "timeout", kernelType) === "supported";
  // Packing refuses what no launch could carry.
  packAttrs(attrs);
  const asked = requestedUs(attrs);
  const isCpu = kernelType === "aicpu";
  const olderDefault = OLDER_DEFAULTS_US[family];
  if (asked === undefined || !isApplied) {
    const outcome = asked === undefined ? "default" : "ignored";
    return { outcome, us: isCpu ? null : (olderDefault ?? LONGEST_US), ticks: null };
  }
  if (asked === 0) return { outcome: "forever", us: null, ticks: null };
  if (olderDefault !== undefined) return { outcome: "as-asked", us: asked, ticks: null };
  const needed = Math.ceil(asked / TICK_US);
  if (needed > MOST_TICKS) return { outcome: "clamped", us: LONGEST_US, ticks: MOST_TICKS };
  const ticks = isCpu && needed < MOST_TICKS - AI_CPU_EXTRA_TICKS ? needed + AI_CPU_EXTRA_TICKS : needed;
  return { outcome: "rounded", us: (ticks * 2 ** 32) / 1000, ticks };
}

/** "5 us", "4.295 s". */
export function durationText(us: number): string {
  if (us < 1e3) return `${us} us`;
  return us < 1e6 ? `${us / 1e3} ms` : `${Number((us / 1e6).toFixed(3))} s`;
}
