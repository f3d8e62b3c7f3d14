import { constants } from "node:os";
import { type Command, InvalidArgumentError } from "commander";
import { inputError } from "../../base/errors.ts";
import { counted, inMicroseconds, printable, quote } from "../../base/text.ts";
import { type Measurement, type MeasureOptions, measure, type Run } from "../../host/measure/measure.node.ts";
import { type TimeUnit, unitAt } from "../../host/measure/printed-time.ts";
import { chooseSizes, type Size, type Sizes } from "../../host/measure/sizes.node.ts";
import { checkContainer, checkEncoding } from "../../host/programs/cautions.node.ts";
import { checkScenario } from "../../input/scenario/check.ts";
import type { MeasuredStep } from "../../model/scenario.ts";
import { withDeviceOptions } from "../device-options.ts";
import { ExitStatus, type Terminal } from "../io.ts";
import {
  ENDING_SIGNALS,
  type LeaseFlags,
  readLeaseFlags,
  sayWaiting,
  withPlaceOptions,
  withStateOption,
} from "../lease-options.ts";
import {
  type RequestFlags,
  wholeNumber,
  withLoad,
  withRequestOptions,
  withVerboseOption,
} from "../options.ts";
import { CLEAR_LINE } from "../progress.ts";
import { isBackground, renderDiagnostics } from "../render/diagnostics.ts";
import { renderScenario } from "../render/scenario.ts";

interface MeasureFlags
  extends Omit<LeaseFlags, "units">,
    RequestFlags,
    Pick<MeasureOptions, "pattern" | "unit" | "steps" | "repeat"> {
  readonly units?: readonly Size[];
  readonly name?: string;
  readonly verbose?: true;
}

const EXAMPLES = `
Examples:
  coremask measure --pattern 'Avg latency: (\\S+)' -- vllm bench latency --model MODEL > chat.yaml
  coremask measure --pattern 'tg128 \\| +(\\S+)' --unit t/s -- llama-bench -m model.gguf -p 0
  coremask measure --units 8,32,all --steps 1000 --rate 40 --target 30ms -- ./train | coremask plan -`;

const LONGEST_TAIL_LINE = 400;

const sizeList = (text: string): Size[] =>
  text.split(",").map((word) => {
    if (word.trim().toLowerCase() === "all") return "all";
    if (/^\s*0*[1-9]\d{0,8}\s*$/.test(word)) return Number(word);
    throw new InvalidArgumentError("It must be a list of unit counts or all, such as 8,32,all.");
  });

function regularExpression(text: string): RegExp {
  if (text === "") throw new InvalidArgumentError("It is empty.");
  try {
    return new RegExp(text, "dg");
  } catch (cause) {
    throw new InvalidArgumentError(`${printable((cause as Error).message)}.`);
  }
}

function timeUnit(text: string): TimeUnit {
  const unit = unitAt(text);
  if (unit) return unit;
  throw new InvalidArgumentError("It must be ns, us, ms or s, or a rate such as tok/s, it/s or req/s.");
}

const asOutput = (line: string): string => `  | ${printable(line.replaceAll("\t", "  "))}`;

/** Runs the measurement with a line for each run. A signal that would end this process only ends the measurement. */
async function measureAloud(
  terminal: Terminal,
  sizes: Sizes,
  words: readonly string[],
  { pattern, unit, steps, repeat, verbose }: MeasureFlags,
): Promise<Measurement> {
  const { io } = terminal;
  const title = ({ number, count, lease }: Run) =>
    `coremask: run ${number} of ${count}, ${counted(lease.effectiveUnits, lease.unit)} of GPU ${lease.slices.map(({ gpu }) => gpu)}:`;
  const clear = io.showsProgress && !verbose ? CLEAR_LINE : "";
  const ended = new AbortController();
  const end = (signal: NodeJS.Signals): void => ended.abort(signal);
  for (const signal of ENDING_SIGNALS) process.on(signal, end);
  try {
    const measurement = await measure(sizes, {
      ...{ words, env: io.env, pattern, unit, steps, repeat, signal: ended.signal },
      onStart: (run) => clear && io.err(`${title(run)} running (Ctrl-C cancels)`),
      onTime: (run, us) => io.err(`${clear}${title(run)} ${inMicroseconds(us)}\n`),
      onLine: verbose && ((line) => terminal.printToError([asOutput(line)])),
    });
    if (measurement.failure) terminal.status = ExitStatus.Finding;
    if (ended.signal.aborted)
      terminal.status = 128 + constants.signals[ended.signal.reason as NodeJS.Signals];
    return measurement;
  } finally {
    io.err(clear);
    for (const signal of ENDING_SIGNALS) process.off(signal, end);
  }
}

async function runMeasure(terminal: Terminal, words: readonly string[], flags: MeasureFlags): Promise<void> {
  const { units, name = "measured", ...place } = flags;
  const [program] = words;
  if (program === undefined)
    throw inputError("bad-usage", "Name a program, as in: coremask measure -- python bench.py");
  if (flags.unit && !flags.pattern)
    throw inputError("bad-usage", "--unit is that of the number which --pattern finds, so give both.");
  const cautions = [...checkContainer(words), ...checkEncoding(words, terminal.io.env)];
  const { options, diagnostics: ofDevices } = await readLeaseFlags(terminal, place);
  const sizes = await chooseSizes({ ...options, onWait: (reason) => sayWaiting(terminal, reason) }, units);
  const span = sizes.gpus.length > 1 && { gpus: sizes.gpus.length };
  const scenarioOf = (measured: readonly MeasuredStep[]) => ({
    device: sizes.device,
    ...span,
    tenants: [withLoad({ name, requests: {}, ...span, measured }, flags)],
  });
  // A bad name or rate must not come to light only after the runs.
  checkScenario(scenarioOf([{ units: 1, us: 1 }]));
  const known = [...cautions, ...ofDevices];
  // The runs take long, so what may spoil them is said first.
  const urgent = known.filter((finding) => !isBackground(finding));
  terminal.printToError(renderDiagnostics(terminal, urgent));

  const { measured, diagnostics, failure } = await measureAloud(terminal, sizes, words, flags);
  if (failure?.tail.length && !flags.verbose) {
    const lines = failure.tail.map((line) => asOutput(line.slice(-LONGEST_TAIL_LINE)));
    terminal.printToError([`coremask: the output of ${quote(program)} ended with:`, ...lines]);
  }
  if (failure && measured.length === 0) throw failure.cause;
  const [scenario, findings] = [scenarioOf(measured), [...known, ...diagnostics]];
  if (flags.json) {
    const device = span ? Array(span.gpus).fill(sizes.card) : sizes.device;
    terminal.printJson({ tenant: scenario.tenants[0], device, diagnostics: findings });
  } else {
    const title = `Measured with ${quote(program)}. Each time is that of one step.`;
    terminal.print(renderScenario(title, scenario, findings));
  }
  terminal.printToError(renderDiagnostics(terminal, [...known.filter(isBackground), ...diagnostics]));
}

export function addMeasure(program: Command, terminal: Terminal): void {
  const command = program
    .command("measure")
    .description("time a benchmark in slices of a few sizes, and write a scenario")
    .argument("[program...]", "the program and its arguments, which no shell reads")
    .passThroughOptions()
    .option("-u, --units <list>", "the sizes, such as 8,32,all (default: about 1/16, 1/4 and all)", sizeList)
    .option(
      "-p, --pattern <regex>",
      "its first group is the time, and its last match counts (default: the wall time)",
      regularExpression,
    )
    .option("--unit <unit>", "that number's unit, such as ms or tok/s (default: the printed one)", timeUnit)
    .option("--steps <count>", "the time covers this many steps (default: 1)", wholeNumber(1))
    .option("--repeat <count>", "run each size this often, and take the median (default: 1)", wholeNumber(1))
    .option("--name <name>", "the tenant's name (default: measured)");
  withStateOption(withDeviceOptions(withPlaceOptions(withRequestOptions(command))));
  withVerboseOption(
    command,
    terminal,
    "also print background notes, and the program's output on standard error",
  )
    .option("--json", "print the tenant, the device and the findings as JSON")
    .addHelpText("after", EXAMPLES)
    .action((words: string[], flags: MeasureFlags) => runMeasure(terminal, words, flags));
}
