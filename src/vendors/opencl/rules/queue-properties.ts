import * as v from "valibot";
import { ClKey, ClList, ClQueueFlag } from "../../../../assembly/abi/opencl.ts";
import { validate } from "../../../base/validate.ts";
import { whole } from "../../../driver/devices/members.ts";
import type { ListEntry } from "../core.ts";
import { hintOf, hintValue, LEVELS, type Level, levelOf } from "../hints.ts";
import {
  entry,
  type ListOptions,
  membersInOrder,
  packChecked,
  pointerBytesOf,
  type Unpacked,
  unpackMembers,
} from "./lists.ts";

const FLAGS = ["outOfOrder", "profiling", "onDevice", "onDeviceDefault"] as const;
export type QueueFlag = (typeof FLAGS)[number];

/** The third argument of `clCreateCommandQueueWithProperties`. */
export interface QueueProperties {
  /** `CL_QUEUE_PROPERTIES`. */
  readonly flags?: readonly QueueFlag[];
  /** In bytes. Only for a queue on the device. */
  readonly size?: number;
  /** `CL_QUEUE_PRIORITY_KHR`. Only for a queue on the host. */
  readonly priority?: Level;
  /** `CL_QUEUE_THROTTLE_KHR`, where `high` is the fastest. Only for a queue on the host. */
  readonly throttle?: Level;
}

const HINTS = { priority: "queuePriority", throttle: "queueThrottle" } as const;

function bitsOf(flags: readonly QueueFlag[]): number {
  const bits = {
    outOfOrder: ClQueueFlag.OutOfOrder,
    profiling: ClQueueFlag.Profiling,
    onDevice: ClQueueFlag.OnDevice,
    onDeviceDefault: ClQueueFlag.OnDeviceDefault,
  };
  return flags.reduce((all, flag) => all | bits[flag], 0);
}

/** A `cl_queue_properties` array. Its elements have 8 bytes whatever the size of a pointer. */
export function packQueueProperties(properties: QueueProperties, options?: ListOptions): Uint8Array {
  const schema = v.strictObject({
    flags: v.optional(v.array(v.picklist(FLAGS))),
    size: v.optional(whole(0, 0xffffffff)),
    priority: v.optional(v.picklist(LEVELS)),
    throttle: v.optional(v.picklist(LEVELS)),
  });
  const checked = validate(schema, properties) as Required<QueueProperties>;
  const entries = membersInOrder(properties, checked).map((name) => {
    if (name === "flags") return entry(ClKey.QueueFlags, bitsOf(checked.flags));
    if (name === "size") return entry(ClKey.QueueSize, checked.size);
    return entry(hintOf(HINTS[name]).key, hintValue(HINTS[name], checked[name]));
  });
  return packChecked(ClList.Queue, pointerBytesOf(options), entries);
}

function memberOf({ key, value }: ListEntry): QueueProperties {
  if (Number(key) === ClKey.QueueFlags)
    return { flags: FLAGS.filter((flag) => Number(value) & bitsOf([flag])) };
  if (Number(key) === ClKey.QueueSize) return { size: Number(value) };
  const name = Number(key) === ClKey.QueuePriority ? "priority" : "throttle";
  return { [name]: levelOf(HINTS[name], value) };
}

/** Reads a list as a driver does. A fault in it is a diagnostic. No bytes at all stand for a null list. */
export function unpackQueueProperties(bytes: Uint8Array, options?: ListOptions): Unpacked<QueueProperties> {
  return unpackMembers(ClList.Queue, bytes, options, memberOf);
}
