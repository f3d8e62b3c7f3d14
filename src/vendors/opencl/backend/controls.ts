// A queue's controls, as a plan or a person writes them, for a driver's device or a simulated one.

import * as v from "valibot";
import { inputError } from "../../../base/errors.ts";
import { validate } from "../../../base/validate.ts";
import type { Optional, QueueControls } from "../../../driver/backend/types.ts";
import { type HintName, LEVELS, type Level } from "../hints.ts";
import type { OpenClStreamControls } from "../plan/stream-controls.ts";
import { unpackContextProperties } from "../rules/context-properties.ts";
import type { PartitionProperties } from "../rules/partition-properties.ts";
import { unpackQueueProperties } from "../rules/queue-properties.ts";

/** One sub-device of a split. `index` is 0 by default. */
export type OpenClPartition = PartitionProperties & { readonly index?: number };

/** What `createQueue` takes on the `opencl` backend. `update` takes `perfHint` and `finish`. */
export type OpenClQueueControls = Optional<
  OpenClStreamControls & {
    /**
     * Whether a change of `perfHint` first lets pending work end under the old hint. Given at creation, it is the default
     * for every update. It blocks the thread while work is pending, and is instant after `await queue.synchronize()`.
     */
    readonly finish?: boolean;
    /** `CL_QUEUE_THROTTLE_KHR`, where `high` is the fastest. */
    readonly throttle?: Level;
    readonly partition?: OpenClPartition;
    /** With `type`, the context holds all the platform's devices of this one's type. Work still goes to this one. */
    readonly contextFrom?: "device" | "type";
  }
>;

export function checkControls(controls: QueueControls) {
  const level = v.optional(v.picklist(LEVELS));
  const hex = v.pipe(v.string(), v.regex(/^(?:[\da-f]{2})*$/i, "Expected bytes in hex."));
  const index = v.optional(v.pipe(v.number(), v.integer(), v.minValue(0), v.maxValue(0x7fffffff)), 0);
  const schema = v.strictObject({
    perfHint: level,
    priority: level,
    throttle: level,
    finish: v.optional(v.boolean()),
    partition: v.optional(v.looseObject({ index })),
    contextFrom: v.optional(v.picklist(["device", "type"])),
    derived: v.optional(v.array(v.string())),
    contextProperties: v.optional(v.strictObject({ 4: hex, 8: hex })),
    queueProperties: v.optional(hex),
  });
  return validate(schema, controls);
}

export type CheckedControls = ReturnType<typeof checkControls>;

/** A plan's lists only restate its levels for C programs. One that says more would be lost. */
export function checkPlannedLists(controls: CheckedControls, supported: readonly string[]): void {
  const bytes = (hex = "") => Uint8Array.from(hex.match(/../g) ?? [], (byte) => Number.parseInt(byte, 16));
  const lists = {
    contextProperties: unpackContextProperties(bytes(controls.contextProperties?.[8])).properties,
    queueProperties: unpackQueueProperties(bytes(controls.queueProperties)).properties,
  };
  for (const [path, properties] of Object.entries(lists)) {
    const lost = Object.keys(properties).find((name) => supported.includes(name) && !(name in controls));
    if (lost === undefined) continue;
    const message = `It sets ${lost}, which the controls lack. Lists are packed anew from the levels, so give ${lost} or leave the list out.`;
    throw inputError("invalid-argument", message, { path });
  }
}

/** What a device with these hints takes. @param others The controls that only some backends have. */
export function supportedControls(hints: readonly HintName[], others: readonly string[] = []) {
  const changeableControls = hints.includes("perfHint") ? ["perfHint", "finish"] : [];
  const hasPriority = hints.includes("priority") || hints.includes("queuePriority");
  const restOfPlan = ["derived", "contextProperties", "queueProperties"];
  return {
    controls: [...changeableControls, ...(hasPriority ? ["priority"] : []), ...others, ...restOfPlan],
    changeableControls,
  };
}
