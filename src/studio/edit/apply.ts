// Puts a change into the page's state, unless that would lose something.
import { signal } from "@preact/signals";
import type { Diagnostic } from "../../base/diagnostic.ts";
import { attempt } from "../outcome.ts";
import { field, update } from "../state.ts";
import { type Change, changed } from "./scenario.ts";

const refusal = signal<{ text: string; problems: readonly Diagnostic[] } | undefined>(undefined);

/** Why the last change to a field was not made, until its text changes. */
export const refusalOf = (name: string): readonly Diagnostic[] =>
  refusal.value?.text === field(name) ? refusal.value.problems : [];

/** It reads the field anew, since a drag can change it twice before it is drawn again. */
export function editField(name: string, change: (text: string) => string, isContinuous = false): void {
  const text = field(name);
  const { value, problems } = attempt(() => change(text));
  refusal.value = problems && { text, problems };
  if (value !== undefined) update({ [name]: value }, isContinuous);
}

export const editScenario = (change: Change, isContinuous = false): void =>
  editField("scenario", (text) => changed(text, change), isContinuous);
