// The functions that a worker serves, by name.
import { checkMembers } from "../base/arguments.ts";
import { inputError } from "../base/errors.ts";
import type { Steps } from "../base/steps.ts";
import { show } from "../base/text.ts";
import * as library from "../index.ts";
import type { Chunks } from "../input/profile/bytes.ts";
import { FUNCTIONS, NAMESPACES } from "./protocol.ts";

/** What a served function has beside its arguments. */
export interface CallContext {
  readonly signal: AbortSignal;
  readonly trace: ((text: string) => void) | undefined;
  readonly chunks: Chunks | undefined;
  run<Result>(steps: Steps<Result>): Promise<Result>;
}

/** Its arguments are as the caller gave them, and the library checks them. */
export type Served = (context: CallContext, ...args: never[]) => unknown;

const direct =
  (call: (...args: never[]) => unknown): Served =>
  (_, ...args) =>
    call(...args);

function checkBatch(batch: unknown): library.MaskBatch {
  if (batch instanceof library.MaskBatch) return batch;
  throw inputError(
    "invalid-argument",
    `Expected a MaskBatch, not ${show(batch)}. MaskBatch.from(masks) makes one.`,
  );
}

function checkOptions(options: unknown = {}): void {
  checkMembers("The options", options, ["onProgress", "signal"]);
}

const LONG_JOBS: Record<string, Served> = {
  plan({ run }, scenario: library.Scenario, options: unknown) {
    checkOptions(options);
    return run(library.planInSteps(scenario));
  },
  compare: ({ run, trace }, scenario: library.Scenario, options?: library.CompareOptions) =>
    run(library.compareInSteps(scenario, trace ? { ...options, trace } : options)),
  sweep({ run }, scenario: library.Scenario, tenant: string, options: unknown) {
    checkOptions(options);
    return run(library.sweepInSteps(scenario, tenant));
  },
  simulate: ({ run, trace }, scenario: library.Scenario, options?: library.SimulateOptions) =>
    run(library.simulateInSteps(scenario, trace ? { ...options, trace } : options)),
  // For helpers: only the plan of a simulation has parts.
  "simulate.plan": ({ run }, scenario: library.Scenario) => run(library.planInSteps(scenario)),
  importProfile: ({ chunks }, notAStream: Chunks, options?: library.ProfileOptions) =>
    library.importProfile(chunks ?? notAStream, options),
};

export function libraryFunctions(): Map<string, Served> {
  const served = new Map(Object.entries(LONG_JOBS));
  for (const name of FUNCTIONS) served.set(name, direct(Reflect.get(library, name)));
  for (const [space, names] of Object.entries(NAMESPACES)) {
    const functions: object = Reflect.get(library, space);
    for (const name of names) served.set(`${space}.${name}`, direct(Reflect.get(functions, name)));
  }
  return served
    .set("batch.counts", (_, batch) => checkBatch(batch).counts())
    .set("batch.overlapCounts", (_, batch, other) => checkBatch(batch).overlapCounts(other))
    .set("batch.overlapMatrix", (_, batch) => checkBatch(batch).overlapMatrix());
}
