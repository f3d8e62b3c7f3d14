import type { ExplainedGpu, Explanation } from "../../../driver/explainer.ts";

/** Its `mask` is always null: a percentage names no SMs. Its figures hold for a client of an MPS daemon. */
export interface CudaExplainedGpu extends ExplainedGpu {
  /** Its number before `CUDA_VISIBLE_DEVICES`. */
  readonly physicalIndex: number;
  readonly units: number;
  /** The percentage in force; null if there is none. */
  readonly percentage: number | null;
}

export interface CudaExplanation extends Explanation {
  readonly gpus: readonly CudaExplainedGpu[];
}
