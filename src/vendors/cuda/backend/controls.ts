// Turns a queue's controls, as a plan or a person writes them, into parts of the device's one split.
import * as v from "valibot";
import { CoremaskError, InputError, inputError } from "../../../base/errors.ts";
import { limits } from "../../../base/limits.ts";
import { validate } from "../../../base/validate.ts";
import type { GroupSplit } from "../../../core/plan.ts";
import type { Refuse } from "../../../driver/backend/driver.ts";
import type { Optional, QueueControls } from "../../../driver/backend/types.ts";
import { whole } from "../../../driver/devices/members.ts";
import { PRIORITIES, type Priority } from "../../../model/control.ts";
import { isMask, Mask, wordsOf } from "../../../model/mask.ts";
import { GRANULARITIES, type Granularity } from "../controls.ts";
import { coverMask } from "../core.ts";
import type { CudaDevice } from "../device.ts";
import {
  type CudaStreamControls,
  IGNORE_COSCHEDULING,
  type PlannedSplit,
  STREAM_PRIORITIES,
} from "../plan/stream-controls.ts";
import { checkMask, describeSplit } from "../rules/split.ts";

export type CudaQueueControls = Optional<{
  /** Logical SMs: group 0's first, the remainder's last. */
  mask: Mask | string;
  /** In place of `mask`: indexes into the split. */
  groups: readonly number[];
  /** Whether the split's remainder is joined to the groups. */
  remainder: boolean;
  granularity: Granularity;
  /** By default, the smallest groups. */
  split: Pick<PlannedSplit, "minCount"> & Partial<PlannedSplit>;
  /** A level, or the driver's number. `low` is refused, or under best effort left out. */
  priority: Priority | number;
}>;

export interface PriorityRange {
  readonly leastUrgent: number;
  readonly mostUrgent: number;
}

/** What the controls are held against: a driver's GPU, or a simulated one. */
export interface Gpu {
  /** Null where there are green contexts. */
  readonly whyUndivided: string | null;
  /** Null if its SMs cannot be numbered. */
  description(): CudaDevice | null;
  priorities(): PriorityRange;
  split(minCount: number, flags: PlannedSplit["flags"]): PlannedSplit;
}

function buildSchema() {
  const count = whole(0, limits.maskBits);
  return v.strictObject({
    split: v.optional(
      v.strictObject({
        minCount: count,
        flags: v.optional(v.picklist([0, IGNORE_COSCHEDULING])),
        groups: v.optional(count),
        groupSize: v.optional(count),
        remainder: v.optional(count),
      }),
    ),
    groups: v.optional(v.pipe(v.array(count), v.maxLength(limits.maskBits))),
    remainder: v.optional(v.boolean()),
    mask: v.optional(
      v.union([v.string(), v.custom<Mask>(isMask)], 'Expected a Mask, or text such as "0-15".'),
    ),
    granularity: v.optional(v.picklist(GRANULARITIES)),
    priority: v.optional(v.union([v.picklist(PRIORITIES), v.pipe(v.number(), v.safeInteger())])),
  });
}

let schema: ReturnType<typeof buildSchema> | undefined;

type Given = v.InferOutput<ReturnType<typeof buildSchema>>;
type Parts = Pick<CudaStreamControls, "groups" | "remainder">;

const invalid = (path: string, message: string) => inputError("invalid-value", message, { path });

/** The driver would clamp a number out of range without a word. */
function priorityOf(gpu: Gpu, given: Priority | number, refuse: Refuse): number {
  if (given === "low") refuse("priority", 'CUDA has nothing below "normal". Make the other queues "high".');
  const priority = typeof given === "number" ? given : STREAM_PRIORITIES[given];
  if (priority === 0) return 0;
  const { leastUrgent, mostUrgent } = gpu.priorities();
  const nearest = Math.min(Math.max(priority, mostUrgent), leastUrgent);
  if (nearest !== priority)
    refuse(
      "priority",
      `Its priorities go from ${leastUrgent} to ${mostUrgent}, the most urgent, so not to ${priority}.`,
    );
  return nearest;
}

/** Makes the split, and holds it against what was expected. */
function splitOf(gpu: Gpu, { split, granularity }: Given): PlannedSplit {
  const implied = granularity === "fine" ? IGNORE_COSCHEDULING : 0;
  const flags = split?.flags ?? implied;
  if (granularity !== undefined && flags !== implied)
    throw invalid("granularity", `This contradicts the split's flags, ${flags}.`);
  const made = gpu.split(split?.minCount ?? 0, flags);
  const { groups = made.groups, groupSize = made.groupSize, remainder = made.remainder } = split ?? {};
  if (groups !== made.groups || groupSize !== made.groupSize || remainder !== made.remainder) {
    throw new CoremaskError(
      "split-mismatch",
      `The plan expects ${describeSplit({ groups, groupSize, remainder })}, but the driver made ${describeSplit(made)}. ` +
        "Cards of one model differ, so plan with this device's own description.",
    );
  }
  return made;
}

function partsOfMask(gpu: Gpu, split: GroupSplit, mask: Mask, refuse: Refuse): Parts {
  const device = gpu.description();
  if (device === null)
    throw new CoremaskError(
      "unsupported-control",
      "This device's SMs cannot be numbered. Give groups, not a mask.",
    );
  for (const finding of checkMask(device, split, mask)) {
    if (finding.code !== "partial-group") throw new InputError([{ ...finding, path: "mask" }]);
    refuse("mask", `${finding.message} The nearest mask is ${finding.fix}.`);
  }
  const { groups, remainder } = coverMask(split, wordsOf(mask));
  return { groups, remainder };
}

function checkParts(split: GroupSplit, { groups = [], remainder = false }: Given): Parts {
  const made = `The GPU is split into ${describeSplit(split)}`;
  for (const [index, group] of groups.entries()) {
    if (group >= split.groups) throw invalid(`groups[${index}]`, `${made}, so there is no group ${group}.`);
    if (groups.indexOf(group) < index) throw invalid(`groups[${index}]`, `Group ${group} is named twice.`);
  }
  if (remainder && split.remainder === 0) throw invalid("remainder", `${made}, with no remainder.`);
  if (groups.length === 0 && !remainder) throw invalid("groups", "A green context needs at least one group.");
  return { groups: groups.toSorted((a, b) => a - b), remainder };
}

export function resolveControls(gpu: Gpu, controls: QueueControls, refuse: Refuse): CudaStreamControls {
  schema ??= buildSchema();
  const given = validate(schema, controls);
  const mask = typeof given.mask === "string" ? Mask.parse(given.mask) : given.mask && Mask.from(given.mask);
  const namesParts = Boolean(given.groups?.length || given.remainder);
  if (mask && namesParts) throw invalid("mask", "Give a mask, or groups and the remainder, but not both.");

  const priority = priorityOf(gpu, given.priority ?? 0, refuse);
  const undivided = { split: null, groups: [], remainder: false, priority };
  // An empty list of groups is a mistake, except in a plan's form for the whole GPU, which denies the remainder too.
  const isDivided = mask || namesParts || given.split || (given.groups && given.remainder === undefined);
  if (!isDivided) return undivided;
  if (gpu.whyUndivided !== null) {
    refuse(given.split ? "split" : "groups", `It has no green contexts. ${gpu.whyUndivided}`);
    return undivided;
  }
  const split = splitOf(gpu, given);
  return {
    split,
    ...(mask ? partsOfMask(gpu, split, mask, refuse) : checkParts(split, given)),
    priority,
  };
}

/** The logical SMs, as a plan numbers them: group 0's first, and the remainder's last. Null for an ordinary stream. */
export function logicalMask({ split, groups, remainder }: CudaStreamControls): Mask | null {
  if (split === null) return null;
  const part = (index: number, sms: number) =>
    Mask.range(index * split.groupSize, index * split.groupSize + sms - 1);
  const rest = remainder ? part(split.groups, split.remainder) : Mask.empty;
  return groups.reduce((mask, group) => mask.or(part(group, split.groupSize)), rest);
}
