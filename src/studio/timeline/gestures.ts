import type { JSX } from "preact";
import { useRef } from "preact/hooks";
import { AXIS_HEIGHT, GUTTER, LAUNCH_ROW, rowHeight, type Scene } from "./geometry.ts";
import { clamp, type Move, panned, stretched, whole, zoomed } from "./viewport.ts";

export interface Point {
  readonly x: number;
  readonly y: number;
}

interface Target {
  readonly scene: Scene;
  /** Where the details are taken from. */
  readonly cursor: Point | undefined;
  point(cursor: Point | undefined): void;
  move(move: Move): void;
}

const LINE_PIXELS = 16;

/** Pointer, wheel and keys on one timeline. */
export function useGestures({ scene, cursor, point, move }: Target): JSX.IntrinsicElements["canvas"] {
  const drag = useRef<Point>(undefined);
  const { width, unitsTop, unitsHeight } = scene;
  const plotWidth = width - GUTTER;
  const across = (x: number): number => clamp((x - GUTTER) / plotWidth, 0, 1);
  const down = (y: number): number => clamp((y - unitsTop) / unitsHeight, 0, 1);
  const pointOf = ({ offsetX: x, offsetY: y }: MouseEvent): Point => ({ x, y });

  /** The cursor goes from row to row, and the rows scroll once it is at their edge. */
  const stepRows = (from: Point, rows: number): Point => {
    const y = from.y + rows * (from.y < unitsTop ? LAUNCH_ROW : Math.min(LAUNCH_ROW, rowHeight(scene)));
    const scrollsUp = y < unitsTop && from.y >= unitsTop && scene.view.top > 0;
    if (!scrollsUp && y < unitsTop + unitsHeight) return { ...from, y: Math.max(AXIS_HEIGHT / 2, y) };
    move(panned(0, (y - from.y) / unitsHeight));
    return from;
  };

  return {
    onPointerDown(event) {
      if (event.button !== 0) return;
      event.currentTarget.setPointerCapture(event.pointerId);
      drag.current = pointOf(event);
      point(drag.current);
    },
    onPointerMove(event) {
      const [from, to] = [drag.current, pointOf(event)];
      drag.current = from && event.buttons !== 0 ? to : undefined;
      if (from && drag.current) move(panned((from.x - to.x) / plotWidth, (from.y - to.y) / unitsHeight));
      point(drag.current ? undefined : to);
    },
    onPointerLeave: ({ pointerType }) => pointerType !== "touch" && point(undefined),
    onBlur: () => point(undefined),
    onDblClick({ offsetX, offsetY }) {
      move(zoomed(3, across(offsetX)));
      if (rowHeight(scene) < LAUNCH_ROW * 4) move(stretched(2, down(offsetY)));
    },
    onWheel(event) {
      const scale = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : LINE_PIXELS;
      const isSideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
      // A plain wheel scrolls the page, unless the timeline was clicked. A pinch comes with Ctrl.
      const zooms = event.ctrlKey || event.metaKey || document.activeElement === event.currentTarget;
      if (!isSideways && !zooms) return;
      event.preventDefault();
      if (isSideways) move(panned((event.deltaX * scale) / plotWidth));
      else move(zoomed(Math.exp(clamp(-event.deltaY * scale, -60, 60) / 150), across(event.offsetX)));
    },
    onKeyDown(event) {
      if (event.ctrlKey || event.metaKey || event.altKey) return;
      const from = cursor ?? { x: GUTTER + plotWidth / 2, y: AXIS_HEIGHT + LAUNCH_ROW / 2 };
      const stride = event.shiftKey ? 10 : 1;
      const moves: Readonly<Record<string, Move>> = {
        ArrowLeft: panned(-0.05 * stride),
        ArrowRight: panned(0.05 * stride),
        "+": zoomed(2, across(from.x)),
        "=": zoomed(2, across(from.x)),
        "-": zoomed(0.5, across(from.x)),
        Home: whole,
      };
      const rows = { ArrowUp: -stride, ArrowDown: stride }[event.key];
      const chosen = moves[event.key];
      if (event.key === "Escape") point(undefined);
      if (rows === undefined && chosen === undefined) return;
      event.preventDefault();
      if (chosen) move(chosen);
      point(rows === undefined ? from : stepRows(from, rows));
    },
  };
}
