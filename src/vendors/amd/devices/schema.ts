import * as v from "valibot";
import {
  MAX_AMD_ARRAYS_PER_ENGINE,
  MAX_AMD_CUS,
  MAX_AMD_CUS_PER_ARRAY,
  MAX_AMD_DIES,
  MAX_AMD_ENGINES_PER_DIE,
} from "../../../../assembly/abi/limits.ts";
import { sum } from "../../../base/numbers.ts";
import { counted } from "../../../base/text.ts";
import { once } from "../../../base/values.ts";
import {
  type Conflict,
  label,
  memoryBytes,
  pciAddress,
  textLike,
  whole,
  withConflicts,
} from "../../../driver/devices/members.ts";
import type { AmdDevice } from "../device.ts";
import { GFX_NAME, hasWgps } from "./gfx.ts";

type AmdConflict = Conflict<AmdDevice>;

function* conflicts(device: AmdDevice): Generator<AmdConflict> {
  const { gfx, wgp, dies, cusPerArray } = device;
  if (gfx !== undefined && GFX_NAME.test(gfx) && hasWgps(gfx) !== wgp) {
    yield { at: ["wgp"], message: `This must be ${!wgp} on ${gfx}: CUs come in pairs from gfx10 on.` };
  } else if (wgp && dies > 1) {
    yield {
      at: ["dies"],
      message: `A GPU with WGPs must have 1 die, not ${dies}: the mask layout of more is unknown.`,
    };
  } else {
    yield* cusPerArray === undefined ? totalConflicts(device) : arrayConflicts(device, cusPerArray);
  }
}

function* totalConflicts({
  units,
  dies,
  enginesPerDie,
  arraysPerEngine,
  wgp,
}: AmdDevice): Generator<AmdConflict> {
  const at = ["units"] as const;
  const engines = dies * enginesPerDie;
  const arrays = engines * arraysPerEngine;
  if (wgp && units % 2 !== 0) {
    yield { at, message: `CUs come in pairs (WGPs) on this GPU, so there cannot be ${units}.` };
  } else if (units % dies !== 0) {
    yield {
      at,
      message: `${counted(units, "CU")} cannot be split equally over ${dies} dies. If the dies differ, give cusPerArray.`,
    };
  } else if (units > arrays * MAX_AMD_CUS_PER_ARRAY) {
    yield {
      at,
      message: `${units} CUs do not fit in ${counted(arrays, "shader array")} of at most ${MAX_AMD_CUS_PER_ARRAY}.`,
    };
  } else if (units < engines * (wgp ? 2 : 1)) {
    yield {
      at,
      message: `With ${counted(units, "CU")}, some of the ${engines} shader engines would be empty. Count only working engines, or give cusPerArray.`,
    };
  }
}

function* arrayConflicts(
  device: AmdDevice,
  counts: NonNullable<AmdDevice["cusPerArray"]>,
): Generator<AmdConflict> {
  const misshapen = (
    found: readonly unknown[],
    member: "dies" | "enginesPerDie" | "arraysPerEngine",
    ...indices: number[]
  ): AmdConflict[] => {
    const message = `Expected ${counted(device[member], "item")}, as ${member} says, not ${found.length}. The order is [die][engine][array].`;
    return found.length === device[member] ? [] : [{ at: ["cusPerArray", ...indices], message }];
  };
  yield* misshapen(counts, "dies");
  for (const [die, engines] of counts.entries()) {
    yield* misshapen(engines, "enginesPerDie", die);
    for (const [engine, arrays] of engines.entries()) {
      yield* misshapen(arrays, "arraysPerEngine", die, engine);
      const odd = device.wgp ? arrays.findIndex((cus) => cus % 2 !== 0) : -1;
      if (odd >= 0) {
        yield {
          at: ["cusPerArray", die, engine, odd],
          message: `CUs come in pairs (WGPs) on this GPU, so an array cannot have ${arrays[odd]}.`,
        };
      }
    }
    if (sum(engines.flat()) === 0)
      yield { at: ["cusPerArray", die], message: "A die needs at least one working CU." };
  }
  const total = sum(counts.flat(2));
  if (total !== device.units) {
    yield {
      at: ["cusPerArray"],
      message: `These add up to ${counted(total, "CU")}, but units is ${device.units}.`,
    };
  }
}

/** An `AmdDevice` whose figures agree with each other. */
export const amdDeviceSchema = /* @__PURE__ */ once(() => {
  const members = v.strictObject({
    vendor: v.literal("amd"),
    name: label(),
    title: v.optional(label()),
    gfx: v.optional(textLike(GFX_NAME, 'an instruction set in lower case, such as "gfx90a"')),
    units: whole(1, MAX_AMD_CUS),
    dies: whole(1, MAX_AMD_DIES),
    enginesPerDie: whole(1, MAX_AMD_ENGINES_PER_DIE),
    arraysPerEngine: whole(1, MAX_AMD_ARRAYS_PER_ENGINE),
    wgp: v.boolean(),
    cusPerArray: v.optional(v.array(v.array(v.array(whole(0, MAX_AMD_CUS_PER_ARRAY))))),
    memoryBytes: v.optional(memoryBytes()),
    memoryBytesPerSecond: v.optional(memoryBytes()),
    waveSize: v.optional(v.picklist([32, 64])),
    wavesPerCu: v.optional(whole(1, 1024)),
    ldsBytes: v.optional(whole(1, 2 ** 30)),
    uuid: v.optional(textLike(/^GPU-[0-9a-f]{16}$/, '"GPU-" and 16 lower-case hex digits')),
    pci: v.optional(pciAddress()),
    wsl: v.optional(v.boolean()),
    renderMinor: v.optional(whole(1, 2 ** 20 - 1)),
  });
  return withConflicts<AmdDevice>(members, conflicts);
});
