import { simulate } from "../../src/index.ts";

export const kernel = (blocks, threads, blockUs, more = {}) => ({ blocks, threads, blockUs, ...more });

/** Tenants are named a, b, c and so on. One that describes no work is given as its only kernel. */
export const scenarioOn = (device, tenants, more = {}) => ({
  device,
  tenants: tenants.map((tenant, index) => ({
    name: String.fromCharCode(97 + index),
    ...(tenant.kernels || tenant.measured || tenant.profile ? tenant : { kernels: [tenant] }),
  })),
  ...more,
});

export const tenantsOn = (device, ...tenants) => simulate(scenarioOn(device, tenants)).tenants;
export const codesOf = ({ diagnostics }) => diagnostics.map(({ code }) => code);
export const submissionsOf = ({ kernels }) => kernels.map(({ submitUs }) => submitUs);

/** A simulation, with its trace's slices. Their times are whole nanoseconds. */
export function traced(scenario) {
  const pieces = [];
  const result = simulate(scenario, { trace: (text) => pieces.push(text) });
  const events = JSON.parse(pieces.join("")).traceEvents;
  const rowNames = new Map(
    events
      .filter(({ name }) => name === "thread_name")
      .map(({ pid, tid, args }) => [`${pid} ${tid}`, args.name]),
  );
  const slices = events
    .filter(({ ph }) => ph === "X")
    .map(({ pid, tid, ts, dur, ...event }) => ({
      ...event,
      row: `${pid} ${tid}`,
      start: Math.round(ts * 1000),
      end: Math.round(ts * 1000) + Math.round(dur * 1000),
    }));
  const blocks = slices
    .filter(({ cat }) => cat === "block")
    .map(({ name, row, args, start, end }) => ({
      tenant: name,
      unit: Number(/\d+$/.exec(rowNames.get(row))[0]),
      index: args.block,
      start,
      end,
    }));
  return { ...result, slices, blocks };
}

/** The greatest sum of weights among the blocks that are on one unit at one time. */
export function peakLoad(blocks, weightOf = () => 1) {
  const changes = blocks
    .flatMap((block) => [
      { unit: block.unit, at: block.start, change: weightOf(block) },
      { unit: block.unit, at: block.end, change: -weightOf(block) },
    ])
    .sort((a, b) => a.unit - b.unit || a.at - b.at || a.change - b.change);
  let [load, peak] = [0, 0];
  for (const { change } of changes) {
    load += change;
    peak = Math.max(peak, load);
  }
  return peak;
}

/** Perfetto drops a slice that overlaps another on its row without nesting in it. */
export function overlapsOnRows(slices) {
  const rowEnds = new Map();
  return slices
    .toSorted((a, b) => a.start - b.start || a.end - b.end)
    .filter(({ row, start, end }) => {
      const overlaps = start < (rowEnds.get(row) ?? 0);
      rowEnds.set(row, end);
      return overlaps;
    });
}
