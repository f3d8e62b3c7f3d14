import type { JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { ChipView } from "../../driver/chip.ts";

/** How one unit is drawn. */
export interface Look {
  /** Its classes in the style sheet. */
  readonly kind: string;
  /** What it is, in words. */
  readonly meaning: string;
  readonly glyph?: string;
  /** Only a unit with a bit can be edited. */
  readonly bit?: number;
}

export interface ChipEditing {
  isOn(bit: number): boolean;
  set(bits: readonly number[], isOn: boolean): void;
}

const STEPS: Readonly<Record<string, readonly [x: number, y: number]>> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

/** The nearest cell in that direction on the screen, where straying sideways counts for more. */
function neighbour(
  cells: readonly HTMLElement[],
  from: HTMLElement,
  [x, y]: readonly [number, number],
): HTMLElement | undefined {
  const origin = from.getBoundingClientRect();
  const costs = cells.map((cell) => {
    const { left, top } = cell.getBoundingClientRect();
    const [across, down] = [left - origin.left, top - origin.top];
    const ahead = across * x + down * y;
    return ahead > 1 ? ahead + 8 * Math.abs(across * y + down * x) : Infinity;
  });
  const least = Math.min(...costs);
  return least < Infinity ? cells[costs.indexOf(least)] : undefined;
}

const bitsOf = (cell: Element | null | undefined): number[] =>
  cell?.closest<HTMLElement>("[data-bits]")?.dataset.bits?.split(",").map(Number) ?? [];

/** Clicks, drags and keys on the cells. One cell is a stop for the tab key, and the arrows move among them. */
function useEditing(editing: ChipEditing | undefined): JSX.IntrinsicElements["fieldset"] {
  const drag = useRef<{ isOn: boolean; x: number; y: number; hasChanged: boolean }>(undefined);
  const ref = useRef<HTMLFieldSetElement>(null);
  const stop = useRef<HTMLElement | null>(null);
  const moveStop = (cell: HTMLElement | null): void => {
    stop.current?.setAttribute("tabindex", "-1");
    cell?.setAttribute("tabindex", "0");
    stop.current = cell;
  };
  const topBeforeEdit = useRef<number>(undefined);
  const top = () => ref.current?.getBoundingClientRect().top ?? 0;
  useLayoutEffect(() => {
    // A narrow screen has the text and its findings above the chip, which must not move under the pointer.
    const shift = topBeforeEdit.current === undefined ? 0 : top() - topBeforeEdit.current;
    if (shift !== 0) scrollBy(0, shift);
    topBeforeEdit.current = undefined;
    if (!stop.current?.isConnected) moveStop(ref.current?.querySelector("button") ?? null);
  });
  if (editing === undefined) return {};
  const set = (bits: readonly number[], isOn: boolean): void => {
    if (bits.every((bit) => editing.isOn(bit) === isOn)) return;
    topBeforeEdit.current ??= top();
    editing.set(bits, isOn);
  };
  const sweepTo = (x: number, y: number): void => {
    const from = drag.current;
    if (from === undefined) return;
    // A quick pointer skips cells.
    const count = Math.ceil(Math.hypot(x - from.x, y - from.y) / 6);
    const bits = Array.from({ length: count + 1 }, (_, step) => {
      const part = step / Math.max(1, count);
      return bitsOf(document.elementFromPoint(from.x + (x - from.x) * part, from.y + (y - from.y) * part));
    }).flat();
    set(bits, from.isOn);
    drag.current = { ...from, x, y, hasChanged: true };
  };
  return {
    ref,
    onFocusIn: ({ target }) => moveStop(target as HTMLElement),
    onPointerDown({ target, button, clientX: x, clientY: y, pointerType }) {
      const [bit] = bitsOf(target as Element);
      drag.current =
        bit === undefined || button !== 0 ? undefined : { isOn: !editing.isOn(bit), x, y, hasChanged: false };
      // A finger may be about to scroll.
      if (pointerType !== "touch") sweepTo(x, y);
    },
    onPointerMove({ buttons, clientX, clientY, pointerType }) {
      const isSideways = Math.abs(clientX - (drag.current?.x ?? 0)) > 8;
      if (buttons === 0) drag.current = undefined;
      else if (pointerType !== "touch" || isSideways || drag.current?.hasChanged) sweepTo(clientX, clientY);
    },
    onClick({ target, detail }) {
      const bits = bitsOf(target as Element);
      const isDone = detail > 0 && drag.current?.hasChanged;
      drag.current = undefined;
      if (!isDone) set(bits, !editing.isOn(bits[0] as number));
    },
    onKeyDown(event) {
      const step = STEPS[event.key];
      if (step === undefined) return;
      event.preventDefault();
      const from = event.target as HTMLElement;
      const next = neighbour([...event.currentTarget.querySelectorAll("button")], from, step);
      next?.focus();
      if (next && event.shiftKey) set(bitsOf(next), editing.isOn(bitsOf(from)[0] as number));
    },
  };
}

/** Counts name no units, so they are drawn in a row. */
export const rowOf = (units: number): ChipView<number> => ({
  groupName: "device",
  rowName: "row",
  cellsPerPair: 1,
  groups: [[[Array.from({ length: units }, (_, unit) => unit)]]],
});

interface ChipProps<Cell> {
  readonly label: string;
  readonly view: ChipView<Cell>;
  readonly look: (cell: Cell) => Look;
  readonly editing?: ChipEditing | undefined;
}

/** A device's groups, rows, pairs and units. */
export function Chip<Cell>({ label, view, look, editing }: ChipProps<Cell>): JSX.Element {
  const { groups, groupName, groupTitles, rowName, cellsPerPair } = view;
  const handlers = useEditing(editing);
  const drawnBefore = useRef<{ inputs: string; element: JSX.Element }[]>([]);
  let count = 0;

  const drawUnit = (key: number, { kind, meaning, glyph, bit }: Look, place: string, bits: string) => {
    const shared = { class: `unit ${kind}`, title: `${meaning} (${place})` };
    const isOn = bit === undefined ? undefined : editing?.isOn(bit);
    // An edit changes few units, and Preact skips an element that it has seen.
    const inputs = `${kind} ${glyph} ${bits} ${isOn} ${shared.title}`;
    const before = drawnBefore.current[key];
    if (before?.inputs === inputs) return before.element;
    const element =
      isOn === undefined ? (
        <span key={key} {...shared}>
          {glyph}
        </span>
      ) : (
        <button key={key} type="button" {...shared} data-bits={bits} aria-pressed={isOn} tabIndex={-1} />
      );
    drawnBefore.current[key] = { inputs, element };
    return element;
  };
  const drawPair = (cells: readonly Cell[], place: string): JSX.Element[] => {
    const looks = cells.map(look);
    const bits = looks.flatMap(({ bit }) => bit ?? []).join();
    return looks.map((each) => drawUnit(count++, each, place, bits));
  };
  const drawRun = (run: readonly Cell[], place: string): JSX.Element[] =>
    cellsPerPair === 1
      ? run.flatMap((cell) => drawPair([cell], place))
      : Array.from({ length: Math.ceil(run.length / cellsPerPair) }, (_, pair) => (
          <span key={pair} class="pair">
            {drawPair(run.slice(pair * cellsPerPair, (pair + 1) * cellsPerPair), place)}
          </span>
        ));

  const drawn = groups.map((rows, group) => {
    const title = groupTitles?.[group] ?? `${groupName} ${group}`;
    return (
      <div key={group} class="group">
        {groups.length > 1 && <p class="name">{title}</p>}
        {rows.map((runs, row) => (
          <div key={row} class="engine">
            {rows.length > 1 && <span class="name">{groups.length > 1 ? row : `${rowName} ${row}`}</span>}
            {runs.map((run, at) => (
              <span key={at} class="run">
                {drawRun(run, rows.length > 1 ? `${title}, ${rowName} ${row}` : title)}
              </span>
            ))}
          </div>
        ))}
      </div>
    );
  });
  const classes = groups.length > 1 ? "chip" : "chip single";
  return editing === undefined ? (
    <div class={classes} role="img" aria-label={label}>
      {drawn}
    </div>
  ) : (
    <fieldset class={classes} aria-label={label} {...handlers}>
      {drawn}
    </fieldset>
  );
}

export const Swatch = ({ kind, glyph }: Pick<Look, "kind" | "glyph">): JSX.Element => (
  <span class={`unit ${kind}`} aria-hidden="true">
    {glyph}
  </span>
);

export function Legend({ looks }: { looks: readonly Look[] }): JSX.Element {
  return (
    <ul class="legend" aria-label="Legend">
      {looks.map(({ kind, glyph, meaning }) => (
        <li key={kind + meaning}>
          <Swatch kind={kind} glyph={glyph} />
          {meaning}
        </li>
      ))}
    </ul>
  );
}

export const TENANT_COLORS = 8;

/** A tenant's colour and letter, the same in every view. */
export function tenantLook(index: number, name: string): Look {
  return {
    kind: `tenant-${index % TENANT_COLORS}`,
    glyph: String.fromCharCode(65 + (index % 26)),
    meaning: name,
  };
}

/** The property of the style sheet that holds a tenant's colour. */
export const tenantColor = (index: number): string => `--tenant-${index % TENANT_COLORS}`;

export function TenantName({ index, name }: { index: number; name: string }): JSX.Element {
  return (
    <span class="tenant">
      <Swatch {...tenantLook(index, name)} />
      <bdi title={name}>{name}</bdi>
    </span>
  );
}
