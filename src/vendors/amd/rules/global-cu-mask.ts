import { checkFlag } from "../../../base/arguments.ts";
import type { Diagnostic } from "../../../base/diagnostic.ts";
import { inputError } from "../../../base/errors.ts";
import { checkInteger, limits } from "../../../base/limits.ts";
import { closest } from "../../../base/suggest.ts";
import { show } from "../../../base/text.ts";
import { checkValue, findExpression, tooLongError } from "../../../driver/settings/value.ts";
import { Mask, maskOf } from "../../../model/mask.ts";
import { GlobalOutcome, scanGlobalCuMask } from "../core/variables.ts";
import type { AmdDevice } from "../device.ts";
import { GLOBAL_CU_MASK } from "../variables.ts";
import { isGuessable, isProblem, withFix } from "./findings.ts";
import { aborts, diagnoseGlobalCuMask, looksBinary, looksDecimal } from "./global-findings.ts";
import { type HipGpu, hipBitCount, hipBitsOfCus } from "./hip-bits.ts";
import { fitInto, intendedSets, maskOfHex, tidy } from "./intent.ts";
import { toHipBits } from "./stream-words.ts";

export interface GlobalCuMaskReading {
  /** As HIP stores it: not clipped, and in WGP mode a bit is a WGP. Null if HIP discards the value or aborts. */
  readonly mask: Mask | null;
  /** What HIP reports afterwards. */
  readonly multiProcessorCount: number;
  readonly diagnostics: Diagnostic[];
}

export interface GlobalInspection extends GlobalCuMaskReading {
  readonly outcome?: GlobalOutcome;
  readonly crashes: boolean;
}

/** Undefined text is a variable that is not set. The diagnostics have no fixes. */
export function inspectGlobalCuMask(text: string | undefined, gpu: HipGpu): GlobalInspection {
  const scan = text === undefined ? undefined : scanGlobalCuMask(text, gpu.cus, gpu.wgpMode);
  if (text === undefined || scan === undefined) {
    const diagnostics = text === undefined ? [] : [tooLongError(GLOBAL_CU_MASK)];
    return {
      mask: null,
      multiProcessorCount: gpu.wgpMode ? gpu.cus >> 1 : gpu.cus,
      crashes: false,
      diagnostics,
    };
  }
  const expression = findExpression(GLOBAL_CU_MASK, text);
  return {
    mask: scan.outcome === GlobalOutcome.Kept ? maskOf(scan.words) : null,
    multiProcessorCount: scan.multiProcessorCount,
    outcome: scan.outcome,
    crashes: aborts(scan.outcome),
    diagnostics: expression ? [expression] : diagnoseGlobalCuMask(text, scan, gpu),
  };
}

const hipGpuOf = (cus: number, wgp: boolean): HipGpu => ({ cus, wgpMode: wgp, bitsAreWgps: wgp });

function intendedNumber(text: string): Mask | undefined {
  const digits = text.replace(/[ _]/g, "");
  if (looksBinary(digits)) return Mask.fromBigInt(BigInt(`0b${digits.slice(2).slice(-limits.maskBits)}`));
  if (looksDecimal(text) && text.length <= 20) {
    // 255 and 65535 are surely decimal. 5555 is more likely hex.
    const value = BigInt(text);
    if ((value & (value + 1n)) === 0n) return Mask.fromBigInt(value);
  }
  const match = /^[+-]?(?:0x([\da-f]+)[,:;]*|([\da-f]+))$/i.exec(digits);
  return match === null ? undefined : maskOfHex(match[1] ?? match[2] ?? "");
}

/** The bits that a value was meant to set. Lists and ranges count CUs, as they do in `HSA_CU_MASK`. */
export function intendedHipBits(text: string, gpu: HipGpu): Mask {
  const bits =
    intendedNumber(tidy(text)) ?? hipBitsOfCus(intendedSets(text, gpu.cus)[0]?.cus ?? Mask.empty, gpu);
  return fitInto(bits, hipBitCount(gpu));
}

/**
 * What HIP makes of a value of `ROC_GLOBAL_CU_MASK` on one GPU. Never throws on the text.
 * @param gpu `cus` counts real CUs, and `wgp` says whether WGP mode is on, as it is by default on RDNA.
 */
export function readGlobalCuMask(
  text: string,
  gpu: { readonly cus: number; readonly wgp?: boolean },
): GlobalCuMaskReading {
  checkValue(GLOBAL_CU_MASK, text);
  const cus = checkInteger("cus", gpu?.cus, 0, limits.maskBits);
  // Other members may stay, so that one object can describe the GPU to both readers.
  const slip = Object.keys(gpu).find((member) => member !== "wgp" && closest(member, ["wgp", "wgpMode"]));
  if (slip) throw inputError("unknown-member", `There is no member ${show(slip)}. Did you mean "wgp"?`);
  const { wgp = false } = gpu;
  checkFlag("wgp", wgp);
  const hipGpu = hipGpuOf(cus, wgp);
  const { mask, multiProcessorCount, diagnostics } = inspectGlobalCuMask(text, hipGpu);
  const isFixable = diagnostics.some(isProblem) && isGuessable(diagnostics);
  const guess = isFixable ? intendedHipBits(text, hipGpu).toHex() : undefined;
  const fix = guess && !inspectGlobalCuMask(guess, hipGpu).diagnostics.some(isProblem) ? guess : undefined;
  return { mask, multiProcessorCount, diagnostics: diagnostics.map((found) => withFix(found, fix)) };
}

function whyUnwritable(units: number, mask: Mask, outcome: GlobalOutcome | undefined): string {
  if (outcome === GlobalOutcome.AbortsOnSmallGpu) return "HIP aborts on any value if the GPU has 4 to 31 CUs";
  if (mask.count() === units)
    return "HIP discards a mask of the whole GPU, for which the variable can stay unset";
  if (outcome === GlobalOutcome.TooManyBits)
    return `HIP discards a mask of ${units & ~3} or more bits on this GPU`;
  return "HIP never reads the mask's highest digits on this GPU";
}

/**
 * The value of `ROC_GLOBAL_CU_MASK` that HIP reads back as exactly these CUs, with WGP mode at its default.
 * @throws InputError that says why, if there is none.
 */
export function formatGlobalCuMask(device: Pick<AmdDevice, "units" | "wgp">, mask: Mask): string {
  const bits = toHipBits(device, mask);
  const text = bits.toHex();
  const readBack = inspectGlobalCuMask(text, hipGpuOf(device.units, device.wgp));
  if (readBack.mask?.equals(bits)) return text;
  throw inputError(
    "unwritable-mask",
    `No value gives this mask: ${whyUnwritable(device.units, mask, readBack.outcome)}.`,
  );
}
