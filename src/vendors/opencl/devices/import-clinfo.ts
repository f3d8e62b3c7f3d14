import { type Diagnostic, info, warning } from "../../../base/diagnostic.ts";
import { inputError } from "../../../base/errors.ts";
import { limits } from "../../../base/limits.ts";
import { counted, listed, quote } from "../../../base/text.ts";
import { type ImportedDevices, type Importer, importWith } from "../../../driver/devices/importer.ts";
import { DEVICE_TYPES, type DeviceType, type OpenClDevice, SCHEMES } from "../device.ts";
import { HINT_NAMES, type HintName, hintOf } from "../hints.ts";
import { adrenoNames, openclCatalogue } from "./catalogue.ts";
import {
  type Field,
  type ListedDevice,
  type Listing,
  labelOf,
  listsExtension,
  readListing,
} from "./clinfo-listing.ts";

/** Qualcomm's spellings, and Mesa's `FD630`. */
const ADRENO_MODEL = /(?:\bAdreno ?(?:\(TM\)|™)? ?|^FD)(X\d-\d\d|\d{3}[a-z]?)\b/i;
const LONGEST_LABEL = 100;

const textOf = ({ fields }: ListedDevice, field: Field): string => fields.get(field)?.text ?? "";

/** Older drivers name the model only in the version, and some name it nowhere. */
function modelOf(found: ListedDevice): string | undefined {
  return (ADRENO_MODEL.exec(textOf(found, "name")) ?? ADRENO_MODEL.exec(textOf(found, "version")))?.[1];
}

function typeOf(found: ListedDevice): DeviceType {
  return DEVICE_TYPES.find((type) => textOf(found, "type").toLowerCase().includes(type)) ?? "gpu";
}

/** By name, since the vendor ID is not always Qualcomm's. */
function isAdreno(found: ListedDevice): boolean {
  const names = `${textOf(found, "name")} ${textOf(found, "vendor")}`;
  return typeOf(found) === "gpu" && (modelOf(found) !== undefined || /qualcomm|adreno/i.test(names));
}

const isTranslated = ({ platform }: ListedDevice): boolean => /OpenCLOn12/i.test(platform);

function namesOf(found: ListedDevice): { readonly name: string; readonly title: string } {
  const model = modelOf(found);
  if (model !== undefined) return adrenoNames(model);
  if (isAdreno(found)) return { name: "adreno", title: "Qualcomm Adreno" };
  const title = textOf(found, "name").slice(0, LONGEST_LABEL);
  const words = title
    .toLowerCase()
    .replace(/\((?:tm|r)\)/g, "")
    .match(/[a-z\d]+/g);
  return { name: words?.join("-") ?? "opencl", title };
}

function wholeNumber({ fields }: ListedDevice, field: Field, most: number): number | undefined {
  const given = fields.get(field);
  if (given === undefined) return undefined;
  const value = Number(/^(\d+)(?: ?\(.*)?$/.exec(given.text)?.[1]);
  if (value >= 1 && value <= most) return value;
  const message = `"${labelOf(field)}" must be a whole number from 1 to ${most}, not ${quote(given.text)}.`;
  throw inputError("invalid-value", message, { line: given.number });
}

/** Undefined if the list is missing, or may have been cut before Qualcomm's hints. */
function hintsOf(found: ListedDevice, mayBeCut: boolean): HintName[] | undefined {
  if (found.extensions.length === 0 || /: error -?\d+>/.test(found.extensions.join(" "))) return undefined;
  // Only the device's own list counts: PoCL 7.1 lists the KHR hints for its platform, and can still refuse them.
  const hints = HINT_NAMES.filter((hint) => listsExtension(found.extensions, hintOf(hint).extension));
  const hasBoth = hints.includes("perfHint") && hints.includes("priority");
  return mayBeCut && isAdreno(found) && !hasBoth ? undefined : hints;
}

const quoted = (fields: readonly Field[]): string => listed(fields.map((field) => `"${labelOf(field)}"`));

function describe(found: ListedDevice, gpu: number, mayBeCut: boolean): ImportedDevices<OpenClDevice> {
  const place = { line: found.line, gpu };
  const cut = "The listing was cut short, or lines were taken out.";
  if (textOf(found, "name") === "") {
    throw inputError("truncated", `This device lacks its "Device Name". ${cut}`, { line: found.line });
  }
  const { name, title } = namesOf(found);
  const known = openclCatalogue().find(({ device }) => device.name === name)?.device;
  const lacking = (["units", "extensions"] as const).filter((field) => !found.fields.has(field));
  const reported = wholeNumber(found, "units", limits.maskBits);
  const units = isTranslated(found) ? (known?.units ?? reported) : (reported ?? known?.units);
  if (units === undefined) {
    const message = `${quote(title)} lacks ${quoted(lacking)}, and the catalogue does not have it. ${cut} Import all that clinfo prints.`;
    throw inputError("truncated", message, { line: found.line });
  }
  const memoryBytes = wholeNumber(found, "memory", Number.MAX_SAFE_INTEGER);
  const version = /^OpenCL (\d\.\d)\b/i.exec(textOf(found, "version"))?.[1];
  const hints = hintsOf(found, mayBeCut);
  const partitions = SCHEMES.filter((scheme) => textOf(found, "partitions").toLowerCase().includes(scheme));
  const device: OpenClDevice = {
    vendor: "opencl",
    name,
    title,
    units,
    ...(memoryBytes && { memoryBytes }),
    type: typeOf(found),
    ...(isAdreno(found) && { family: "adreno" as const }),
    ...(version && { version }),
    ...(hints && { hints }),
    ...(found.fields.has("partitions") && { partitions }),
    ...(known?.clocks && { clocks: known.clocks }),
  };

  const diagnostics: Diagnostic[] = [];
  if (reported === undefined || hints === undefined) {
    const gap = lacking.length > 0 ? quoted(lacking) : "a complete list of extensions";
    const effects = [
      reported === undefined && ` Its ${counted(units, "CU")} are the catalogue's.`,
      hints === undefined && " Which hints it supports is unknown.",
    ];
    diagnostics.push(
      warning(
        "possibly-truncated",
        `${quote(title)} lacks ${gap}.${effects.filter(Boolean).join("")}`,
        place,
      ),
    );
  }
  if (known !== undefined && reported !== undefined && reported !== known.units) {
    const message = `The driver reports ${counted(reported, "CU")} for ${quote(title)}, and the catalogue has ${known.units}. coremask uses ${units}.`;
    diagnostics.push(warning("units-differ", message, place));
  }
  return { devices: [device], diagnostics: [...diagnostics, ...clockFindings(found, device, gpu)] };
}

/** One device, from answers that did not come through clinfo. */
export function describeListed(found: ListedDevice): OpenClDevice {
  return describe(found, 0, false).devices[0] as OpenClDevice;
}

function clockFindings(
  found: ListedDevice,
  { name, family, clocks }: OpenClDevice,
  gpu: number,
): Diagnostic[] {
  if (family !== "adreno") return [];
  const place = { line: found.fields.get("clock")?.number ?? found.line, gpu };
  const placeholder = /^1(?: ?MHz)?$/i.test(textOf(found, "clock"))
    ? "The driver's 1 MHz is no real clock. "
    : "";
  if (clocks !== undefined) {
    return [info("catalogue-clocks", `${placeholder}The clock table is the catalogue's for ${name}.`, place)];
  }
  const reason =
    modelOf(found) === undefined
      ? "The driver does not say which Adreno this is"
      : `The catalogue has no clocks for ${name}`;
  const message = `${placeholder}${reason}, so it has no clock table. Save it, and add clocks from /sys/class/kgsl/kgsl-3d0/freq_table_mhz.`;
  return [warning("no-clock-table", message, place)];
}

/** Why a listed device is not one to plan on, if it is not. */
function reasonToSkip(found: ListedDevice, all: readonly ListedDevice[]): string | undefined {
  if (typeOf(found) === "cpu" && all.some((other) => typeOf(other) !== "cpu")) return "it is a CPU";
  const isTwin = (other: ListedDevice) => !isTranslated(other) && namesOf(other).name === namesOf(found).name;
  return isTranslated(found) && all.some(isTwin) ? "OpenCLOn12 lists the same GPU a second time" : undefined;
}

function importListing({
  devices: all,
  announced,
  missingPlatforms,
  endsInList,
}: Listing): ImportedDevices<OpenClDevice> {
  const devices: OpenClDevice[] = [];
  const diagnostics: Diagnostic[] = [];
  if (announced > all.length || missingPlatforms > 0) {
    const gap =
      announced > all.length
        ? `${announced - all.length} of the ${counted(announced, "device")} that it announces`
        : `the devices of ${counted(missingPlatforms, "platform")}`;
    const message = `The listing lacks ${gap}.`;
    if (all.length === 0) throw inputError("truncated", `${message} Import all that clinfo prints.`);
    diagnostics.push(warning("possibly-truncated", message));
  } else if (all.length === 0) {
    diagnostics.push(
      warning("no-gpu", "clinfo found no device. On Android, try it with LD_LIBRARY_PATH=/vendor/lib64."),
    );
  }
  for (const found of all) {
    const reason = reasonToSkip(found, all);
    if (reason === undefined) {
      const one = describe(found, devices.length, endsInList && found === all.at(-1));
      devices.push(...one.devices);
      diagnostics.push(...one.diagnostics);
    } else {
      const message = `${quote(textOf(found, "name"))} is left out: ${reason}.`;
      diagnostics.push(info("device-skipped", message, { line: found.line }));
    }
  }
  return { devices, diagnostics };
}

export const clinfoImporter: Importer<OpenClDevice> = {
  format: "clinfo output",
  read(lines) {
    const listing = readListing(lines);
    return listing && importListing(listing);
  },
};

/** The devices in the output of `clinfo` or `clinfo --raw`. */
export function importClinfo(text: string): ImportedDevices<OpenClDevice> {
  return importWith(clinfoImporter, text);
}
