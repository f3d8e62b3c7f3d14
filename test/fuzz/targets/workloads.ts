import { equal, ok } from "node:assert/strict";
import { parse } from "yaml";
import { compareInSteps, Mask, planInSteps, simulateInSteps } from "../../../src/index.ts";
import { textsIn } from "./support.ts";

export const WORK = { blocks: 16, threads: 256, blockUs: 50, count: 2 };
const MOST_STEPS = 12;

/** A sound scenario may ask for a billion blocks, so work that goes on is dropped. */
export function within(steps) {
  for (let left = MOST_STEPS; left > 0; left--) {
    const { done, value } = steps.next();
    if (done) return value;
    ok(value >= 0 && value <= 1, "Progress is out of range");
  }
  return undefined;
}

export function briefly(scenario, options) {
  const simulation = within(simulateInSteps(scenario, options));
  for (const { kernels } of simulation?.tenants ?? [])
    for (const { submitUs, startUs, endUs } of kernels)
      ok(endUs === null || (submitUs <= startUs && startUs <= endUs), "A launch's times are out of order");
  return simulation;
}

export function planChecked(scenario) {
  const planned = within(planInSteps(scenario));
  for (const { mask, units, effectiveUnits } of planned?.tenants ?? []) {
    ok(effectiveUnits >= 0 && Number.isInteger(units), "A slice's size is wrong");
    if (mask !== null) equal(Mask.parse(mask).toHex(), mask);
  }
  return planned;
}

/** The examples, cut down to a few launches. */
export function scenarioTexts() {
  const texts = [...textsIn("test/fixtures/scenarios", ".yaml").slice(-1), ...textsIn("examples", ".yaml")];
  return [
    "device: mi210\ntenants:\n  - { name: a, units: 8, kernels: [{ blocks: 4, threads: 64, blockUs: 5 }] }\n",
    ...texts.map((text) =>
      text
        .replace(/^#.*\n/gm, "")
        .replace(/count: \d+/g, "count: 3")
        .replace(/blocks: \d{3,}/g, "blocks: 90"),
    ),
  ];
}

/** Between them, these have every member that a scenario can have. */
function controlled() {
  const {
    tenants: [chat, phone, npu],
    ...h100
  } = parse(textsIn("test/fixtures/scenarios", "simulation.yaml")[0]);
  const other = { name: "other", process: "b", kernels: [WORK] };
  const step = [
    { ...WORK, tracedUs: [50, 90], bytes: 1e6, atUs: 5 },
    { ...WORK, tracedUs: [9, 9], kind: "transfer", stream: 1, after: [0], afterWaitUs: 3 },
  ];
  const traced = { device: "h200", units: [132, 32], hostOverhead: 1.8, guessedGrids: true, escapes: false };
  const requests = { perSecond: 900, arrivals: "periodic", count: 9, steps: 2 };
  const timed = {
    name: "timed",
    measured: [8, 32].map((units) => ({ units, us: 800 / units })),
    requests: { atUs: [0, 9] },
  };
  return [
    {
      device: "h100",
      tenants: [{ name: "a", units: 8, kernels: step, traced, requests, graph: false }, timed, other],
    },
    { device: "mi210", tenants: [{ ...timed, targetP99Us: 300 }] },
    { ...h100, tenants: [chat, other] },
    { device: "h100", mps: false, tenants: [{ name: "a", mask: "0-15", kernels: [WORK] }, other] },
    { device: "adreno-740", tenants: [{ ...phone, kernels: [WORK] }, other] },
    { device: "ascend-910b2", tenants: [npu, other] },
    { device: "ascend-310p3", tenants: [{ name: "a", units: 4, kernels: [WORK] }, other] },
    { device: "rx7900xtx", gpus: 2, tenants: [{ name: "a", targetP99Us: 200, kernels: [WORK] }, other] },
  ];
}

export const scenarios = () => [...scenarioTexts().map((text) => parse(text)), ...controlled()];

export const workloadReaders = () => ({
  plan: { samples: scenarios(), read: planChecked },
  simulate: { samples: scenarios(), read: briefly },
  compare: { samples: scenarios(), read: (scenario) => within(compareInSteps(scenario)) },
  "simulate, recorded": {
    samples: scenarios(),
    read: (scenario) => briefly(scenario, { timeline: true, record: true, trace: () => {} }),
  },
});
