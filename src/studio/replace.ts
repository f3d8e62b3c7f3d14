// Changes that would put an example, a file or a scenario that the page wrote in the place of the user's own text.
import type { Fields } from "./link.ts";
import { field, isExample, update } from "./state.ts";

const TEXTS = ["scenario", "settings"];

export function replaceWith(changes: Fields): void {
  const lost = TEXTS.find((name) => (changes[name] ?? field(name)) !== field(name) && !isExample(name));
  if (lost === undefined || confirm(`This replaces your ${lost}. The browser's Back button undoes it.`))
    update(changes);
}
