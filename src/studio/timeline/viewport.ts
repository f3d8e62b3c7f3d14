// The part of a run that the timelines show.
import { useEffect, useRef, useState } from "preact/hooks";
import { field, update } from "../state.ts";

export interface Viewport {
  readonly fromUs: number;
  readonly toUs: number;
  /** The part of the units that is above the top edge. */
  readonly top: number;
  /** How many times taller than they fit the rows are drawn. */
  readonly stretch: number;
}

export const MOST_STRETCH = 256;
/** The address follows once a gesture has rested this long. */
const REST_MS = 200;
/** Narrower, and a double could not tell the pixels of a long run apart. */
const LEAST_PART = 1e-10;
const LEAST_SPAN_US = 0.01;

export const clamp = (value: number, least: number, most: number): number =>
  Math.min(most, Math.max(least, value));

const spanWithin = (spanUs: number, endUs: number): number =>
  clamp(spanUs, Math.max(LEAST_SPAN_US, endUs * LEAST_PART), endUs);

function within(view: Viewport, endUs: number): Viewport {
  const spanUs = spanWithin(view.toUs - view.fromUs, endUs);
  const fromUs = clamp(view.fromUs, 0, endUs - spanUs);
  const stretch = clamp(view.stretch, 1, MOST_STRETCH);
  return { fromUs, toUs: fromUs + spanUs, top: clamp(view.top, 0, 1 - 1 / stretch), stretch };
}

/** A change, given the time at which the longest run ends. */
export type Move = (view: Viewport, endUs: number) => Viewport;

/** By parts of the visible width and height. */
export const panned =
  (across: number, down = 0): Move =>
  (view) => {
    const byUs = across * (view.toUs - view.fromUs);
    return {
      ...view,
      fromUs: view.fromUs + byUs,
      toUs: view.toUs + byUs,
      top: view.top + down / view.stretch,
    };
  };

/** @param at The part of the width that stays in its place. */
export const zoomed =
  (factor: number, at = 0.5): Move =>
  (view, endUs) => {
    const before = view.toUs - view.fromUs;
    const spanUs = spanWithin(before / factor, endUs);
    const fromUs = view.fromUs + at * (before - spanUs);
    return { ...view, fromUs, toUs: fromUs + spanUs };
  };

/** @param at The part of the height that stays in its place. */
export const stretched =
  (factor: number, at = 0): Move =>
  (view) => {
    const stretch = clamp(view.stretch * factor, 1, MOST_STRETCH);
    return { ...view, stretch, top: view.top + at / view.stretch - at / stretch };
  };

export const whole: Move = (_, endUs) => ({ fromUs: 0, toUs: endUs, top: 0, stretch: 1 });

function read(text: string, openingUs: number): Viewport {
  const numbers = text.split(",").map(Number);
  const [fromUs = 0, toUs = openingUs, top = 0, stretch = 1] = numbers.every(Number.isFinite) ? numbers : [];
  return { fromUs, toUs, top, stretch };
}

const write = ({ fromUs, toUs, top, stretch }: Viewport): string =>
  [fromUs, toUs, top, stretch].map((value) => Number(value.toFixed(4))).join();

/**
 * @param name The field that holds it, as `from,to,top,stretch`.
 * @param openingUs How much is shown while the field is empty.
 */
export function useViewport(
  name: string,
  endUs: number,
  openingUs: number,
): [Viewport, (move: Move) => void] {
  const text = field(name);
  const [moving, setMoving] = useState<{ text: string; view: Viewport }>();
  const view = within(moving?.text === text ? moving.view : read(text, openingUs), endUs);
  // Several events can come between two drawings.
  const latest = useRef(view);
  latest.current = view;
  useEffect(() => {
    if (moving === undefined) return;
    const timer = setTimeout(() => {
      if (field(name) === moving.text) update({ [name]: write(moving.view) }, true);
      setMoving(undefined);
    }, REST_MS);
    return () => clearTimeout(timer);
  }, [moving]);
  return [
    view,
    (move) => {
      latest.current = within(move(latest.current, endUs), endUs);
      setMoving({ text, view: latest.current });
    },
  ];
}
