import { counted, inBytes, inMicroseconds, percent, printable } from "../../base/text.ts";
import { takenBy } from "../../engine/allocate/books.ts";
import { quoteForShell } from "../../input/settings/write.ts";
import type { Device } from "../../model/device.ts";
import { Mask } from "../../model/mask.ts";
import type { CheckedScenario, CheckedTenant } from "../../model/scenario.ts";
import type { LeasedSlice } from "../../model/slice.ts";
import { runCommands } from "../../verbs/plan/commands.ts";
import { type Planning, planningFor } from "../../verbs/plan/planning.ts";
import type { Plan, PlannedGpu, PlannedTenant } from "../../verbs/plan/result.ts";
import { rangeText, rateText } from "../../verbs/simulate/wording.ts";
import type { Terminal } from "../io.ts";
import { foldAlike, OWNER_KEYS, ownerColor, type Paint, renderChip } from "./chip.ts";
import { figure, renderTable } from "./table.ts";

const UNASSIGNED = ".";
const HELD = "#";
const OVERLAP = "*";

interface Row extends PlannedTenant {
  readonly ask: CheckedTenant["ask"];
  /** Stands for it in the picture. Empty if it has no slice to draw. */
  readonly key: string;
  readonly color: (text: string) => string;
}

/** Keys repeat once there are more tenants than keys, but not on one GPU while any is left there. */
function withKeys(terminal: Terminal, plan: Plan, scenario: CheckedScenario): Row[] {
  const used = plan.gpus.map(() => new Set<string>());
  return plan.tenants.map((tenant, index) => {
    const { ask } = scenario.tenants[index] as CheckedTenant;
    const candidates = [...(OWNER_KEYS + OWNER_KEYS).slice(index % OWNER_KEYS.length)];
    const free = candidates.find((key) => tenant.slices.every(({ gpu }) => !used[gpu]?.has(key)));
    const key = ask.kind === "whole" || tenant.mask === null ? "" : (free ?? "+");
    for (const { gpu } of tenant.slices) used[gpu]?.add(key);
    return { ...tenant, ask, key, color: ownerColor(terminal, index) };
  });
}

const short = (value: number): number => Number(value.toFixed(1));

function askText({ ask, askedUnits }: Row): string {
  if (ask.kind === "share")
    return percent(ask.fraction) + (askedUnits === null ? "" : ` = ${short(askedUnits)}`);
  if (ask.kind === "target") return `p99 ${inMicroseconds(ask.p99Us)}`;
  return ask.kind === "units" ? String(ask.units) : ask.kind;
}

function roundingText({ roundingUnits }: Row): string {
  if (roundingUnits === null) return "";
  return roundingUnits > 0 ? `+${short(roundingUnits)}` : String(short(roundingUnits));
}

function renderTenants(terminal: Terminal, plan: Plan, rows: readonly Row[], unit: string): string[] {
  const gpusOf = (row: Row): string => Mask.fromIndexes(row.slices.map(({ gpu }) => gpu)).toRanges();
  return renderTable<Row>(
    terminal,
    [
      { title: "", cell: (row) => row.key, color: (row) => row.color, optional: true },
      { title: "Tenant", cell: (row) => row.name },
      { title: "GPU", cell: (row) => (plan.gpus.length > 1 ? gpusOf(row) : ""), optional: true },
      { title: "Asked", cell: askText, alignRight: true },
      { title: `${unit}s`, cell: (row) => row.units, alignRight: true },
      { title: "Effective", cell: (row) => row.effectiveUnits, alignRight: true },
      { title: "Share", cell: (row) => percent(row.effectiveShare), alignRight: true },
      figure("Predicted p99", ({ predictedP99Us }) => (predictedP99Us ? inMicroseconds(predictedP99Us) : "")),
      figure("p99 range", (row) => (row.maxRequestsPerSecond === undefined ? "" : rangeText(row.p99RangeUs))),
      figure("Most requests/s", (row) => rateText(row.maxRequestsPerSecond)),
      figure("Rounding", roundingText),
      figure("Memory", (row) => (row.memoryBytes > 0 ? inBytes(row.memoryBytes) : "")),
    ],
    rows,
  );
}

function renderGpu(
  terminal: Terminal,
  { planner, unit }: Planning,
  gpu: PlannedGpu,
  device: Device,
  rows: readonly Row[],
  held: readonly LeasedSlice[],
): string[] {
  const owners = new Map<number, Paint>();
  const overlap = { glyph: OVERLAP, color: terminal.colors.red };
  for (const { key, color, slices } of rows) {
    const mask = key === "" ? undefined : slices.find((slice) => slice.gpu === gpu.index)?.mask;
    for (const bit of Mask.parse(mask ?? ""))
      owners.set(bit, owners.has(bit) ? overlap : { glyph: key, color });
  }
  const others = held.filter((slice) => slice.gpu === gpu.index);
  const taken = others.length > 0 ? takenBy(device, others, Mask.fromIndexes([...owners.keys()])) : [];
  for (const bit of taken) if (!owners.has(bit)) owners.set(bit, { glyph: HELD, color: terminal.colors.dim });
  const title = printable(device.title ?? device.name);
  const size =
    counted(gpu.units, unit) + (gpu.effectiveUnits < gpu.units ? `, ${gpu.effectiveUnits} effective` : "");
  if (planner.masks === undefined) return [`${title}, ${size}`];
  if (owners.size === 0) return [`${title}, ${size}, no slices`];
  const overlaps = [...owners.values()].some(({ glyph }) => glyph === OVERLAP);
  const spare = gpu.unassignedUnits > 0 ? `, ${gpu.unassignedUnits} unassigned (${UNASSIGNED})` : "";
  const shared = overlaps ? `, some shared (${OVERLAP})` : "";
  const unassigned = { glyph: UNASSIGNED, color: terminal.colors.dim };
  return [
    `${title}, ${size}${spare}${shared}${others.length > 0 ? `, some held (${HELD})` : ""}`,
    ...renderChip(terminal, planner.masks.draw(device), (bit) => owners.get(bit) ?? unassigned, true),
  ];
}

function settingsText({ env }: Row): string {
  const settings = Object.entries(env).map(([name, value]) => `${name}=${quoteForShell(value)}`);
  return settings.join(" ");
}

/** The table of tenants, a picture of each GPU, and the settings, as blocks of lines. */
export function renderPlan(
  terminal: Terminal,
  plan: Plan,
  scenario: CheckedScenario,
  only?: string,
  visible?: readonly number[],
): string[][] {
  if (plan.tenants.length === 0) return [];
  const planning = planningFor(scenario);
  const { summariseControls } = planning.planner;
  const rows = withKeys(terminal, plan, scenario);
  const shown = rows.filter(({ name }) => only === undefined || name === only);
  const leasable = shown.filter(({ ask }) => ask.kind !== "whole" && planning.planner.isDivisible);
  const pictures = plan.gpus.map((gpu) =>
    renderGpu(terminal, planning, gpu, scenario.devices[gpu.index] as Device, rows, scenario.held),
  );
  return [
    renderTenants(terminal, plan, shown, planning.unit),
    ...foldAlike("GPU", pictures).map(({ title, item: [heading, ...picture] }) => [
      `${terminal.colors.bold(title)}: ${heading}`,
      ...picture,
    ]),
    renderTable(
      terminal,
      [
        { title: "Tenant", cell: (row) => row.name },
        { title: "Stream", cell: (row) => summariseControls?.(row.controls) ?? "", optional: true },
        { title: summariseControls ? "Process" : "Settings", cell: settingsText, optional: true },
      ],
      shown,
    ),
    leasable.length > 0
      ? [
          "coremask apply books all of these slices at once. These commands each lease one:",
          ...runCommands(planning.planner, plan, leasable, visible).map((line) => `  ${line}`),
        ]
      : [],
  ];
}
