import type { GenericSchema } from "valibot";
import { type InputError, inputError } from "../../base/errors.ts";
import { closest } from "../../base/suggest.ts";
import { listed, quote, show } from "../../base/text.ts";
import { isRecord, validate } from "../../base/validate.ts";
import type { CatalogueEntry, Device } from "../../model/device.ts";

const squeeze = (name: string) => name.toLowerCase().replace(/\((?:tm|r)\)|[\s\p{P}\p{Cf}™®]/gu, "");

/** The words before the model in a title: "amd" and "instinct" in "AMD Instinct MI300X". */
function brandWords({ device }: CatalogueEntry): string[] {
  const words = (device.title ?? "").split(" ");
  const model = words.findIndex((word) => /\d/.test(word));
  // "PRO" belongs to the model: an RTX 6000 is not an RTX PRO 6000.
  return [device.vendor, ...words.slice(0, model)]
    .map(squeeze)
    .filter((word) => word !== "" && word !== "pro");
}

function withoutBrands(name: string, brands: readonly string[]): string {
  let rest = squeeze(name);
  for (let round = 0; round < brands.length; round++) {
    rest = rest.slice(brands.find((brand) => rest.startsWith(brand))?.length ?? 0);
  }
  return rest;
}

const namesOf = ({ device, aliases }: CatalogueEntry) => [device.name, ...aliases];

/** Whether `name` means this entry, whatever its case, spacing, punctuation and brand. */
export function isNameOf(name: string, entry: CatalogueEntry): boolean {
  const brands = brandWords(entry);
  const model = withoutBrands(name, brands);
  const known = [...namesOf(entry), entry.device.title ?? ""];
  return model !== "" && known.some((candidate) => withoutBrands(candidate, brands) === model);
}

/** The device that `name` means. An exact name wins. */
export function deviceNamed<D extends Device>(
  name: string,
  entries: readonly CatalogueEntry<D>[],
): D | undefined {
  const exact = entries.find(({ device }) => device.name === name);
  return (exact ?? entries.find((entry) => isNameOf(name, entry)))?.device;
}

/** The catalogue names that `name` most likely means: the shortest that start with it, or else the nearest. */
function closestNames(name: string, entries: readonly CatalogueEntry[]): string[] {
  const brands = [...new Set(entries.flatMap(brandWords))];
  const models = new Map<string, string>();
  for (const entry of entries) {
    for (const known of namesOf(entry)) models.set(withoutBrands(known, brands), entry.device.name);
  }
  const model = withoutBrands(name, brands);
  if (model === "") return [];
  // A name that only adds a suffix is the same family; one with another digit is not.
  const family = /\d/.test(model) ? [...models.keys()].filter((known) => known.startsWith(model)) : [];
  const shortest = Math.min(...family.map(({ length }) => length));
  // A slip of the fingers leaves the model's number alone, or at most swaps its digits. Before a suffix, it may miscount zeros.
  const digitsOf = (known: string) => [...known.replace(/\D/g, "")].sort().join("");
  const withOneZero = (known: string) => known.replace(/(?<!0)0+(?=[a-z])/, "0");
  const [digits, shortened] = [digitsOf(model), withOneZero(model)];
  const numbered = [...models.keys()].filter(
    (known) => digitsOf(known) === digits || withOneZero(known) === shortened,
  );
  const meant =
    family.length > 0 ? family.filter(({ length }) => length === shortest) : [closest(model, numbered)];
  return [...new Set(meant.flatMap((known) => models.get(known ?? "") ?? []))];
}

/**
 * An `unknown-device` error that suggests the nearest names, and has a fix if there is just one.
 * @param otherwise What follows `problem` if no name is near.
 */
export function unknownName(
  name: string,
  entries: readonly CatalogueEntry[],
  problem: string,
  otherwise = "",
): InputError {
  const names = closestNames(name, entries);
  const hint = names.length > 0 ? ` Did you mean ${listed(names.map(quote), "or")}?` : otherwise;
  return inputError("unknown-device", problem + hint, { fix: names.length === 1 ? names[0] : undefined });
}

/** The devices of one vendor. */
interface DeviceKind<D extends Device> {
  readonly vendor: D["vendor"];
  /** For messages, after "an" or "no": "AMD device". */
  readonly noun: string;
  catalogue(): readonly CatalogueEntry<D>[];
  schema(): GenericSchema<unknown, D>;
}

/** The device that a caller gave to one of a vendor's functions, by name or by description. */
export function deviceArgument<D extends Device>(kind: DeviceKind<D>, given: unknown, path = "device"): D {
  if (typeof given === "string") {
    const entries = kind.catalogue();
    const device = deviceNamed(given, entries);
    if (device !== undefined) return device;
    throw unknownName(given, entries, `There is no ${kind.noun} ${quote(given)} in the catalogue.`);
  }
  if (!isRecord(given))
    throw inputError("wrong-type", `Expected a device's name or description, not ${show(given)}.`);
  if (typeof given.vendor === "string" && given.vendor !== kind.vendor)
    throw inputError("wrong-vendor", `Expected an ${kind.noun}, not one of ${quote(given.vendor)}.`);
  return validate(kind.schema(), given, path);
}
