// The smallest engine in use sets the pace, so only cells that are alike on every engine add up.
import { groupAlike } from "../../base/values.ts";
import type { Tiling } from "../../driver/launcher.ts";
import { Mask } from "../../model/mask.ts";
import type { AmdDevice } from "./device.ts";
import { bitPlaces } from "./rules/layout.ts";

/** A cell has one CU, or one WGP, of each engine that the slice uses. */
export const amdTiling: Tiling<AmdDevice> = {
  cells(device, slice, taken) {
    const [inSlice, isTaken] = [new Set(slice), new Set(taken)];
    const places = bitPlaces(device).filter(({ bit, certain }) => certain && inSlice.has(bit));
    // A die with no bit would run unrestricted.
    if (new Set(places.map(({ die }) => die)).size < device.dies) return [];
    const engines = groupAlike(places, ({ die, engine }) => `${die} ${engine}`).map((engine) =>
      engine.map(({ bit }) => bit).filter((bit) => !isTaken.has(bit)),
    );
    const width = device.wgp ? 2 : 1;
    const length = Math.floor(Math.min(...engines.map((bits) => bits.length)) / width);
    return Array.from({ length }, (_, cell) =>
      Mask.fromIndexes(engines.flatMap((bits) => bits.slice(cell * width, (cell + 1) * width))),
    );
  },
};
