import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import { cssValue, isDark } from "./theme.ts";
import { useWidth } from "./width.ts";

export interface Line {
  readonly label: string;
  /** A property of the style sheet, such as `--accent`. */
  readonly color: string;
  /** One for each x; null is a gap. */
  readonly values: readonly (number | null)[];
  /** The space between two `edge` lines is shaded. The upper one comes first. */
  readonly style?: "solid" | "dashed" | "dotted" | "points" | "edge";
  readonly isStepped?: boolean;
  readonly spansGaps?: boolean;
}

export interface Axis {
  readonly label: string;
  readonly format: (value: number) => string;
  /** For an axis whose values say what it is. */
  readonly isUnlabelled?: boolean;
  readonly isLogarithmic?: boolean;
  /** For an axis of counts, whose ticks are whole. */
  readonly isWhole?: boolean;
  readonly range?: readonly [number, number];
}

/** A named stretch of the x axis, up to the next. */
export interface Band {
  readonly from: number;
  readonly label: string;
}

/** A new object draws the chart anew, so keep it in `useMemo`. */
export interface Plot {
  readonly x: Axis;
  readonly y: Axis;
  /** In rising order. */
  readonly xValues: readonly number[];
  readonly lines: readonly Line[];
  readonly bands?: readonly Band[];
  readonly height?: number;
}

const DASHES: Readonly<Record<string, readonly number[]>> = { dashed: [6, 4], dotted: [2, 3] };
/** A piece of the line, as a CSS background. */
function swatchOf({ color, style = "solid" }: Line): string {
  if (style === "points") return `radial-gradient(circle, var(${color}) 4.5px, #0000 5px)`;
  if (style === "edge") return `color-mix(in srgb, var(${color}) 30%, #0000)`;
  const [on = 1, off = 0] = DASHES[style] ?? [];
  return `repeating-linear-gradient(90deg, var(${color}) 0 ${on}px, #0000 0 ${on + off}px) center / 100% 2px no-repeat`;
}

/** 1, 2, 5, 10 and so on, from a thousandth. */
const ROUND = Array.from({ length: 18 }, (_, power) =>
  [1, 2, 5].map((step) => Number(`${step}e${power - 3}`)),
).flat();

/** Leaves room, so that no line lies on an edge. */
const roundRange: uPlot.Range.Function = (_, least, most) => [
  ROUND.findLast((value) => value < least * 0.95) ?? least,
  ROUND.find((value) => value > most * 1.05) ?? most,
];

function roundTicks(_: uPlot, __: number, least: number, most: number): number[] {
  const ticks = ROUND.filter((value) => value >= least && value <= most);
  return ticks.length > 8 ? ticks.filter((value) => ROUND.indexOf(value) % 3 === 0) : ticks;
}

function drawBands(chart: uPlot, bands: readonly Band[]): void {
  const { ctx, bbox } = chart;
  const edges = [...bands.map(({ from }) => chart.valToPos(from, "x", true)), bbox.left + bbox.width];
  ctx.save();
  ctx.font = `600 ${12 * devicePixelRatio}px ${cssValue("--sans")}`;
  ctx.textAlign = "center";
  ctx.textBaseline = "bottom";
  for (const [index, { label }] of bands.entries()) {
    const [left = 0, right = 0] = edges.slice(index);
    ctx.fillStyle = cssValue(index % 2 === 0 ? "--card" : "--well");
    ctx.fillRect(left, bbox.top, right - left, bbox.height);
    ctx.fillStyle = cssValue("--dim");
    if (ctx.measureText(label).width < right - left) ctx.fillText(label, (left + right) / 2, bbox.top - 2);
  }
  ctx.restore();
}

function optionsOf({ x, y, xValues, lines, bands = [], height = 240 }: Plot, width: number): uPlot.Options {
  const font = `12px ${cssValue("--sans")}`;
  const grid = { stroke: cssValue("--line"), width: 1 };
  const axis = ({ label, format, isLogarithmic, isWhole }: Axis): uPlot.Axis => ({
    ...(isLogarithmic && { splits: roundTicks, filter: (_, ticks) => ticks }),
    ...(isWhole && { incrs: ROUND.filter(Number.isInteger) }),
    label,
    font,
    labelFont: font,
    labelSize: 18,
    stroke: cssValue("--dim"),
    grid,
    ticks: { show: false },
    values: (_, splits) => splits.map((value) => (value === 0 ? "0" : format(value))),
  });
  const scale = ({ isLogarithmic, range }: Axis): uPlot.Scale => ({
    time: false,
    distr: isLogarithmic ? 3 : 1,
    range: isLogarithmic ? roundRange : range && [...range],
  });
  const shown =
    ({ format }: Axis) =>
    (_: uPlot, value: number | null) =>
      value === null ? "–" : format(value);
  const series = lines.map(
    ({ label, color, style = "solid", isStepped, spansGaps }): uPlot.Series => ({
      label,
      stroke: cssValue(color),
      width: style === "edge" ? 0.5 : 2,
      value: shown(y),
      spanGaps: spansGaps,
      dash: DASHES[style]?.map((length) => length * devicePixelRatio),
      paths:
        style === "points"
          ? () => null
          : isStepped
            ? uPlot.paths.stepped?.({ align: 1 })
            : uPlot.paths.linear?.(),
      points: {
        show: style === "points",
        size: 11,
        fill: cssValue(color),
        stroke: cssValue("--card"),
        width: 2,
      },
    }),
  );
  const upper = lines.findIndex(({ style }) => style === "edge");
  const shade = lines[upper]?.color;
  return {
    width,
    height,
    bands: shade
      ? [{ series: [upper + 1, upper + 2], fill: `color-mix(in srgb, ${cssValue(shade)} 25%, #0000)` }]
      : [],
    padding: [bands.length > 0 ? 20 : 10, 18, 0, 0],
    legend: { markers: { width: 0, fill: (_, index) => swatchOf(lines[index - 1] as Line) } },
    hooks: { drawClear: [(chart) => drawBands(chart, bands)] },
    cursor: {
      drag: { x: false, y: false },
      y: false,
      // A step holds until the next one, even where that is nearer to the pointer.
      dataIdx: (_, __, nearest, at) =>
        lines.some(({ isStepped }) => isStepped)
          ? Math.max(
              0,
              xValues.findLastIndex((x) => x <= at),
            )
          : nearest,
    },
    scales: { x: scale(x), y: scale(y) },
    axes: [
      { ...axis(x), size: 26, space: 70, label: x.isUnlabelled ? undefined : x.label },
      { ...axis(y), size: 62 },
    ],
    series: [{ label: x.label, value: shown(x) }, ...series],
  };
}

/** @param props.label What it shows, for those who cannot see it. */
export function Chart({ label, plot }: { label: string; plot: Plot }): JSX.Element {
  const holder = useRef<HTMLElement>(null);
  const width = useWidth(holder);
  useLayoutEffect(() => {
    if (width === 0) return;
    const element = holder.current as HTMLElement;
    const data = [plot.xValues, ...plot.lines.map(({ values }) => values)] as unknown as uPlot.AlignedData;
    const chart = new uPlot(optionsOf(plot, width), data, element);
    // Its legend is laid out as a table, but is none.
    element.querySelector("table")?.setAttribute("role", "presentation");
    return () => chart.destroy();
  }, [plot, width, isDark.value]);
  return <figure class="chart" aria-label={label} ref={holder} />;
}
