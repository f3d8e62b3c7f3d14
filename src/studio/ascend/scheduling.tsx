import type { JSX } from "preact";
import { groupAlike } from "../../base/values.ts";
import type { Scenario } from "../../model/scenario.ts";
import type { AscendDevice } from "../../vendors/ascend/device.ts";
import { timeText } from "../../verbs/simulate/wording.ts";
import { useJob } from "../outcome.ts";
import { type Choice, given, SelectField, TextField } from "../parts/controls.tsx";
import { Findings } from "../parts/findings.tsx";
import { Card } from "../parts/layout.tsx";
import { field, numberOrText } from "../state.ts";
import { type Pane, Timelines } from "../timeline/timelines.tsx";
import { worker } from "../worker.ts";

const MODES = ["Common mode", "Batch mode"] as const;
const BARRIERS: readonly Choice[] = [
  ["true", "has SyncAll"],
  ["false", "none"],
];
const STREAMS = [
  { name: "attention", blockUs: 120 },
  { name: "experts", blockUs: 200 },
];

function twoStreams(device: string, blocks: unknown, barrier: boolean, schemMode: number): Scenario {
  const tenants = STREAMS.map(({ name, blockUs }) => ({
    name,
    kernels: [{ blocks, blockUs, barrier, schemMode, everyUs: 400, count: 3 }],
  }));
  return { device, tenants } as Scenario;
}

/** The same two streams under each `schemMode`. Once the form has batch mode, common mode no longer applies. */
export function SchedulingCard({ device, isBatch }: { device: AscendDevice; isBatch: boolean }): JSX.Element {
  const isShown = (mode: number): boolean => mode === 1 || !isBatch;
  const usualBlocks = Math.ceil((device.units * 2) / 3);
  const blocks = numberOrText(field("ascend.streamBlocks").trim() || String(usualBlocks));
  const job = useJob(
    async (options) => {
      const barrier = given("ascend.streamBarrier", "the barrier", BARRIERS) === "true";
      return Promise.all(
        MODES.map((_, mode) =>
          worker().simulate(twoStreams(device.name, blocks, barrier, mode), { ...options, record: true }),
        ),
      );
    },
    [device, blocks, field("ascend.streamBarrier")],
  );
  const runs = job.outcome?.value ?? [];
  const panes = runs.flatMap(({ gpus: [gpu], tenants, diagnostics }, mode): Pane[] => {
    if (gpu?.recording === undefined || !isShown(mode)) return [];
    const label = MODES[mode] as string;
    const isStuck = diagnostics.some(({ code }) => code === "deadlock");
    const heading = (
      <>
        <h3>{label}</h3>
        <span class={isStuck ? "verdict error" : "verdict"}>
          {isStuck ? "Deadlock: given up after" : "Done in"} {timeText(gpu.endUs)}
        </span>
      </>
    );
    return [{ label, heading, tenants, recording: gpu.recording, endUs: gpu.endUs }];
  });
  const found = runs.flatMap(({ diagnostics }, mode) =>
    diagnostics
      // A deadlock also leaves its streams behind their arrivals, which no lower rate would mend.
      .filter(({ code }) => code !== "overloaded" || !diagnostics.some((other) => other.code === "deadlock"))
      .filter(({ severity, code }) => isShown(mode) && severity !== "info" && code !== "launch-timeout")
      .map((finding) => ({ finding, mode })),
  );
  // What both streams or both modes find is said once.
  const findings = groupAlike(found, ({ finding }) => finding.message).map(
    ([{ finding, mode }, ...others]) =>
      others.some((other) => other.mode !== mode)
        ? finding
        : { ...finding, message: `${MODES[mode]}: ${finding.message}` },
  );
  const limits = runs[0]?.diagnostics.filter(({ code }) => code === "model-limits") ?? [];
  const shown = job.outcome?.problems ?? [...findings, ...limits];
  const actions = (
    <>
      <TextField name="ascend.streamBlocks" label="Blocks" hint={String(usualBlocks)} isNumber />
      <SelectField name="ascend.streamBarrier" label="Barrier" choices={BARRIERS} isInput />
    </>
  );
  // A deadlock lasts until the timeout, which would leave the other run too small to see.
  const openingUs = Math.min(...panes.map(({ endUs }) => endUs)) * 1.1;
  return (
    <Card title={`Two streams: ${isBatch ? "" : "common against "}batch scheduling`} actions={actions}>
      <p class="note">
        Two streams launch a kernel of this many blocks at the same moment, three times over.
      </p>
      {panes.length > 0 && <Timelines name="ascend.window" panes={panes} openingUs={openingUs} />}
      {job.outcome === undefined && <p class="empty">Simulating…</p>}
      <Findings diagnostics={shown.map(({ severity, code, message }) => ({ severity, code, message }))} />
    </Card>
  );
}
