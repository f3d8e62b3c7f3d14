// The style sheet's colours, for drawing on a canvas.
import { signal } from "@preact/signals";

const darkness = matchMedia("(prefers-color-scheme: dark)");

/** A component that reads it is drawn again when the colours change. */
export const isDark = signal(darkness.matches);

darkness.addEventListener("change", () => {
  isDark.value = darkness.matches;
});

/** @param property Such as `--text`. */
export const cssValue = (property: string): string =>
  getComputedStyle(document.documentElement).getPropertyValue(property).trim();
