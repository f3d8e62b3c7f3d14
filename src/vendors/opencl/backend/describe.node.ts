import { ClKey } from "../../../../assembly/abi/opencl.ts";
import { limits } from "../../../base/limits.ts";
import { printable } from "../../../base/text.ts";
import type { DriverDeviceInfo } from "../../../driver/backend/driver.ts";
import { type DeviceType, type OpenClDevice, type PartitionScheme, SCHEMES } from "../device.ts";
import { type Field, listsExtension } from "../devices/clinfo-listing.ts";
import { describeListed } from "../devices/import-clinfo.ts";
import { HINT_NAMES, type HintName, hintOf } from "../hints.ts";
import type { PointerBytes } from "../rules/lists.ts";
import { supportedControls } from "./controls.ts";

/** What `native/src/opencl/platform.rs` lists for each device. */
export interface OpenClFacts {
  /** The `cl_platform_id`, in decimal. */
  readonly platform: string;
  readonly platformName: string;
  readonly name: string;
  readonly vendor: string;
  readonly version: string;
  readonly extensions: string;
  readonly typeBits: number;
  readonly units: number;
  readonly memoryBytes: number;
  readonly partitionKeys: readonly number[];
  readonly pointerBytes: PointerBytes;
  /** Whether the platform gave an address for `clSetPerfHintQCOM`. */
  readonly hasSetter: boolean;
  /** Whether a queue takes a property list, as from OpenCL 2.0. */
  readonly hasQueueProperties: boolean;
}

/** In the order of their bits in a `cl_device_type`, from bit 1. */
const TYPES: readonly DeviceType[] = ["cpu", "gpu", "accelerator", "custom"];

/** Some drivers accept any key, so only what a device lists, and has the functions for, counts as support. */
export function hintsOf({ extensions, version, hasSetter, hasQueueProperties }: OpenClFacts): HintName[] {
  const isCallable: Record<HintName, boolean> = {
    perfHint: hasSetter && !version.startsWith("OpenCL 1.0"),
    priority: true,
    queuePriority: hasQueueProperties,
    queueThrottle: hasQueueProperties,
  };
  return HINT_NAMES.filter(
    (hint) => isCallable[hint] && listsExtension([extensions], hintOf(hint).extension),
  );
}

export function schemesOf({ partitionKeys }: OpenClFacts): PartitionScheme[] {
  const keys = {
    equally: ClKey.Equally,
    counts: ClKey.ByCounts,
    affinity: ClKey.ByAffinity,
    names: ClKey.ByNames,
  };
  return SCHEMES.filter((scheme) => partitionKeys.includes(keys[scheme]));
}

function descriptionOf(facts: OpenClFacts, name: string): OpenClDevice | null {
  if (facts.units < 1 || facts.units > limits.maskBits) return null;
  const answers: [Field, string][] = [
    ["name", name],
    ["vendor", facts.vendor],
    ["version", facts.version],
    ["type", TYPES.find((_, index) => facts.typeBits & (2 << index)) ?? ""],
    ["units", `${facts.units}`],
  ];
  const fields = new Map(answers.map(([field, text]) => [field, { text, number: 1 }]));
  const { memoryBytes } = facts;
  return {
    ...describeListed({ line: 1, platform: facts.platformName, fields, extensions: [] }),
    ...(memoryBytes > 0 && Number.isSafeInteger(memoryBytes) && { memoryBytes }),
    hints: hintsOf(facts),
    partitions: schemesOf(facts),
  };
}

export function controlsOf(facts: OpenClFacts) {
  const hints = hintsOf(facts);
  return supportedControls(hints, [
    ...(hints.includes("queueThrottle") ? ["throttle"] : []),
    ...(schemesOf(facts).length > 0 ? ["partition"] : []),
    "contextFrom",
  ]);
}

export function describeDevice(facts: OpenClFacts): DriverDeviceInfo {
  const name = printable(facts.name) || "OpenCL device";
  const description = descriptionOf(facts, name);
  return {
    name,
    units: description?.units ?? facts.units,
    description,
    isSimulated: false,
    ...controlsOf(facts),
    moduleFormats: ["opencl-c", "opencl-binary"],
  };
}
