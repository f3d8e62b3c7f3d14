import { type Diagnostic, error, warning } from "../../base/diagnostic.ts";
import { checkInteger, limits } from "../../base/limits.ts";
import { counted, listed, quote } from "../../base/text.ts";
import { deepFreeze } from "../../base/values.ts";
import { checkValue, findExpression, tooLongError } from "../../driver/settings/value.ts";
import { DEVICE_LIST_BYTES, DeviceListEnd, readDeviceList } from "./core.ts";
import type { AscendDevice } from "./device.ts";

export const VISIBLE_DEVICES = "ASCEND_RT_VISIBLE_DEVICES";

export interface VisibleDevices {
  /** The host's numbers of the devices that a process sees as 0, 1 and so on. Empty if the runtime fails. */
  readonly visible: readonly number[];
  readonly diagnostics: readonly Diagnostic[];
}

const NO_DEVICE = "No device is visible, and counting them fails with 207004 (ACL_ERROR_RT_NO_DEVICE).";
const LOOSE_LIST = /^[\s,;"'[\]]*\d[\d\s,;"'[\]-]*$/;

/** The list that was evidently meant, if all its devices exist. */
function intendedList(text: string, devices: number): string | undefined {
  if (!LOOSE_LIST.test(text) || /(?:^|\D)-|-(?:\D|$)|-\d+-/.test(text)) return undefined;
  const ranges = Array.from(
    text.matchAll(/(\d+)(?:-(\d+))?/g),
    ([, from, to]) => [Number(from), Number(to ?? from)] as const,
  );
  if (ranges.some(([from, to]) => from > to || to >= devices)) return undefined;
  const list = Array.from({ length: devices }, (_, id) => id)
    .filter((id) => ranges.some(([from, to]) => from <= id && id <= to))
    .join(",");
  return list.length <= DEVICE_LIST_BYTES ? list : undefined;
}

function findingAt(end: DeviceListEnd, part: string, devices: number, ids: readonly number[]): Diagnostic {
  const fails = (code: string, cause: string) => error(code, `${cause} ${NO_DEVICE}`);
  const stops = (code: string, cause: string) =>
    ids.length === 0
      ? fails(code, cause)
      : warning(code, `${cause} That leaves ${ids.length === 1 ? "device" : "devices"} ${listed(ids)}.`);
  switch (end) {
    case DeviceListEnd.Complete:
      return fails("no-visible-device", "The list is empty, which is not the same as unset.");
    case DeviceListEnd.BadCharacter:
      return stops(
        "device-list-cut",
        `The runtime reads only digits and single commas, and stops at ${quote(part)}.`,
      );
    case DeviceListEnd.NoSuchDevice:
      return stops(
        "no-such-device",
        `The runtime stops at ${quote(part)}: the host has ${counted(devices, "device")}, counted from 0.`,
      );
    case DeviceListEnd.AllListed:
      return stops(
        "device-list-cut",
        `The runtime stops once every device is listed, and ignores ${quote(part)}.`,
      );
    case DeviceListEnd.TooLong:
      return stops("device-list-cut", `The runtime reads only the first ${DEVICE_LIST_BYTES} characters.`);
    case DeviceListEnd.Descending:
      return fails("devices-out-of-order", "The ids must rise.");
    case DeviceListEnd.Repeated:
      return fails("repeated-device", "No id may come twice.");
  }
}

/** Reads a value of `ASCEND_RT_VISIBLE_DEVICES` as the runtime does. Never throws because of the text. */
export function readVisibleDevices(text: string, host: { readonly devices: number }): VisibleDevices {
  checkValue(VISIBLE_DEVICES, text);
  const devices = checkInteger("The number of devices", host?.devices, 1, limits.devices);
  const scan = readDeviceList(text, devices);
  if (scan === undefined)
    return deepFreeze({ visible: [...Array(devices).keys()], diagnostics: [tooLongError(VISIBLE_DEVICES)] });
  const { end, span, ids } = scan;
  const expression = findExpression(VISIBLE_DEVICES, text);
  if (expression) return deepFreeze({ visible: ids, diagnostics: [expression] });
  if (end === DeviceListEnd.Complete && ids.length > 0) return deepFreeze({ visible: ids, diagnostics: [] });
  const fix = intendedList(text, devices);
  const finding = {
    ...findingAt(end, text.slice(span.start, span.end), devices, ids),
    variable: VISIBLE_DEVICES,
    span,
    ...(fix !== undefined && { fix }),
  };
  return deepFreeze({ visible: ids, diagnostics: [finding] });
}

export function findVisibleGpus(devices: readonly AscendDevice[], text: string | undefined): VisibleDevices {
  if (text === undefined) return { visible: [...devices.keys()], diagnostics: [] };
  return readVisibleDevices(text, { devices: devices.length });
}
