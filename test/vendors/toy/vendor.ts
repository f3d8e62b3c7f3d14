// A whole vendor, for a chip of tiles. TOY_TILES limits a process to so many of them.

import * as v from "valibot";
import { error } from "../../../src/base/diagnostic.ts";
import { inOneStep } from "../../../src/base/steps.ts";
import { countModel } from "../../../src/core/plan.ts";
import { PolicyKind, policyInput } from "../../../src/core/simulation.ts";
import { NO_ACCESS } from "../../../src/driver/container.ts";
import { wordsOf } from "../../../src/model/mask.ts";

const TILES = "TOY_TILES";
const device = { vendor: "toy", name: "toy-12", units: 12 };
const environment = ([{ effectiveUnits }]) => ({ [TILES]: String(effectiveUnits) });

const explainer = {
  settings: [TILES],
  options: [],
  explain({ devices: [{ name, units }], settings }) {
    const asked = Number(settings[TILES] ?? units);
    const tiles = Math.min(asked, units);
    return {
      gpus: [{ index: 0, device: name, mask: null, reachedUnits: tiles, effectiveUnits: tiles }],
      diagnostics: asked > units ? [error("too-many-tiles", `It has ${units}.`, { variable: TILES })] : [],
    };
  },
  describe: ({ gpus: [{ reachedUnits }] }) => [{ title: "Toy", facts: [["Tiles", `${reachedUnits}`]] }],
};

const planner = {
  isDivisible: true,
  model: ({ units }, taken) => countModel(units, wordsOf(taken)),
  capacity: ({ units }) => units,
  environment,
  streamControls: ({ effectiveUnits }) => inOneStep({ tiles: effectiveUnits }),
  describeControls: ({ tiles }) => [`toySetTiles(stream, ${tiles});`],
  review: () => inOneStep([]),
};

/** Tiles run one block at a time, so it borrows the core's policy for counted cores. */
const simulator = {
  *begin({ units }, tenants) {
    const input = policyInput(PolicyKind.Ascend).ints(units, 0, 0);
    for (const { mask, kernels } of tenants) {
      input.ints(mask?.count() ?? units, 0, 0);
      for (const { blocks } of kernels) input.ints(0, blocks, 0, 0, 0).floats(Number.POSITIVE_INFINITY);
      yield 0;
    }
    return { policy: input.words, unitName: (unit) => `tile ${unit}`, finish: () => ({ diagnostics: [] }) };
  },
  confinementOf: () => null,
  stepTraits: () => ({}),
  evidence: () => "It is made up.",
};

export const toyVendor = {
  id: "toy",
  title: "Toy",
  unit: "tile",
  devices: {
    catalogue: () => [{ device, aliases: [], summary: "12 tiles", source: "none", unverified: [] }],
    summarise: ({ units }) => `${units} tiles`,
    schema: () => v.strictObject({ vendor: v.literal("toy"), name: v.string(), units: v.number() }),
    importers: [],
  },
  explainer,
  controls: () => [],
  planner: () => planner,
  simulator: () => simulator,
  launcher: {
    visibility: [],
    confinement: [TILES],
    inherit: ({ devices }) => ({ visible: [...devices.keys()], diagnostics: [] }),
    environment,
    review: () => [],
  },
  container: (slices) => ({ ...NO_ACCESS, env: environment(slices), deviceNodes: ["/dev/toy"] }),
};
