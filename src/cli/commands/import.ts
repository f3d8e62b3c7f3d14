import { existsSync } from "node:fs";
import { basename } from "node:path";
import { type Command, InvalidArgumentError, Option } from "commander";
import { type Diagnostic, warning } from "../../base/diagnostic.ts";
import { inputError } from "../../base/errors.ts";
import { limits } from "../../base/limits.ts";
import { inBytes, quote } from "../../base/text.ts";
import { groupAlike } from "../../base/values.ts";
import type { ImportedProfile, ProfileOptions } from "../../input/profile/import.ts";
import { readProfile } from "../../input/profile/read.node.ts";
import { checkScenario } from "../../input/scenario/check.ts";
import type { Device } from "../../model/device.ts";
import type { Scenario, TraceFile } from "../../model/scenario.ts";
import { lookUpDevice } from "../../vendors/devices.ts";
import type { Terminal } from "../io.ts";
import {
  microseconds,
  perSecond,
  type RequestFlags,
  wholeNumber,
  withLoad,
  withRequestOptions,
  withVerboseOption,
} from "../options.ts";
import { renderDiagnostics } from "../render/diagnostics.ts";
import { renderScenario } from "../render/scenario.ts";

interface ImportOptions extends Omit<ProfileOptions, "everyUs">, RequestFlags {
  readonly every?: number;
  readonly json?: true;
  readonly verbose?: true;
}

interface TraceArgument extends TraceFile, RequestFlags {
  readonly name?: string | undefined;
}

const EXAMPLES = `
A trace is [NAME=]FILE, and then any of :rate=40, :target=30ms, and :units=32 for one that was
recorded on a slice. Traces with one name are of one model, on slices of different sizes.

Examples:
  coremask import trace.json.gz --name chat > chat.yaml
  coremask import trace.json --every 5000 --count 200 | coremask simulate -
  coremask import chat=trace.json:rate=50:target=9ms batch=trace.json.gz:rate=9:target=20ms | coremask plan -`;

const TRACE_OPTIONS = { units: wholeNumber(1), rate: perSecond, target: microseconds };

/** A file's name may itself hold `=` or `:`. */
function readArgument(argument: string): TraceArgument {
  if (existsSync(argument)) return { path: argument };
  const [, named = "", options = ""] = /^(.*?)((?::\w+=[^:/]*)*)$/s.exec(argument) ?? [];
  const [, name, path = named] = (!existsSync(named) && /^([^=/]+)=(.+)$/s.exec(named)) || [];
  const members = Array.from(options.matchAll(/:(\w+)=([^:]*)/g), ([, key = "", value = ""]) => {
    try {
      if (!Object.hasOwn(TRACE_OPTIONS, key))
        throw new InvalidArgumentError("A trace can have units, rate and target.");
      return [key, TRACE_OPTIONS[key as keyof typeof TRACE_OPTIONS](value)];
    } catch (cause) {
      throw inputError(
        "bad-usage",
        `In ${quote(argument)}, ${quote(`${key}=${value}`)} is wrong. ${(cause as Error).message}`,
      );
    }
  });
  return { name, path, ...Object.fromEntries(members) };
}

/** Several models that have no names are called after their files, and a trace on a slice belongs to the one before it. */
function withNames(traces: readonly TraceArgument[], given: string | undefined): TraceArgument[] {
  const isAnother = ({ name, units }: TraceArgument, index: number) =>
    name === undefined && (units === undefined || index === 0);
  const isAlone =
    traces.filter((trace, index) => trace.name !== undefined || isAnother(trace, index)).length === 1;
  if (given !== undefined && !isAlone)
    throw inputError(
      "bad-usage",
      "--name is for one model. Name several as in chat=chat.json embed=embed.json.",
    );
  const taken = new Set(traces.map(({ name }) => name));
  let last: string | undefined;
  return traces.map((trace, index) => {
    if (!isAnother(trace, index)) last = trace.name ?? last;
    else if (isAlone) last = given;
    else {
      const stem =
        basename(trace.path)
          .replace(/(?:\.(?:pt|trace|json|csv|gz))+$/i, "")
          .trim() || "imported";
      last = stem;
      for (let number = 2; taken.has(last); number++) last = `${stem}-${number}`;
      taken.add(last);
    }
    return { ...trace, name: last };
  });
}

/** The card of the first trace, as many times as any step needs it. */
function scenarioOf(
  profiles: readonly ImportedProfile[],
  tenants: Scenario["tenants"],
): { scenario: Scenario; diagnostics: Diagnostic[] } {
  const cards = profiles.map(({ device }): string | Device => {
    const [card] = [device].flat() as [string | Device];
    return typeof card !== "string" && lookUpDevice(card.name) ? card.name : card;
  });
  const [first = "", ...others] = new Set(cards.map((card) => (typeof card === "string" ? card : card.name)));
  const gpus = Math.max(...tenants.map((tenant) => tenant.gpus ?? 1));
  const mixed = `The traces are from different cards, and the scenario has the first, ${quote(first)}. Predictions for the others are rough.`;
  return {
    scenario: { device: cards[0] as string | Device, ...(gpus > 1 && { gpus }), tenants },
    diagnostics: others.length > 0 ? [warning("other-card", mixed)] : [],
  };
}

async function runImport(terminal: Terminal, args: readonly string[], flags: ImportOptions): Promise<void> {
  const { every, json, verbose: _, rate, target, ...options } = flags;
  const models = groupAlike(withNames(args.map(readArgument), options.name), ({ name }) => name ?? null);
  const profiles: ImportedProfile[] = [];
  for (const traces of models) {
    const files = traces.map(({ path, units }) => ({ path, ...(units && { units }) }));
    profiles.push(await readProfile(files, { ...options, name: traces[0].name, everyUs: every }));
  }
  const tenants = profiles.map(({ tenant }, index) =>
    withLoad(tenant, Object.assign({ rate, target }, ...(models[index] ?? [])), options.count),
  );
  const { scenario, diagnostics } = scenarioOf(profiles, tenants);
  checkScenario(scenario);
  const isOne = profiles.length === 1;
  const findings = [
    ...diagnostics,
    ...profiles.flatMap(({ tenant, diagnostics }) =>
      diagnostics.map((found) => (isOne ? found : { ...found, tenant: tenant.name })),
    ),
  ];
  if (json)
    return terminal.printJson(
      isOne ? { ...profiles[0], tenant: tenants[0] } : { ...scenario, diagnostics: findings },
    );

  const lines = renderScenario(
    "Imported from profiler traces. Each tenant's kernels are one step.",
    scenario,
    findings,
  );
  terminal.print(lines);
  const bytes = lines.reduce((sum, line) => sum + Buffer.byteLength(line) + 1, 0);
  if (bytes > limits.fileBytes) {
    const message = `The scenario takes ${inBytes(bytes)}, and the limit for reading one is ${inBytes(limits.fileBytes)}. Record fewer steps, or name the trace in a scenario, as a tenant's profile.`;
    findings.push(warning("scenario-too-large", message));
  }
  terminal.printToError(renderDiagnostics(terminal, findings));
}

export function addImport(program: Command, terminal: Terminal): void {
  const command = withRequestOptions(program.command("import"))
    .description("turn profiler traces of real models into a scenario")
    .argument(
      "<trace...>",
      "from the PyTorch profiler, Nsight Systems or rocprofv3, plain or gzip (- for standard input)",
    )
    .option("--name <name>", "the tenant's name (default: imported)")
    .addOption(
      new Option("--every <us>", "a request comes exactly this often")
        .argParser(microseconds)
        .conflicts("rate"),
    )
    .option(
      "--count <requests>",
      "this many requests (default: the trace's steps, or 5000 with --rate)",
      wholeNumber(1),
    )
    .option("--graph", "leave out the host's launch times, as a CUDA or HIP graph does")
    .option("--no-fold", "take the whole trace as one step, with every launch as it was recorded")
    .option("--gpu <index>", "take only this GPU, as the trace numbers it", wholeNumber(0))
    .option("--stream <id>", "take only this stream", wholeNumber(0))
    .option("-d, --device <name>", "the GPU that it was recorded on (default: what the trace says)");
  withVerboseOption(command, terminal)
    .option("--json", "print the tenant, the device and the findings as JSON")
    .addHelpText("after", EXAMPLES)
    .action((args: string[], options: ImportOptions) => runImport(terminal, args, options));
}
