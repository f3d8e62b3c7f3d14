import type { GenericSchema } from "valibot";
import { inputError } from "../../base/errors.ts";
import { quote, show } from "../../base/text.ts";
import { isRecord, validate } from "../../base/validate.ts";
import type { CatalogueEntry, Device } from "../../model/device.ts";
import { deviceNamed, unknownName } from "./names.ts";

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
  if (typeof given === "string") return namedDevice(kind, given);
  if (!isRecord(given))
    throw inputError("wrong-type", `Expected a device's name or description, not ${show(given)}.`);
  if (typeof given.vendor === "string" && given.vendor !== kind.vendor)
    throw inputError("wrong-vendor", `Expected an ${kind.noun}, not one of ${quote(given.vendor)}.`);
  return validate(kind.schema(), given, path);
}

function namedDevice<D extends Device>(kind: DeviceKind<D>, name: string): D {
  const entries = kind.catalogue();
  const device = deviceNamed(name, entries);
  if (device !== undefined) return device;
  throw unknownName(name, entries, `There is no ${kind.noun} ${quote(name)} in the catalogue.`);
}
