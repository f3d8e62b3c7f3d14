// The chart's own pod under a real kubelet, and containers to which containerd applies the driver's specs.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFailed, onTestFinished, test } from "vitest";
import { findDevice } from "../../src/index.ts";
import {
  ControlPlane,
  eventually,
  freePorts,
  isInstalled,
  NOT_INSTALLED,
  RESOURCES,
} from "./control-plane.ts";
import { CLAIMS, PODS, requestFor } from "./modelled-node.ts";
import { IMAGE, startRealNode } from "./real-node.ts";

const SYSTEM = "/api/v1/namespaces/kube-system";
const SHOW = `
  const { readdirSync, readFileSync } = require("fs");
  const isPreloaded = readFileSync("/proc/self/maps", "utf8").includes("libcoremask-preload.so");
  console.log(JSON.stringify({ ...process.env, nodes: readdirSync("/dev/dri"), isPreloaded }));
  process.on("SIGTERM", () => process.exit());
  setInterval(() => {}, 1000);`;

/** This node has no network for pods, so the driver's is the host's, and it keeps to the loopback interface. */
async function startDriverPod(plane) {
  const { spec } = (
    await plane.call("GET", "/apis/apps/v1/namespaces/kube-system/daemonsets/coremask-modelled")
  ).spec.template;
  const [driver] = spec.containers;
  driver.args.push(`--listen=127.0.0.1:${driver.ports[0].containerPort}`);
  for (const probe of ["startupProbe", "livenessProbe", "readinessProbe"])
    Object.assign(driver[probe], {
      periodSeconds: 2,
      httpGet: { ...driver[probe].httpGet, host: "127.0.0.1" },
    });
  driver.env.push(
    { name: "KUBERNETES_SERVICE_HOST", value: "127.0.0.1" },
    { name: "KUBERNETES_SERVICE_PORT", value: String(plane.port) },
  );
  const data = { "ca.crt": readFileSync(join(plane.folder, "apiserver.crt"), "utf8") };
  await plane.call("POST", `${SYSTEM}/configmaps`, { metadata: { name: "kube-root-ca.crt" }, data });
  const pod = { metadata: { name: "driver" }, spec: { ...spec, nodeName: "real", hostNetwork: true } };
  return (await plane.call("POST", `${SYSTEM}/pods`, pod)).metadata;
}

test("a real kubelet runs the chart's pod, and containerd confines containers by its specs", async (context) => {
  context.skip(!isInstalled, NOT_INSTALLED);
  context.skip(process.getuid() !== 0, "needs root, for the kubelet");
  const plane = await ControlPlane.start();
  const cards = [0, 1].map((gpu) => ({
    ...findDevice("mi300x"),
    pci: `0000:c${gpu}:00.0`,
    renderMinor: 128 + gpu,
  }));
  const node = startRealNode(plane, cards);
  const pods = async () => (await plane.call("GET", "/api/v1/pods")).items;
  onTestFailed(() => console.error(node.daemon.log));
  onTestFinished(async () => {
    await node.daemon.stop();
    await plane.stop();
  });
  const [port] = await freePorts(1);
  await plane.startScheduling(`--set=image=${IMAGE},device=/devices.json,gpus=2,port=${port}`);
  await eventually(() => plane.call("GET", "/api/v1/nodes/real"));
  const driver = await startDriverPod(plane);
  const page = async (path) => (await fetch(`http://127.0.0.1:${port}${path}`)).text();
  await eventually(async () =>
    expect((await pods())[0].status.containerStatuses[0]).toMatchObject({ ready: true }),
  );
  expect(node.logOf(driver, "driver")).toContain("Registered with the kubelet.");

  const onCard = (index) => ({
    selectors: [{ cel: { expression: `device.attributes["gpu.coremask"].index == ${index}` } }],
  });
  async function runPod(name, requests, uses) {
    await plane.call("POST", CLAIMS, { metadata: { name }, spec: { devices: { requests } } });
    const containers = Object.entries(uses).map(([container, request]) => ({
      name: container,
      image: IMAGE,
      command: ["node", "-e", SHOW],
      env: ["HSA_CU_MASK", "LD_PRELOAD"].map((name) => ({ name, value: "" })),
      securityContext: { runAsUser: 1000 },
      resources: { claims: [{ name: "gpu", request }] },
    }));
    const spec = {
      hostNetwork: true,
      resourceClaims: [{ name: "gpu", resourceClaimName: name }],
      containers,
    };
    const { metadata } = await plane.call("POST", PODS, { metadata: { name }, spec });
    return eventually(() => containers.map((container) => JSON.parse(node.logOf(metadata, container.name))));
  }
  const requests = [requestFor(64, "8Gi", onCard(1), "large"), requestFor(32, "4Gi", onCard(0), "small")];
  expect(await runPod("first", requests, { large: "large", both: undefined })).toMatchObject([
    {
      HSA_CU_MASK: "0:0-63",
      nodes: ["renderD129"],
      COREMASK_AMD_SLICES: `card=0000:c1:00.0,memory=${2 ** 33}`,
      isPreloaded: true,
    },
    { HSA_CU_MASK: "0:0-31;1:0-63", nodes: ["renderD128", "renderD129"] },
  ]);

  const slices = async () =>
    (await plane.call("GET", `${RESOURCES}/resourceslices`)).items.map(({ metadata }) => metadata.uid);
  const before = await slices();
  node.restartKubelet();
  await eventually(async () =>
    expect((await slices()).filter((uid) => !before.includes(uid))).toHaveLength(2),
  );
  expect(await runPod("second", [requestFor(32, "1Gi", onCard(1))], { main: undefined })).toMatchObject([
    { HSA_CU_MASK: "0:64-95", nodes: ["renderD129"] },
  ]);

  expect(await page("/metrics")).toContain("coremask_leases 3\n");
  await plane.call("DELETE", PODS);
  await eventually(async () => expect(await page("/metrics")).toContain("coremask_leases 0\n"));
  await plane.call("DELETE", `${SYSTEM}/pods`);
  await eventually(async () => expect(await pods()).toEqual([]));
});
