import { type Diagnostic, error, info, type Span, warning } from "../../../base/diagnostic.ts";
import { counted, quote } from "../../../base/text.ts";
import { Mask, maskOf } from "../../../model/mask.ts";
import { GlobalFinding, GlobalOutcome, type GlobalScan } from "../core/variables.ts";
import { GLOBAL_CU_MASK } from "../variables.ts";
import { nulError } from "./findings.ts";
import { type HipGpu, hipBitCount, hipSurplusFindings } from "./hip-bits.ts";
import { maskOfHex } from "./intent.ts";

export const aborts = (outcome: GlobalOutcome): boolean =>
  outcome === GlobalOutcome.AbortsOnSmallGpu || outcome === GlobalOutcome.AbortsOnOverflow;

/** A number without 0x whose author may have meant it as decimal. */
export const looksDecimal = (text: string): boolean => /^[1-9]\d+$/.test(text.trim());

/** A binary literal, whose `0b` HIP takes for two hex digits. */
export const looksBinary = (text: string): boolean => /^0b[01]+$/i.test(text.trim());

const DISCARDED = "HIP silently discards the mask, and work runs on the whole GPU.";

function abortError({ outcome }: GlobalScan, { cus }: HipGpu): Diagnostic {
  const reason =
    outcome === GlobalOutcome.AbortsOnSmallGpu
      ? `HIP cannot read any value of ${GLOBAL_CU_MASK} on a GPU with 4 to 31 CUs, and this one has ${cus}. Unset it, and use HSA_CU_MASK.`
      : "This value is so long that it overflows HIP's parser.";
  return error("runtime-crash", `Every HIP program aborts at start-up. ${reason}`);
}

/** The first reason why the value is not taken as the hex number that it appears to be. */
function misreading(text: string, scan: GlobalScan, gpu: HipGpu): Diagnostic | undefined {
  const spanOf = (wanted: GlobalFinding): Span | undefined =>
    scan.findings.find(({ kind }) => kind === wanted)?.span;
  const stored = maskOf(scan.words);
  const result =
    scan.outcome === GlobalOutcome.Kept ? `HIP takes the value as ${stored.toHex()}.` : DISCARDED;
  const notHex = spanOf(GlobalFinding.NotHex);
  if (notHex !== undefined) {
    const grammar = /[-:,;]/.test(text) ? " Unlike HSA_CU_MASK, it has no GPU numbers, lists or ranges." : "";
    const found = quote(text.slice(notHex.start, notHex.end));
    const message = `${GLOBAL_CU_MASK} is a single hex number, which cannot hold ${found}.${grammar} ${result}`;
    return error("not-hex", message, { span: notHex });
  }

  if (looksBinary(text))
    return error("read-as-hex", `HIP knows no binary: 0b counts as two hex digits. ${result}`);

  const written = maskOfHex(text.trim().replace(/^0x/i, ""));
  const isDiscarded = scan.outcome !== GlobalOutcome.Kept;
  if (isDiscarded && Mask.full(hipBitCount(gpu)).isSubsetOf(written) && !written.isEmpty()) {
    return info("whole-gpu", "The mask covers the whole GPU. HIP discards it, which comes to the same.");
  }
  const unread = spanOf(GlobalFinding.Unread);
  if (unread !== undefined && scan.outcome !== GlobalOutcome.Unreadable) {
    const found = quote(text.slice(unread.start, unread.end));
    const message = `The value is longer than HIP reads on a GPU with ${gpu.cus} CUs, so the leading ${found} is lost. ${result}`;
    return error("digits-not-read", message, { span: unread });
  }
  if (written.isEmpty()) return error("zero-mask", `The value has no bit set. ${DISCARDED}`);
  if (scan.outcome === GlobalOutcome.TooManyBits) {
    const most = (gpu.cus & ~3) - 1;
    return error(
      "too-many-bits",
      `HIP takes at most ${most} set bits on a GPU with ${gpu.cus} CUs. ${DISCARDED}`,
    );
  }
  if (!stored.equals(written)) {
    return error("not-hex", `HIP counts the spaces around the number as if they were digits. ${result}`);
  }
  if (!looksDecimal(text)) return undefined;
  return error("read-as-hex", `The value is hex even without 0x. ${result}`);
}

function wgpNote(stored: Mask, { multiProcessorCount }: GlobalScan): Diagnostic {
  const bits = stored.count();
  const meaning = `On this GPU each bit is a pair of CUs (a WGP), so the mask's ${counted(bits, "bit")} ${bits === 1 ? "means" : "mean"} ${2 * bits} CUs.`;
  return info(
    "wgp-bits",
    `${meaning} HIP miscounts them, and reports a multiProcessorCount of ${multiProcessorCount}, not ${bits}.`,
  );
}

function findings(text: string, scan: GlobalScan, gpu: HipGpu): Diagnostic[] {
  if (aborts(scan.outcome)) return [abortError(scan, gpu)];
  if (/^[ \t-\r]*$/.test(text))
    return [info("empty-value", `${GLOBAL_CU_MASK} is empty, so it masks nothing.`)];
  const misread = misreading(text, scan, gpu);
  if (misread !== undefined) return [misread];
  const stored = maskOf(scan.words);
  const surplus = hipSurplusFindings(stored, gpu);
  if (surplus.length > 0) return surplus;
  if (scan.multiProcessorCount === 0) {
    const message =
      "In WGP mode HIP reports half the mask's bits as multiProcessorCount, which here is 0. Programs that size their work by it may fail.";
    return [warning("zero-processor-count", message)];
  }
  return gpu.bitsAreWgps ? [wgpNote(stored, scan)] : [];
}

/** Puts the core's findings into words. A problem without a place of its own spans the whole value. */
export function diagnoseGlobalCuMask(text: string, scan: GlobalScan, gpu: HipGpu): Diagnostic[] {
  const nul = scan.findings.find(({ kind }) => kind === GlobalFinding.Nul)?.span;
  const whole = { start: 0, end: nul?.start ?? text.length };
  const found = findings(text.slice(0, whole.end), scan, gpu).map((finding) => ({
    ...(finding.severity === "info" ? finding : { ...finding, span: finding.span ?? whole }),
    variable: GLOBAL_CU_MASK,
  }));
  return nul === undefined ? found : [...found, nulError(GLOBAL_CU_MASK, nul)];
}
