import { type Diagnostic, error, info } from "../../../base/diagnostic.ts";
import { quote } from "../../../base/text.ts";
import { idsUpTo } from "../../../driver/wording.ts";
import { type Finding, HsaFinding, type HsaScan } from "../core/variables.ts";
import { HSA_CU_MASK } from "../variables.ts";
import { diagnose, nulError } from "./findings.ts";

/** What the runtime tells its parser about the host. */
export interface HsaLimits {
  /** How many GPUs are left after `ROCR_VISIBLE_DEVICES`. */
  readonly gpus: number;
  /** The largest CU count among them. */
  readonly cus: number;
}

const endsParsing = (kind: HsaFinding): boolean => kind >= HsaFinding.EmptySet;

/** Remarks that mean nothing once their set is lost. */
const isMootInLostSet = (kind: HsaFinding): boolean =>
  kind <= HsaFinding.PlusSign || kind === HsaFinding.CuOutOfRange || kind === HsaFinding.GpuOutOfRange;

const gpusThatExist = ({ gpus }: HsaLimits) => `the runtime sees ${idsUpTo("GPU", gpus)}`;
const cusThatExist = ({ gpus, cus }: HsaLimits) =>
  `the ${gpus > 1 ? "largest " : ""}GPU has ${idsUpTo("CU", cus)}`;

/** Text that the runtime accepts, but not as it looks. */
function misreading(
  { kind, span, value }: Finding<HsaFinding>,
  typed: string,
  limits: HsaLimits,
): Diagnostic {
  const text = quote(typed);
  switch (kind) {
    case HsaFinding.EmptyValue:
      return info("empty-value", `${HSA_CU_MASK} is empty, so it masks nothing.`);
    case HsaFinding.TrailingSeparator:
      return info("trailing-separator", `Nothing follows this ${text}. The runtime drops it without harm.`);
    case HsaFinding.PlusSign:
      return info("plus-sign", "The runtime accepts this plus sign, though the documented grammar has none.");
    case HsaFinding.Nul:
      return nulError(HSA_CU_MASK, span);
    case HsaFinding.JoinedDigits:
      return error("joined-digits", `The runtime deletes all spaces, so ${text} is read as ${value}.`);
    case HsaFinding.JoinedHexDigits:
      return error("joined-digits", `The runtime deletes all spaces, so ${text} is read as one number.`);
    case HsaFinding.TruncatedNumber:
      return error("truncated-number", `${text} does not fit in 32 bits, and is read as ${value}.`);
    case HsaFinding.OpenRange:
      return error("open-range", `There are no open ranges: ${text} is read as just ${value}.`);
    case HsaFinding.MissingNumber:
      return error(
        "missing-number",
        `A missing number counts as 0, so ${text} is read as ${value > 0 ? `0-${value}` : 0}.`,
      );
    case HsaFinding.WrappedRange:
      return error("wrapped-range", `${text} wraps around in 32 bits, and is read as every id from 0 on.`);
    case HsaFinding.GpuOutOfRange:
      return error(
        "gpu-out-of-range",
        `${text} goes too far: ${gpusThatExist(limits)}. The surplus is dropped.`,
      );
    default:
      return error(
        "cu-out-of-range",
        `${text} goes too far: ${cusThatExist(limits)}. The surplus is dropped.`,
      );
  }
}

/** Why a set fails. */
function fault(kind: HsaFinding, typed: string, limits: HsaLimits): Diagnostic {
  const text = quote(typed);
  const quotes = /["'\u2018-\u201f]/.test(typed)
    ? " Quotes that reach the runtime are part of the value."
    : "";
  const notId = `${text} is not a decimal id or a range of ids.`;
  switch (kind) {
    case HsaFinding.EmptySet:
      return error("empty-set", "There is no set before this semicolon.");
    case HsaFinding.MissingColon:
      return error("bad-set", `${text} has no colon. A set is GPUs, a colon and CUs, as in 0:0-15.`);
    case HsaFinding.MissingCus:
      return error("bad-set", `${text} has no CUs after its colon.`);
    case HsaFinding.MissingGpus:
      return error("bad-set", `${text} has no GPUs before its colon.`);
    case HsaFinding.ExtraColon:
      return error("bad-set", "A set has one colon, and only a semicolon starts another set.");
    case HsaFinding.BadHex:
      return error(
        "bad-hex",
        `A hex mask is 0x and hex digits alone, so ${text} cannot be part of one.${quotes}`,
      );
    case HsaFinding.ZeroHex:
      return error(
        "zero-mask",
        `${text} enables no CU, which is an error. To hide a GPU, use ROCR_VISIBLE_DEVICES.`,
      );
    case HsaFinding.BadCu:
      return error("bad-id", notId + (/^[\da-f]+$/i.test(typed) ? " Hex needs a leading 0x." : quotes));
    case HsaFinding.BadGpu:
      return error("bad-id", notId + (/^GPU-/i.test(typed) ? " A UUID cannot name a GPU here." : quotes));
    case HsaFinding.ExtraDash:
      return error("bad-id", notId + (/^GPU-/i.test(typed) ? " A UUID cannot name a GPU here." : ""));
    case HsaFinding.BackwardRange:
      return error("backward-range", `The range ${text} runs backwards.`);
    case HsaFinding.RepeatedCu:
      return error("repeated-cu", `${text} repeats a CU of the same list, which is an error.`);
    case HsaFinding.RepeatedGpu:
      return error("repeated-gpu", `${text} repeats a GPU of the same list, which is an error.`);
    case HsaFinding.GpuAlreadyMasked:
      return error("repeated-gpu", `${text} names a GPU that an earlier set has named, which is an error.`);
    case HsaFinding.NoGpuLeft:
      return error("gpu-out-of-range", `${text} names no GPU that exists: ${gpusThatExist(limits)}.`);
    default:
      return error("cu-out-of-range", `${text} names no CU that exists: ${cusThatExist(limits)}.`);
  }
}

/** Puts the core's findings into words. */
export function diagnoseHsaCuMask(text: string, scan: HsaScan, limits: HsaLimits): Diagnostic[] {
  const stop = scan.findings.find(({ kind }) => endsParsing(kind));
  const lostFrom = stop ? scan.spanOf(stop.value, stop.value).start : Number.POSITIVE_INFINITY;
  return diagnose(HSA_CU_MASK, scan.findings, (finding) => {
    const { kind, span } = finding;
    const typed = text.slice(span.start, span.end);
    if (!endsParsing(kind)) {
      return span.start >= lostFrom && isMootInLostSet(kind) ? undefined : misreading(finding, typed, limits);
    }
    if (kind === HsaFinding.EmptyItem) {
      const message =
        "This comma leaves an empty item in the list. Every ROCm program then crashes at start-up, with a segmentation fault.";
      return error("runtime-crash", message);
    }
    const cause = fault(kind, typed, limits);
    const loss =
      scan.sets.length === 0
        ? "the whole value"
        : `this set and all after it: ${quote(text.slice(lostFrom))}`;
    return { ...cause, message: `${cause.message} The runtime silently ignores ${loss}.` };
  });
}
