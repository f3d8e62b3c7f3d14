// Puts into words what the core finds wrong with a list of visible GPUs.
import { type Diagnostic, error, warning } from "../../../base/diagnostic.ts";
import { counted, quote } from "../../../base/text.ts";
import { idsUpTo } from "../../../driver/wording.ts";
import { type Finding, type ListDialect, VisibleFinding } from "../core/variables.ts";
import { ROCR_DEVICES } from "../variables.ts";

function malformed(typed: string, dialect: ListDialect): string {
  if (dialect === "hip-without-uuids" && typed.startsWith("GPU-"))
    return "is a UUID, which HIP takes only from ROCm 6.2 on";
  if (/\d-\d/.test(typed)) return "is not a GPU index, and there are no ranges here";
  return dialect === "rocr"
    ? "is not a GPU index or a UUID"
    : "is not a plain decimal index, without spaces, signs or leading zeros";
}

export function listFinding(
  finding: Finding<VisibleFinding>,
  text: string,
  gpus: number,
  dialect: ListDialect,
  kept: number,
): Diagnostic {
  const { kind, span, value } = finding;
  const typed = text.slice(span.start, span.end);
  const token = quote(typed);
  const ends = `The list silently ends there, and leaves ${kept === 0 ? "no GPU" : counted(kept, "GPU")} visible.`;
  switch (kind) {
    case VisibleFinding.Misread:
      return error(
        "misread-index",
        `${token} is read as a 32-bit C number, octal after a leading 0, and means GPU ${value}.`,
      );
    case VisibleFinding.SkippedRepeat:
      return error(
        "repeated-gpu",
        `GPU ${value} is already in the list, so this entry is skipped and takes no number.`,
      );
    case VisibleFinding.AssumedUuid:
      return warning(
        "unknown-uuid",
        `The device description has no UUIDs, so ${token} is taken to be GPU ${value}. Import the real host to check it.`,
      );
    case VisibleFinding.Malformed:
      return error("bad-id", `${token} ${malformed(typed, dialect)}. ${ends}`);
    case VisibleFinding.OutOfRange: {
      const choice =
        dialect === "rocr" ? "the host has" : `counting from 0 after any ${ROCR_DEVICES}, the runtime sees`;
      return error("gpu-out-of-range", `${token} names no GPU: ${choice} ${idsUpTo("GPU", gpus)}. ${ends}`);
    }
    case VisibleFinding.Repeated:
      return error("repeated-gpu", `${token} repeats a GPU. ${ends}`);
    case VisibleFinding.UnmatchedUuid:
      return error("unmatched-uuid", `${token} is not the start of any GPU's UUID. ${ends}`);
    case VisibleFinding.AmbiguousUuid:
      return error(
        "ambiguous-uuid",
        `${token} fits several GPUs, as a card's UUID fits all its partitions. ${ends}`,
      );
    case VisibleFinding.Surplus:
      return error(
        "gpu-out-of-range",
        `The host has ${counted(gpus, "GPU")}, so the list is read no further and ${token} is ignored.`,
      );
    default:
      return error(
        "runtime-crash",
        "The list has an empty entry, which makes every ROCm program fail at start-up.",
      );
  }
}
