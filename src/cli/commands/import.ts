import { type Command, InvalidArgumentError } from "commander";
import { warning } from "../../base/diagnostic.ts";
import { limits } from "../../base/limits.ts";
import { inBytes, printable } from "../../base/text.ts";
import { METHOD } from "../../profile/findings.ts";
import type { ImportedProfile, ProfileOptions } from "../../profile/import.ts";
import type { Terminal } from "../io.ts";
import { wholeNumber } from "../options.ts";
import { renderDiagnostics } from "../render/diagnostics.ts";
import { wrap } from "../render/wrap.ts";

interface ImportOptions extends Omit<ProfileOptions, "everyUs"> {
  readonly every?: number;
  readonly json?: true;
}

const COMMENT_WIDTH = 98;

const EXAMPLES = `
Examples:
  coremask import trace.json.gz --name chat > chat.yaml
  coremask import trace.json --every 5000 --count 200 | coremask simulate -`;

function microseconds(text: string): number {
  const value = Number(text.replace(/\s*[uµ]s\s*$/, ""));
  if (!(Number.isFinite(value) && value > 0))
    throw new InvalidArgumentError("It must be microseconds, above 0.");
  return value;
}

/** JSON's numbers and strings are YAML too. Invisible characters are escaped as well, for terminals. */
function scalar(value: unknown): string {
  const escaped = (unit: string) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(value).replace(/[\p{C}\p{Zl}\p{Zp}]/gu, (found) =>
    found.split("").map(escaped).join(""),
  );
}

function scenarioLines({ tenant, device, diagnostics }: ImportedProfile): string[] {
  const comments = diagnostics.flatMap(({ message }) =>
    wrap(printable(message), COMMENT_WIDTH - 2).map((line, row) => `# ${row === 0 ? "-" : " "} ${line}`),
  );
  const kernels = tenant.kernels.map((kernel) =>
    Object.entries(kernel)
      .map(([member, value]) => `${member}: ${scalar(value)}`)
      .join(", "),
  );
  return [
    "# From a PyTorch profiler trace.",
    ...comments,
    "version: 1",
    `device: ${device ?? "null # Put a catalogue name or a device file here."}`,
    "tenants:",
    `  - name: ${scalar(tenant.name)}`,
    "    kernels:",
    ...kernels.map((members) => `      - { ${members} }`),
  ];
}

async function runImport(
  terminal: Terminal,
  path: string,
  { every, json, ...options }: ImportOptions,
): Promise<void> {
  const { readProfile } = await import("../../profile/read.node.ts");
  const profile = await readProfile(path, { ...options, everyUs: every });
  if (json) return terminal.printJson(profile);

  const lines = scenarioLines(profile);
  terminal.print(lines);
  const findings = profile.diagnostics.filter(({ code }) => code !== METHOD);
  const bytes = lines.reduce((sum, line) => sum + Buffer.byteLength(line) + 1, 0);
  if (bytes > limits.fileBytes) {
    const message = `The scenario takes ${inBytes(bytes)}, and the limit for reading one is ${inBytes(limits.fileBytes)}. Record fewer steps.`;
    findings.push(warning("scenario-too-large", message));
  }
  terminal.printToError(renderDiagnostics(terminal, findings));
}

export function addImport(program: Command, terminal: Terminal): void {
  program
    .command("import")
    .description("turn a PyTorch profiler trace into a scenario")
    .argument("<trace>", "what export_chrome_trace wrote, plain or gzip (- for standard input)")
    .option("--name <name>", "the tenant's name (default: imported)")
    .option("--gpu <index>", "the GPU to take, as the trace numbers it", wholeNumber(0))
    .option("--stream <id>", "the stream to take (default: the one with the most kernels)", wholeNumber(0))
    .option("--every <us>", "submit a step this often (default: as recorded)", microseconds)
    .option("--count <steps>", "submit this many steps (default: as recorded)", wholeNumber(1))
    .option("--no-fold", "keep each launch, even where a step repeats")
    .option("-d, --device <name>", "the GPU that it was recorded on (default: what the trace says)")
    .option("--json", "print the tenant, the device and the findings as JSON")
    .addHelpText("after", EXAMPLES)
    .action((path: string, options: ImportOptions) => runImport(terminal, path, options));
}
