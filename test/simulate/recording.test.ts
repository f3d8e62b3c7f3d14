import { expect, test } from "vitest";
import { compare, limits, simulate } from "../../src/index.ts";

const scenario = {
  device: "h100",
  tenants: [
    { name: "idle" },
    {
      name: "chat",
      kernels: [{ blocks: 40, threads: 256, blockUs: 50, everyUs: 300, arrivals: "poisson", count: 30 }],
    },
    { name: "batch", kernels: [{ blocks: 900, threads: 512, blockUs: 400, blockJitter: 0.3, count: 6 }] },
  ],
};
const tracksOf = (bounds, { startUs, endUs, tenant }) =>
  bounds.slice(1).map((end, track) =>
    Array.from({ length: end - bounds[track] }, (_, offset) => bounds[track] + offset).map((at) => ({
      at,
      startUs: startUs[at],
      endUs: endUs[at],
      tenant: tenant[at],
    })),
  );

test("a recording holds the trace's blocks, and changes no figure", () => {
  let text = "";
  const trace = (piece) => {
    text += piece;
  };
  const recorded = simulate(scenario, { record: true, trace });
  const { recording, ...gpu } = recorded.gpus[0];
  expect({ ...recorded, gpus: [gpu] }).toEqual(simulate(scenario));

  const events = JSON.parse(text).traceEvents;
  const rows = new Map(
    events.filter(({ pid, ph }) => pid === 2 && ph === "M").map((e) => [e.tid, e.args.name]),
  );
  const traced = events
    .filter(({ cat }) => cat === "block")
    .map(({ tid, name, args, ts }) => `${rows.get(tid)} ${name} ${args.block} ${ts.toFixed(3)}`);
  const kept = recording.units.flatMap(({ name, lanes }) =>
    tracksOf(lanes, recording.blocks)
      .flat()
      .map(({ at, tenant, startUs }) => {
        const time = (Math.round(startUs * 1000) / 1000).toFixed(3);
        return `${name} ${scenario.tenants[tenant].name} ${recording.blocks.index[at]} ${time}`;
      }),
  );
  expect(kept.sort()).toEqual(traced.sort());
  expect([kept.length, recording.units.length, recording.cutAtUs]).toEqual([40 * 30 + 900 * 6, 132, null]);
});

test("a lane's blocks follow each other, and a tenant's spells are the union of its blocks", () => {
  const { units, blocks, spells } = simulate(scenario, { record: true }).gpus[0].recording;
  for (const unit of units) {
    const lanes = tracksOf(unit.lanes, blocks);
    expect(lanes.every((lane) => lane.every((b, i) => i === 0 || lane[i - 1].endUs <= b.startUs))).toBe(true);
    const inOrder = lanes.flat().sort((a, b) => a.startUs - b.startUs);
    const unions = [2, 1].map((tenant) => {
      const union = [];
      for (const { startUs, endUs } of inOrder.filter((block) => block.tenant === tenant)) {
        if (union.at(-1)?.[1] >= startUs) union.at(-1)[1] = Math.max(union.at(-1)[1], endUs);
        else union.push([startUs, endUs]);
      }
      return union;
    });
    expect(tracksOf(unit.tenants, spells).map((track) => track.map((s) => [s.startUs, s.endUs]))).toEqual(
      unions.filter(({ length }) => length > 0),
    );
  }
});

test("each way of a comparison has its launches, whose percentiles are the tenant's", () => {
  const { shared, prioritised, partitioned } = compare(scenario, { record: true });
  for (const { gpus, tenants } of [shared, prioritised, partitioned]) {
    const { launches } = gpus[0].recording;
    expect(launches.map(({ endUs }) => endUs.length)).toEqual([0, 30, 6]);
    expect([50, 99, 100].map((at) => launches[1].percentilesUs[at])).toEqual([
      tenants[1].p50Us,
      tenants[1].p99Us,
      tenants[1].maxUs,
    ]);
  }
});

test("a recording stops at its GPU's part of the limit, and the run goes on", () => {
  const kernels = [{ blocks: 1000, threads: 256, blockUs: 10, count: 9 }];
  const gpus = limits.devices;
  const run = simulate({ device: "h100", gpus, tenants: [{ name: "all", gpus, kernels }] }, { record: true });
  const { endUs, recording } = run.gpus[gpus - 1];
  expect(recording.blocks.endUs.length).toBe(Math.floor(limits.recordedBlocks / gpus));
  expect([recording.cutAtUs < endUs, recording.launches[0].endUs.length, run.tenants[0].launches]).toEqual([
    true,
    7,
    9,
  ]);
});
