// Gives one GPU another mask, and leaves what the settings say of the others as it is written.
import { inputError } from "../../../base/errors.ts";
import type { ExplainRequest } from "../../../driver/explainer.ts";
import { Mask } from "../../../model/mask.ts";
import type { AmdDevice } from "../device.ts";
import { formatGlobalCuMask } from "../rules/global-cu-mask.ts";
import { readHsaCuMask } from "../rules/hsa-cu-mask.ts";
import { intendedIds, intendedSets, tidy } from "../rules/intent.ts";
import { GLOBAL_CU_MASK, HSA_CU_MASK } from "../variables.ts";
import type { AmdExplainedGpu, AmdExplanation } from "./describe.ts";

/** Sets that run together, as in 0:0-15,1:0-15, are parted, so that one can change alone. */
function setsOf(value: string, cus: number): string[] {
  if (!value.includes(":")) return [];
  const parted = (set: string) => intendedSets(set, cus).map((each) => `${each.gpus}:${each.cus.toRanges()}`);
  return value.split(";").flatMap((set) => (/:.*:/.test(set) ? parted(set) : set));
}

function withSet(value: string, index: number, mask: Mask, host: { gpus: number; cus: number }): string {
  const own = Mask.fromIndexes([index]);
  let place: number | undefined;
  let cus = mask.toRanges();
  const others: string[] = [];
  for (const set of setsOf(value, host.cus)) {
    const [gpus = "", written] = set.split(":");
    const ids =
      written === undefined || /GPU-/i.test(gpus) ? Mask.empty : intendedIds(tidy(gpus), host.gpus, false);
    if (!ids.has(index)) {
      others.push(set);
      continue;
    }
    if (place === undefined && written?.startsWith("0x")) cus = mask.toHex();
    place ??= others.length;
    if (ids.count() > 1) others.push(`${ids.difference(own).toRanges()}:${written}`);
  }
  if (mask.isEmpty()) return others.join(";");
  const at = (position: number) => others.toSpliced(position, 0, `${index}:${cus}`).join(";");
  const inPlace = at(place ?? others.length);
  // The runtime stops at a faulty set, and would never reach one after it.
  return readHsaCuMask(inPlace, host).masks.has(index) ? inPlace : at(0);
}

export function changeMask(
  { gpus, reaches }: AmdExplanation,
  { settings, devices }: ExplainRequest<AmdDevice>,
  index: number,
  mask: Mask,
): Record<string, string | undefined> {
  const device = devices[(gpus[index] as AmdExplainedGpu).physicalIndex] as AmdDevice;
  const value = settings[HSA_CU_MASK];
  if (!reaches[GLOBAL_CU_MASK]?.length)
    return {
      [HSA_CU_MASK]: withSet(value ?? "", index, mask, { gpus: gpus.length, cus: device.units }) || undefined,
    };
  if (value === undefined && gpus.length === 1)
    return { [GLOBAL_CU_MASK]: mask.isEmpty() ? undefined : formatGlobalCuMask(device, mask) };
  const reason = value === undefined ? "holds for every GPU" : `and ${HSA_CU_MASK} both limit this GPU`;
  const message = `${GLOBAL_CU_MASK} ${reason}, so a click cannot change this mask alone. Edit the text, or keep only ${HSA_CU_MASK}.`;
  throw inputError("unwritable-setting", message, { variable: GLOBAL_CU_MASK });
}
