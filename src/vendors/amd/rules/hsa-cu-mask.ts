import { type Diagnostic, error } from "../../../base/diagnostic.ts";
import { InputError } from "../../../base/errors.ts";
import { checkInteger, limits } from "../../../base/limits.ts";
import { jsonMap } from "../../../base/values.ts";
import { checkValue, findExpression, tooLongError } from "../../../driver/settings/value.ts";
import { Mask, maskOf } from "../../../model/mask.ts";
import { HsaFinding, type StoredSet, scanFlawlessHsaCuMask, scanHsaCuMask } from "../core/variables.ts";
import { HSA_CU_MASK } from "../variables.ts";
import { emptyMaskError } from "./check-mask.ts";
import { isGuessable, withFix } from "./findings.ts";
import { diagnoseHsaCuMask, type HsaLimits } from "./hsa-findings.ts";
import { formatHsaCuMask } from "./hsa-format.ts";
import { fitInto, intendedMasks } from "./intent.ts";

export interface HsaCuMaskReading {
  /**
   * For each GPU that gets a mask, the CUs in it that exist. A mask may be empty: it reaches the driver so.
   * Its JSON form is `{ "0": "0xff" }`.
   */
  readonly masks: Map<number, Mask>;
  readonly diagnostics: Diagnostic[];
}

/** A set that the runtime stores, without the one GPU too many that it may name. Its mask is not clipped. */
export interface HsaSet extends Omit<StoredSet, "words"> {
  readonly mask: Mask;
}

export interface HsaInspection {
  readonly sets: readonly HsaSet[];
  readonly crashes: boolean;
  /** About the text alone, and without fixes. */
  readonly diagnostics: readonly Diagnostic[];
}

export function inspectHsaCuMask(text: string, host: HsaLimits): HsaInspection {
  const scan = scanHsaCuMask(text, host.gpus, host.cus);
  if (scan === undefined) return { sets: [], crashes: false, diagnostics: [tooLongError(HSA_CU_MASK)] };
  const crashes = scan.findings.some(({ kind }) => kind === HsaFinding.EmptyItem);
  const expression = findExpression(HSA_CU_MASK, text);
  return {
    sets: (crashes ? [] : scan.sets)
      .map(({ gpus, words, gpuSpan, cuSpan }) => ({
        gpus: gpus.filter((gpu) => gpu < host.gpus),
        mask: Mask.fromWords(words.slice(0, limits.maskBits / 32)),
        gpuSpan,
        cuSpan,
      }))
      .filter(({ gpus }) => gpus.length > 0),
    crashes,
    diagnostics: expression ? [expression] : diagnoseHsaCuMask(text, scan, host),
  };
}

function correctedText(text: string, { gpus, cus }: HsaLimits): string | undefined {
  if (cus === 0) return undefined;
  const visible = Array.from({ length: gpus }, (_, physicalIndex) => ({ physicalIndex }));
  const masks = Array.from(
    intendedMasks(text, visible, cus),
    ([gpu, mask]) => [gpu, fitInto(mask, cus)] as const,
  );
  return formatHsaCuMask(new Map(masks)) || undefined;
}

function readFlawed(text: string, host: HsaLimits): HsaCuMaskReading {
  const inspection = inspectHsaCuMask(text, host);
  const masks = jsonMap<number, Mask>();
  const diagnostics = [...inspection.diagnostics];
  for (const { gpus, mask, cuSpan } of inspection.sets) {
    const present = mask.and(Mask.full(host.cus));
    for (const gpu of gpus) masks.set(gpu, present);
    if (present.isEmpty())
      diagnostics.push({ ...emptyMaskError(host.cus), variable: HSA_CU_MASK, span: cuSpan });
  }
  const fix = isGuessable(diagnostics) ? correctedText(text, host) : undefined;
  return { masks, diagnostics: diagnostics.map((diagnostic) => withFix(diagnostic, fix)) };
}

/**
 * What the ROCr runtime makes of a value of `HSA_CU_MASK`. Never throws on the text.
 * It knows nothing of dies, engines or WGPs: `checkMask` and `explain` do.
 */
export function readHsaCuMask(text: string, host: HsaLimits): HsaCuMaskReading {
  checkValue(HSA_CU_MASK, text);
  const gpus = checkInteger("gpus", host?.gpus, 0, limits.devices);
  const cus = checkInteger("cus", host?.cus, 0, limits.maskBits);
  // Without findings, every id exists, so nothing needs clipping.
  const masks = jsonMap<number, Mask>();
  if (scanFlawlessHsaCuMask(text, gpus, cus, masks, maskOf)) return { masks, diagnostics: [] };
  return readFlawed(text, { gpus, cus });
}

/**
 * Reads the documented grammar and nothing else. Blank text has no masks.
 * @throws InputError for all that the runtime would ignore, misread or merely tolerate.
 */
export function parseHsaCuMask(text: string): Map<number, Mask> {
  const { masks, diagnostics } = readHsaCuMask(text, { gpus: limits.devices, cus: limits.maskBits });
  const [first, ...others] = diagnostics
    .filter(({ code }) => code !== "empty-value")
    .map(({ code, message, severity: _severity, ...details }) => error(code, message, details));
  if (first !== undefined) throw new InputError([first, ...others]);
  return masks;
}
