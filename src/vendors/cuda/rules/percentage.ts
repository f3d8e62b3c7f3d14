import { type Diagnostic, error, info, warning } from "../../../base/diagnostic.ts";
import { checkInteger } from "../../../base/limits.ts";
import { quote } from "../../../base/text.ts";
import { deepFreeze } from "../../../base/values.ts";
import { checkValue, findExpression, tooLongError } from "../../../driver/settings/value.ts";
import { leastPercentage, type PercentageScan, SMS_PER_PAIR, scanPercentage } from "../core.ts";
import type { CudaDevice } from "../device.ts";
import { cudaDevice, type DeviceArgument } from "../devices/schema.ts";
import { PERCENTAGE } from "../variables.ts";

export interface PercentageReading {
  /** The number in force; null if the driver ignores the value. */
  readonly percentage: number | null;
  /** The SM count that an MPS client reports, and may use at once. */
  readonly sms: number;
  readonly diagnostics: readonly Diagnostic[];
}

/** The plain number that the text was most likely meant to be, within what the driver honours. */
function meantValue({ units, alignment }: CudaDevice, text: string): string | undefined {
  const [, whole, fraction = "0"] = /^[\s"'“”‘’]*(\d+)(?:[.,](\d+))?[\s%"'“”‘’;]*$/.exec(text) ?? [];
  const value = Number(`${whole}.${fraction}`);
  // A limit is there to confine, so the whole card is no fix for it.
  return value >= 1 && value < 100 ? String(Math.max(leastPercentage(units, alignment), value)) : undefined;
}

function findingsOf(device: CudaDevice, text: string, scan: PercentageScan): Diagnostic[] {
  const { value, end, sms } = scan;
  const variable = PERCENTAGE;
  if (text.trim() === "") return [info("empty-value", "An empty percentage limits nothing.", { variable })];
  const whole = { variable, span: { start: 0, end: text.length } };
  if (!scan.isAccepted) {
    const cause = end === 0 ? "does not start with a number" : "is not above 0 and at most 100";
    const message = `The value ${cause}, so the driver ignores it: the process gets all ${sms} SMs.`;
    return [error("percentage-ignored", message, { ...whole, fix: meantValue(device, text) })];
  }
  const rest = text.slice(end).trim();
  const after = { variable, span: { start: end, end: text.length }, fix: meantValue(device, text) };
  if (rest !== "" && rest !== "%") {
    return [error("misread-percentage", `The driver reads ${value} and skips ${quote(rest)}.`, after)];
  }
  if (!scan.isRaised) return [];
  const isFraction = value >= 0.01 && value < 1 && rest === "";
  const meant = isFraction ? Number((100 * value).toPrecision(12)) : 0;
  const message = `${value}% of ${device.units} SMs is less than any process gets, so it is raised to ${sms}.`;
  const hint = isFraction ? " The value is a percentage, not a fraction." : "";
  const fix = String(Math.max(meant, leastPercentage(device.units, sms)));
  return [warning("raised-to-minimum", message + hint, { ...whole, fix })];
}

/** `readPercentage` for a device that has been checked. */
export function percentageOn(device: CudaDevice, text: string): PercentageReading {
  const scan = scanPercentage(text, device);
  if (scan === undefined)
    return { percentage: null, sms: device.units, diagnostics: [tooLongError(PERCENTAGE)] };
  const expression = findExpression(PERCENTAGE, text);
  return {
    percentage: scan.isAccepted ? scan.value : null,
    sms: scan.sms,
    diagnostics: expression ? [expression] : findingsOf(device, text, scan),
  };
}

/** What an MPS client makes of `CUDA_MPS_ACTIVE_THREAD_PERCENTAGE`. It never throws on the text. */
export function readPercentage(device: DeviceArgument, text: string): PercentageReading {
  checkValue(PERCENTAGE, text);
  return deepFreeze(percentageOn(cudaDevice(device), text));
}

/** The least percentage that comes to at least `sms`: a whole number, unless the device has over 200 SMs. */
export function percentageFor(device: DeviceArgument, sms: number): number {
  const { units } = cudaDevice(device);
  const wanted = checkInteger("The number of SMs", sms, 1, units);
  return leastPercentage(units, wanted + (wanted % SMS_PER_PAIR));
}
