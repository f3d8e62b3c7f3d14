import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { inputError } from "../../base/errors.ts";
import { inBytes } from "../../base/text.ts";
import type { Scenario } from "../../model/scenario.ts";
import { useJob } from "../outcome.ts";
import { download } from "../parts/files.ts";
import { Findings } from "../parts/findings.tsx";
import { JobStatus } from "../parts/results.tsx";
import { worker } from "../worker.ts";

/** A page has to hold the whole file. */
const MOST_BYTES = 512 * 1024 * 1024;

/** Runs the scenario as it is written, and saves its Chrome trace. */
export function TraceButton({ scenario }: { scenario: Scenario }): JSX.Element {
  const [asked, ask] = useState<{ scenario: Scenario }>();
  const job = useJob(
    asked?.scenario !== scenario
      ? undefined
      : async (options) => {
          const parts: Blob[] = [];
          let bytes = 0;
          const trace = (text: string): void => {
            bytes += text.length;
            parts.push(new Blob([text]));
            if (bytes <= MOST_BYTES) return;
            const message = `The trace is over ${inBytes(MOST_BYTES)}. Write it with coremask simulate --trace.`;
            throw inputError("limit-exceeded", message);
          };
          await worker().simulate(scenario, { ...options, kernels: false, trace });
          download("trace.json", parts, "application/json");
        },
    [asked, scenario],
  );
  return (
    <>
      <button type="button" title="For ui.perfetto.dev" onClick={() => ask({ scenario })}>
        Download trace
      </button>
      {!job.isCancelled && <JobStatus job={job} label="Writing the trace" />}
      <Findings diagnostics={job.outcome?.problems ?? []} />
    </>
  );
}
