// Proposes corrected values, and keeps only those that come out clean when analysed in their turn.

import { type Diagnostic, hasErrors } from "../../../base/diagnostic.ts";
import { Mask } from "../../../model/mask.ts";
import { cleanMaskOfCount, repairMask } from "../rules/check-mask.ts";
import { isGuessable, isProblem, withFix } from "../rules/findings.ts";
import { intendedHipBits } from "../rules/global-cu-mask.ts";
import { cusOfHipBits, hipBitCount, hipBitsOfCus } from "../rules/hip-bits.ts";
import { formatHsaCuMask } from "../rules/hsa-format.ts";
import { fitInto, intendedMasks, intendedSets } from "../rules/intent.ts";
import { layOutMask } from "../rules/layout.ts";
import {
  CUDA_DEVICES,
  GLOBAL_CU_MASK,
  HIP_DEVICES,
  HSA_CU_MASK,
  OPENCL_DEVICES,
  ROCR_DEVICES,
  SKIP_INIT,
  WGP_MODE,
} from "../variables.ts";
import { intendedList } from "../visible-devices.ts";
import { type AnalysedGpu, type Analysis, analyse, type Situation, STREAM_MASK } from "./analysis.ts";
import { findMisnumbering } from "./hip-numbering.ts";

/** Each try analyses the whole host again. */
const MOST_TRIES = 16;

function* hsaCandidates(text: string, gpus: readonly AnalysedGpu[]): Generator<string> {
  const largestCus = Math.max(0, ...gpus.map(({ device }) => device.units));
  const names = gpus.map(({ physicalIndex, device }) => ({ physicalIndex, uuid: device.uuid }));
  const intended = intendedMasks(text, names, largestCus);
  const ids = [...intended.keys()].sort((a, b) => a - b);
  const meant = findMisnumbering(ids, gpus)?.meant ?? new Map(ids.map((id) => [id, id]));
  const repaired = Array.from(meant, ([id, index]) => {
    const gpu = gpus[index] as AnalysedGpu;
    return { gpu, mask: repairMask(gpu.device, intended.get(id) as Mask) };
  });
  yield formatHsaCuMask(new Map(repaired.map(({ gpu, mask }) => [gpu.index, mask])));
  // HIP fails if it asks for a CU that the repair has dropped.
  const roomy = repaired.map(({ gpu, mask }) => {
    const asked = cusOfHipBits(gpu.globalBits ?? Mask.empty, gpu.hip);
    return [gpu.index, asked.isSubsetOf(mask) ? mask : repairMask(gpu.device, asked)] as const;
  });
  yield formatHsaCuMask(new Map(roomy));
}

/**
 * One value must suit every GPU that HIP sees, so each makes its own proposals.
 * @param bitsOn What was meant on a GPU, in HIP's bits.
 */
function* hipCandidates(gpus: readonly AnalysedGpu[], bitsOn: (gpu: AnalysedGpu) => Mask): Generator<string> {
  const smallestFirst = gpus
    .filter(({ hipIndex }) => hipIndex !== null)
    .sort((a, b) => a.device.units - b.device.units);
  const kinds = new Map(smallestFirst.map((gpu) => [`${gpu.device.name} ${gpu.entry}`, gpu]));
  for (const gpu of kinds.values()) {
    const { device, hip, entry } = gpu;
    const meant = cusOfHipBits(bitsOn(gpu), hip);
    if (meant.isEmpty()) return;
    const allowed = entry === undefined ? meant : meant.overlaps(entry) ? meant.and(entry) : entry;
    const step = device.dies * device.enginesPerDie * (device.wgp ? 2 : 1);
    const nearby = [0, step / device.enginesPerDie, -step, step].map((change) =>
      cleanMaskOfCount(device, allowed.count() + change),
    );
    for (const cus of [repairMask(device, allowed), ...nearby]) yield hipBitsOfCus(cus, hip).toHex();
  }
}

function candidates(
  subject: string,
  { devices, settings, streamBits }: Situation,
  { gpus }: Analysis,
): Iterable<string> {
  const text = settings[subject] ?? "";
  switch (subject) {
    case HSA_CU_MASK:
      return hsaCandidates(text, gpus);
    case GLOBAL_CU_MASK:
      return hipCandidates(gpus, ({ hip }) => intendedHipBits(text, hip));
    case STREAM_MASK:
      return hipCandidates(gpus, ({ hip, globalBits }) => {
        const bits = fitInto(streamBits ?? Mask.empty, hipBitCount(hip));
        return globalBits === null ? bits : bits.overlaps(globalBits) ? bits.and(globalBits) : globalBits;
      });
    case ROCR_DEVICES: {
      const onHost = devices.map((device, physicalIndex) => ({ device, physicalIndex }));
      return [intendedList(text, onHost).join(",")];
    }
    case HIP_DEVICES:
    case OPENCL_DEVICES:
      return [intendedList(text, gpus).join(",")];
    case CUDA_DEVICES:
      return [settings[HIP_DEVICES] ?? intendedList(text, gpus).join(",")];
    case SKIP_INIT:
    case WGP_MODE:
      return /^\W*(?:0*1|true|on|yes)\W*$/i.test(text) ? ["1"] : [];
    default:
      return [];
  }
}

const subjectOf = ({ variable, path }: Diagnostic): string => variable ?? path ?? "";
const identityOf = (diagnostic: Diagnostic): string => `${subjectOf(diagnostic)} ${diagnostic.code}`;

/** Whether the subject works, and only wastes CUs. Its fix must then cost nothing. */
function onlyWastes(subject: string, { diagnostics }: Analysis): boolean {
  const problems = diagnostics.filter((found) => isProblem(found) && subjectOf(found) === subject);
  return problems.length > 0 && problems.every(({ code }) => /^(?:wasted-cus|engine-imbalance)$/.test(code));
}

/** Whether every GPU that ran work keeps its speed, and takes no CU that it did not have. */
function losesNothing(before: Analysis, after: Analysis): boolean {
  return before.gpus.every(({ device, hipQueue: old }, index) => {
    const next = after.gpus[index]?.hipQueue;
    if (old?.state !== "works") return true;
    if (next?.state !== "works") return false;
    const all = Mask.full(device.units);
    const [had, has] = [old.sent ?? all, next.sent ?? all];
    if (has.equals(had)) return true;
    return (
      has.isSubsetOf(had) && layOutMask(device, has).effectiveUnits >= layOutMask(device, had).effectiveUnits
    );
  });
}

/** A mask is there to confine, so one of every CU is no fix for it. */
function freesWholeGpu(subject: string, text: string, { gpus }: Analysis): boolean {
  if (![HSA_CU_MASK, GLOBAL_CU_MASK, STREAM_MASK].includes(subject)) return false;
  const freed = gpus.filter(({ device, entry, hipIndex, hipQueue }) => {
    const all = Mask.full(device.units);
    const enabled = subject === HSA_CU_MASK ? entry : hipIndex === null ? undefined : (hipQueue?.sent ?? all);
    return enabled !== undefined && all.isSubsetOf(enabled);
  });
  // Beside a mask that confines another GPU, one may be whole because it was written so.
  const mayBeMeant =
    subject === HSA_CU_MASK && gpus.some(({ entry, device }) => entry && entry.count() < device.units);
  const isMeant = (units: number) =>
    mayBeMeant && intendedSets(text, units).some(({ cus }) => cus.equals(Mask.full(units)));
  return ![...new Set(freed.map(({ device }) => device.units))].every(isMeant);
}

/** The first candidate that leaves its subject without a problem. One that causes none elsewhere comes first. */
function findFix(subject: string, situation: Situation, analysis: Analysis): string | undefined {
  const known = new Set(analysis.diagnostics.map(identityOf));
  const tried = new Set(["", situation.settings[subject]]);
  // Where another variable is in error, the figures are not the ones that were meant.
  const mustCostNothing = onlyWastes(subject, analysis) && !hasErrors(analysis.diagnostics);
  let fallback: string | undefined;
  for (const candidate of candidates(subject, situation, analysis)) {
    if (tried.has(candidate)) continue;
    if (tried.add(candidate).size > MOST_TRIES) break;
    const change =
      subject === STREAM_MASK
        ? { streamBits: Mask.parse(candidate) }
        : { settings: { ...situation.settings, [subject]: candidate } };
    const after = analyse({ ...situation, ...change });
    const problems = after.diagnostics.filter(isProblem);
    if (problems.some((problem) => subjectOf(problem) === subject)) continue;
    if (freesWholeGpu(subject, situation.settings[subject] ?? "", after)) break;
    if (mustCostNothing && !losesNothing(analysis, after)) continue;
    if (problems.every((problem) => known.has(identityOf(problem)))) return candidate;
    fallback ??= candidate;
  }
  return fallback;
}

/** The findings of an analysis, each with the corrected value of its variable where there is one. */
export function withFixes(situation: Situation, analysis: Analysis): Diagnostic[] {
  const { diagnostics } = analysis;
  const flawed = diagnostics.filter((diagnostic) => isProblem(diagnostic) || diagnostic.span !== undefined);
  const fixes = new Map(
    Array.from(new Set(flawed.map(subjectOf)), (subject) => {
      const isWorthTrying = isGuessable(flawed.filter((diagnostic) => subjectOf(diagnostic) === subject));
      return [subject, isWorthTrying ? findFix(subject, situation, analysis) : undefined];
    }),
  );
  return diagnostics.map((diagnostic) => withFix(diagnostic, fixes.get(subjectOf(diagnostic))));
}
