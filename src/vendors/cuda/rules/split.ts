import { boolean, optional, strictObject } from "valibot";
import { type Diagnostic, error } from "../../../base/diagnostic.ts";
import { checkInteger } from "../../../base/limits.ts";
import { counted } from "../../../base/text.ts";
import { validate } from "../../../base/validate.ts";
import type { GroupSplit } from "../../../core/plan.ts";
import type { ChipView } from "../../../driver/chip.ts";
import { Mask, maskOf, wordsOf } from "../../../model/mask.ts";
import { coverMask, SMS_PER_PAIR, splitSms } from "../core.ts";
import type { CudaDevice } from "../device.ts";
import { cudaDevice, type DeviceArgument } from "../devices/schema.ts";

const INVALID_RESOURCE_CONFIGURATION = 915;

export interface SplitOptions {
  /** Sets `CU_DEV_SM_RESOURCE_SPLIT_IGNORE_SM_COSCHEDULING`. */
  readonly fine?: boolean;
}

export interface SplitResult extends GroupSplit {
  /** The driver's status: 0, or `CUDA_ERROR_INVALID_RESOURCE_CONFIGURATION` with no groups. */
  readonly status: 0 | typeof INVALID_RESOURCE_CONFIGURATION;
}

/** What `cuDevSmResourceSplitByCount` is expected to make of the whole device. Only the driver can confirm it. */
export function splitByCount(
  device: DeviceArgument,
  minCount: number,
  options: SplitOptions = {},
): SplitResult {
  const checked = cudaDevice(device);
  const { fine = false } = validate(strictObject({ fine: optional(boolean()) }), options, "options");
  const split = splitSms(checked, checkInteger("minCount", minCount, 0, 2 ** 32 - 1), fine);
  return Object.freeze({ status: split.groups > 0 ? 0 : INVALID_RESOURCE_CONFIGURATION, ...split });
}

/** The one split of a plan. The smallest groups can be joined into the most sizes. */
export function smallestSplit(device: CudaDevice, fine: boolean): GroupSplit {
  return splitSms(device, 0, fine);
}

/** "15 groups of 8 SMs and a remainder of 12". */
export function describeSplit({ groups, groupSize, remainder }: GroupSplit): string {
  return `${counted(groups, "group")} of ${groupSize} SMs${remainder > 0 ? ` and a remainder of ${remainder}` : ""}`;
}

/** The mask widened to the whole parts that it touches, which is what the planner sets aside for it. */
export function wholeParts(split: GroupSplit, mask: Mask): Mask {
  return maskOf(coverMask(split, wordsOf(mask)).words);
}

/** Why no green context can have exactly these logical SMs. Each `fix` is a mask that one can, in ranges. */
export function checkMask(device: CudaDevice, split: GroupSplit, mask: Mask): Diagnostic[] {
  const whole = wholeParts(split, mask);
  const [beyond, missing] = [mask.difference(whole), whole.difference(mask)];
  const fix = (whole.isEmpty() ? Mask.full(split.groupSize) : whole).toRanges();
  const findings: Diagnostic[] = [];
  if (mask.isEmpty())
    findings.push(error("empty-mask", "A green context needs at least one group.", { fix }));
  if (!beyond.isEmpty()) {
    const message = `The mask goes up to SM ${beyond.last()}, but the GPU has SMs 0-${device.units - 1}.`;
    findings.push(error("sm-out-of-range", message, { fix }));
  }
  if (!missing.isEmpty()) {
    const fitsFine = wholeParts(smallestSplit(device, true), mask).isSubsetOf(mask);
    const message =
      `The GPU is split into ${describeSplit(split)}, and a green context takes each whole: ` +
      `${whole.count()} SMs here, not ${whole.overlapCount(mask)}.${fitsFine ? " With granularity fine, it can have just these." : ""}`;
    findings.push(error("partial-group", message, { fix }));
  }
  return findings;
}

/** The remainder comes after the groups. */
export function drawSplit({ groups, groupSize, remainder }: GroupSplit): ChipView<number> {
  const sizes: number[] = [...Array(groups).fill(groupSize), ...(remainder > 0 ? [remainder] : [])];
  return {
    groupName: "group",
    ...(remainder > 0 && { groupTitles: { [groups]: "remainder" } }),
    rowName: "row",
    cellsPerPair: SMS_PER_PAIR,
    groups: sizes.map((length, part) => [[Array.from({ length }, (_, sm) => part * groupSize + sm)]]),
  };
}
