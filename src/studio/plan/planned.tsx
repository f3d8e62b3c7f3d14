import type { JSX } from "preact";
import { counted, inMicroseconds, percent } from "../../base/text.ts";
import { formatSettings, type SettingsStyle } from "../../input/settings/write.ts";
import type { Device } from "../../model/device.ts";
import { Mask } from "../../model/mask.ts";
import type { CheckedScenario, Scenario } from "../../model/scenario.ts";
import { planningFor } from "../../verbs/plan/planning.ts";
import type { Plan, PlannedGpu, PlannedTenant } from "../../verbs/plan/result.ts";
import { rangeText, rateText } from "../../verbs/simulate/wording.ts";
import { Chip, Legend, type Look, rowOf, TenantName, tenantLook } from "../parts/chip.tsx";
import { type Choice, chosen, SelectField } from "../parts/controls.tsx";
import { Card, Copyables, figure, Table } from "../parts/layout.tsx";

export interface Planned {
  readonly plan: Plan;
  /** What was planned: as it was typed, read and checked. */
  readonly text: string;
  readonly scenario: Scenario;
  readonly checked: CheckedScenario;
}

const FORMATS: readonly Choice[] = [
  ["sh", "POSIX shell"],
  ["powershell", "PowerShell"],
  ["env", "Env file"],
  ["streams", "Calls for a stream"],
];
const UNASSIGNED: Look = { kind: "off", meaning: "unassigned" };
const OPEN: Look = { kind: "unrestricted", meaning: "open to tenants with no slice" };
const OVERLAP: Look = { kind: "overlap", meaning: "in several masks" };

const short = (value: number): number => Number(value.toFixed(1));

const gpuChoices = ({ gpus }: Plan): Choice[] =>
  gpus.map(({ index, unassignedUnits }) => [String(index), `GPU ${index}: ${unassignedUnits} unassigned`]);

/** The index of the GPU that is drawn. */
export const shownGpu = (plan: Plan): number => Number(chosen("plan.gpu", gpuChoices(plan)));

export function ChipCard({ plan, checked }: Planned): JSX.Element {
  const { planner, unit } = planningFor(checked);
  const choices = gpuChoices(plan);
  const gpu = plan.gpus[shownGpu(plan)] as PlannedGpu;
  const device = checked.devices[gpu.index] as Device;
  const owners = new Map<number, Look>();
  let leftOver = UNASSIGNED;
  for (const [index, { name, slices }] of plan.tenants.entries()) {
    const slice = slices.find((candidate) => candidate.gpu === gpu.index);
    if (slice === undefined) continue;
    if (!planner.isDivisible || checked.tenants[index]?.ask.kind === "whole") {
      leftOver = OPEN;
      continue;
    }
    const look = tenantLook(index, name);
    const bits =
      slice.mask === null ? Mask.range(owners.size, owners.size + slice.units - 1) : Mask.parse(slice.mask);
    for (const bit of bits) owners.set(bit, owners.has(bit) ? OVERLAP : look);
  }
  const title = `GPU ${gpu.index}: ${device.title ?? device.name}`;
  const rows = plan.tenants.map((tenant, index) => ({ ...tenant, index }));
  const gpusOf = ({ slices }: PlannedTenant) =>
    plan.gpus.length > 1 ? Mask.fromIndexes(slices.map((slice) => slice.gpu)).toRanges() : "";
  return (
    <Card
      title={title}
      actions={choices.length > 1 && <SelectField name="plan.gpu" label="Show" choices={choices} />}
    >
      <Chip
        label={`Who has which ${unit}s of ${title}`}
        view={planner.masks?.draw(device) ?? rowOf(device.units)}
        look={(bit) => owners.get(bit) ?? leftOver}
      />
      <Legend
        looks={[
          ...new Set(owners.values()),
          ...(gpu.unassignedUnits > 0
            ? [{ ...leftOver, meaning: `${counted(gpu.unassignedUnits, unit)} ${leftOver.meaning}` }]
            : []),
        ]}
      />
      <Table<(typeof rows)[number]>
        label="What each tenant gets"
        rows={rows}
        columns={[
          { title: "Tenant", cell: ({ index, name }) => <TenantName index={index} name={name} /> },
          { title: "GPU", cell: gpusOf, optional: true },
          figure("Asked", ({ askedUnits }) => (askedUnits === null ? "" : short(askedUnits))),
          { title: `${unit}s`, cell: ({ units }) => units, isNumber: true },
          figure("Predicted p99", ({ predictedP99Us }) =>
            predictedP99Us ? inMicroseconds(predictedP99Us) : "",
          ),
          figure("p99 range", (row) =>
            row.maxRequestsPerSecond === undefined ? "" : rangeText(row.p99RangeUs),
          ),
          figure("Most requests/s", ({ maxRequestsPerSecond }) => rateText(maxRequestsPerSecond)),
          { title: "Effective", cell: ({ effectiveUnits }) => effectiveUnits, isNumber: true },
          figure("Rounding", ({ roundingUnits: units }) =>
            units === null ? "" : `${units > 0 ? "+" : ""}${short(units)}`,
          ),
          { title: "Share", cell: ({ effectiveShare }) => percent(effectiveShare), isNumber: true },
        ]}
      />
      {rows.some(({ maxRequestsPerSecond }) => maxRequestsPerSecond !== undefined) && (
        <p class="note">
          The top of each range meets its target. It does so up to the most requests a second, while the other
          tenants stay as they are.
        </p>
      )}
    </Card>
  );
}

export function SettingsCard({ plan, checked }: Planned): JSX.Element {
  const { planner } = planningFor(checked);
  const hasVariables = plan.tenants.some(({ env }) => Object.keys(env).length > 0);
  const formats = FORMATS.filter(([format]) => hasVariables || format === "streams");
  const format = chosen("plan.format", formats);
  const linesOf = ({ env, slices }: PlannedTenant): readonly string[] =>
    format === "streams"
      ? slices.flatMap(({ controls }) => planner.describeControls(controls))
      : formatSettings(env, format as SettingsStyle);
  const items = plan.tenants
    .map((tenant) => [tenant.name, linesOf(tenant).join("\n")] as const)
    .filter(([, text]) => text !== "");
  const needsCalls =
    format !== "streams" &&
    plan.tenants.some(({ slices }) => slices.some(({ controls }) => planner.needsCalls?.(controls)));
  return (
    <Card title="Settings" actions={<SelectField name="plan.format" label="Format" choices={formats} />}>
      {items.length > 0 && <Copyables items={items} />}
      {needsCalls && (
        <p class="note">No variable can carry all of this plan. Choose “Calls for a stream” for the rest.</p>
      )}
      {items.length === 0 && !needsCalls && <p class="note">This plan needs no settings.</p>}
    </Card>
  );
}
