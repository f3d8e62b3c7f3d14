import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import { cssValue, isDark } from "./theme.ts";

export interface Line {
  readonly label: string;
  /** A property of the style sheet, such as `--accent`. */
  readonly color: string;
  /** One for each x; null is a gap. */
  readonly values: readonly (number | null)[];
  readonly style?: "solid" | "dashed" | "points";
  readonly isStepped?: boolean;
  readonly spansGaps?: boolean;
}

export interface Axis {
  readonly label: string;
  readonly format: (value: number) => string;
  readonly isLogarithmic?: boolean;
  readonly range?: readonly [number, number];
}

/** A new object draws the chart anew, so keep it in `useMemo`. */
export interface Plot {
  readonly x: Axis;
  readonly y: Axis;
  /** In rising order. */
  readonly xValues: readonly number[];
  readonly lines: readonly Line[];
  readonly height?: number;
}

function optionsOf({ x, y, lines, height = 240 }: Plot, width: number): uPlot.Options {
  const font = `12px ${cssValue("--sans")}`;
  const grid = { stroke: cssValue("--line"), width: 1 };
  const axis = ({ label, format }: Axis): uPlot.Axis => ({
    label,
    font,
    labelFont: font,
    labelSize: 18,
    stroke: cssValue("--dim"),
    grid,
    ticks: { show: false },
    values: (_, splits) => splits.map((value) => (value === null ? null : format(value))),
  });
  const scale = ({ isLogarithmic, range }: Axis): uPlot.Scale => ({
    time: false,
    distr: isLogarithmic ? 3 : 1,
    range: range && [...range],
  });
  const shown =
    ({ format }: Axis) =>
    (_: uPlot, value: number | null) =>
      value === null ? "–" : format(value);
  const series = lines.map(
    ({ label, color, style = "solid", isStepped, spansGaps }): uPlot.Series => ({
      label,
      stroke: cssValue(color),
      width: 2,
      value: shown(y),
      spanGaps: spansGaps,
      dash: style === "dashed" ? [4, 3].map((length) => length * devicePixelRatio) : undefined,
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
  return {
    width,
    height,
    padding: [10, 18, 0, 0],
    cursor: { drag: { x: false, y: false }, y: false },
    scales: { x: scale(x), y: scale(y) },
    axes: [
      { ...axis(x), size: 26, space: 60 },
      { ...axis(y), size: 54 },
    ],
    series: [{ label: x.label, value: shown(x) }, ...series],
  };
}

/** @param props.label What it shows, for those who cannot see it. */
export function Chart({ label, plot }: { label: string; plot: Plot }): JSX.Element {
  const holder = useRef<HTMLElement>(null);
  useLayoutEffect(() => {
    const element = holder.current as HTMLElement;
    const data = [plot.xValues, ...plot.lines.map(({ values }) => values)] as unknown as uPlot.AlignedData;
    const chart = new uPlot(optionsOf(plot, element.clientWidth), data, element);
    // Its legend is laid out as a table, but is none.
    element.querySelector("table")?.setAttribute("role", "presentation");
    const observer = new ResizeObserver(() =>
      requestAnimationFrame(
        () =>
          element.clientWidth !== chart.width &&
          chart.setSize({ width: element.clientWidth, height: chart.height }),
      ),
    );
    observer.observe(element);
    return () => {
      observer.disconnect();
      chart.destroy();
    };
  }, [plot, isDark.value]);
  return <figure class="chart" aria-label={label} ref={holder} />;
}
