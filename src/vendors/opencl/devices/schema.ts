import * as v from "valibot";
import { MAX_CLOCK_STEPS } from "../../../../assembly/abi/opencl-simulate.ts";
import { limits } from "../../../base/limits.ts";
import { label, whole } from "../../../device/members.ts";
import { type ClockStep, DEVICE_TYPES, type OpenClDevice } from "../device.ts";
import { HINT_NAMES } from "../rules/hints.ts";
import { SCHEMES } from "../rules/partition-properties.ts";

const ascends = (steps: readonly ClockStep[]): boolean =>
  steps.every(({ mhz }, index) => mhz > (steps[index - 1]?.mhz ?? 0));

function buildSchema() {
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
    memoryBytes: v.optional(whole(1, Number.MAX_SAFE_INTEGER)),
    type: v.picklist(DEVICE_TYPES),
    family: v.optional(v.literal("adreno")),
    version: v.optional(v.pipe(v.string(), v.regex(/^\d\.\d$/, 'Expected a version such as "3.0".'))),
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
}

export const openclDeviceSchema: v.GenericSchema<unknown, OpenClDevice> = /* @__PURE__ */ buildSchema();
