import { listed, percent, printable, quote } from "../../base/text.ts";
import type { SimulatedGpu, SimulatedTenant, Simulation, Timeline } from "../../engine/predict/result.ts";
import { type Comparison, WAYS } from "../../verbs/simulate/compare.ts";
import type { Sweep, SweepPoint } from "../../verbs/simulate/sweep.ts";
import { nounOf, reasonsOf, tenantFigures, timeText } from "../../verbs/simulate/wording.ts";
import type { Terminal } from "../io.ts";
import { renderLegend } from "./chip.ts";
import { type Column, figure, renderTable } from "./table.ts";
import { renderFacts, widthOf } from "./wrap.ts";

const WIDEST_TIMELINE = 72;
const BAR_WIDTH = 24;

function figureColumns<Row>(unit: string, of: (row: Row) => SimulatedTenant): Column<Row>[] {
  return tenantFigures(unit).map(([title, cell]) => figure(title, (row) => cell(of(row))));
}

function renderWaits(terminal: Terminal, tenants: readonly SimulatedTenant[]): string[] {
  const facts = tenants.flatMap((tenant) => {
    const reasons = reasonsOf(tenant);
    return reasons.length > 0 ? [[printable(tenant.name), reasons.join("; ")] as const] : [];
  });
  const nouns = new Set(tenants.filter((tenant) => reasonsOf(tenant).length > 0).map(nounOf));
  if (facts.length === 0) return [];
  const heading = terminal.colors.bold(`A ${[...nouns].join(" or ")} waited, on average`);
  return [heading, ...renderFacts(terminal, facts, "  ")];
}

/** The mean of the buckets that each of `width` cells covers. */
function resample(buckets: readonly number[], used: number, width: number): number[] {
  return Array.from({ length: width }, (_, cell) => {
    const first = Math.floor((cell * used) / width);
    const covered = buckets.slice(first, Math.max(first + 1, Math.floor(((cell + 1) * used) / width)));
    return covered.reduce((sum, value) => sum + value, 0) / covered.length;
  });
}

/** "relativeEnergy" reads as "relative energy". */
const inWords = (name: string): string =>
  name.replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`).replace(/mhz/, "MHz");

function renderGpu(
  terminal: Terminal,
  gpu: SimulatedGpu,
  tenants: readonly SimulatedTenant[],
  unit: string,
): string[] {
  const { bold, dim, green, red } = terminal.colors;
  const paints = {
    running: { glyph: "#", color: green },
    partly: { glyph: "+", color: green },
    waiting: { glyph: "w", color: red },
    idle: { glyph: ".", color: dim },
  };
  const rows = tenants.filter((tenant) => tenant.gpu === gpu.index && tenant.timeline !== undefined);
  const labelWidth = Math.max(0, ...rows.map(({ name }) => widthOf(printable(name))));
  const width = Math.max(16, Math.min(WIDEST_TIMELINE, terminal.io.columns - labelWidth - 4));
  const draw = ({ bucketUs, waiting, running }: Timeline): string => {
    const used = Math.max(1, Math.ceil(gpu.endUs / bucketUs));
    const waits = resample(waiting, used, width);
    return resample(running, used, width)
      .map((run, cell) => {
        const busy = run >= 0.5 ? paints.running : run > 0 ? paints.partly : paints.idle;
        const { glyph, color } = (waits[cell] ?? 0) > run ? paints.waiting : busy;
        return color(glyph);
      })
      .join("");
  };
  const label = (name: string): string => `  ${name}${" ".repeat(labelWidth - widthOf(name))}  `;
  const figures = Object.entries(gpu.figures).map(
    ([name, value]) => `${inWords(name)} ${Number(value.toPrecision(3))}`,
  );
  const facts = [`${unit}s busy ${percent(gpu.utilisation)} of ${timeText(gpu.endUs)}`, ...figures];
  const heading = `${bold(`GPU ${gpu.index}`)}: ${printable(gpu.device)}, ${listed(facts)}`;
  if (rows.length === 0) return [heading];
  return [
    heading,
    ...rows.map(({ name, timeline }) => label(printable(name)) + draw(timeline as Timeline)),
    label("") + dim(`0${timeText(gpu.endUs).padStart(width - 1)}`),
    ...renderLegend(terminal, [
      [paints.running, "running"],
      [paints.partly, "running at times"],
      [paints.waiting, "mostly waiting to start"],
      [paints.idle, "idle"],
    ]),
  ];
}

/** The table of tenants, a timeline for each GPU, and why tenants waited, as blocks of lines. */
export function renderSimulation(
  terminal: Terminal,
  { gpus, tenants }: Simulation,
  unit: string,
): string[][] {
  if (tenants.length === 0) return [];
  const table = renderTable<SimulatedTenant>(
    terminal,
    [
      { title: "Tenant", cell: ({ name }) => name },
      { title: "GPU", cell: ({ gpu }) => (gpus.length > 1 ? gpu : ""), optional: true },
      figure("Requests", ({ requests }) => requests?.count ?? ""),
      figure("Launches", ({ launches, requests }) => (requests ? "" : launches)),
      ...figureColumns(unit, (tenant: SimulatedTenant) => tenant),
    ],
    tenants,
  );
  return [
    table,
    ...gpus.map((gpu) => renderGpu(terminal, gpu, tenants, unit)),
    renderWaits(terminal, tenants),
  ];
}

export function renderComparison(terminal: Terminal, comparison: Comparison, unit: string): string[] {
  const ways = WAYS.filter((way) => comparison[way] !== null);
  const rows = (comparison.shared?.tenants ?? []).flatMap((_, index) =>
    ways.map((way) => ({ way, tenant: comparison[way]?.tenants[index] as SimulatedTenant })),
  );
  if (rows.length === 0) return [];
  type Row = (typeof rows)[number];
  return renderTable<Row>(
    terminal,
    [
      { title: "Tenant", cell: ({ way, tenant }) => (way === ways[0] ? tenant.name : "") },
      { title: "Run", cell: ({ way }) => way },
      ...figureColumns(unit, ({ tenant }: Row) => tenant),
    ],
    rows,
  );
}

export function renderSweep(terminal: Terminal, { tenant: name, points }: Sweep, unit: string): string[] {
  const [first] = points;
  if (first === undefined) return [];
  const index = first.tenants.findIndex((tenant) => tenant.name === name);
  const swept = ({ tenants }: SweepPoint): SimulatedTenant => tenants[index] as SimulatedTenant;
  const p99s = points.flatMap((point) => swept(point).p99Us ?? []);
  // On a log scale, where a doubling of the least p99 is at most a quarter of the width.
  const doublings = (p99Us: number): number => Math.log2(p99Us / Math.min(...p99s));
  const cellsPerDoubling = (BAR_WIDTH - 1) / Math.max(4, doublings(Math.max(...p99s)));
  const bar = (p99Us: number | null): string =>
    p99Us === null ? "" : "#".repeat(1 + Math.round(doublings(p99Us) * cellsPerDoubling));
  const neighbours = first.tenants.flatMap((other, at) =>
    at !== index && other.launches > 0 ? [{ other, at }] : [],
  );
  return renderTable<SweepPoint>(
    terminal,
    [
      ...figureColumns(unit, swept).filter(({ title }) => title !== "Max"),
      ...neighbours.slice(0, 2).map(({ other, at }) => ({
        title: `p99 of ${quote(other.name)}`,
        cell: ({ tenants }: SweepPoint) => timeText(tenants[at]?.p99Us),
        alignRight: true,
      })),
      { title: "p99, log scale", cell: (point) => bar(swept(point).p99Us) },
    ],
    points,
  );
}
