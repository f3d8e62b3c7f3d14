import * as v from "valibot";
import { MAX_CLOCK_STEPS } from "../../../../assembly/abi/opencl-simulate.ts";
import { limits } from "../../../base/limits.ts";
import { once } from "../../../base/values.ts";
import { label, memoryBytes, textLike, whole } from "../../../driver/devices/members.ts";
import { deviceArgument } from "../../../driver/devices/names.ts";
import type { Device } from "../../../model/device.ts";
import { type ClockStep, DEVICE_TYPES, type OpenClDevice, SCHEMES } from "../device.ts";
import { HINT_NAMES } from "../hints.ts";
import { openclCatalogue } from "./catalogue.ts";

const ascends = (steps: readonly ClockStep[]): boolean =>
  steps.every(({ mhz }, index) => mhz > (steps[index - 1]?.mhz ?? 0));

export const openclDeviceSchema = /* @__PURE__ */ once((): v.GenericSchema<unknown, OpenClDevice> => {
  const step = v.strictObject({
    mhz: v.pipe(
      v.number(),
      v.gtValue(1, "Expected more than 1 MHz. An Adreno's driver reports 1, whatever the real clock."),
      v.maxValue(100_000, "Expected at most 100000. The unit is MHz, not Hz or kHz."),
    ),
    corner: v.optional(whole(1, 0xffff)),
    memoryVote: v.optional(v.pipe(v.number(), v.gtValue(0), v.finite())),
    binned: v.optional(v.boolean()),
  });
  return v.strictObject({
    vendor: v.literal("opencl"),
    name: label(),
    title: v.optional(label()),
    units: whole(1, limits.maskBits),
    memoryBytes: v.optional(memoryBytes()),
    type: v.picklist(DEVICE_TYPES),
    family: v.optional(v.literal("adreno")),
    version: v.optional(textLike(/^\d\.\d$/, 'a version in quotes, such as "3.0"')),
    hints: v.optional(v.array(v.picklist(HINT_NAMES))),
    partitions: v.optional(v.array(v.picklist(SCHEMES))),
    clocks: v.optional(
      v.pipe(
        v.array(step),
        v.nonEmpty(),
        v.maxLength(MAX_CLOCK_STEPS),
        v.check(
          (steps) => ascends(steps),
          "Each step must be faster than the one before. KGSL lists them the other way round.",
        ),
      ),
    ),
  });
});

/** A catalogue name such as `"adreno-740"`, or the description of an OpenCL device. */
export type DeviceArgument = string | Device | OpenClDevice;

export function openclDevice(device: unknown, path?: string): OpenClDevice {
  return deviceArgument(
    { vendor: "opencl", noun: "OpenCL device", catalogue: openclCatalogue, schema: openclDeviceSchema },
    device,
    path,
  );
}
