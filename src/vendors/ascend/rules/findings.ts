// Findings about one kernel on one product, for both `explain` and `plan`.

import { type Diagnostic, error, info, warning } from "../../../base/diagnostic.ts";
import { counted, inBytes } from "../../../base/text.ts";
import { MAX_BLOCK_DIM } from "../core.ts";
import { type AscendDevice, type Cores, FAMILY_TITLES, type Family, type KernelType } from "../device.ts";
import { type AttrName, type LaunchAttrs, namesIn } from "./attributes.ts";
import { attributeSupport, CORE_NOUNS, coresOf, hasOlderScheduler } from "./families.ts";
import type { Launch } from "./launch.ts";
import {
  AI_CPU_EXTRA_TICKS,
  durationText,
  effectiveTimeout,
  LONGEST_US,
  MOST_TICKS,
  requestedUs,
  TICK_US,
} from "./timeout.ts";
import { REFUSED } from "./unpack.ts";

/** Static and dynamic parts together, on the 950. */
const MOST_SIMT_BUFFER_BYTES = 224 * 1024;
const MOST_BUFFER_BYTES = 256 * 1024;

export function productFindings(devices: readonly AscendDevice[]): Diagnostic[] {
  if (!devices.some(({ name, family }) => name === "ascend-910b" && family === "910")) return [];
  const message =
    "The SoC name Ascend910B is a first-generation part with no vector cores. " +
    'The Atlas A2 parts that are often called "910B" are ascend-910b1 to ascend-910b4.';
  return [warning("ambiguous-product", message)];
}

function supportFindings(family: Family, kernelType: KernelType, name: AttrName): Diagnostic[] {
  const support = attributeSupport(family, name, kernelType);
  if (support === "supported" && name === "localMemorySize") {
    const message = `The vendor's document of aclrtLaunchKernelAttrValue says that localMemorySize has no effect. The runtime's source applies it on ${FAMILY_TITLES[family]} products, which that document does not cover.`;
    return [info("document-differs", message)];
  }
  if (support === "supported" || name === "timeout" || name === "timeoutUs") return [];
  const products = `${FAMILY_TITLES[family]} products`;
  if (support === "unsupported") {
    const message = `${name} is not supported on ${products}, though the runtime returns no error. Leave it out.`;
    return [warning("attribute-unsupported", message)];
  }
  const where = attributeSupport(family, name) === "supported" ? `${kernelType} kernels` : products;
  const caveats: Partial<Record<AttrName, string>> = {
    schemMode: " The runtime's source never hands it to the hardware.",
    engineType: " Leave it out: before the 950, some launch calls still pass it on.",
  };
  return [warning("attribute-no-effect", `${name} has no effect on ${where}.${caveats[name] ?? ""}`)];
}

function bufferFindings(family: Family, kernelType: KernelType, attrs: LaunchAttrs): Diagnostic[] {
  const bytes = attrs.localMemorySize ?? attrs.dynUBufSize ?? 0;
  const acts = attributeSupport(family, "localMemorySize", kernelType) === "supported";
  if (!acts || bytes <= MOST_SIMT_BUFFER_BYTES) return [];
  const exceeds = (most: number) => `A buffer of ${bytes} bytes is more than the ${inBytes(most)}`;
  return bytes > MOST_BUFFER_BYTES
    ? [error("buffer-too-large", `${exceeds(MOST_BUFFER_BYTES)} that any kernel may have. ${REFUSED}`)]
    : [warning("buffer-too-large", `${exceeds(MOST_SIMT_BUFFER_BYTES)} that a SIMT kernel may have.`)];
}

function timeoutFindings(family: Family, kernelType: KernelType, attrs: LaunchAttrs): Diagnostic[] {
  const { outcome, us } = effectiveTimeout(family, kernelType, attrs);
  const askedUs = requestedUs(attrs) ?? 0;
  const [asked, inForce] = [durationText(askedUs), durationText(us ?? 0)];
  if (outcome === "ignored") {
    const message =
      `On ${FAMILY_TITLES[family]} products the runtime's source never hands a launch's timeout to an AI core, ` +
      `so expect the process's own, by default ${inForce}. The vendor's manual names no such limit.`;
    return [warning("timeout-ignored", message)];
  }
  if (outcome === "forever") {
    const message = `Waiting for ever needs firmware support. Without it the longest timeout applies, with no error`;
    const longest = hasOlderScheduler(family) ? "" : `: ${durationText(LONGEST_US)}`;
    return [info("timeout-forever", `${message}${longest}.`)];
  }
  if (outcome === "clamped") {
    const message = `The timeout of ${asked} is cut to ${inForce}, or ${MOST_TICKS} ticks, with no error. Only 0 waits longer.`;
    return [warning("timeout-clamped", message)];
  }
  if (outcome !== "rounded" || asked === inForce) return [];
  const extra = kernelType === "aicpu" ? `, and gives an AI CPU kernel up to ${AI_CPU_EXTRA_TICKS} more` : "";
  const message = `The timeout of ${asked} becomes ${inForce}: the scheduler counts in ticks of ${durationText(TICK_US)}${extra}.`;
  return [((us ?? 0) >= 2 * askedUs ? warning : info)("timeout-rounded", message)];
}

/** What the product does not do as the attributes say. */
export function attributeFindings(family: Family, kernelType: KernelType, attrs: LaunchAttrs): Diagnostic[] {
  return [
    ...namesIn(attrs).flatMap((name) => supportFindings(family, kernelType, name)),
    ...bufferFindings(family, kernelType, attrs),
    ...timeoutFindings(family, kernelType, attrs),
  ];
}

/** For a count outside the range. */
export function blockDimError(blocks: bigint): Diagnostic {
  const kept = BigInt.asUintN(16, blocks);
  const fate =
    blocks === 0n
      ? "The runtime refuses the launch."
      : `The launch calls that take attributes keep its low 16 bits with no error, which makes it ${kept}.`;
  return error(
    "block-dim-out-of-range",
    `blockDim must be from 1 to ${MAX_BLOCK_DIM}, not ${blocks}. ${fate}`,
  );
}

export const NO_BATCH_MODE = "This product drops batch mode, so launch these kernels on one stream.";

export const isBatch = (family: Family, kernelType: KernelType, { schemMode }: LaunchAttrs): boolean =>
  schemMode === 1 && attributeSupport(family, "schemMode", kernelType) === "supported";

/** What follows from having more blocks than the device has cores. */
export function crowdingFindings(
  device: Cores,
  { kernelType, barrier }: { readonly kernelType: KernelType; readonly barrier?: boolean },
  launches: readonly Launch[],
): Diagnostic[] {
  const crowded = launches.filter(({ blockDim, engine }) => blockDim > coresOf(device, engine));
  const [first] = crowded;
  if (first === undefined) return [];
  const excess = crowded
    .map(
      ({ blockDim, engine }) =>
        `${counted(blockDim, "block")} for ${counted(coresOf(device, engine), CORE_NOUNS[engine])}`,
    )
    .join(" and ");
  if (barrier) {
    const message = `This kernel hangs in either mode. With ${excess}, those that run wait at the barrier for those that cannot start.`;
    return [error("barrier-hang", message)];
  }
  if (!isBatch(device.family, kernelType, first.attrs)) return [];
  const message =
    `Batch mode waits for an idle core for every block, but there are ${excess}. ` +
    "The runtime only logs a warning, and what the device then does is not known.";
  return [warning("batch-over-cores", message)];
}
