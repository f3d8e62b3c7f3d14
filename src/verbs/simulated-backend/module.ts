import * as v from "valibot";
import { checkObject } from "../../base/arguments.ts";
import { invalidArgument } from "../../base/errors.ts";
import { limits } from "../../base/limits.ts";
import { quote, show } from "../../base/text.ts";
import { joinPath, validate } from "../../base/validate.ts";
import type { DriverKernel, DriverLaunch } from "../../driver/backend/driver.ts";
import type { Vendor } from "../../driver/vendor.ts";
import type { ControlValues, KernelControls } from "../../model/control.ts";
import { vendors } from "../../vendors/registry.ts";

export type SimulatedLaunch = Omit<DriverLaunch, "args">;

/** `args` holds each buffer's own memory, and the little-endian bytes of any other argument. Each starts its `buffer`. */
export type KernelFunction<Result> = (args: Uint8Array[], launch: SimulatedLaunch) => Result;

/** It may also have a scenario's kernel controls, such as Ascend's `kernelType`. Other vendors pass over them. */
export interface SimulatedKernel extends KernelControls {
  /** The time of one block, as in a scenario. */
  readonly blockUs: number | KernelFunction<number>;
  readonly blockJitter?: number;
  readonly blocksPerUnit?: number;
  /** Does the work of the whole launch, at once. What it throws fails the queue's next wait. */
  readonly run?: KernelFunction<void>;
}

export type SimulatedModule = Readonly<Record<string, SimulatedKernel>>;

export interface LoadedKernel extends DriverKernel {
  readonly name: string;
  readonly definition: SimulatedKernel;
  /** Those of its controls that the device's vendor understands. */
  readonly facts: ControlValues;
}

const kernelControls = (vendor: Vendor) =>
  vendor.controls().filter(({ scopes }) => scopes.includes("kernel"));

function kernelSchema(): v.GenericSchema {
  const controls = vendors.flatMap(kernelControls).map(({ name, schema }) => [name, v.optional(schema)]);
  return v.strictObject({
    ...(Object.fromEntries(controls) as v.ObjectEntries),
    blockUs: v.unknown(),
    blockJitter: v.optional(v.pipe(v.number(), v.minValue(0), v.maxValue(1))),
    blocksPerUnit: v.optional(v.pipe(v.number(), v.integer(), v.minValue(1), v.maxValue(65536))),
    run: v.optional(v.function()),
  });
}

export function checkBlockUs(kernel: string, blockUs: unknown): number {
  if (typeof blockUs === "number" && blockUs >= 0 && blockUs <= limits.timeUs) return blockUs;
  const message = `blockUs of ${quote(kernel)} must be, or return, a number from 0 to ${limits.timeUs}, not ${show(blockUs)}.`;
  throw invalidArgument(message);
}

export function readModule(source: unknown, vendor: Vendor): Map<string, LoadedKernel> {
  if (typeof source === "string" || ArrayBuffer.isView(source)) {
    const message =
      "The simulated backend compiles nothing. Its module is an object of kernels, such as { scale: { blockUs: 20, run } }.";
    throw invalidArgument(message);
  }
  const schema = kernelSchema();
  const kernels = Object.entries(checkObject("A module", source)).map(([name, given]) => {
    const definition = validate(schema, given, joinPath("module", name)) as SimulatedKernel;
    if (typeof definition.blockUs !== "function") checkBlockUs(name, definition.blockUs);
    const known = kernelControls(vendor).map((control) => control.name);
    const facts = Object.entries(definition).filter(
      ([member, value]) => known.includes(member) && value !== undefined,
    );
    return [name, { name, definition, facts: Object.freeze(Object.fromEntries(facts)) }] as const;
  });
  return new Map(kernels);
}
