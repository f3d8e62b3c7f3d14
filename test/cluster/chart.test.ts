// What the chart installs: its account, its rules and its pods.
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { fromRoot, scratchFolder } from "../support/files.ts";
import { addNode, amdCards, list, plane, SLICES, useCluster } from "./cluster.ts";
import { eventually } from "./control-plane.ts";
import { PODS, podWith } from "./modelled-node.ts";

useCluster();

test("the chart leaves out its rule against counts only for a cluster that it knows to be later", async () => {
  const hasRule = async (...flags) =>
    (await plane.helm("template", fromRoot("deploy/chart"), "--set=image=x", ...flags)).includes(
      "coremask-count",
    );
  expect(await hasRule()).toBe(true);
  expect(await hasRule("--kube-version=1.35.0", "--api-versions=resource.k8s.io/v1/DeviceClass")).toBe(false);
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
