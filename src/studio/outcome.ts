// Calling the library, with what it refuses as findings to show.
import { useEffect, useMemo, useState } from "preact/hooks";
import { type Diagnostic, error } from "../base/diagnostic.ts";
import { CoremaskError, InputError } from "../base/errors.ts";
import type { ProgressOptions } from "../base/steps.ts";

export type Outcome<Value> =
  | { readonly value: Value; readonly problems?: undefined }
  | { readonly value?: undefined; readonly problems: readonly Diagnostic[] };

export function problemsOf(cause: unknown): readonly Diagnostic[] {
  if (cause instanceof InputError) return cause.diagnostics;
  if (cause instanceof CoremaskError) return [error(cause.code, cause.message)];
  throw cause;
}

/** The problems of a file that was given, each saying which. */
export const within = (source: string, problems: readonly Diagnostic[]): Diagnostic[] =>
  problems.map((problem) => ({ ...problem, message: `${problem.message} (In ${source}.)` }));

export function attempt<Value>(work: () => Value): Outcome<Value> {
  try {
    return { value: work() };
  } catch (cause) {
    return { problems: problemsOf(cause) };
  }
}

/** For work that takes less than a frame. */
export function useOutcome<Value>(work: () => Value, inputs: readonly unknown[]): Outcome<Value> {
  return useMemo(() => attempt(work), inputs);
}

export interface Job<Value> {
  /** Of the last run that ended, which stays until the next one has. */
  readonly outcome: Outcome<Value> | undefined;
  /** From 0 to 1 while it runs. */
  readonly progress: number | undefined;
  readonly isCancelled: boolean;
  cancel(): void;
  restart(): void;
}

/** For work in the worker. A change of the inputs cancels the run before. With no `work` there is no outcome. */
export function useJob<Value>(
  work: ((options: Required<ProgressOptions>) => Promise<Value>) | undefined,
  inputs: readonly unknown[],
): Job<Value> {
  const [round, setRound] = useState(0);
  const run = useMemo(() => new AbortController(), [round, ...inputs]);
  const [last, setLast] = useState<{ run: AbortController; result?: () => Value }>();
  const [progress, setProgress] = useState({ run, fraction: 0 });
  useEffect(() => {
    const { signal } = run;
    const finish = (result: () => Value) => signal.aborted || setLast({ run, result });
    work?.({ signal, onProgress: (fraction) => signal.aborted || setProgress({ run, fraction }) }).then(
      (value) => finish(() => value),
      // Thrown while drawing, a fault reaches the view's guard.
      (cause) =>
        finish(() => {
          throw cause;
        }),
    );
    return () => run.abort();
  }, [run]);
  const outcome = useMemo(() => last?.result && attempt(last.result), [last]);
  const isRunning = work !== undefined && last?.run !== run;
  return {
    outcome: work && outcome,
    progress: isRunning ? (progress.run === run ? progress.fraction : 0) : undefined,
    isCancelled: last?.run === run && last.result === undefined,
    cancel() {
      run.abort();
      setLast({ run });
    },
    restart: () => setRound(round + 1),
  };
}
