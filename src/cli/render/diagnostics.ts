// Findings for people: the gravest first, each code once, and background only on request.
import { type Diagnostic, placeOf, type Severity, type Span } from "../../base/diagnostic.ts";
import { counted, listed, printable, quote } from "../../base/text.ts";
import { groupAlike } from "../../base/values.ts";
import { isVariableName } from "../../input/settings/names.ts";
import { quoteForShell } from "../../input/settings/write.ts";
import type { Terminal } from "../io.ts";
import { proseWidth, widthOf, wrap } from "./wrap.ts";

const INDENT = "  ";
const SEVERITIES: readonly Severity[] = ["error", "warning", "info"];
const COLORS = { error: "red", warning: "yellow", info: "cyan" } as const satisfies Record<Severity, string>;

/** Notes that neither change the meaning of an answer nor ask for anything. Any other note is always shown. */
export const BACKGROUND: ReadonlySet<string> = new Set([
  // How input was read.
  ...["catalogue-clocks", "device-skipped", "node-skipped", "nodes-reordered", "stream-imported"],
  ...["plus-sign", "stray-bytes", "trailing-separator"],
  // How a vendor's controls work.
  ...["ceiling-only", "driver-decides", "fine-granularity", "finer-granularity", "hints-derived"],
  ...["hip-counts-wgps", "list-narrowed", "memory-not-enforced", "one-split", "own-context-only"],
  ...["percentage-reserves-nothing", "sub-devices-unused", "uses-remainder"],
  // What figures rest on.
  ...["assumed-ai-cpus", "energy-assumed", "governor-assumed", "model-limits"],
  ...["plan-assumptions", "prediction-basis", "spinning-blocks"],
]);

export const isBackground = ({ severity, code }: Diagnostic): boolean =>
  severity === "info" && BACKGROUND.has(code);

/** Findings that differ only in their places. */
type Alike = readonly [Diagnostic, ...Diagnostic[]];
type Settings = Readonly<Record<string, string>>;

const keepStart = (text: string, room: number) =>
  text.length > room ? `${text.slice(0, room - 3)}...` : text;
const keepEnd = (text: string, room: number) => (text.length > room ? `...${text.slice(3 - room)}` : text);

/** The value around its span, in about `width` cells, and a line that points at the span. */
function excerpt(label: string, value: string, { start, end }: Span, width: number): [string, string] {
  const room = Math.max(24, width - label.length);
  const head = printable(value.slice(0, start));
  const marked = keepStart(printable(value.slice(start, end)), room - Math.min(head.length, 8) - 4);
  const tail = printable(value.slice(end));
  const spare = room - marked.length;
  const before = label + keepEnd(head, Math.max(4, spare >> 1, spare - tail.length));
  const after = keepStart(tail, Math.max(4, spare - (before.length - label.length)));
  return [before + marked + after, " ".repeat(widthOf(before)) + "^".repeat(Math.max(1, widthOf(marked)))];
}

/** Spans in the same stretch of a value share one excerpt. */
function renderExcerpts(terminal: Terminal, alike: Alike, settings: Settings, width: number): string[] {
  const [{ variable, severity }] = alike;
  if (variable === undefined || !Object.hasOwn(settings, variable)) return [];
  const excerpts = alike.flatMap(({ span }) =>
    span ? [excerpt(`${variable}=`, settings[variable] ?? "", span, width)] : [],
  );
  return groupAlike(excerpts, ([text]) => text).flatMap((same) => {
    const length = Math.max(...same.map(([, pointer]) => pointer.length));
    const marks = Array.from({ length }, (_, at) => (same.some(([, row]) => row[at] === "^") ? "^" : " "));
    return [same[0][0], terminal.colors[COLORS[severity]](marks.join(""))];
  });
}

const named = (noun: string, names: readonly (string | number)[]): string =>
  names.length === 0 ? "" : `${noun}${new Set(names).size > 1 ? "s" : ""} ${listed([...new Set(names)])}`;

/** Every place, with what they share said once: `tenants "a" and "b", GPUs 0 and 1`. */
function placesOf(alike: Alike): string {
  const spots = groupAlike(alike, ({ file, line, column, path, tenant }) => [
    file,
    line,
    column,
    path,
    tenant,
  ]).map((same) => {
    const [{ gpu: _, tenant, ...place }] = same;
    const gpus = same.flatMap(({ gpu }) => gpu ?? []);
    return { inFile: placeOf(place), tenant, gpus: named("GPU", gpus) };
  });
  const places = groupAlike(spots, ({ inFile, gpus }) => [inFile, gpus]).map((same) => {
    const names = same.flatMap(({ tenant }) => (tenant === undefined ? [] : quote(tenant)));
    return [same[0].inFile, named("tenant", names), same[0].gpus].filter(Boolean).join(", ");
  });
  return places.filter(Boolean).join("; ");
}

/** The last sentences that all messages share, with the space before them. Each message keeps its first. */
function sharedEnding([first = "", ...others]: readonly string[]): string {
  const endings = Array.from(first.matchAll(/[.?] (?=[A-Z(])/g), ({ index }) => first.slice(index));
  return endings.find((ending) => others.every((other) => other.endsWith(ending)))?.slice(1) ?? "";
}

/** Launch attributes and hints are arguments of calls, which no shell exports. */
const assignment = (name: string, value: string): string =>
  isVariableName(name) ? `export ${name}=${quoteForShell(value)}` : `${name}=${value}`;

/** One code's findings under one heading. Those with different messages are a list. */
function renderCode(
  terminal: Terminal,
  items: readonly Alike[],
  settings: Settings,
  fixOf: (alike: Alike) => string[],
): string[] {
  const first = items[0] as Alike;
  const [{ severity, code, message }] = first;
  const { bold, dim, [COLORS[severity]]: color } = terminal.colors;
  const heading = `${bold(color(severity))} ${dim(`[${code}]`)}`;
  const width = proseWidth(terminal, INDENT.length);
  const indented = (lines: readonly string[]) => lines.map((line) => INDENT + line);
  const excerpts = (alike: Alike, room: number) =>
    indented(renderExcerpts(terminal, alike, settings, room - INDENT.length));

  const place = placesOf(first);
  if (items.length === 1 && (first.length === 1 || widthOf(`${severity} [${code}] ${place}`) <= width)) {
    const body = [...wrap(printable(message), width), ...excerpts(first, width), ...fixOf(first)];
    return [`${heading}${place && ` ${place}`}`, ...indented(body)];
  }
  const ending = sharedEnding(items.map(([{ message }]) => message));
  const list = items.flatMap((alike) => {
    const [{ message }] = alike;
    const where = placesOf(alike);
    const own = `${where && `${where}: `}${printable(message.slice(0, message.length - ending.length))}`;
    const room = width - INDENT.length;
    const lines = [...wrap(own, room), ...excerpts(alike, room), ...fixOf(alike)];
    return lines.map((line, row) => (row === 0 ? "- " : INDENT) + line);
  });
  return [heading, ...indented([...list, ...(ending ? wrap(printable(ending.slice(1)), width) : [])])];
}

const subjectOf = ({ variable, path, tenant, fix, file, line }: Diagnostic) =>
  JSON.stringify([variable, path, tenant, fix, file, variable && line]);

/** A file has its own way to write a value, so only a setting that stands in none is given as a command. */
export function fixInWords({ variable, fix = "", range, edits }: Diagnostic): string {
  if (variable === undefined) return fix;
  if (range === undefined) return assignment(variable, fix);
  return edits === undefined
    ? `make the value ${fix}`
    : `write ${edits.map(({ text }) => text).join("")} there`;
}

/**
 * Findings, with an empty line between codes. A fix that several share is printed once, after the last.
 * @param settings The values that spans point into, by variable.
 */
export function renderDiagnostics(
  terminal: Terminal,
  diagnostics: readonly Diagnostic[],
  settings: Settings = {},
): string[] {
  const { bold, dim, green } = terminal.colors;
  const ordered = SEVERITIES.flatMap((wanted) => diagnostics.filter(({ severity }) => severity === wanted));
  const codes = groupAlike(ordered, ({ severity, code }) => [severity, code]).map((same) =>
    groupAlike(same, (one) => [one.message, one.variable, one.fix && fixInWords(one)]),
  );
  const shown = codes.filter((items) => terminal.showsBackground || !items.flat().every(isBackground));
  const lastWithFix = new Map(shown.flat(2).map((finding) => [subjectOf(finding), finding]));
  const fixOf = (alike: Alike): string[] => {
    const [{ fix }] = alike;
    if (fix === undefined || !alike.some((one) => lastWithFix.get(subjectOf(one)) === one)) return [];
    return [`${bold(green("Fix:"))} ${printable(fixInWords(alike[0]))}`];
  };
  const blocks = shown.map((items) => renderCode(terminal, items, settings, fixOf));
  const hidden = codes.length - shown.length;
  if (hidden > 0) blocks.push([dim(`Add --verbose for ${counted(hidden, "background note")}.`)]);
  return blocks.flatMap((lines, index) => (index === 0 ? lines : ["", ...lines]));
}
