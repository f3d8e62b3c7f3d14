// Slices that are in use, as a scenario, the allocator and the ledger take them.
import * as v from "valibot";
import { inputError } from "../../base/errors.ts";
import { limits } from "../../base/limits.ts";
import { counted } from "../../base/text.ts";
import { textLike, whole } from "../../driver/devices/members.ts";

export const sliceEntries = () => ({
  gpu: whole(0, limits.devices - 1),
  mask: v.nullable(textLike(/^0x[0-9a-f]{1,1024}$/, "a mask in lower-case hex")),
  units: whole(1, limits.maskBits),
  effectiveUnits: whole(0, limits.maskBits),
  percentage: v.optional(v.pipe(v.number(), v.gtValue(0), v.maxValue(100))),
  memoryBytes: v.optional(whole(0, Number.MAX_SAFE_INTEGER)),
});

export function checkHeldGpus(held: readonly { readonly gpu: number }[], gpus: number): void {
  const stray = held.findIndex(({ gpu }) => gpu >= gpus);
  if (stray < 0) return;
  const message = `This slice is on GPU ${held[stray]?.gpu}, but the host has ${counted(gpus, "GPU")}.`;
  throw inputError("no-such-gpu", message, { path: `held[${stray}].gpu` });
}
