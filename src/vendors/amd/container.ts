import { warning } from "../../base/diagnostic.ts";
import { type ContainerAccess, type ContainerOptions, NO_ACCESS } from "../../driver/container.ts";
import type { Slice } from "../../model/slice.ts";
import type { AmdDevice } from "./device.ts";
import { amdPlanner } from "./planner.ts";
import { ROCR_DEVICES } from "./variables.ts";

const KFD = "/dev/kfd";

export function amdContainer(
  slices: readonly Slice<AmdDevice>[],
  { hasDevicePlugin }: ContainerOptions = {},
): ContainerAccess {
  // ROCr numbers only the GPUs whose render nodes it can open, from 0 and in the host's order.
  const ordered = [...slices].sort((left, right) => left.gpu - right.gpu);
  const { [ROCR_DEVICES]: _hostNumbers, ...env } = amdPlanner.environment(
    ordered,
    ordered.map(({ device }) => device),
  );
  const access = { ...NO_ACCESS, env, kubernetesResource: "amd.com/gpu" };
  if (hasDevicePlugin) return access;
  if (ordered.every(({ device }) => device.renderMinor !== undefined)) {
    const renderNodes = ordered.map(({ device }) => `/dev/dri/renderD${device.renderMinor}`);
    return { ...access, deviceNodes: [KFD, ...renderNodes] };
  }
  // A GPU's number does not give its node: other cards take minors too, and an MI300 takes eight.
  // The links in /dev/dri/by-path are no help, since Docker splits their names at the colons.
  const message =
    `The description has no renderMinor, so the container needs all of /dev/dri, and ${ROCR_DEVICES} picks its GPUs. ` +
    'To give it only its own nodes, use the description that "coremask devices --save FILE" writes on the host.';
  return {
    ...access,
    env: { [ROCR_DEVICES]: ordered.map(({ gpu }) => gpu).join(","), ...env },
    deviceNodes: [KFD],
    deviceFolders: ["/dev/dri"],
    diagnostics: [warning("render-node-unknown", message)],
  };
}
