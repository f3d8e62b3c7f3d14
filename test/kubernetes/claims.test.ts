// The driver's bookkeeping, with a double of the API server whose answers can be held back.
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readLedger } from "../../src/host/ledger/ledger.node.ts";
import { findDevice } from "../../src/index.ts";
import { Claims } from "../../src/kubernetes/claims.node.ts";
import { openNode } from "../../src/kubernetes/node.node.ts";
import { offersOf } from "../../src/kubernetes/offer.node.ts";
import { newLease } from "../preload/support.ts";
import { scratchFolder } from "../support/files.ts";

const cardsOf = (...models) =>
  models.map((model, gpu) => ({ ...findDevice(model), pci: `0000:c${gpu}:00.0`, renderMinor: 128 + gpu }));
const named = (name) => ({ namespace: "default", name, uid: name });

function claimWith(name, shareID, request = "slice", status = {}) {
  const place = { driver: "gpu.coremask", pool: "node", device: "gpu-0000-c0-00-0" };
  const results = [{ ...place, request, shareID, consumedCapacity: { units: "32", memory: "1Gi" } }];
  return { metadata: named(name), status: { allocation: { devices: { results } }, ...status } };
}

/** @param objects By name. */
async function driverOf(device, objects = {}, folder = scratchFolder()) {
  const node = await openNode("node", folder, { device, env: {}, stateDir: folder });
  const cdiDir = join(folder, "cdi");
  const api = { call: async (_method, path) => objects[path.split("/").at(-1)] };
  return { node, folder, claims: new Claims(node, api, cdiDir, Boolean), specs: () => readdirSync(cdiDir) };
}

test("a sweep that is overtaken by a claim's next allocation leaves that one's spec alone", async () => {
  const objects = { job: claimWith("job", "first") };
  const { claims, specs, node } = await driverOf(cardsOf("mi300x"), objects);
  await claims.prepare(named("job"));
  let answer = Boolean;
  objects.job = new Promise((resolve) => {
    answer = resolve;
  });
  const sweep = claims.sweep();

  await claims.unprepare(named("job"));
  expect(specs()).toEqual([]);
  objects.job = claimWith("job", "second");
  await claims.prepare(named("job"));
  answer(objects.job);
  await sweep;
  expect([specs().length, readLedger(node.place).leases.length]).toEqual([1, 1]);
});

test("once a card is partitioned, no container starts with a mask of its old shape", async () => {
  const objects = { job: claimWith("job", "first") };
  const { claims, specs, folder } = await driverOf(cardsOf("mi300x"), objects);
  await claims.prepare(named("job"));
  claims.restore();
  expect(specs()).toHaveLength(1);
  (await driverOf(cardsOf("mi300x-cpx"), objects, folder)).claims.restore();
  expect(specs()).toEqual([]);
});

test("a copy of the library that a power cut has emptied is made again", async (context) => {
  const { library } = newLease(context);
  const { node, folder } = await driverOf(cardsOf("mi300x"));
  writeFileSync(node.site.library, "");
  const copy = (await driverOf(cardsOf("mi300x"), {}, folder)).node.site.library;
  expect(readFileSync(copy).equals(readFileSync(library))).toBe(true);
});

test("an integrated GPU is offered only by a node that has no card", async () => {
  const modelsOf = async (...models) => {
    const { node } = await driverOf(cardsOf(...models));
    return offersOf(node, readLedger(node.place)).map(({ attributes }) => attributes.model.string);
  };
  expect(await modelsOf("radeon-8060s", "rx7900xtx")).toEqual(["rx7900xtx"]);
  expect(await modelsOf("radeon-8060s")).toEqual(["radeon-8060s"]);
});

test("a container may ask for an extended resource, but not beside a claim", async () => {
  const reservedFor = [{ resource: "pods", name: "pod" }];
  const mapping = { containerName: "main", resourceName: "example.com/gpu", requestName: "first" };
  const containers = [{ name: "main" }, { name: "other", resources: { claims: [{ name: "gpu" }] } }];
  const { claims } = await driverOf(cardsOf("mi300x"), {
    own: claimWith("own", "a", "slice", { reservedFor }),
    made: claimWith("made", "b", "first", { reservedFor }),
    pod: {
      spec: { nodeName: "node", containers, resourceClaims: [{ name: "gpu", resourceClaimName: "own" }] },
      status: { extendedResourceClaimStatus: { resourceClaimName: "made", requestMappings: [mapping] } },
    },
  });
  expect(await claims.prepare(named("made"))).toMatchObject([{ requestNames: ["first"] }]);
  mapping.containerName = "other";
  await expect(claims.prepare(named("made"))).rejects.toThrow(/names "gpu" and "example.com\/gpu"/);
});
