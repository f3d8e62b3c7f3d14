// Where things are on a timeline, in CSS pixels: the axis, a row for each tenant's launches, and then the units.
import type { RecordedUnit, Recording } from "../../engine/predict/recording.ts";
import type { SimulatedTenant } from "../../engine/predict/result.ts";
import type { Viewport } from "./viewport.ts";

export const GUTTER = 84;
export const AXIS_HEIGHT = 20;
export const LAUNCH_ROW = 18;
const MOST_LAUNCH_ROWS = 8;
const GAP = 6;
const TALLEST_FITTED_ROW = 16;
const MOST_UNITS_HEIGHT = 396;
/** In thinner lanes, a unit's row shows only who is on it. */
const THINNEST_LANE = 1.5;

/** What one timeline shows. */
export interface Run {
  readonly recording: Recording;
  readonly tenants: readonly SimulatedTenant[];
}

export interface Rows {
  /** The tenants that get a row. */
  readonly launching: readonly number[];
  /** By name, which puts an engine's units together. */
  readonly units: readonly RecordedUnit[];
  readonly unitsTop: number;
  readonly unitsHeight: number;
}

/** A part that all names begin with, such as the only die, tells no row from another. */
function withShortNames(units: readonly RecordedUnit[]): readonly RecordedUnit[] {
  const [start] = /^[^,]+, /.exec(units[0]?.name ?? "") ?? [];
  if (start === undefined || !units.every(({ name }) => name.startsWith(start))) return units;
  return withShortNames(units.map((unit) => ({ ...unit, name: unit.name.slice(start.length) })));
}

export function rowsOf({ recording, tenants }: Run): Rows {
  const { compare } = new Intl.Collator("en", { numeric: true });
  const launching = [...tenants.keys()]
    .filter((tenant) => recording.launches[tenant]?.endUs.length)
    .slice(0, MOST_LAUNCH_ROWS);
  return {
    launching,
    units: withShortNames(recording.units).toSorted((a, b) => compare(a.name, b.name)),
    unitsTop: AXIS_HEIGHT + launching.length * LAUNCH_ROW + GAP,
    unitsHeight: Math.min(MOST_UNITS_HEIGHT, recording.units.length * TALLEST_FITTED_ROW),
  };
}

export interface Scene extends Run, Rows {
  readonly view: Viewport;
  readonly width: number;
}

export const rowHeight = ({ unitsHeight, units, view }: Scene): number =>
  (unitsHeight * view.stretch) / units.length;

export const rowTop = (scene: Scene, row: number): number =>
  scene.unitsTop + (row - scene.view.top * scene.units.length) * rowHeight(scene);

/** With a fraction, which tells the lane. */
export const rowAt = (scene: Scene, y: number): number => (y - rowTop(scene, 0)) / rowHeight(scene);

export const showsLanes = (scene: Scene, { lanes }: RecordedUnit): boolean =>
  rowHeight(scene) / (lanes.length - 1) >= THINNEST_LANE;

export const xOf = ({ view, width }: Scene, timeUs: number): number =>
  GUTTER + ((timeUs - view.fromUs) / (view.toUs - view.fromUs)) * (width - GUTTER);

export const timeAt = ({ view, width }: Scene, x: number): number =>
  view.fromUs + ((x - GUTTER) / (width - GUTTER)) * (view.toUs - view.fromUs);

/** The first entry from `first` that ends after `timeUs`, or `end`. It is quickest when that is near. */
export function firstAfter(endsUs: Float64Array, first: number, end: number, timeUs: number): number {
  let low = first;
  let high = first;
  for (let stride = 1; high < end && (endsUs[high] as number) <= timeUs; stride *= 2) {
    low = high + 1;
    high += stride;
  }
  high = Math.min(high, end);
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((endsUs[middle] as number) <= timeUs) low = middle + 1;
    else high = middle;
  }
  return low;
}
