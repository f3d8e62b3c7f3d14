// From a queue's controls to the words that a runtime takes, and to what the queue then really gets.
import { type Diagnostic, error } from "../../../base/diagnostic.ts";
import { InputError, inputError } from "../../../base/errors.ts";
import { show } from "../../../base/text.ts";
import type { Refuse } from "../../../driver/backend/driver.ts";
import type { Granted, Optional, QueueControls } from "../../../driver/backend/types.ts";
import { named } from "../../../driver/wording.ts";
import { isMask, Mask } from "../../../model/mask.ts";
import type { AmdDevice } from "../device.ts";
import { checkMask } from "../rules/check-mask.ts";
import { cusOfHipBits, hipBitCount } from "../rules/hip-bits.ts";
import { layOutMask } from "../rules/layout.ts";
import { createQueue, type Queue, UNMASKED } from "../rules/queue.ts";
import { toHipBits, wordArray } from "../rules/stream-words.ts";
import { cusOfWgps } from "../rules/wgp.ts";
import { GLOBAL_CU_MASK, HSA_CU_MASK } from "../variables.ts";
import type { Site } from "./host.ts";

export const MASK_CONTROLS: readonly string[] = ["mask", "hip", "hsa"];

/** As `mask`, all that the environment allows: the queue has no mask of its own. */
const ALL = "all";

/** Those that are given must name the same CUs. */
export type AmdQueueControls = Optional<{
  /** CUs. Text is such as `"0-15"`, `"0xffff"` or `"all"`. */
  mask: Mask | bigint | string;
  /** 32-bit words as a plan writes them: on RDNA, a bit for each WGP. */
  hip: readonly number[] | Uint32Array;
  /** 32-bit words with a bit for each CU. */
  hsa: readonly number[] | Uint32Array;
}>;

export interface AmdGranted extends Granted {
  /** The CU mask that applies, with the environment's. Null if none does. */
  readonly mask: string | null;
  /** Equal to `units`. */
  readonly reachedUnits: number;
  readonly effectiveUnits: number;
  /** What is wrong with that mask, such as CUs that it wastes. */
  readonly diagnostics: readonly Diagnostic[];
}

export interface Masking {
  /** In the runtime's own bits. Empty for no mask. */
  readonly words: readonly number[];
  readonly granted: AmdGranted;
}

interface Request {
  readonly control: string;
  readonly cus: Mask;
}

function cusOf(device: AmdDevice, control: string, value: unknown): Mask {
  if (control !== "mask") {
    if (!Array.isArray(value) && !(value instanceof Uint32Array))
      throw inputError("invalid-argument", `${control} must be a list of 32-bit words, not ${show(value)}.`);
    const bits = Mask.fromWords(value);
    // As a plan writes them, whatever this process's HIP takes.
    return control === "hip" && device.wgp ? cusOfWgps(bits) : bits;
  }
  if (value === ALL) return Mask.full(device.units);
  if (isMask(value)) return Mask.from(value);
  if (typeof value === "string") return Mask.parse(value);
  if (typeof value === "bigint") return Mask.fromBigInt(value);
  throw inputError(
    "invalid-argument",
    `mask must be a Mask, a bigint, or text such as "0-15", "0xffff" or "all", not ${show(value)}.`,
  );
}

/** The CUs asked for, which confine work on this GPU. Undefined for no mask. */
function requestOf(device: AmdDevice, controls: QueueControls): Request | undefined {
  const [first, ...others] = MASK_CONTROLS.flatMap((control) => {
    const value = controls[control];
    return value === undefined ? [] : [{ control, cus: cusOf(device, control, value) }];
  });
  if (first === undefined) return undefined;
  const other = others.find(({ cus }) => !cus.equals(first.cus));
  if (other !== undefined) {
    const [one, two] = [first, other].map(
      ({ control, cus }) => `${control} has ${cus.isEmpty() ? "no CU" : named("CU", cus)}`,
    );
    throw inputError(
      "conflicting-masks",
      `On this GPU ${one}, but ${two}. Give one of them, or plan for this GPU.`,
    );
  }
  if (controls.mask === ALL) return undefined;
  const [problem, ...more] = checkMask(device, first.cus)
    .filter(({ severity }) => severity === "error")
    .map((finding) => ({ ...finding, path: first.control }));
  if (problem !== undefined) throw new InputError([problem, ...more]);
  return first;
}

function grantOf(device: AmdDevice, { state, sent, diagnostics }: Queue): AmdGranted {
  const mask = state === "works" ? sent : null;
  const { reachedUnits, effectiveUnits } = layOutMask(device, mask);
  return { units: reachedUnits, mask: mask?.toHex() ?? null, reachedUnits, effectiveUnits, diagnostics };
}

const masked = (device: AmdDevice, cus: Mask, words: readonly number[]): Masking => ({
  words,
  granted: grantOf(device, { state: "works", sent: cus, diagnostics: checkMask(device, cus) }),
});

/** The runtimes would cut such a mask down, replace it or fail, depending on the variable and the release. */
function isAllowed(
  { control, cus }: Request,
  variable: string,
  allowed: Mask | null | undefined,
  refuse: Refuse,
): boolean {
  const outside = cus.difference(allowed ?? cus);
  if (!outside.isEmpty())
    refuse(control, `The mask asks for ${named("CU", outside)}, which ${variable} does not allow.`);
  return outside.isEmpty();
}

/** Undefined if the mask was left out under best effort. */
function hsaRequest({ gpu: { device, entry } }: Site, request: Request, refuse: Refuse): Masking | undefined {
  if (!isAllowed(request, HSA_CU_MASK, entry, refuse)) return undefined;
  return masked(device, request.cus, wordArray(request.cus, device.units));
}

export function hsaMasking(site: Site, controls: QueueControls, refuse: Refuse): Masking {
  const { device, hsaQueue } = site.gpu;
  const request = requestOf(device, controls);
  return (
    (request && hsaRequest(site, request, refuse)) ?? {
      words: [],
      granted: grantOf(device, hsaQueue ?? UNMASKED),
    }
  );
}

/** Undefined if the queue is to stay as it is. */
export function hsaUpdate(site: Site, controls: QueueControls, refuse: Refuse): Masking | undefined {
  const { device, entry } = site.gpu;
  const request = requestOf(device, controls);
  if (request !== undefined) return hsaRequest(site, request, refuse);
  // Taking a mask off applies the variable, even where new queues skip it.
  const queue = entry === undefined ? UNMASKED : createQueue(device, entry, site.situation.runtime);
  return { words: [], granted: grantOf(device, queue) };
}

/** @param multiProcessorCount As HIP reports it. It shows whether HIP read the environment that is assumed here. */
export function hipMasking(
  { gpu }: Site,
  multiProcessorCount: number,
  controls: QueueControls,
  refuse: Refuse,
): Masking {
  const { device, hip, entry, globalBits } = gpu;
  const request = requestOf(device, controls);
  const plain = gpu.hipQueue ?? UNMASKED;
  if (multiProcessorCount !== gpu.multiProcessorCount) {
    const reason = `HIP reports ${multiProcessorCount} multiprocessors, where the environment implies ${gpu.multiProcessorCount}, so the meaning of a mask's bits is not known. Was a variable changed after HIP had started?`;
    if (request !== undefined) refuse(request.control, reason);
    return {
      words: [],
      granted: grantOf(device, { ...plain, diagnostics: [error("unknown-environment", reason)] }),
    };
  }
  if (
    request !== undefined &&
    isAllowed(request, HSA_CU_MASK, entry, refuse) &&
    isAllowed(request, GLOBAL_CU_MASK, globalBits && cusOfHipBits(globalBits, hip), refuse)
  ) {
    const bits = hip.bitsAreWgps ? toHipBits(device, request.cus) : request.cus;
    return masked(device, request.cus, wordArray(bits, hipBitCount(hip)));
  }
  const [cause] = plain.state === "fails" ? plain.diagnostics : [];
  if (cause !== undefined) throw inputError(cause.code, `${GLOBAL_CU_MASK}: ${cause.message}`);
  return { words: [], granted: grantOf(device, plain) };
}
