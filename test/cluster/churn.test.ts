// Pods come and go under a real scheduler, while their drivers are killed.

import { setTimeout as sleep } from "node:timers/promises";
import { quantityToScalar } from "@kubernetes/client-node/dist/util.js";
import { expect, test } from "vitest";
import { seededRandom } from "../../bench/measure.ts";
import {
  addNode,
  amdCards,
  capacities,
  deletePod,
  leasesOf,
  list,
  nvidiaCards,
  one,
  plane,
  SLICES,
  TEMPLATES,
  unitsOf,
  useCluster,
} from "./cluster.ts";
import { eventually } from "./control-plane.ts";
import { CLAIMS, PODS, podWith, requestFor } from "./modelled-node.ts";

const POOL = 30;

useCluster();

test("200 pods come and go on three nodes while drivers are killed", { timeout: 300_000 }, async () => {
  const nodes = [
    await addNode("instinct", amdCards("mi300x", 2)),
    await addNode("hopper", nvidiaCards("h100", 2)),
    await addNode("mixed", [...amdCards("rx7900xtx", 2).slice(1), ...amdCards("mi210", 1)]),
  ];
  const next = seededRandom(Number(process.env.COREMASK_SEED ?? 1));
  const random = (below) => Math.floor(next() * below);
  const templates = [
    one(1),
    one(8, "1Gi"),
    one(20, "3G"),
    one(33, "20Gi"),
    one(64, "2Gi", { deviceClassName: "nvidia.gpu.coremask" }),
    one(96, "8Gi", { deviceClassName: "amd.gpu.coremask" }),
    {
      requests: ["a", "b"].map((name) => requestFor(24, "2Gi", {}, name)),
      constraints: [{ distinctAttribute: "gpu.coremask/index" }],
    },
    { requests: [requestFor(8, "1Gi", {}, "small"), requestFor(40, "4Gi", {}, "large")] },
  ];
  for (const [at, devices] of templates.entries())
    await plane.call("POST", TEMPLATES, { metadata: { name: `t${at}` }, spec: { spec: { devices } } });

  const [running, usedCards] = [new Set(), new Set()];
  const counts = {
    created: 0,
    ended: 0,
    kills: 0,
    cutShort: 0,
    overbooked: 0,
    mostAtOnce: 0,
    waited: new Set(),
  };
  const retried = (call) =>
    eventually(() =>
      call().catch((failure) => {
        counts.cutShort++;
        throw failure;
      }),
    );
  const total = (amounts) => amounts.reduce((sum, amount) => sum + Number(amount), 0);
  // Under rapid scheduling, 1.34 can hand out more than a card has (kubernetes#136269). The driver must then refuse.
  const slices = await list(SLICES);
  const allocated = new Map();
  const isOverbooked = (own, all) =>
    own.some(({ pool, device }) => {
      const { capacity } = slices
        .flatMap(({ spec }) => (spec.nodeName === pool ? spec.devices : []))
        .find(({ name }) => name === device);
      const here = [...all].flat().filter((other) => other.pool === pool && other.device === device);
      const taken = (name) =>
        total(here.map(({ consumedCapacity }) => quantityToScalar(consumedCapacity[name])));
      return ["units", "memory"].some((name) => taken(name) > quantityToScalar(capacity[name].value));
    });
  async function live({ metadata, spec, status }) {
    const node = nodes.find(({ name }) => name === spec.nodeName);
    const claim = await plane.call("GET", `${CLAIMS}/${status.resourceClaimStatuses[0].resourceClaimName}`);
    const { results } = claim.status.allocation.devices;
    allocated.set(claim.metadata.uid, results);
    const answer = await eventually(async () => {
      const before = [...allocated.values()];
      const prepared = await retried(() => node.prepare(claim.metadata));
      if (prepared.error === "" || !isOverbooked(results, new Set([...before, ...allocated.values()])))
        return prepared;
      counts.overbooked++;
      throw new Error(prepared.error);
    });
    expect(answer.error).toBe("");
    const parts = unitsOf(node, node.containerOf(claim.metadata, answer)).map((part) => ({ ...part, node }));
    expect(parts).toHaveLength(new Set(results.map(({ device }) => device)).size);
    expect(total(parts.map(({ worth }) => worth))).toBeGreaterThanOrEqual(
      total(results.map(({ consumedCapacity }) => consumedCapacity.units)),
    );
    for (const part of parts) {
      const beside = [...running].filter((other) => other.node === node && other.card === part.card);
      expect(beside.filter(({ mask }) => mask.overlaps(part.mask))).toEqual([]);
      const { memoryBytes } = node.devices.find(({ pci, uuid }) => part.card === (pci ?? uuid));
      expect(total([part, ...beside].map(({ memory }) => memory))).toBeLessThanOrEqual(memoryBytes);
      running.add(part);
      usedCards.add(`${node.name} ${part.card}`);
    }
    counts.mostAtOnce = Math.max(counts.mostAtOnce, running.size);
    await sleep(random(2500));
    if (random(4) === 0) expect(await retried(() => node.prepare(claim.metadata))).toEqual(answer);
    for (const part of parts) running.delete(part);
    expect((await retried(() => node.unprepare(claim.metadata))).error).toBe("");
    allocated.delete(claim.metadata.uid);
    await deletePod(metadata.name);
    counts.ended++;
  }

  let failure: unknown;
  const isBusy = () => counts.ended < 200 && failure === undefined;
  const killing = (async () => {
    for (; isBusy(); counts.kills++) {
      const { driver } = nodes[random(3)];
      await sleep(random(1500));
      await driver.stop();
      await nodes.find((node) => node.driver === driver).start();
    }
  })();
  for (const seen = new Set(); isBusy(); await sleep(150)) {
    for (; counts.created < Math.min(200, counts.ended + POOL); counts.created++) {
      const template = { resourceClaimTemplateName: `t${random(templates.length)}` };
      await plane.call("POST", PODS, podWith(`pod-${counts.created}`, [template]));
    }
    for (const pod of await list(PODS)) {
      if (pod.status.conditions?.some(({ message }) => /cannot allocate/.test(message)))
        counts.waited.add(pod.metadata.name);
      if (pod.spec.nodeName === undefined || seen.has(pod.metadata.name)) continue;
      seen.add(pod.metadata.name);
      live(pod).catch((thrown) => {
        failure ??= thrown;
      });
    }
  }
  await killing;
  if (failure) throw failure;
  console.log({ ...counts, waited: counts.waited.size });
  expect(usedCards.size).toBe(6);
  expect(Math.min(counts.kills, counts.cutShort, counts.waited.size)).toBeGreaterThan(0);

  await eventually(async () => expect(await list(CLAIMS)).toEqual([]));
  for (const node of nodes) expect([await leasesOf(node), node.files()]).toEqual([[], []]);
  expect(await capacities(nodes[0])).toEqual(["288 192Gi", "288 192Gi"]);
});
