import type { ChipView, UnitState } from "../../../driver/chip.ts";
import { type Mask, wordsOf } from "../../../model/mask.ts";
import { type BitPlace, layOut, type MaskLayout, mapBits } from "../core/layout.ts";
import type { AmdDevice } from "../device.ts";

export type { ArrayLayout, BitPlace, MaskLayout } from "../core/layout.ts";

/** Where a CU mask that reached the driver lands, and what it is worth. `null` is no mask. */
export function layOutMask(device: AmdDevice, mask: Mask | null): MaskLayout {
  return layOut(device, mask && wordsOf(mask));
}

/** The die, engine, array and CU that each bit enables, in order of bits. */
export function bitPlaces(device: AmdDevice): BitPlace[] {
  return mapBits(device);
}

/** Dies that get no bit, and so run unrestricted. */
export function unrestrictedDies(layout: MaskLayout): number[] {
  return layout.arrays.flatMap((die, index) =>
    die.flat().some(({ enabled }) => enabled !== 0) ? [] : [index],
  );
}

/** Draws a die as a group, an engine as a row and an array as a run of cells. */
function draw<Cell>(
  device: AmdDevice,
  layout: MaskLayout,
  cellAt: (die: number, engine: number, array: number, cu: number) => Cell,
): ChipView<Cell> {
  return {
    groupName: "die",
    rowName: "engine",
    cellsPerPair: device.wgp ? 2 : 1,
    groups: layout.arrays.map((engines, die) =>
      engines.map((arrays, engine) =>
        arrays.map(({ cus }, array) =>
          Array.from({ length: cus }, (_, cu) => cellAt(die, engine, array, cu)),
        ),
      ),
    ),
  };
}

/** What becomes of each CU under a mask. */
export function drawLayout(device: AmdDevice, layout: MaskLayout): ChipView<UnitState> {
  const unrestricted = unrestrictedDies(layout);
  // Which CUs idle is not fixed. The picture shares out each die's effective count, and calls the others wasted.
  const quotas = layout.arrays.map((engines) => {
    const touched = engines.map((arrays) => arrays.some(({ enabled }) => enabled !== 0));
    let engineCount = touched.filter(Boolean).length;
    let left = layout.effectiveUnits / device.dies;
    return touched.map((isTouched) => {
      const quota = isTouched ? Math.ceil(left / engineCount--) : 0;
      left -= quota;
      return quota;
    });
  });
  return draw(device, layout, (die, engine, array, cu): UnitState => {
    if (unrestricted.includes(die)) return "unrestricted";
    if ((((layout.arrays[die]?.[engine]?.[array]?.enabled ?? 0) >> cu) & 1) === 0) return "off";
    const quota = quotas[die] as number[];
    quota[engine] = (quota[engine] ?? 0) - 1;
    return (quota[engine] ?? 0) >= 0 ? "effective" : "wasted";
  });
}

/** The mask bit of each CU; -1 for one that no bit reaches. */
export function drawBits(device: AmdDevice): ChipView<number> {
  const bits = new Map(
    bitPlaces(device).map(({ bit, die, engine, array, cu }) => [`${[die, engine, array, cu]}`, bit]),
  );
  return draw(device, layOutMask(device, null), (...place) => bits.get(`${place}`) ?? -1);
}
