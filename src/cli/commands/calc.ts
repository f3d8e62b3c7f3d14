import { type Command, InvalidArgumentError } from "commander";
import { hasErrors } from "../../base/diagnostic.ts";
import { readTextFile } from "../../base/read-file.node.ts";
import { didYouMean } from "../../base/suggest.ts";
import { listed } from "../../base/text.ts";
import { type Calculation, calculate, formatsFor, notationsFor } from "../../verbs/calc.ts";
import { chooseDevices } from "../device-options.ts";
import { ExitStatus, type Terminal } from "../io.ts";
import { wholeNumber, withReportOptions } from "../options.ts";
import { renderDiagnostics } from "../render/diagnostics.ts";
import { renderFacts } from "../render/wrap.ts";

interface Options {
  readonly device?: string;
  readonly gpu?: number;
  readonly to?: string;
  readonly json?: boolean;
}

const COUNT = "count";
const formatNames = () => [COUNT, ...formatsFor().map(({ name }) => name)];

function formatName(typed: string): string {
  const plain = (name: string) => name.toLowerCase().replaceAll("-", "_");
  const name = formatNames().find((candidate) => plain(candidate) === plain(typed));
  if (name !== undefined) return name;
  throw new InvalidArgumentError(
    `It must be ${listed(formatNames(), "or")}.${didYouMean(typed, formatNames())}`,
  );
}

function help(): string {
  const operands = [
    ["0-15,32  0xffff", "ranges or hex"],
    ["all", "every unit; needs a device"],
    ...notationsFor().flatMap((notation) => notation.operands),
  ];
  const width = Math.max(...operands.map(([example = ""]) => example.length)) + 2;
  return `
Masks:
${operands.map(([example = "", meaning]) => `  ${example.padEnd(width)}${meaning}`).join("\n")}

Operators: not binds tightest, then and; or, xor and minus go from left to right. Parentheses group.

Examples:
  coremask calc 0-31 minus 8-15
  coremask calc --device rx7900xtx 'HSA_CU_MASK=0:0-23' --to ROC_GLOBAL_CU_MASK
  coremask calc --device mi300x 'not (engine:0 or 288-303)'`;
}

function renderAll(terminal: Terminal, { count, formats, unavailable }: Calculation): string[] {
  const rows = Object.entries(formats).map(([name, text]) => {
    const reason = unavailable[name];
    if (reason === undefined) return [name, text || "(empty)"] as const;
    return [name, reason.code === "device-needed" ? "(needs --device)" : `(none) ${reason.message}`] as const;
  });
  return renderFacts(terminal, [[COUNT, `${count}`], ...rows]);
}

export function addCalc(program: Command, terminal: Terminal): void {
  const command = program
    .command("calc")
    .description("combine masks, and convert between their formats")
    .argument("<expression...>", "masks and operators; - reads them from standard input")
    .option("-d, --device <name>", "a catalogue name, or a file or folder to import")
    .option(
      "--gpu <index>",
      "the GPU to read and write settings for (default: those named, or 0)",
      wholeNumber(0),
    )
    .option("-t, --to <format>", `print only ${listed(formatNames(), "or")}`, formatName);
  withReportOptions(command, terminal)
    .addHelpText("after", help)
    .action(async (words: string[], { device, gpu, to, json }: Options) => {
      const expression = words.length === 1 && words[0] === "-" ? readTextFile("-") : words.join(" ");
      const devices = device === undefined ? undefined : (await chooseDevices({ device })).devices;
      const { calculation, settings } = calculate(expression, { device: devices, gpu });
      const obstacle = to === undefined ? undefined : calculation.unavailable[to];
      const others = calculation.diagnostics.filter(({ code }) => code !== obstacle?.code);
      const diagnostics = obstacle === undefined ? others : [obstacle, ...others];
      if (hasErrors(diagnostics))
        terminal.status = obstacle?.code === "device-needed" ? ExitStatus.BadUsage : ExitStatus.Finding;

      if (json) return terminal.printJson({ ...calculation, diagnostics });
      const findings = renderDiagnostics(terminal, diagnostics, settings);
      if (to === undefined) return terminal.print(renderAll(terminal, calculation), findings);
      // Standard output holds the bare value alone, for $(...).
      if (obstacle === undefined)
        terminal.print([`${to === COUNT ? calculation.count : (calculation.formats[to] ?? "")}`]);
      terminal.printToError(findings);
    });
}
