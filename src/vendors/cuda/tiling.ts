import type { Tiling } from "../../driver/launcher.ts";
import { Mask } from "../../model/mask.ts";
import type { CudaDevice } from "./device.ts";
import { smallestSplit } from "./rules/split.ts";

/** A cell is a group of the card's one split. The remainder has another size, so it is in none. */
export const cudaTiling: Tiling<CudaDevice> = {
  cells(device, slice, taken) {
    const { groups, groupSize } = smallestSplit(device, false);
    const free = slice.difference(taken);
    return Array.from({ length: groups }, (_, group) =>
      Mask.parse(`${group * groupSize}-${(group + 1) * groupSize - 1}`),
    ).filter((cell) => cell.isSubsetOf(free));
  },
  controls: { mps: true, granularity: "normal" },
};
