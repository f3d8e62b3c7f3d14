// A scheduler counts amounts. Whatever it can count out of a card's cells must be there, in any order.
import { expect, test } from "vitest";
import { seededRandom } from "../../bench/measure.ts";
import { cellsOn, takeCells } from "../../src/engine/allocate/cells.ts";
import { allocateSlices, catalogue, findDevice, Mask } from "../../src/index.ts";
import { siteOf } from "../../src/verbs/lease/demand.ts";

const harvested = {
  ...findDevice("mi300x"),
  name: "harvested",
  units: 76,
  dies: 2,
  cusPerArray: [
    [[10], [9], [10], [9]],
    [[8], [10], [10], [10]],
  ],
};
const devices = [
  ...catalogue()
    .map(({ device }) => device)
    .filter(({ vendor }) => ["amd", "cuda"].includes(vendor)),
  harvested,
];

function cardOf(device, held = [], ground = { library: "/library", isModelled: true }) {
  const { books, launcher } = siteOf({}, { devices: [device], ...ground });
  const candidate = { gpu: 0, device, held };
  return {
    cells: (claimed = []) => cellsOn(launcher.tiling, books, candidate, claimed),
    sliceOf: (mask) => ({ gpu: 0, ...books.exactly(candidate, mask) }),
  };
}

test.for(devices)("any amounts within the capacity of a $name fit, as claims come and go", (device) => {
  const next = seededRandom(7);
  const random = (below) => Math.floor(next() * below);
  const share = ["25%", "10%", "1/3", "60%"][random(device.units) % 4];
  const outside =
    device.vendor === "amd"
      ? allocateSlices({ device, share }).slices
      : [cardOf(device).sliceOf(Mask.parse("8-15"))];
  for (const held of [[], outside]) {
    const card = cardOf(device, held);
    const { step, count = 0 } = card.cells() ?? {};
    expect(count + held.length).toBeGreaterThan(0);
    const claims = [];
    for (let turn = 0; turn < 12 && count > 0; turn++) {
      const room = count - claims.reduce((sum, { cells }) => sum + cells, 0);
      expect(card.cells(claims).free).toHaveLength(room);
      if (room === 0 || (claims.length > 0 && random(3) === 0)) {
        claims.splice(random(claims.length), 1);
        continue;
      }
      const cells = 1 + random(random(2) ? room : Math.min(2, room));
      const mask = takeCells(card.cells(claims), cells * step);
      const slice = card.sliceOf(mask);
      expect(slice.effectiveUnits).toBeGreaterThanOrEqual(cells * step);
      expect(slice.diagnostics.filter(({ severity }) => severity === "error")).toEqual([]);
      expect([...held, ...claims].filter((other) => mask.overlaps(Mask.parse(other.mask)))).toEqual([]);
      claims.push({ ...slice, cells });
    }
  }
});

test.for([
  ["mi300x", 32, 9],
  ["mi210", 8, 13],
  ["rx7900xtx", 12, 8],
  ["h100", 8, 15],
  ["a100", 4, 27],
])("a %s has steps of %i, and a claim for all %i gets the whole card", ([name, step, count]) => {
  const device = findDevice(name);
  const cells = cardOf(device).cells();
  expect(cells).toMatchObject({ step, count });
  expect(takeCells(cells, step * count)).toEqual(Mask.full(device.units));
  expect(takeCells(cells, step * count + 1)).toBeUndefined();
});

test("a card whose slices could only be ceilings goes whole, and not at all beside a lease", () => {
  const device = findDevice("h100");
  const card = cardOf(device, [], {});
  expect(card.cells()).toMatchObject({ step: 132, count: 1 });
  expect(card.cells([card.sliceOf(Mask.full(132))]).free).toEqual([]);
  expect(cardOf(device, allocateSlices({ device, share: "25%" }).slices).cells()).toBeUndefined();
});
