import type { ExplainedGpu, Explanation } from "../../../driver/explainer.ts";

/**
 * - `unmasked`: no mask applies to the GPU.
 * - `masked`: work stays on the mask's CUs.
 * - `unrestricted`: a mask reaches the driver, but some or all dies get no bit of it and run freely.
 * - `ignored`: the GPU's mask splits a WGP, and work runs without it.
 * - `queue-fails`: HIP cannot create a queue.
 * - `crash`: the program does not get past start-up.
 */
export type AmdOutcome = "unmasked" | "masked" | "unrestricted" | "ignored" | "queue-fails" | "crash";

/** The figures are for a HIP queue, or for any other queue if the GPU is hidden from HIP. */
export interface AmdExplainedGpu extends ExplainedGpu {
  /** Its number before `ROCR_VISIBLE_DEVICES`. `index` is the one after, which `HSA_CU_MASK` uses. */
  readonly physicalIndex: number;
  /** HIP's device number; null if it is hidden from HIP. */
  readonly hipIndex: number | null;
  readonly units: number;
  /** What reaches the driver for a queue that HIP does not mask: OpenCL's, a profiler's, a plain HSA one. */
  readonly hsaMask: string | null;
  readonly outcome: AmdOutcome;
  /** Effective CUs with no mask. Fewer than `units` where engines are unequal. */
  readonly unmaskedUnits: number;
  /** The expected speed of a large compute-bound kernel, where 1 is that with no mask. */
  readonly speed: number;
  /** What HIP reports; null if HIP does not see the GPU, or crashes. */
  readonly multiProcessorCount: number | null;
}

export interface AmdExplanation extends Explanation {
  readonly gpus: readonly AmdExplainedGpu[];
  /** The release and system that were assumed. */
  readonly rocm: string;
  readonly os: "linux" | "windows";
  /** For each mask variable that is set, whose queues it reaches. Graphics is never among them. */
  readonly reaches: Readonly<Record<string, readonly string[]>>;
}
