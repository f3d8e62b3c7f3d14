// How the driver serves claims under a real control plane. The kubelet's part is played here.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { Mask, planDeployment } from "../../src/index.ts";
import { acquire, readScenarioFile, release } from "../../src/node.ts";
import { cudaHost, runningDaemon } from "../launch/cuda-host.ts";
import { fromRoot } from "../support/files.ts";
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
  sliceOf,
  TEMPLATES,
  unitsOf,
  useCluster,
} from "./cluster.ts";
import { eventually } from "./control-plane.ts";
import { CLAIMS, CLI, PODS, podWith, requestFor, scheduled } from "./modelled-node.ts";

useCluster();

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
