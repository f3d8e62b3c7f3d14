import { checkMembers, checkObject } from "../../base/arguments.ts";
import { type Diagnostic, warning } from "../../base/diagnostic.ts";
import { CoremaskError } from "../../base/errors.ts";
import { didYouMean } from "../../base/suggest.ts";
import { listed, quote } from "../../base/text.ts";
import type { Refuse } from "./driver.ts";
import type { ControlOptions, DeviceInfo, QueueControls } from "./types.ts";

/** Hands `apply` the controls that are among `allowed`. Any other is an error, or under best effort a downgrade. */
export function applyControls<Result>(
  info: DeviceInfo,
  allowed: readonly string[],
  controls: QueueControls,
  options: ControlOptions,
  apply: (controls: QueueControls, refuse: Refuse) => Result,
): { readonly result: Result; readonly downgrades: readonly Diagnostic[] } {
  checkMembers("The options", options, ["bestEffort"]);
  const downgrades: Diagnostic[] = [];
  const refuse: Refuse = (control, reason) => {
    const message = `${quote(info.name)} cannot apply ${quote(control)} through ${info.backend}. ${reason}`;
    if (options.bestEffort !== true) throw new CoremaskError("unsupported-control", message);
    downgrades.push(Object.freeze(warning("unsupported-control", message, { path: control })));
  };
  // A plan writes null for a control that it leaves to the driver.
  const given = Object.entries(checkObject("The controls", controls)).filter(
    ([, value]) => value !== undefined && value !== null,
  );
  for (const [name] of given.filter(([control]) => !allowed.includes(control))) {
    const supported = `It supports ${listed(info.controls) || "no control"}.${didYouMean(name, info.controls)}`;
    refuse(name, info.controls.includes(name) ? "It can be set only when a queue is made." : supported);
  }
  return {
    result: apply(Object.fromEntries(given.filter(([name]) => allowed.includes(name))), refuse),
    downgrades,
  };
}
