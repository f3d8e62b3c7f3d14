// The driver under a real control plane, with the chart's RBAC. The kubelet's part is played here.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { quantityToScalar } from "@kubernetes/client-node/dist/util.js";
import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { explain, findDevice, Mask, planDeployment } from "../../src/index.ts";
import { acquire, listLeases, readScenarioFile, release } from "../../src/node.ts";
import { cudaHost, runningDaemon } from "../launch/cuda-host.ts";
import { fromRoot, scratchFolder } from "../support/files.ts";
import { ControlPlane, eventually, isInstalled, NOT_INSTALLED, RESOURCES } from "./control-plane.ts";
import { CLAIMS, CLI, ModelledNode, PODS, podWith, requestFor, scheduled } from "./modelled-node.ts";

const SLICES = `${RESOURCES}/resourceslices`;
const TEMPLATES = `${RESOURCES}/namespaces/default/resourceclaimtemplates`;
const POOL = 30;

const amdCards = (model, length) =>
  Array.from({ length }, (_, gpu) => ({
    ...findDevice(model),
    pci: `0000:c${gpu}:00.0`,
    renderMinor: 128 + gpu,
  }));
const nvidiaCards = (model, length) =>
  Array.from({ length }, (_, gpu) => ({
    ...findDevice(model),
    uuid: `GPU-0000000${gpu}-89ab-cdef-0123-456789abcdef`,
  }));

let plane: ControlPlane;
beforeAll(async () => {
  if (!isInstalled) return;
  plane = await ControlPlane.start();
  await plane.startScheduling("--set=image=example.com/coremask");
});
afterAll(() => plane?.stop());
beforeEach((context) => context.skip(!isInstalled, NOT_INSTALLED));

const list = async (path) => (await plane.call("GET", path)).items;
const sliceOf = (node, gpu = 0) => plane.call("GET", `${SLICES}/${node.name}-gpu.coremask-00${gpu}`);
const capacities = async (node) =>
  (await list(`${SLICES}?fieldSelector=spec.nodeName=${node.name}`))
    .flatMap(({ spec }) => spec.devices ?? [])
    .map(({ capacity: { units, memory } }) => `${units.value} ${memory.value}`);
const leasesOf = async ({ stateDir }) => (await listLeases({ stateDir })).leases;
const deletePod = (name) => plane.call("DELETE", `${PODS}/${name}?gracePeriodSeconds=0`);
const one = (...request) => ({ requests: [requestFor(...request)] });

async function addNode(name, devices, env = {}) {
  const node = await ModelledNode.add(plane, name, devices, env);
  onTestFinished(async () => {
    await node.driver.stop();
    await plane.call("DELETE", `${PODS}?gracePeriodSeconds=0`);
    for (const path of [CLAIMS, TEMPLATES, `/api/v1/nodes/${name}`, SLICES]) await plane.call("DELETE", path);
  });
  await eventually(() => sliceOf(node, Math.max(0, devices.length - 1)));
  return node;
}

/** The units that a container's variables really give it, by card, as `explain` and the library's own format tell. */
function unitsOf(node, { env, nodes }) {
  if (env.COREMASK_CUDA_SLICES !== undefined)
    return env.COREMASK_CUDA_SLICES.split(";").map((slice) => {
      const { card, groups, memory } = Object.fromEntries(slice.split(",").map((field) => field.split("=")));
      const mask = groups
        ? Mask.parse(
            groups
              .split(":")
              .map((group) => `${8 * group}-${8 * group + 7}`)
              .join(),
          )
        : Mask.full(132);
      return { card, mask, worth: mask.count(), memory: Number(memory) };
    });
  const cards = node.devices.filter(({ renderMinor }) => nodes.includes(`/dev/dri/renderD${renderMinor}`));
  const { gpus, diagnostics } = explain({ device: cards, settings: { HSA_CU_MASK: env.HSA_CU_MASK } });
  expect(diagnostics.filter(({ severity }) => severity === "error")).toEqual([]);
  return gpus.map(({ mask, effectiveUnits: worth }, at) => {
    const memory = new RegExp(`card=${cards[at].pci},memory=(\\d+)`).exec(env.COREMASK_AMD_SLICES)[1];
    return { card: cards[at].pci, mask: Mask.parse(mask), worth, memory: Number(memory) };
  });
}

test("200 pods come and go on three nodes while drivers are killed", { timeout: 300_000 }, async () => {
  const nodes = [
    await addNode("instinct", amdCards("mi300x", 2)),
    await addNode("hopper", nvidiaCards("h100", 2)),
    await addNode("mixed", [...amdCards("rx7900xtx", 2).slice(1), ...amdCards("mi210", 1)]),
  ];
  let seed = Number(process.env.COREMASK_SEED ?? 1);
  const random = (below) => {
    seed = (seed * 48271) % 2147483647;
    return seed % below;
  };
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

test("a container gets its nodes, masks numbered from 0, and a cap; a pod that does not fit waits for room", async () => {
  const node = await addNode("amd", amdCards("mi300x", 4).slice(3));
  const claim = await scheduled(node, "first", one(200, "20Gi"));
  const answer = await node.prepare(claim);
  expect(answer.devices).toMatchObject([
    { requestNames: ["slice"], poolName: "amd", deviceName: "gpu-0000-c3-00-0" },
  ]);
  const { env, nodes, mounts } = node.containerOf(claim, answer);
  expect(nodes).toEqual(["/dev/kfd", "/dev/dri/renderD131"]);
  expect(env).toMatchObject({
    HSA_CU_MASK: "0:0-223",
    COREMASK_AMD_SLICES: `card=0000:c3:00.0,memory=${20 * 2 ** 30}`,
  });
  expect(mounts).toEqual([env.LD_PRELOAD, env.COREMASK_ACCOUNT]);
  expect(mounts.filter((path) => path.startsWith(node.folder) && existsSync(path))).toEqual(mounts);
  await expect(release("default/first/slice", { stateDir: node.stateDir })).rejects.toThrow(
    /belongs to a Kubernetes claim/,
  );

  const firstAvailable = [320, 288].map((units) => ({ name: `of-${units}`, ...requestFor(units).exactly }));
  const second = scheduled(node, "second", { requests: [{ name: "slice", firstAvailable }] });
  await eventually(async () =>
    expect((await plane.call("GET", `${PODS}/second`)).status.conditions).toMatchObject([
      { reason: "Unschedulable" },
    ]),
  );
  await node.unprepare(claim);
  await deletePod("first");
  const whole = await second;
  expect(node.containerOf(whole, await node.prepare(whole), "slice").env.HSA_CU_MASK).toBe("0:0-303");
});

test("the scheduler fills every card of a node, and is not shown a request that would crash it", async () => {
  const node = await addNode("full", amdCards("mi210", 3));
  const masks = [];
  for (const name of ["a", "b", "c", "d", "e", "f"]) {
    const claim = await scheduled(node, name, one(name < "d" ? 56 : 48, "1Gi"));
    const { env, nodes } = node.containerOf(claim, await node.prepare(claim));
    masks.push(`${nodes[1].at(-1)} ${env.HSA_CU_MASK}`);
  }
  expect(masks.sort()).toEqual(["0", "8", "9"].flatMap((card) => [`${card} 0:0-55`, `${card} 0:56-103`]));

  const alternatives = {
    requests: [{ name: "a", firstAvailable: [{ name: "b", deviceClassName: "amd.gpu.coremask", count: 2 }] }],
  };
  for (const devices of [one(8, "1Gi", { count: 2 }), one(8, "1Gi", { allocationMode: "All" }), alternatives])
    for (const [path, spec] of [
      [CLAIMS, { devices }],
      [TEMPLATES, { spec: { devices } }],
    ])
      await expect(plane.call("POST", path, { metadata: { name: "two" }, spec })).rejects.toThrow(
        /one request for each card/,
      );
  await plane.call("POST", CLAIMS, {
    metadata: { name: "others" },
    spec: { devices: one(8, "1Gi", { count: 2, deviceClassName: "other" }) },
  });
});

test("the chart leaves out that rule only for a cluster that it knows to be later", async () => {
  const hasRule = async (...flags) =>
    (await plane.helm("template", fromRoot("deploy/chart"), "--set=image=x", ...flags)).includes(
      "coremask-count",
    );
  expect(await hasRule()).toBe(true);
  expect(await hasRule("--kube-version=1.35.0", "--api-versions=resource.k8s.io/v1/DeviceClass")).toBe(false);
});

test("several shares of one request, as later schedulers give them, make one device", async () => {
  const node = await addNode("counted", amdCards("mi300x", 2));
  const { metadata } = await plane.call("POST", CLAIMS, {
    metadata: { name: "three" },
    spec: { devices: one(32) },
  });
  const results = [1, 0, 1].map((gpu) => ({
    ...{ request: "slice", driver: "gpu.coremask", pool: node.name, device: `gpu-0000-c${gpu}-00-0` },
    ...{ shareID: crypto.randomUUID(), consumedCapacity: { units: "32", memory: "1Gi" } },
  }));
  await plane.call("PATCH", `${CLAIMS}/three/status`, { status: { allocation: { devices: { results } } } });
  const container = node.containerOf(metadata, await node.prepare(metadata));
  expect(unitsOf(node, container)).toMatchObject([
    { worth: 32, memory: 2 ** 30 },
    { worth: 64, memory: 2 ** 31 },
  ]);
});

test("leases of the host are respected, in both directions", async () => {
  const node = await addNode("shared", amdCards("mi300x", 1));
  const host = { device: node.devices, stateDir: node.stateDir, env: {} };
  const outside = await acquire({ ...host, share: "25%", memory: "92GiB" });
  await eventually(async () => expect(await capacities(node)).toEqual(["216 100Gi"]));
  const claim = await scheduled(node, "beside", one(100));
  const [part] = unitsOf(node, node.containerOf(claim, await node.prepare(claim)));
  expect([part.worth, part.mask.overlaps(Mask.parse(outside.mask))]).toEqual([120, false]);
  await expect(acquire({ ...host, share: "50%" })).rejects.toThrow(/the lease "default\/beside\/slice"/);

  // This lease comes between the scheduler's choice and the kubelet's call.
  const late = await scheduled(node, "late", one(96));
  const thief = await acquire({ ...host, share: "rest", name: "thief" });
  expect((await node.prepare(late)).error).toMatch(/no room for 96 effective CUs.*the lease "thief"/);
  await thief.release();
  expect((await node.prepare(late)).error).toBe("");

  for (const ended of [claim, late]) await node.unprepare(ended);
  await outside.release();
  await eventually(async () => expect(await capacities(node)).toEqual(["288 192Gi"]));
});

test("a lease whose unprepare never comes ends once its claim and its processes have", async () => {
  const node = await addNode("forced", amdCards("mi210", 1));
  const lost = await scheduled(node, "lost", one(104));
  const { env } = node.containerOf(lost, await node.prepare(lost));
  const container = spawn("/bin/cat", { env: { COREMASK_LEASE: env.COREMASK_LEASE } });
  await deletePod("lost");
  const next = await scheduled(node, "next", one(8));
  expect((await node.prepare(next)).error).toMatch(/Held by the lease "default\/lost\/slice"/);
  container.stdin.end();
  await once(container, "close");
  expect((await node.prepare(next)).error).toBe("");
  expect(await leasesOf(node)).toMatchObject([{ name: "default/next/slice" }]);
  expect((await node.unprepare(lost)).error).toBe("");
  expect(node.files()).toHaveLength(2);
});

test("a claim that cannot be served gets the reason, and takes nothing", async () => {
  const node = await addNode("refusing", amdCards("mi300x", 2));
  const errorOf = async (claim) => (await node.prepare(claim)).error;
  const config = [{ opaque: { driver: "gpu.coremask", parameters: { targetP99Us: 1 } } }];
  const configured = await scheduled(node, "configured", { ...one(32), config });
  expect(await errorOf(configured)).toMatch(/takes no config/);
  expect(await errorOf({ ...configured, uid: "another" })).toMatch(/has been deleted/);

  const make = async (name) =>
    (await plane.call("POST", CLAIMS, { metadata: { name }, spec: { devices: one(32) } })).metadata;
  const [left, , ungated] = [await make("left"), await make("right"), await make("ungated")];
  expect(await errorOf(left)).toMatch(/no device of gpu.coremask allocated/);
  await plane.call(
    "POST",
    PODS,
    podWith("both", [{ resourceClaimName: "left" }, { resourceClaimName: "right" }]),
  );
  await eventually(async () =>
    expect((await plane.call("GET", `${PODS}/both`)).spec.nodeName).toBe("refusing"),
  );
  expect(await errorOf(left)).toMatch(/"main" of "both" names "gpu-0" and "gpu-1"/);

  // This is what a scheduler writes whose gate is off.
  const results = [
    { request: "slice", driver: "gpu.coremask", pool: "refusing", device: "gpu-0000-c1-00-0" },
  ];
  await plane.call("PATCH", `${CLAIMS}/ungated/status`, { status: { allocation: { devices: { results } } } });
  expect(await errorOf(ungated)).toMatch(/scheduler.*DRAConsumableCapacity is off/);
  expect([await leasesOf(node), node.files()]).toEqual([[], []]);
  expect((await node.page("/metrics")).text).toContain(
    'coremask_claim_calls_total{call="prepare",outcome="error"} 5',
  );
});

test("the chart's account can write only its own node's slice", async () => {
  const [own, other] = [
    await addNode("own", amdCards("mi210", 1)),
    await addNode("other", amdCards("mi210", 1)),
  ];
  const token = await plane.driverToken(own.name);
  await expect(
    plane.call("DELETE", `${SLICES}/${other.name}-gpu.coremask-000`, undefined, token),
  ).rejects.toThrow(/only its own slice/);
  await expect(plane.call("GET", PODS, undefined, token)).rejects.toThrow(/forbidden/);
  expect((await list("/apis/apps/v1/daemonsets")).map(({ metadata }) => metadata.name)).toEqual([
    "coremask-amd",
    "coremask-mps",
    "coremask-nvidia",
  ]);
});

const daemonPod = async (name) =>
  (await plane.call("GET", `/apis/apps/v1/namespaces/kube-system/daemonsets/coremask-${name}`)).spec.template
    .spec;

test("a node with both vendors' labels gets one driver", async () => {
  const node = await addNode("both", amdCards("mi210", 1));
  const [amd, nvidia] = [await daemonPod("amd"), await daemonPod("nvidia")];
  const label = (labels) => plane.call("PATCH", `/api/v1/nodes/${node.name}`, { metadata: { labels } });
  const { nodeSelector, affinity } = amd;
  await label({ ...nodeSelector, ...nvidia.nodeSelector });
  await plane.call("POST", PODS, podWith("amd", [], { nodeSelector, affinity }));
  const pod = () => plane.call("GET", `${PODS}/amd`);
  await eventually(async () =>
    expect((await pod()).status.conditions).toMatchObject([{ reason: "Unschedulable" }]),
  );
  await label({ "nvidia.com/gpu.present": null });
  await eventually(async () => expect((await pod()).spec.nodeName).toBe("both"));
});

test("the MPS pod's daemon sees the cards that are not in MIG mode", async () => {
  const [program, ...args] = (await daemonPod("mps")).containers[0].command;
  const folder = scratchFolder();
  const doubles = {
    "nvidia-smi": "printf 'GPU-a, Enabled\\nGPU-b, Disabled\\nGPU-c, [N/A]\\n'",
    "nvidia-cuda-mps-control": 'echo "$CUDA_VISIBLE_DEVICES" "$@"',
  };
  for (const [name, line] of Object.entries(doubles))
    writeFileSync(join(folder, name), `#!/bin/sh\n${line}\n`, { mode: 0o755 });
  const env = { PATH: `${folder}:${process.env.PATH}` };
  expect(execFileSync(program, args, { env, encoding: "utf8" })).toBe("GPU-b,GPU-c -f -M\n");
});

test("a plan's claims are scheduled, and a p99 target gets at least its planned units", async () => {
  const node = await addNode("planned", nvidiaCards("h200", 3));
  const { scenario } = readScenarioFile(fromRoot("examples/models/three.yaml"));
  const tenants = [
    ...scenario.tenants.filter(({ targetP99Us }) => targetP99Us),
    { name: "Wide one", units: 8, gpus: 3 },
  ];
  const { text, workloads } = planDeployment(
    { ...scenario, gpus: 3, tenants },
    { format: "kubernetes", claims: true, image: "none" },
  );
  for (const document of parseAllDocuments(text))
    await plane.call(
      "POST",
      `${document.get("kind") === "Pod" ? PODS : TEMPLATES}?fieldValidation=Strict`,
      String(document),
    );
  const claims = await eventually(async () => {
    const allocated = (await list(CLAIMS)).filter(({ status }) => status.allocation);
    expect(allocated).toHaveLength(workloads.length);
    return allocated;
  });
  for (const { metadata, spec } of claims) {
    const parts = unitsOf(node, node.containerOf(metadata, await node.prepare(metadata)));
    expect(parts.map(({ worth }) => String(worth))).toEqual(
      spec.devices.requests.map(({ exactly }) => exactly.capacity.requests.units),
    );
  }
  expect(claims.map(({ spec }) => spec.devices.requests.length).sort()).toEqual([1, 1, 3]);
});

test("on NVIDIA's double, claims are clients of the node's one daemon, which the driver never stops", async (context) => {
  const daemon = runningDaemon();
  const pipes = daemon.CUDA_MPS_PIPE_DIRECTORY;
  const node = await addNode("double", [], { ...cudaHost(context).env, ...daemon });
  const [first, second] = [
    await scheduled(node, "first", one(16, "1Gi")),
    await scheduled(node, "second", one(8)),
  ];
  const { env, mounts, otherDevices } = node.containerOf(first, await node.prepare(first));
  expect(env).toMatchObject({
    ...daemon,
    COREMASK_CUDA_SLICES: expect.stringContaining("groups=0:1,memory=1073741824"),
  });
  expect(env).not.toHaveProperty("CUDA_MPS_ACTIVE_THREAD_PERCENTAGE");
  expect(mounts).toEqual(expect.arrayContaining([pipes, "/dev/shm"]));
  expect(otherDevices).toEqual([expect.stringMatching(/^nvidia.com\/gpu=GPU-/)]);

  expect(await node.driver.stop("SIGTERM")).toBe(0);
  await node.start();
  await node.unprepare(first);
  expect(readFileSync(join(pipes, "commands"), "utf8")).not.toContain("quit");
  rmSync(join(pipes, "running"));
  expect((await node.prepare(second)).error).toMatch(/No MPS daemon answers/);
});

test("on NVIDIA's double, a MIG instance goes whole, and keeps away from the node's daemon", async (context) => {
  const daemon = runningDaemon();
  const node = await addNode("mig", [], { ...cudaHost(context, "", "-DMIG").env, ...daemon });
  const claim = await scheduled(node, "instance", one(8));
  rmSync(join(daemon.CUDA_MPS_PIPE_DIRECTORY, "running"));
  const { env, mounts, otherDevices } = node.containerOf(claim, await node.prepare(claim));
  expect(env.CUDA_MPS_PIPE_DIRECTORY).toBe("/nonexistent");
  expect(env.COREMASK_CUDA_SLICES).toMatch(/^card=MIG-[\w-]+,memory=\d+$/);
  expect(mounts).not.toContain("/dev/shm");
  expect(otherDevices).toEqual([expect.stringMatching(/^nvidia.com\/gpu=MIG-/)]);
});

test("the driver outlasts a kubelet's restart, a reboot without an API server, and a gate that is off", async () => {
  const node = await addNode("rebooted", amdCards("mi300x", 1));
  expect(await node.page("/readyz")).toMatchObject({
    status: 503,
    text: expect.stringContaining("No kubelet"),
  });
  await node.ask("registration", "NotifyRegistrationStatus", { pluginRegistered: true });
  await eventually(async () => expect(await node.page("/readyz")).toEqual({ status: 200, text: "ok\n" }));
  await plane.call("DELETE", SLICES);
  await eventually(() => sliceOf(node));
  // The kernel's timer 2 is the keep-alive, by which the watch would notice that its server's machine has died.
  await eventually(() => expect([...new Set(node.serverTimers())]).toEqual(["02"]), 20);

  const [kept, ended, fresh] = [
    await scheduled(node, "kept", one(64)),
    await scheduled(node, "ended", one(32)),
    await scheduled(node, "fresh", one(32)),
  ];
  await node.prepare(ended);
  const answer = await node.prepare(kept);
  const container = node.containerOf(kept, answer);
  await Promise.all([node.driver.stop(), plane.stopServer()]);
  for (const file of node.files()) rmSync(join(node.folder, file));
  await node.start();
  expect(node.containerOf(kept, answer)).toEqual(container);
  expect(container.mounts.filter(existsSync)).toEqual(container.mounts);
  expect(await node.prepare(kept)).toEqual(answer);
  expect((await node.prepare(fresh)).error).toMatch(/API server .* does not answer/);
  expect((await node.unprepare(ended)).error).toBe("");
  expect((await node.page("/healthz")).status).toBe(200);
  expect(
    execFileSync(process.execPath, [CLI, "ps", "--state-dir", node.stateDir], { encoding: "utf8" }),
  ).toContain("default/kept/slice");

  await plane.startServer(false);
  await eventually(async () =>
    expect((await node.page("/readyz")).text).toContain("DRAConsumableCapacity is off"),
  );
  expect(await list(SLICES)).toEqual([]);
  await plane.stopServer();
  await plane.startServer();
  await eventually(async () => expect(await capacities(node)).toEqual(["288 192Gi"]));
  expect((await node.prepare(fresh)).error).toBe("");
});
