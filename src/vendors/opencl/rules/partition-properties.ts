import * as v from "valibot";
import { ClAffinity, ClKey, ClList } from "../../../../assembly/abi/opencl.ts";
import { hasErrors } from "../../../base/diagnostic.ts";
import { inputError } from "../../../base/errors.ts";
import { limits } from "../../../base/limits.ts";
import { listed } from "../../../base/text.ts";
import { validate } from "../../../base/validate.ts";
import { deepFreeze } from "../../../base/values.ts";
import { whole } from "../../../driver/devices/members.ts";
import type { ListEntry } from "../core.ts";
import { type PartitionScheme, SCHEMES } from "../device.ts";
import {
  entry,
  judgeBytes,
  type ListOptions,
  membersInOrder,
  packChecked,
  pointerBytesOf,
  type Unpacked,
  unpacked,
} from "./lists.ts";

const DOMAINS = ["numa", "l4", "l3", "l2", "l1", "next"] as const;
export type AffinityDomain = (typeof DOMAINS)[number];

interface Schemes {
  /** As many sub-devices of this many CUs as fit. */
  readonly equally: number;
  /** A sub-device for each count of CUs. */
  readonly counts: readonly number[];
  /** A sub-device for each NUMA node or cache. */
  readonly affinity: AffinityDomain;
  /** One sub-device of these very CUs: Intel's `cl_intel_device_partition_by_names`. */
  readonly names: readonly number[];
}

/** The second argument of `clCreateSubDevices`: exactly one scheme. */
export type PartitionProperties = {
  [Scheme in PartitionScheme]: Pick<Schemes, Scheme> & {
    readonly [Other in Exclude<PartitionScheme, Scheme>]?: never;
  };
}[PartitionScheme];

function bitOf(domain: AffinityDomain): number {
  const { Numa, L4, L3, L2, L1, Next } = ClAffinity;
  return { numa: Numa, l4: L4, l3: L3, l2: L2, l1: L1, next: Next }[domain];
}

function entriesOf(scheme: PartitionScheme, { equally, counts, affinity, names }: Schemes): ListEntry[] {
  if (scheme === "equally") return [entry(ClKey.Equally, equally)];
  if (scheme === "counts") return counts.map((count) => entry(ClKey.ByCounts, count));
  if (scheme === "names") return names.map((index) => entry(ClKey.ByNames, index));
  return [entry(ClKey.ByAffinity, bitOf(affinity))];
}

/** A `cl_device_partition_property` array for a little-endian process, with its end marks. */
export function packPartitionProperties(properties: PartitionProperties, options?: ListOptions): Uint8Array {
  const from = (least: number) => whole(least, 0x7fffffff);
  const run = (least: number) => v.pipe(v.array(from(least)), v.nonEmpty(), v.maxLength(limits.maskBits));
  const schema = v.strictObject({
    equally: v.optional(from(1)),
    counts: v.optional(run(1)),
    affinity: v.optional(v.picklist(DOMAINS)),
    names: v.optional(run(0)),
  });
  const checked = validate(schema, properties) as Schemes;
  const [scheme, ...others] = membersInOrder(properties, checked);
  if (scheme === undefined || others.length > 0) {
    throw inputError("not-one-scheme", `Give exactly one of ${listed(SCHEMES, "or")}.`);
  }
  return packChecked(ClList.Partition, pointerBytesOf(options), entriesOf(scheme, checked));
}

function schemeOf(entries: readonly ListEntry[]): PartitionProperties | null {
  const values = entries.map(({ value }) => Number(value));
  const [first = 0] = values;
  const key = Number(entries[0]?.key);
  if (key === ClKey.Equally) return { equally: first };
  if (key === ClKey.ByCounts) return { counts: values };
  if (key === ClKey.ByNames) return { names: values };
  const affinity = DOMAINS.find((domain) => bitOf(domain) === first);
  return affinity === undefined ? null : { affinity };
}

/** Reads a list as a driver does. `properties` is null unless it holds one known scheme and no error. */
export function unpackPartitionProperties(
  bytes: Uint8Array,
  options?: ListOptions,
): Unpacked<PartitionProperties | null> {
  const result = unpacked(judgeBytes(ClList.Partition, pointerBytesOf(options), bytes), schemeOf);
  return deepFreeze(hasErrors(result.diagnostics) ? { ...result, properties: null } : result);
}
