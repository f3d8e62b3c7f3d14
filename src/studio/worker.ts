import { createWorker } from "../worker/index.ts";

let shared: ReturnType<typeof createWorker> | undefined;

/** The page's one worker, started on first use. */
export function worker(): ReturnType<typeof createWorker> {
  shared ??= createWorker();
  return shared;
}
