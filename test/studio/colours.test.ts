import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { fromRoot } from "../support/files.ts";

/** On linear RGB, row by row: Machado, Oliveira and Fernandes's model at full severity. */
const SIGHTS = {
  "usual sight": [1, 0, 0, 0, 1, 0, 0, 0, 1],
  protanopia: [0.152, 1.053, -0.205, 0.115, 0.786, 0.099, -0.004, -0.048, 1.052],
  deuteranopia: [0.367, 0.861, -0.228, 0.28, 0.673, 0.047, -0.012, 0.043, 0.969],
  tritanopia: [1.256, -0.077, -0.179, -0.078, 0.931, 0.148, 0.005, 0.691, 0.304],
};
const TO_CONES = [0.4122, 0.5363, 0.0514, 0.2119, 0.6807, 0.1074, 0.0883, 0.2817, 0.63];
const TO_OKLAB = [0.2105, 0.7936, -0.0041, 1.978, -2.4286, 0.4506, 0.0259, 0.7828, -0.8087];
/** About three times the least difference that is noticed. */
const LEAST_DISTANCE = 0.06;

const times = (matrix, [a, b, c]) =>
  [0, 3, 6].map((row) => matrix[row] * a + matrix[row + 1] * b + matrix[row + 2] * c);

function seen(hex, sight) {
  const linear = [...Buffer.from(hex, "hex")].map((byte) =>
    byte <= 10 ? byte / 255 / 12.92 : ((byte / 255 + 0.055) / 1.055) ** 2.4,
  );
  const shown = times(sight, linear).map((part) => Math.min(1, Math.max(0, part)));
  return times(TO_OKLAB, times(TO_CONES, shown).map(Math.cbrt));
}

test.for(Object.entries(SIGHTS))(
  "with %s, tenants differ from each other and from an idle unit",
  ([, sight]) => {
    const sheet = readFileSync(fromRoot("src/studio/styles/base.css"), "utf8");
    const colours = [...sheet.matchAll(/--(?:tenant-\d|off): #(\w{6})/g)].map(([, hex]) => hex);
    expect(colours).toHaveLength(10);
    const distance = (a, b) => Math.hypot(...seen(a, sight).map((part, axis) => part - seen(b, sight)[axis]));
    const alike = colours.flatMap((a, at) =>
      colours.slice(0, at).flatMap((b) => (distance(a, b) < LEAST_DISTANCE ? [`${a} and ${b}`] : [])),
    );
    expect(alike).toEqual([]);
  },
);
