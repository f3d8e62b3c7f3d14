// A real control plane with the chart's RBAC, and modelled nodes that last for one test.
import { afterAll, beforeAll, beforeEach, expect, onTestFinished } from "vitest";
import { explain, findDevice, Mask } from "../../src/index.ts";
import { listLeases } from "../../src/node.ts";
import { ControlPlane, eventually, isInstalled, NOT_INSTALLED, RESOURCES } from "./control-plane.ts";
import { CLAIMS, ModelledNode, PODS, requestFor } from "./modelled-node.ts";

export const SLICES = `${RESOURCES}/resourceslices`;
export const TEMPLATES = `${RESOURCES}/namespaces/default/resourceclaimtemplates`;

export const amdCards = (model, length) =>
  Array.from({ length }, (_, gpu) => ({
    ...findDevice(model),
    pci: `0000:c${gpu}:00.0`,
    renderMinor: 128 + gpu,
  }));
export const nvidiaCards = (model, length) =>
  Array.from({ length }, (_, gpu) => ({
    ...findDevice(model),
    uuid: `GPU-0000000${gpu}-89ab-cdef-0123-456789abcdef`,
  }));

export let plane: ControlPlane;

/** Gives the calling file a control plane of its own, as `plane`. */
export function useCluster(): void {
  beforeAll(async () => {
    if (!isInstalled) return;
    plane = await ControlPlane.start();
    await plane.startScheduling("--set=image=example.com/coremask");
  });
  afterAll(() => plane?.stop());
  beforeEach((context) => context.skip(!isInstalled, NOT_INSTALLED));
}

export const list = async (path) => (await plane.call("GET", path)).items;
export const sliceOf = (node, gpu = 0) => plane.call("GET", `${SLICES}/${node.name}-gpu.coremask-00${gpu}`);
export const capacities = async (node) =>
  (await list(`${SLICES}?fieldSelector=spec.nodeName=${node.name}`))
    .flatMap(({ spec }) => spec.devices ?? [])
    .map(({ capacity: { units, memory } }) => `${units.value} ${memory.value}`);
export const leasesOf = async ({ stateDir }) => (await listLeases({ stateDir })).leases;
export const deletePod = (name) => plane.call("DELETE", `${PODS}/${name}?gracePeriodSeconds=0`);
export const one = (...request) => ({ requests: [requestFor(...request)] });

export async function addNode(name, devices, env = {}) {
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
export function unitsOf(node, { env, nodes }) {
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
