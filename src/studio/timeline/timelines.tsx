import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { inMicroseconds } from "../../base/text.ts";
import { TenantName } from "../parts/chip.tsx";
import { Facts } from "../parts/layout.tsx";
import { isDark } from "../parts/theme.ts";
import { useWidth } from "../parts/width.ts";
import { detailsAt } from "./details.ts";
import { type Run, rowsOf, type Scene } from "./geometry.ts";
import { type Point, useGestures } from "./gestures.ts";
import { painterOf } from "./paint.ts";
import { MOST_STRETCH, type Move, stretched, useViewport, type Viewport, whole, zoomed } from "./viewport.ts";

export interface Pane extends Run {
  /** Names it for those who cannot see it. */
  readonly label: string;
  readonly heading: ComponentChildren;
  readonly endUs: number;
}

function Tip({ scene, cursor: { x, y } }: { scene: Scene; cursor: Point }): JSX.Element | null {
  const details = detailsAt(scene, x, y);
  if (details === undefined) return null;
  const { tenant, title, facts } = details;
  const isLow = y > scene.unitsTop + scene.unitsHeight / 2;
  const place = {
    left: `${x}px`,
    top: `${y}px`,
    translate: `${(-100 * x) / scene.width}% ${isLow ? "calc(-100% - 14px)" : "14px"}`,
  };
  return (
    <div class="tip" style={place}>
      <p>
        {tenant !== undefined && <TenantName index={tenant} name={scene.tenants[tenant]?.name ?? ""} />}{" "}
        {title}
      </p>
      <Facts facts={facts} />
    </div>
  );
}

function Timeline({ pane, view, move }: { pane: Pane; view: Viewport; move(move: Move): void }): JSX.Element {
  const { recording, tenants, label, heading } = pane;
  const canvas = useRef<HTMLCanvasElement>(null);
  const width = useWidth(canvas);
  const rows = useMemo(() => rowsOf(pane), [recording]);
  const scene: Scene = { recording, tenants, ...rows, view, width };
  const [cursor, point] = useState<Point>();
  const painter = useRef<(scene: Scene) => void>(undefined);
  useLayoutEffect(() => {
    painter.current = painterOf(canvas.current as HTMLCanvasElement);
  }, [isDark.value]);
  useLayoutEffect(
    () => painter.current?.(scene),
    [isDark.value, rows, width, view.fromUs, view.toUs, view.top, view.stretch],
  );
  return (
    <div class="timeline">
      <div class="card-head">{heading}</div>
      <div class="sheet">
        {/* biome-ignore lint/a11y/noInteractiveElementToNoninteractiveRole: It takes the arrow keys for itself. */}
        <canvas
          ref={canvas}
          style={{ height: `${rows.unitsTop + rows.unitsHeight}px` }}
          tabIndex={0}
          role="application"
          aria-label={`Timeline: ${label}`}
          {...useGestures({ scene, cursor, point, move })}
        />
        {cursor && <span class="cursor" style={{ left: `${cursor.x}px`, top: `${cursor.y}px` }} />}
        <div role="status">{cursor && <Tip scene={scene} cursor={cursor} />}</div>
      </div>
      {recording.cutAtUs !== null && (
        <p class="note">
          Only the first {inMicroseconds(recording.cutAtUs)} are drawn. The figures cover the whole run.
        </p>
      )}
    </div>
  );
}

interface TimelinesProps {
  /** The field that holds what is in view. */
  readonly name: string;
  readonly panes: readonly Pane[];
  /** How much is in view at first; all by default. */
  readonly openingUs?: number;
}

/** Runs beside each other, which zoom and pan together. */
export function Timelines({ name, panes, openingUs }: TimelinesProps): JSX.Element {
  const endUs = Math.max(1, ...panes.map((pane) => pane.recording.cutAtUs ?? pane.endUs));
  const [view, move] = useViewport(name, endUs, Math.min(openingUs ?? endUs, endUs));
  const working = panes[0]?.tenants.filter(({ launches, unfinished }) => launches + unfinished > 0) ?? [];
  const hasLaunches = working.some(({ requests }) => !requests);
  const [above, below] = working.some(({ requests }) => requests)
    ? [hasLaunches ? "requests or launches" : "requests", "who is on each unit"]
    : ["launches", "the blocks on each unit"];
  const buttons: [string, Move, boolean][] = [
    ["Zoom in", zoomed(2), true],
    ["Zoom out", zoomed(0.5), view.toUs - view.fromUs < endUs],
    ["Taller rows", stretched(2), view.stretch < MOST_STRETCH],
    ["Shorter rows", stretched(0.5), view.stretch > 1],
    ["Whole run", whole, true],
  ];
  return (
    <>
      <div class="toolbar">
        {buttons.map(([title, change, isUseful]) => (
          <button
            key={title}
            type="button"
            class="small"
            aria-disabled={!isUseful}
            onClick={() => move(change)}
          >
            {title}
          </button>
        ))}
        <span class="note">
          {inMicroseconds(view.toUs - view.fromUs)} of {inMicroseconds(endUs)}
        </span>
      </div>
      <div class="beside">
        {panes.map((pane, index) => (
          <Timeline key={index} pane={pane} view={view} move={move} />
        ))}
      </div>
      <p class="note">
        Each tenant's {above} are on top, with a line for the wait, and {below} below. Drag to pan, and click
        and scroll to zoom. Keys: arrows, +, − and Home.
      </p>
    </>
  );
}
