import { type Diagnostic, error, warning } from "../../../base/diagnostic.ts";
import { counted } from "../../../base/text.ts";
import { idsUpTo, named } from "../../../driver/wording.ts";
import { Mask, maskOf, wordsOf } from "../../../model/mask.ts";
import { findFastestSubset } from "../core/layout.ts";
import type { AmdDevice } from "../device.ts";
import { layOutMask, type MaskLayout, unrestrictedDies } from "./layout.ts";
import { splitsWgp, unpairedCus } from "./wgp.ts";

/**
 * The best that dropping bits can make of a mask with whole WGPs: the fastest subset, and of those the smallest.
 * Undefined if a die has no bit. A full mask stays whole, since it is the same as none.
 */
function fastestSubset(device: AmdDevice, mask: Mask): Mask | undefined {
  if (mask.count() === device.units) return mask;
  const subset = maskOf(findFastestSubset(device, wordsOf(mask)));
  return subset.isEmpty() ? undefined : subset;
}

/** The lowest bits, about `count` of them, that work as they read. */
export function cleanMaskOfCount(device: AmdDevice, count: number): Mask {
  const step = device.dies * (device.wgp ? 2 : 1);
  const width = Math.min(device.units, Math.max(1, Math.round(count / step)) * step);
  return fastestSubset(device, Mask.full(width)) ?? Mask.full(device.units);
}

/**
 * The nearest mask that has no finding. A subset comes first, because it cannot collide with a neighbour's
 * mask. Where no subset will do, the result has about as many CUs.
 */
export function repairMask(device: AmdDevice, mask: Mask): Mask {
  const present = mask.and(Mask.full(device.units));
  const usable = device.wgp ? present.difference(unpairedCus(present)) : present;
  return fastestSubset(device, usable) ?? cleanMaskOfCount(device, present.count() || mask.count());
}

/** @param outcome What comes of it, which depends on who asked for the mask. */
export function splitWgpError(mask: Mask, outcome: string): Diagnostic {
  const unpaired = unpairedCus(mask);
  const partners = Mask.fromIndexes(Array.from(unpaired, (cu) => cu ^ 1));
  return error(
    "split-wgp",
    `This GPU's CUs come in pairs (WGPs), and the mask has ${named("CU", unpaired)} without ${named("CU", partners)}. ${outcome}`,
  );
}

export function emptyMaskError(units: number): Diagnostic {
  return error(
    "empty-mask",
    `The mask has none of the GPU's CUs. An all-zero mask reaches the driver and restricts nothing: work runs on all ${units}.`,
  );
}

function unrestrictedDieError(device: AmdDevice, mask: Mask, layout: MaskLayout): Diagnostic {
  return error(
    "unrestricted-die",
    `The mask has no bit for ${named("die", Mask.fromIndexes(unrestrictedDies(layout)))}, and a die without one runs unrestricted: ` +
      `work reaches ${layout.reachedUnits} CUs, not ${mask.count()}. Bits go to the ${device.dies} dies in turn, so each die needs one.`,
  );
}

/** A mask may be worth less than it reaches and still need every bit, and then there is nothing to give back. */
function wasteWarning(device: AmdDevice, mask: Mask, layout: MaskLayout): Diagnostic[] {
  const { reachedUnits, effectiveUnits } = layout;
  const parts = device.dies > 1 ? "dies and shader engines" : "shader engines";
  const reason = `Work is dealt evenly to the ${parts} in use, so the one with the fewest CUs sets the pace.`;
  const worth = `These ${reachedUnits} CUs do the work of ${effectiveUnits}`;
  const best = layOutMask(device, fastestSubset(device, mask) ?? mask);
  if (best.effectiveUnits > effectiveUnits) {
    const gain = Number((best.effectiveUnits / effectiveUnits).toFixed(2));
    const message = `${worth}, and just ${best.reachedUnits} of them would be ${gain} times as fast. ${reason}`;
    return [warning("engine-imbalance", message)];
  }
  const spare = reachedUnits - best.reachedUnits;
  return spare > 0
    ? [warning("wasted-cus", `${worth}, which wastes ${counted(spare, "CU")}. ${reason}`)]
    : [];
}

/** What is wrong with the way a mask lands, once the driver has accepted it. */
export function layoutFindings(device: AmdDevice, mask: Mask): Diagnostic[] {
  if (mask.isEmpty()) return [emptyMaskError(device.units)];
  if (mask.count() === device.units) return [];
  const layout = layOutMask(device, mask);
  if (unrestrictedDies(layout).length > 0) return [unrestrictedDieError(device, mask, layout)];
  return layout.reachedUnits > layout.effectiveUnits ? wasteWarning(device, mask, layout) : [];
}

/** An error if the mask goes beyond the GPU's `units`. */
export function surplusFindings(mask: Mask, units: number, noun = "CU"): Diagnostic[] {
  const beyond = mask.difference(Mask.full(units));
  if (beyond.isEmpty()) return [];
  const message = `The mask names ${named(noun, beyond)}, but the GPU has ${idsUpTo(noun, units)}. The surplus is dropped.`;
  return [error("cu-out-of-range", message)];
}

/** Findings about a CU mask on one GPU, however it is applied. Each `fix` is a repaired mask, in ranges. */
export function checkMask(device: AmdDevice, mask: Mask): Diagnostic[] {
  const present = Mask.full(device.units).and(mask);
  const findings = [
    ...surplusFindings(mask, device.units),
    ...(splitsWgp(device, present)
      ? [splitWgpError(present, "The runtime refuses such a mask whole.")]
      : layoutFindings(device, present)),
  ];
  if (findings.length === 0) return findings;
  const fix = repairMask(device, mask).toRanges();
  return findings.map((finding) => ({ ...finding, fix }));
}
