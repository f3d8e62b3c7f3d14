// Settings that are arguments of C calls, as the code that makes those calls.
import { InputError, inputError } from "../../base/errors.ts";
import { listed } from "../../base/text.ts";
import type { Explanation } from "../../driver/explainer.ts";
import type { Device } from "../../model/device.ts";
import { resolveDevices } from "../../vendors/devices.ts";
import { vendorOf, vendors } from "../../vendors/registry.ts";
import { type ExplainInput, explain } from "./explain.ts";

/** @throws InputError with the explanation's errors, so that no faulty setting is pasted into a program. */
export function codeOf(devices: readonly Device[], explanation: Explanation): string {
  const { explainer, title } = vendorOf(devices[0] as Device);
  if (explainer.code === undefined) {
    const others = listed(vendors.filter(({ explainer }) => explainer.code).map(({ title }) => title));
    const message = `There is C for ${others} devices. The settings of ${title} devices are environment variables.`;
    throw inputError("no-code", message);
  }
  const [first, ...others] = explanation.diagnostics.filter(({ severity }) => severity === "error");
  if (first !== undefined) throw new InputError([first, ...others]);
  return explainer.code(explanation);
}

/**
 * Complete C for Ascend's launch attributes or OpenCL's hints, as `coremask explain --format c` prints it.
 * @throws InputError if `explain` finds an error in the settings, or the device is another vendor's.
 */
export function formatCode(input: ExplainInput): string {
  const explanation = explain(input);
  return codeOf(resolveDevices(input.device, input.gpus), explanation);
}
