import type { RecordedUnit } from "../../engine/predict/recording.ts";
import { TENANT_COLORS, tenantColor, tenantLook } from "../parts/chip.tsx";
import { cssValue } from "../parts/theme.ts";
import {
  AXIS_HEIGHT,
  firstAfter,
  GUTTER,
  LAUNCH_ROW,
  rowAt,
  rowHeight,
  rowTop,
  type Scene,
  timeAt,
  xOf,
} from "./geometry.ts";
import { type Inks, rasterise } from "./raster.ts";

const TEXT_HEIGHT = 12;
const TICK_SPACE = 84;
const MOST_LETTERS = 600;

/** Reading the style sheet is slow, so a painter serves one colour scheme. */
export function painterOf(canvas: HTMLCanvasElement): (scene: Scene) => void {
  // The option keeps the pixels in main memory, where they are written.
  const context = canvas.getContext("2d", { willReadFrequently: true }) as CanvasRenderingContext2D;
  const ink = (property: string): number => {
    // A context gives any opaque colour back as #rrggbb.
    context.fillStyle = cssValue(property);
    const channels = [1, 3, 5].map((at) => Number.parseInt(String(context.fillStyle).slice(at, at + 2), 16));
    return new Uint32Array(Uint8Array.of(...channels, 255).buffer)[0] as number;
  };
  const inks: Inks = {
    idle: ink("--off"),
    waiting: ink("--text"),
    tenants: Array.from({ length: TENANT_COLORS }, (_, index) => ink(tenantColor(index))),
  };
  const colors = { text: cssValue("--text"), dim: cssValue("--dim"), line: cssValue("--line") };
  const letterColors = Array.from({ length: TENANT_COLORS }, (_, at) => cssValue(`--on-tenant-${at}`));
  const alarm = cssValue("--error");
  const font = `11px ${cssValue("--sans")}`;
  let image: ImageData | undefined;

  function drawAxis(scene: Scene): void {
    const { fromUs, toUs } = scene.view;
    const unitUs = toUs >= 2e6 ? 1e6 : toUs >= 2e3 ? 1e3 : 1;
    const suffix = { 1: "us", 1000: "ms", 1000000: "s" }[unitUs];
    const digitsOf = (stepUs: number) => Math.max(0, Math.ceil(-Math.log10(stepUs / unitUs) - 1e-9));
    const roughUs = timeAt(scene, GUTTER + TICK_SPACE) - fromUs;
    const leastUs = roughUs * Math.max(1, digitsOf(roughUs) / 5);
    const decade = 10 ** Math.floor(Math.log10(leastUs));
    const stepUs = decade * ([1, 2, 5].find((step) => step * decade >= leastUs) ?? 10);
    for (let tick = Math.ceil(fromUs / stepUs); tick * stepUs < toUs; tick++) {
      const x = Math.round(xOf(scene, tick * stepUs));
      const label = `${((tick * stepUs) / unitUs).toFixed(digitsOf(stepUs))} ${suffix}`;
      context.fillStyle = colors.dim;
      context.fillRect(x, 3, 1, AXIS_HEIGHT - 5);
      if (x + 4 + context.measureText(label).width <= scene.width) context.fillText(label, x + 4, 9);
    }
    context.fillStyle = colors.line;
    context.fillRect(GUTTER, AXIS_HEIGHT - 2, scene.width, 1);
  }

  function drawLabel(text: string, y: number): void {
    let shown = text.slice(0, 24);
    while (context.measureText(shown).width > GUTTER - 4) shown = `${shown.slice(0, -2)}…`;
    context.fillText(shown, 0, y);
  }

  /** A name such as "die 0, engine 1, CU 8" gives its first part to thin rows, and its last to tall ones. */
  function drawLabels(scene: Scene): void {
    const { launching, tenants, units, unitsTop, unitsHeight } = scene;
    context.fillStyle = colors.text;
    for (const [row, tenant] of launching.entries()) {
      const { glyph, meaning } = tenantLook(tenant, tenants[tenant]?.name ?? "");
      drawLabel(`${glyph}  ${meaning}`, AXIS_HEIGHT + (row + 0.5) * LAUNCH_ROW);
    }
    context.fillStyle = colors.dim;
    const isTall = rowHeight(scene) >= TEXT_HEIGHT;
    let last = { y: Number.NEGATIVE_INFINITY, text: "" };
    for (const [row, { name }] of units.entries()) {
      const text = name.split(", ").at(isTall ? -1 : 0) ?? "";
      const top = Math.max(unitsTop, rowTop(scene, row));
      const y = top + Math.min(16, Math.max(TEXT_HEIGHT, rowHeight(scene))) / 2;
      const isHidden = rowTop(scene, row + 1) <= unitsTop || y + TEXT_HEIGHT / 2 > unitsTop + unitsHeight + 1;
      if (isHidden || text === last.text || y - last.y < TEXT_HEIGHT * (isTall ? 0.99 : 2)) continue;
      drawLabel(text, y);
      last = { y, text };
    }
  }

  /** A block with room for it has its tenant's letter, for those who cannot go by colour. */
  function drawLetters(scene: Scene): void {
    const { startUs, endUs, tenant } = scene.recording.blocks;
    const strideUs = timeAt(scene, GUTTER + TEXT_HEIGHT) - scene.view.fromUs;
    const end = Math.min(scene.units.length, rowAt(scene, scene.unitsTop + scene.unitsHeight));
    let room = MOST_LETTERS;
    for (let row = Math.max(0, Math.floor(rowAt(scene, scene.unitsTop))); row < end; row++) {
      const { lanes } = scene.units[row] as RecordedUnit;
      const height = rowHeight(scene) / (lanes.length - 1);
      for (let lane = 0; lane < lanes.length - 1 && height >= TEXT_HEIGHT - 2; lane++) {
        const last = lanes[lane + 1] as number;
        let at = firstAfter(endUs, lanes[lane] as number, last, scene.view.fromUs);
        while (at < last && (startUs[at] as number) < scene.view.toUs && room > 0) {
          const fromUs = Math.max(scene.view.fromUs, startUs[at] as number);
          if ((endUs[at] as number) - fromUs >= strideUs) {
            const y = rowTop(scene, row) + (lane + 0.5) * height;
            context.fillStyle = letterColors[(tenant[at] as number) % TENANT_COLORS] as string;
            context.fillText(tenantLook(tenant[at] as number, "").glyph ?? "", xOf(scene, fromUs) + 3, y);
            room--;
          }
          at = firstAfter(endUs, at + 1, last, fromUs + strideUs);
        }
      }
    }
  }

  function drawMarks(scene: Scene): void {
    let lastX = Number.NEGATIVE_INFINITY;
    context.fillStyle = alarm;
    for (const { value, atUs } of scene.recording.marks) {
      const x = Math.round(xOf(scene, atUs));
      if (value !== undefined || x < GUTTER || x > scene.width || x - lastX < 3) continue;
      context.fillRect(x, AXIS_HEIGHT - 2, 2, scene.unitsTop + scene.unitsHeight);
      context.fill(new Path2D(`M${x - 4} ${AXIS_HEIGHT - 6}h10l-5 7z`));
      lastX = x;
    }
  }

  return (scene) => {
    const ratio = devicePixelRatio;
    const [width, height, gutter] = [scene.width, scene.unitsTop + scene.unitsHeight, GUTTER].map((length) =>
      Math.round(length * ratio),
    ) as [number, number, number];
    if (width <= gutter) return;
    if (image?.width !== width - gutter || image.height !== height) {
      Object.assign(context.canvas, { width, height });
      image = new ImageData(width - gutter, height);
    }
    context.setTransform(ratio, 0, 0, ratio, 0, 0);
    context.clearRect(0, 0, GUTTER + 1, height);
    rasterise(scene, inks, image, ratio);
    context.putImageData(image, gutter, 0);
    context.font = font;
    context.textBaseline = "middle";
    drawAxis(scene);
    drawLabels(scene);
    context.save();
    context.beginPath();
    context.rect(GUTTER, scene.unitsTop, scene.width, scene.unitsHeight);
    context.clip();
    drawLetters(scene);
    context.restore();
    drawMarks(scene);
  };
}
