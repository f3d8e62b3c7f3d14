import { type Diagnostic, warning } from "../../base/diagnostic.ts";
import { Pacer, type Steps } from "../../base/steps.ts";
import { counted, namesOf, quote } from "../../base/text.ts";
import { joinPath } from "../../base/validate.ts";
import type { Planner } from "../../driver/planner.ts";
import type { Problem } from "../../engine/allocate/allocate.ts";
import type { Testbed } from "../../engine/predict/run.ts";
import { KERNELS_AT_ONCE } from "../../input/scenario/check.ts";
import type { ControlValues } from "../../model/control.ts";
import type { Device } from "../../model/device.ts";
import type { Ask, CheckedScenario } from "../../model/scenario.ts";
import { vendorOf } from "../../vendors/registry.ts";

/** A scenario's vendor, set up with the scenario's controls. */
export interface Planning {
  readonly planner: Planner;
  readonly unit: string;
  readonly testbed: Testbed;
}

export function planningFor({ devices, controls, seed, tenants }: CheckedScenario): Planning {
  const vendor = vendorOf(devices[0] as Device);
  return {
    planner: vendor.planner(controls, tenants),
    unit: vendor.unit,
    testbed: { simulator: vendor.simulator(controls), devices, seed },
  };
}

/** One finding for each control that the device lacks, at the first place where it stands. */
function* unsupportedControls({ devices, controls, tenants }: CheckedScenario): Steps<Diagnostic[]> {
  const device = devices[0] as Device;
  const known = new Set(
    vendorOf(device)
      .controls()
      .map(({ name }) => name),
  );
  const places = new Map<string, string[]>();
  const note = (values: ControlValues, path: string): void => {
    for (const name of Object.keys(values).filter((key) => !known.has(key))) {
      if (!places.has(name)) places.set(name, []);
      places.get(name)?.push(joinPath(path, name));
    }
  };
  note(controls, "");
  const pacer = new Pacer(KERNELS_AT_ONCE);
  for (const [index, tenant] of tenants.entries()) {
    note(tenant.controls, `tenants[${index}]`);
    for (const [at, kernel] of tenant.kernels.entries()) {
      note(kernel.controls, `tenants[${index}].kernels[${at}]`);
      if (pacer.isDue()) yield 0;
    }
  }
  return Array.from(places, ([name, { 0: path, length }]) => {
    const elsewhere = length > 1 ? `, here or in ${counted(length - 1, "other place")}` : "";
    return warning(
      "unsupported-control",
      `${quote(device.name)} has no ${name}, so it has no effect${elsewhere}.`,
      { path },
    );
  });
}

/** Turns each ask into the nearest that the device understands, and reports all that it lacks. */
export function* adaptToDevice(
  { planner, unit }: Planning,
  scenario: CheckedScenario,
): Steps<{ readonly problem: Problem; readonly diagnostics: readonly Diagnostic[] }> {
  const { devices, held, tenants } = scenario;
  const adapt = (ask: Ask): Ask => {
    if (!planner.isDivisible) return ask.kind === "whole" ? ask : { kind: "whole" };
    return ask.kind === "mask" && planner.masks === undefined
      ? { kind: "units", units: ask.mask.count() }
      : ask;
  };
  const adapted = tenants.map((tenant) => ({ ...tenant, ask: adapt(tenant.ask) }));
  const changed = tenants.filter(({ ask }, index) => ask !== adapted[index]?.ask);
  const diagnostics = yield* unsupportedControls(scenario);
  if (changed.length > 0) {
    const device = quote((devices[0] as Device).name);
    diagnostics.unshift(
      planner.isDivisible
        ? warning(
            "unsupported-mask",
            `${device} has no masks, so for ${namesOf(changed)} only the number of ${unit}s counts.`,
          )
        : warning(
            "cannot-partition",
            `${device} cannot be partitioned, so ${namesOf(changed)} will share all its ${unit}s.`,
          ),
    );
  }
  return { problem: { devices, held, tenants: adapted }, diagnostics };
}
