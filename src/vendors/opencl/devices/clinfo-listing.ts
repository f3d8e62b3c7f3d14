// Finds the devices in the output of clinfo, plain or --raw, and the few lines of each that matter.
import { inputError } from "../../../base/errors.ts";
import { checkLimit, limits } from "../../../base/limits.ts";
import type { Line } from "../../../driver/devices/importer.ts";

/** Each field's label in the plain and the raw form. Of two that start alike, the longer is first. */
const LABELS = {
  platforms: ["Number of platforms", "#PLATFORMS"],
  platformName: ["Platform Name", "CL_PLATFORM_NAME"],
  devices: ["Number of devices", "#DEVICES"],
  end: ["NULL platform behavior", "CL_ICDL_NAME"],
  name: ["Device Name", "CL_DEVICE_NAME"],
  vendorId: ["Device Vendor ID", "CL_DEVICE_VENDOR_ID"],
  vendor: ["Device Vendor", "CL_DEVICE_VENDOR"],
  version: ["Device Version", "CL_DEVICE_VERSION"],
  type: ["Device Type", "CL_DEVICE_TYPE"],
  units: ["Max compute units", "CL_DEVICE_MAX_COMPUTE_UNITS"],
  clock: ["Max clock frequency", "CL_DEVICE_MAX_CLOCK_FREQUENCY"],
  partitions: ["Supported partition types", "CL_DEVICE_PARTITION_PROPERTIES"],
  memory: ["Global memory size", "CL_DEVICE_GLOBAL_MEM_SIZE"],
  versionedExtensions: ["Device Extensions with Version", "CL_DEVICE_EXTENSIONS_WITH_VERSION"],
  extensions: ["Device Extensions", "CL_DEVICE_EXTENSIONS"],
} as const;

export type Field = keyof typeof LABELS;

export const labelOf = (field: Field): string => LABELS[field][0];

export interface ListedDevice {
  readonly line: number;
  readonly platform: string;
  readonly fields: Map<Field, Line>;
  /** The lines of its extension lists. */
  readonly extensions: string[];
}

export interface Listing {
  readonly devices: readonly ListedDevice[];
  /** How many devices its platforms announce. */
  readonly announced: number;
  /** How many of the announced platforms never come to their devices. */
  readonly missingPlatforms: number;
  /** The text stops inside an extension list, which may therefore be incomplete. */
  readonly endsInList: boolean;
}

const RAW_PREFIX = /^\[[^\]]{0,20}\/[\d*]+\] /;
const SHORT_FORM = /^(?:[`+|]-- )?(?:Platform|Device) #\d+:/i;
/** A further line of a list: names, perhaps with versions, or the tail of one that a terminal wrapped. */
const MORE_NAMES = /^(?!CL_(?:DEVICE|PLATFORM)_)(?:[a-z\d]*_[\w :().]*|[a-z\d]+(?: cl_[\w :().]*)?)$/i;

function* fieldsOf(lines: readonly Line[]): Generator<[field: Field | undefined, value: Line]> {
  const names = Object.keys(LABELS) as Field[];
  const groups = names.map((field) => `(${LABELS[field].join("|")})`);
  const pattern = new RegExp(`^(?:${groups.join("|")})(?: ?: ?| |$)`, "i");
  for (const { text: whole, number } of lines) {
    const text = whole.replace(RAW_PREFIX, "");
    const match = pattern.exec(text);
    const field = match ? names[match.slice(1).findIndex(Boolean)] : undefined;
    yield [field, { text: text.slice(match?.[0].length ?? 0), number }];
  }
}

/** Undefined if the lines are not clinfo's. */
export function readListing(lines: readonly Line[]): Listing | undefined {
  const devices: ListedDevice[] = [];
  const platformNames = new Set<string>();
  let platforms: number | undefined;
  let platform = "";
  let announced = 0;
  let platformsSeen = 0;
  let device: ListedDevice | undefined;
  let openList: string[] | undefined;
  let hasEnded = false;

  for (const [field, value] of fieldsOf(lines)) {
    if (field === undefined && MORE_NAMES.test(value.text)) {
      openList?.push(value.text);
      continue;
    }
    openList = undefined;
    if (field === undefined || (hasEnded && field !== "platforms")) continue;
    if (field === "platforms") {
      if (platforms !== undefined || devices.length > 0) {
        throw inputError("several-listings", "A second clinfo listing starts here. Keep one.", {
          line: value.number,
        });
      }
      platforms = Number(value.text) || 0;
    } else if (field === "end") {
      // What follows names each device again, several times.
      hasEnded = true;
    } else if (field === "platformName") {
      platform = value.text;
      platformNames.add(platform);
      device = undefined;
    } else if (field === "devices") {
      announced += Number(value.text) || 0;
      if (value.text !== "") platformsSeen++;
    } else {
      if (device === undefined || device.fields.has(field)) {
        device = {
          line: value.number,
          platform,
          fields: new Map(),
          extensions: [],
        };
        checkLimit("devices", devices.push(device), limits.devices);
      }
      device.fields.set(field, value);
      if (field === "extensions" || field === "versionedExtensions") {
        openList = device.extensions;
        openList.push(` ${value.text}`);
      }
    }
  }

  // Other tools print a "Device Name" too.
  const isOpenCl = ({ fields }: ListedDevice) =>
    fields.has("units") || /^OpenCL/i.test(fields.get("version")?.text ?? "");
  if (platforms === undefined && platformNames.size === 0 && !devices.some(isOpenCl)) {
    const short = lines.find(({ text }) => SHORT_FORM.test(text));
    if (short === undefined) return undefined;
    const message =
      'This is the output of "clinfo -l", which lacks CU counts and extensions. Run clinfo without options.';
    throw inputError("truncated", message, { line: short.number });
  }
  const missingPlatforms = Math.max(0, (platforms ?? platformNames.size) - platformsSeen);
  return { devices, announced, missingPlatforms, endsInList: openList !== undefined };
}

/** Whole names only. The lines are also tried end to end, since a terminal wraps in the middle of a word. */
export function listsExtension(lines: readonly string[], extension: string): boolean {
  const name = new RegExp(`\\b${extension}\\b`, "i");
  return name.test(lines.join(" ")) || name.test(lines.join(""));
}
