// The state lives in the address, so that a link reproduces it and the browser's history can undo it.
import { computed, signal } from "@preact/signals";
import { CoremaskError, inputError } from "../base/errors.ts";
import { quote } from "../base/text.ts";
import { type Fields, readLink, writeLink } from "./link.ts";
import type { View } from "./view.ts";

/** Edits of one field that follow each other this closely are one step of the history. */
const SAME_STEP_MS = 700;
/** Safari refuses more than 100 changes of the address in 10 s. */
const ADDRESS_PAUSE_MS = 120;

let views: readonly View[] = [];
let defaults: Fields = {};
const fields = signal<Fields>({});

/** Why the address could not be read. */
export const linkProblem = signal<string | undefined>(undefined);

export const currentView = computed(() => views.find(({ id }) => id === fields.value.view) as View);

/** A component that calls this is drawn again when the state changes. */
export const field = (name: string): string => fields.value[name] ?? "";

/** Whether a field holds none of the user's work. */
export const isExample = (name: string): boolean =>
  field(name).trim() === "" ||
  field(name) === defaults[name] ||
  views.some(({ examples }) => examples.some((example) => example.fields[name] === field(name)));

/** Text that is no number stays, for the library to refuse by name. */
export const numberOrText = (text: string): number | string =>
  text.trim() !== "" && Number.isFinite(Number(text)) ? Number(text) : text;

/** The open view's fields are all written, so that a later release's defaults cannot change what a link shows. */
export function linkWith(changes: Fields = {}): string {
  const all = { ...fields.value, ...changes };
  const own = views.find(({ id }) => id === all.view)?.defaults ?? {};
  const entries = Object.entries(all).filter(
    ([name, value]) => name === "view" || name in own || value !== defaults[name],
  );
  return `#${writeLink(Object.fromEntries(entries))}`;
}

let step = { key: "", atMs: 0 };
let pending: ReturnType<typeof setTimeout> | undefined;

function flushAddress(): void {
  if (pending !== undefined) history.replaceState(null, "", linkWith());
  clearTimeout(pending);
  pending = undefined;
}

/** @param isContinuous For typing and dragging, whose edits make one step. */
export function update(changes: Fields, isContinuous = false): void {
  if (Object.entries(changes).every(([name, value]) => fields.value[name] === value) && !linkProblem.value)
    return;
  const key = isContinuous ? Object.keys(changes).join() : "";
  const goesOn = key !== "" && key === step.key && performance.now() - step.atMs < SAME_STEP_MS;
  step = { key, atMs: performance.now() };
  if (!goesOn) flushAddress();
  fields.value = { ...fields.value, ...changes };
  linkProblem.value = undefined;
  if (goesOn) pending ??= setTimeout(flushAddress, ADDRESS_PAUSE_MS);
  else history.pushState(null, "", linkWith());
}

function readAddress(): void {
  clearTimeout(pending);
  pending = undefined;
  step = { key: "", atMs: 0 };
  try {
    const given = location.hash.length > 1 ? readLink(location.hash.slice(1)) : {};
    const unknown = Object.keys(given).find((name) => !Object.hasOwn(defaults, name));
    if (unknown !== undefined || !views.some(({ id }) => id === (given.view ?? defaults.view))) {
      const what = unknown === undefined ? `view ${quote(String(given.view))}` : `field ${quote(unknown)}`;
      throw inputError("damaged-link", `This link is damaged, or from a later release: there is no ${what}.`);
    }
    fields.value = { ...defaults, ...given };
    linkProblem.value = undefined;
  } catch (cause) {
    if (!(cause instanceof CoremaskError)) throw cause;
    fields.value = defaults;
    linkProblem.value = cause.message;
  }
}

export function startState(all: readonly [View, ...View[]]): void {
  views = all;
  defaults = Object.assign({ view: all[0].id }, ...all.map((view) => view.defaults));
  readAddress();
  addEventListener("popstate", readAddress);
}
