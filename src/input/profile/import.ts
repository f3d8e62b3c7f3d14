// From traces of one step to a tenant.
import { gtValue, maxValue, number, optional, pipe, regex, string } from "valibot";
import { checkArgument, checkFlag, checkMembers } from "../../base/arguments.ts";
import type { Diagnostic } from "../../base/diagnostic.ts";
import { inputError, invalidArgument } from "../../base/errors.ts";
import { checkInteger, limits } from "../../base/limits.ts";
import { quote } from "../../base/text.ts";
import { deepFreeze, distinctFindings } from "../../base/values.ts";
import type { Device } from "../../model/device.ts";
import type { Kernel, Requests, Tenant } from "../../model/scenario.ts";
import { type Chunks, isChunks, textOf } from "./bytes.ts";
import { escapeFinding, gridlessShare, hostFindings, ignoresSlice, matchFindings } from "./findings.ts";
import { durationsIn } from "./fold.ts";
import { kernelsOf } from "./kernels.ts";
import { type Trace, type TraceOptions, TraceReader } from "./trace.ts";

export interface ProfileOptions extends TraceOptions {
  /** The tenant's name. Defaults to `imported`. */
  readonly name?: string;
  /** A request comes this often, in microseconds. By default each follows the last one's end. */
  readonly everyUs?: number;
  /** Requests. Defaults to the steps in the trace. */
  readonly count?: number;
  /** True leaves out the host's launch times, as a CUDA or HIP graph does. */
  readonly graph?: boolean;
}

export interface ImportedProfile {
  /** Its kernels are one step. */
  readonly tenant: Tenant & { readonly kernels: readonly Kernel[]; readonly requests: Requests };
  /** A catalogue name, or else a description from the trace. A list if the step runs on several GPUs. */
  readonly device: string | Device | readonly Device[];
  /** How the steps were found, and what was left out. */
  readonly diagnostics: readonly Diagnostic[];
}

export interface SizedTrace extends Trace {
  /** Of the slice that it was recorded on. */
  readonly units?: number | undefined;
}

/** With more of its time in kernels without a grid, a step's range is wider. */
const NOTABLY_GRIDLESS = 0.2;
const OPTIONS = ["name", "device", "gpu", "stream", "everyUs", "count", "fold", "graph"];

export function checkProfileOptions(options: ProfileOptions): void {
  checkMembers("The options", options, OPTIONS);
  const { name, gpu, stream, everyUs, count, fold, graph } = options;
  checkArgument("name", name, optional(pipe(string(), regex(/\S/))), "text that is not empty");
  if (gpu !== undefined) checkInteger("gpu", gpu, 0, Number.MAX_SAFE_INTEGER);
  if (stream !== undefined) checkInteger("stream", stream, 0, Number.MAX_SAFE_INTEGER);
  if (count !== undefined) checkInteger("count", count, 1, limits.simulatedBlocks);
  const pace = optional(pipe(number(), gtValue(0), maxValue(limits.timeUs)));
  checkArgument("everyUs", everyUs, pace, `a number above 0 and at most ${limits.timeUs}`);
  if (fold !== undefined) checkFlag("fold", fold);
  if (graph !== undefined) checkFlag("graph", graph);
}

/** The most units first. */
function bySize(traces: readonly SizedTrace[]): (Trace & { readonly units: number })[] {
  const sized = traces.map((trace) => {
    const { device, effectiveUnits } = trace.gpu;
    const other = traces[0]?.gpu.device.name;
    if (device.name !== other)
      throw inputError(
        "traces-differ",
        `Traces of one step must be from one card, but these are from ${quote(other ?? "")} and ${quote(device.name)}.`,
      );
    const units = checkInteger(
      `The units of a slice of ${quote(device.name)}`,
      trace.units ?? effectiveUnits,
      1,
      device.units,
    );
    return { ...trace, units: Math.min(units, effectiveUnits) };
  });
  sized.sort((a, b) => b.units - a.units);
  const repeated = sized.find(({ units }, index) => units === sized[index + 1]?.units);
  if (repeated === undefined) return sized;
  const message = `Two traces of one step are both on ${repeated.units} units. A trace does not show its slice, so give the units of each that ran on one.`;
  throw inputError("traces-differ", message);
}

export function profileOf(traces: readonly SizedTrace[], options: ProfileOptions): ImportedProfile {
  const { name = "imported", everyUs, graph = false } = options;
  const sized = bySize(traces);
  const [{ gpu, gpus, folded, units, steps, hostOverhead }, ...others] = sized as [(typeof sized)[number]];
  const otherUs = (others as typeof sized).map((other) =>
    durationsIn(folded.launches, other.folded.launches),
  );
  const kernels = kernelsOf(gpu, folded.launches, units, otherUs, graph);
  const hasHost = kernels.some(({ atUs }) => atUs !== undefined);
  const unheld = sized.find((other) =>
    ignoresSlice({ ...folded, units }, { ...other.folded, units: other.units }),
  );
  const hasStreams = kernels.some(({ stream }) => stream !== undefined);
  const tenant = {
    name,
    ...(gpus > 1 && { gpus }),
    requests: {
      ...(everyUs && { perSecond: 1e6 / everyUs, arrivals: "periodic" as const }),
      count: options.count ?? steps,
    },
    traced: {
      device: gpu.device.name,
      units: sized.map((trace) => trace.units),
      ...(hasHost && hostOverhead !== 1 && { hostOverhead }),
      ...(gridlessShare(folded) > NOTABLY_GRIDLESS && { guessedGrids: true }),
      ...(unheld && hasStreams && gpu.tracing.streamsEscape && { escapes: true }),
    },
    kernels,
  };
  return deepFreeze({
    tenant,
    device: gpus > 1 ? Array(gpus).fill(gpu.device) : gpu.isInCatalogue ? gpu.device.name : gpu.device,
    diagnostics: distinctFindings([
      ...sized.flatMap(({ diagnostics, units }) =>
        diagnostics.map((finding) =>
          sized.length > 1 && !finding.code.includes("gpu")
            ? { ...finding, message: `On ${units} units: ${finding.message}` }
            : finding,
        ),
      ),
      ...sized.slice(1).flatMap((other) => matchFindings(folded, other.folded, other.units)),
      ...(unheld ? [escapeFinding(unheld.units, hasStreams && gpu.tracing.streamsEscape)] : []),
      ...(hasHost ? hostFindings(folded, hostOverhead) : []),
    ]),
  });
}

export async function readTrace(chunks: Chunks, options: TraceOptions): Promise<Trace> {
  const reader = new TraceReader(options);
  for await (const text of textOf(chunks)) reader.push(text);
  return reader.end();
}

/**
 * Reads a trace of the PyTorch profiler, Nsight Systems or rocprofv3, plain or gzip, as a tenant with requests.
 * @throws InputError, with the line where there is one.
 */
export async function importProfile(chunks: Chunks, options: ProfileOptions = {}): Promise<ImportedProfile> {
  if (!isChunks(chunks))
    throw invalidArgument("A trace must be a stream or a list of Uint8Array chunks, as in [bytes].");
  checkProfileOptions(options);
  return profileOf([await readTrace(chunks, options)], options);
}
