// What `explain` prints: the figures of each process, and findings as GitHub's annotations.
import type { Diagnostic } from "../../base/diagnostic.ts";
import { listedUpTo, printable } from "../../base/text.ts";
import { groupAlike } from "../../base/values.ts";
import type { Section } from "../../driver/explainer.ts";
import type { Explained } from "../../verbs/explain/explain.ts";
import type { Terminal } from "../io.ts";
import { renderUnitStates } from "./chip.ts";
import { fixInWords } from "./diagnostics.ts";
import { renderFacts } from "./wrap.ts";

const MOST_NAMES = 3;

function renderSection(terminal: Terminal, { title, facts, chip }: Section, indent = ""): string[] {
  const lines = [
    indent + terminal.colors.bold(printable(title)),
    ...renderFacts(terminal, facts, `${indent}  `),
  ];
  return chip === undefined || indent !== "" ? lines : [...lines, "", ...renderUnitStates(terminal, chip)];
}

/** One block for each section, or if processes differ, for each set of them that has the same settings. */
export function renderFigures(terminal: Terminal, { result, sections }: Explained): string[][] {
  const numbered = (result.processes ?? []).map((process, index) => ({ ...process, index }));
  const groups = groupAlike(numbered, ({ settings, unknown }) => [settings, unknown]);
  if (groups.length < 2) return sections().map((section) => renderSection(terminal, section));
  const isShared = ({ title }: Section) => title === "Assumptions";
  const blocks = groups.map((alike) => [
    terminal.colors.bold(
      listedUpTo(MOST_NAMES, alike, ({ name, line }) => `${printable(name)} (line ${line})`),
    ),
    ...sections(alike[0].index).flatMap((section) =>
      isShared(section) ? [] : renderSection(terminal, section, "  "),
    ),
  ]);
  return [
    ...blocks,
    ...sections()
      .filter(isShared)
      .map((section) => renderSection(terminal, section)),
  ];
}

const encoded = (text: string, special: RegExp): string => text.replace(special, encodeURIComponent);

/** A workflow command, which GitHub Actions shows at the finding's line. */
export function annotation(finding: Diagnostic): string {
  const { severity, code, message, file, line, column, fix } = finding;
  const properties = Object.entries({ file, line, col: column, title: `coremask ${code}` }).flatMap(
    ([key, value]) => (value === undefined ? [] : `${key}=${encoded(printable(String(value)), /[%:,]/g)}`),
  );
  const text = fix === undefined ? message : `${message} Fix: ${fixInWords(finding)}`;
  return `::${severity === "info" ? "notice" : severity} ${properties.join(",")}::${encoded(printable(text), /%/g)}`;
}
