// Blocks are written straight into pixels. The cost follows the canvas's size, however many there are.
import type { Intervals, RecordedUnit } from "../../engine/predict/recording.ts";
import {
  AXIS_HEIGHT,
  firstAfter,
  LAUNCH_ROW,
  rowAt,
  rowHeight,
  rowTop,
  type Scene,
  showsLanes,
} from "./geometry.ts";

/** Colours as an `ImageData`'s words hold them. */
export interface Inks {
  readonly idle: number;
  readonly waiting: number;
  readonly tenants: readonly number[];
}

/** A bar this wide gives up a pixel, to stand apart from the next. */
const PARTED_PIXELS = 4;

type Bars = Pick<Intervals, "startUs" | "endUs">;

class Raster {
  readonly #scene: Scene;
  readonly #inks: Inks;
  readonly #pixels: Uint32Array;
  readonly #line: Uint32Array;
  readonly #ratio: number;

  constructor(scene: Scene, inks: Inks, image: ImageData, ratio: number) {
    this.#scene = scene;
    this.#inks = inks;
    this.#pixels = new Uint32Array(image.data.buffer).fill(0);
    this.#line = new Uint32Array(image.width);
    this.#ratio = ratio;
  }

  /** @param ink One for all bars, or the tenant of each. */
  #addBars({ startUs, endUs }: Bars, first: number, end: number, ink: number | Uint16Array): void {
    const line = this.#line;
    const { fromUs, toUs } = this.#scene.view;
    const { tenants } = this.#inks;
    const scale = line.length / (toUs - fromUs);
    let at = firstAfter(endUs, first, end, fromUs);
    while (at < end && (startUs[at] as number) < toUs) {
      const left = Math.max(0, Math.floor(((startUs[at] as number) - fromUs) * scale));
      const right = Math.min(
        line.length,
        Math.max(left + 1, Math.floor(((endUs[at] as number) - fromUs) * scale)),
      );
      const colour =
        typeof ink === "number" ? ink : (tenants[(ink[at] as number) % tenants.length] as number);
      if (right - left === 1) line[left] = colour;
      else line.fill(colour, left, right - left >= PARTED_PIXELS && right < line.length ? right - 1 : right);
      at = firstAfter(endUs, at + 1, end, fromUs + right / scale);
    }
  }

  /** Copies the line to the rows between two heights, leaving out those above `limit`. */
  #stamp(top: number, bottom: number, limit = 0, gap = 0): void {
    const { length } = this.#line;
    const [first, last, least] = [top, bottom, limit].map((y) => Math.round(y * this.#ratio)) as [
      number,
      number,
      number,
    ];
    const end = Math.min(this.#pixels.length / length, last - gap);
    for (let y = Math.max(least, first); y < end; y++) this.#pixels.set(this.#line, y * length);
  }

  launches(): void {
    const { launching, recording } = this.#scene;
    const { tenants, waiting } = this.#inks;
    for (const [row, tenant] of launching.entries()) {
      const launches = recording.launches[tenant];
      if (launches === undefined) continue;
      const { length } = launches.endUs;
      const ink = tenants[tenant % tenants.length] as number;
      const top = AXIS_HEIGHT + row * LAUNCH_ROW;
      this.#line.fill(0);
      this.#addBars(launches, 0, length, ink);
      this.#stamp(top + 2, top + LAUNCH_ROW - 2);
      this.#line.fill(0);
      this.#addBars({ startUs: launches.submitUs, endUs: launches.startUs }, 0, length, waiting);
      this.#addBars(launches, 0, length, ink);
      this.#stamp(top + LAUNCH_ROW / 2 - 1, top + LAUNCH_ROW / 2 + 1);
    }
  }

  #unit(unit: RecordedUnit, top: number, height: number): void {
    const { recording, unitsTop } = this.#scene;
    const { blocks, spells } = recording;
    const gapIn = (room: number): number => (room * this.#ratio >= PARTED_PIXELS ? 1 : 0);
    if (unit.lanes.length > 1 && showsLanes(this.#scene, unit)) {
      const laneHeight = height / (unit.lanes.length - 1);
      for (let lane = 0; lane < unit.lanes.length - 1; lane++) {
        const y = top + lane * laneHeight;
        if (y + laneHeight < unitsTop || y > unitsTop + this.#scene.unitsHeight) continue;
        this.#line.fill(this.#inks.idle);
        this.#addBars(blocks, unit.lanes[lane] as number, unit.lanes[lane + 1] as number, blocks.tenant);
        const isLast = lane === unit.lanes.length - 2;
        this.#stamp(
          y,
          y + laneHeight,
          unitsTop,
          gapIn(laneHeight) + (isLast && lane > 0 ? gapIn(height / 4) : 0),
        );
      }
      return;
    }
    // The briefest tenant comes last, and so is never hidden.
    this.#line.fill(this.#inks.idle);
    for (let track = 1; track < unit.tenants.length; track++)
      this.#addBars(spells, unit.tenants[track - 1] as number, unit.tenants[track] as number, spells.tenant);
    this.#stamp(top, top + height, unitsTop, gapIn(height));
  }

  units(): void {
    const scene = this.#scene;
    const end = Math.min(scene.units.length, rowAt(scene, scene.unitsTop + scene.unitsHeight));
    for (let row = Math.max(0, Math.floor(rowAt(scene, scene.unitsTop))); row < end; row++)
      this.#unit(scene.units[row] as RecordedUnit, rowTop(scene, row), rowHeight(scene));
  }
}

/** @param image Of the plot, to the right of the gutter. */
export function rasterise(scene: Scene, inks: Inks, image: ImageData, ratio: number): void {
  const raster = new Raster(scene, inks, image, ratio);
  raster.launches();
  raster.units();
}
