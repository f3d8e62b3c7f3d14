import type { ChipView, UnitState } from "../../../driver/chip.ts";
import type { ExplainRequest, MaskEditor } from "../../../driver/explainer.ts";
import { Mask } from "../../../model/mask.ts";
import type { AmdDevice } from "../device.ts";
import { readHsaCuMask } from "../rules/hsa-cu-mask.ts";
import { formatHsaCuMask } from "../rules/hsa-format.ts";
import { drawBits } from "../rules/layout.ts";
import { GLOBAL_CU_MASK, HSA_CU_MASK } from "../variables.ts";
import type { AmdExplainedGpu, AmdExplanation } from "./explanation.ts";

/** What reaches the driver, or else what the text asks for in vain. */
function selectionOf(
  { index, mask, units }: AmdExplainedGpu,
  { settings, devices }: ExplainRequest<AmdDevice>,
): Mask {
  const written = () =>
    readHsaCuMask(settings[HSA_CU_MASK] ?? "", { gpus: devices.length, cus: units }).masks.get(index);
  return (mask === null ? (written() ?? Mask.empty) : Mask.parse(mask)).and(Mask.full(units));
}

/** Which CUs idle is not fixed. A die's effective ones are dealt over its engines in turn, and the others called wasted. */
function effectiveBits(engines: readonly (readonly number[])[], count: number): Set<number> {
  const turns = engines.flatMap((bits) => bits.map((bit, turn) => ({ bit, turn })));
  return new Set(
    turns
      .sort((a, b) => a.turn - b.turn)
      .slice(0, count)
      .map(({ bit }) => bit),
  );
}

/** One chip is drawn for every mask, so that no cell moves under the pointer. The counts are for the worst chip. */
function draw(
  device: AmdDevice,
  { outcome, mask, effectiveUnits }: AmdExplainedGpu,
): ChipView<{ bit: number; state: UnitState }> {
  const view = drawBits(device);
  const sent = mask === null ? null : Mask.parse(mask);
  const groups = view.groups.map((die) => {
    const enabled = die.map((engine) => engine.flat().filter((bit) => sent?.has(bit) ?? true));
    const effective = effectiveBits(enabled, effectiveUnits / device.dies);
    const isFree = outcome === "ignored" || enabled.every(({ length }) => length === 0);
    const stateOf = (bit: number): UnitState => {
      if (outcome === "crash" || outcome === "queue-fails") return "off";
      if (isFree) return "unrestricted";
      return effective.has(bit) ? "effective" : sent?.has(bit) === false ? "off" : "wasted";
    };
    return die.map((engine) => engine.map((array) => array.map((bit) => ({ bit, state: stateOf(bit) }))));
  });
  return { ...view, groups };
}

export const amdEditor: MaskEditor<AmdDevice, AmdExplanation> = {
  view({ gpus }, request, index) {
    const gpu = gpus[index] as AmdExplainedGpu;
    const device = request.devices[gpu.physicalIndex] as AmdDevice;
    return { device, chip: draw(device, gpu), selection: selectionOf(gpu, request) };
  },

  change({ gpus }, request, index, mask) {
    const masks = gpus.map(
      (gpu) => [gpu.index, gpu.index === index ? mask : selectionOf(gpu, request)] as const,
    );
    const kept = new Map(masks.filter(([, each]) => !each.isEmpty()));
    // The other variable would cut the new mask down, and what it did to each GPU is kept in this one.
    return { [HSA_CU_MASK]: kept.size > 0 ? formatHsaCuMask(kept) : undefined, [GLOBAL_CU_MASK]: undefined };
  },
};
