import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { inMicroseconds } from "../../base/text.ts";
import type { Recording } from "../../engine/predict/recording.ts";
import { type OpenClDevice, usableSteps } from "../../vendors/opencl/device.ts";
import { cycleEnergies } from "../../vendors/opencl/simulate/energy.ts";
import { type Axis, type Band, Chart, type Plot } from "../parts/chart.tsx";

export interface PhoneRun {
  readonly device: OpenClDevice;
  readonly recording: Recording;
  readonly endUs: number;
  readonly firstHint: string;
  readonly deadlineUs: number;
}

function plotsOf({ device, recording, endUs, firstHint, deadlineUs }: PhoneRun): [string, Plot][] {
  const { marks, launches } = recording;
  const lastUs = recording.cutAtUs ?? endUs;
  const x: Axis = { label: "Time", isUnlabelled: true, format: inMicroseconds, range: [0, lastUs] };
  const bands: Band[] = [
    { from: 0, label: firstHint },
    ...marks
      .filter(({ value, tenant }) => value === undefined && tenant === 0)
      .map(({ name, atUs }) => ({ from: atUs, label: name.replace("perfHint ", "") })),
  ];
  const changes = marks.filter(({ value }) => value !== undefined);
  const timesUs = [...changes.map(({ atUs }) => atUs), lastUs];
  const clocks = [...changes, ...changes.slice(-1)].map(({ value }) => value ?? null);
  const steps = usableSteps(device);
  const energies = cycleEnergies(steps);
  const { submitUs = [], endUs: endsUs = [] } = launches[0] ?? {};
  const latenciesUs = Array.from(submitUs, (atUs, index) => (endsUs[index] as number) - atUs);
  const common = { x, bands, height: 170 };
  const stepped = (label: string, color: string, values: (number | null)[]) => ({
    ...common,
    xValues: timesUs,
    lines: [{ label, color, values, isStepped: true }],
  });
  const highestUs = latenciesUs.reduce((most, latency) => Math.max(most, latency), deadlineUs);
  return [
    [
      "The clock over time",
      {
        ...stepped("Clock", "--accent", clocks),
        y: { label: "Clock, MHz", format: String, range: [0, 1.1 * (steps.at(-1)?.mhz ?? 1)] },
      },
    ],
    [
      "Each frame's latency",
      {
        ...common,
        y: { label: "Latency", format: inMicroseconds, range: [0, 1.1 * highestUs] },
        xValues: Array.from(submitUs),
        lines: [
          { label: "Frame", color: "--tenant-6", values: latenciesUs, isStepped: true },
          { label: "Deadline", color: "--dim", style: "dashed", values: latenciesUs.map(() => deadlineUs) },
        ],
      },
    ],
    [
      "The energy that the same work takes, over time",
      {
        ...stepped(
          "Energy for the same work",
          "--good",
          clocks.map((mhz) => energies[steps.findIndex((step) => step.mhz === mhz)] ?? null),
        ),
        y: { label: "Relative energy", format: (energy) => energy.toFixed(2), range: [0, 1.1] },
      },
    ],
  ];
}

export function PhoneCharts({ run }: { run: PhoneRun }): JSX.Element {
  const plots = useMemo(() => plotsOf(run), [run]);
  return (
    <>
      {plots.map(([label, plot]) => (
        <Chart key={label} label={label} plot={plot} />
      ))}
    </>
  );
}
