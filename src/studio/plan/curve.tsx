import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import { percent } from "../../base/text.ts";
import type { Device } from "../../device/device.ts";
import { vendorOf } from "../../vendors/registry.ts";
import { useJob } from "../outcome.ts";
import { Chart, type Line, type Plot } from "../parts/chart.tsx";
import { tenantColor } from "../parts/chip.tsx";
import { Card } from "../parts/layout.tsx";
import { worker } from "../worker.ts";
import type { Planned } from "./planned.tsx";

const MOST_POINTS = 8;

export function CurveCard({ plan, checked: { devices, controls } }: Planned): JSX.Element | null {
  const device = devices[0] as Device;
  const host = { device, ...controls };
  const points = useJob(() => worker().speedCurve(host), [JSON.stringify(host)]).outcome?.value;
  const { unit } = vendorOf(device);
  const plot = useMemo((): Plot | undefined => {
    if (points?.length !== device.units) return undefined;
    const consecutive = points.map((point) => point.consecutive);
    const tenants = plan.tenants.slice(0, MOST_POINTS).map(
      ({ name, units, effectiveShare }, index): Line => ({
        label: name,
        color: tenantColor(index),
        style: "points",
        values: points.map((point) => (point.units === units ? effectiveShare : null)),
      }),
    );
    const naive: Line = {
      label: "Consecutive bits",
      color: "--dim",
      style: "dashed",
      spansGaps: true,
      values: consecutive,
    };
    return {
      x: { label: `${unit}s in the slice`, format: String, range: [0, device.units] },
      y: { label: "Speed", format: percent, range: [0, 1] },
      xValues: points.map(({ units }) => units),
      lines: [
        {
          label: "Best slice",
          color: "--text",
          isStepped: true,
          values: points.map(({ planned }) => planned),
        },
        ...(consecutive.some((speed) => speed !== null) ? [naive] : []),
        ...tenants,
      ],
    };
  }, [points, plan, device, unit]);
  if (plot === undefined) return null;
  return (
    <Card title="Speed against slice size">
      <Chart label={`The speed of a slice of each size on ${device.title ?? device.name}`} plot={plot} />
      <p class="note">
        For a large compute-bound kernel, as a part of the unmasked speed. Where a line is flat or falls, more{" "}
        {unit}s buy nothing.
      </p>
    </Card>
  );
}
