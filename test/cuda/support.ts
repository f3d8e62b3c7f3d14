import { readJsonLines } from "../../bench/vectors.ts";
import { findDevice } from "../../src/index.ts";

export const PERCENTAGE = "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE";
export const h100 = findDevice("h100");

/** Rows of one kind from `h100-<name>.jsonl`. */
export const recorded = (name, kind) =>
  readJsonLines(`cuda/h100-${name}.jsonl`).filter((row) => row.kind === kind);
