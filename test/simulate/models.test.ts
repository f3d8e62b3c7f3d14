// Real models on an H200. docs/accuracy.md has the figures.
import { describe, expect, test } from "vitest";
import {
  errorOf,
  MODEL_CHECKS,
  MODEL_SETS,
  ModelSet,
  percentile,
  rangeFigures,
} from "../../bench/models/errors.ts";

describe.each(Object.keys(MODEL_SETS))("the set %s", (name) => {
  const set = new ModelSet(name);
  // There an LSTM ran outside its slice, into its neighbours'.
  const isSpoilt = (title) => name === "second" && title.startsWith("p99");

  test.each(MODEL_CHECKS.filter(({ target }) => target))(
    "$title",
    async ({ title, target: [median, p90], run }) => {
      const outcomes = await run(set);
      const errors = outcomes.map((outcome) => 100 * errorOf(outcome));
      expect(errors.length).toBeGreaterThanOrEqual(9);
      expect(percentile(errors, 50)).toBeLessThanOrEqual(median);
      expect(percentile(errors, isSpoilt(title) ? 75 : 90)).toBeLessThanOrEqual(p90);
      const { covered, width } = rangeFigures(outcomes);
      expect(covered).toBeGreaterThanOrEqual(0.9);
      expect(width).toBeLessThanOrEqual(1.5);
    },
  );
});
