import type { Diagnostic } from "../base/diagnostic.ts";
import type { ControlValues } from "../model/control.ts";

export interface ContainerOptions {
  /** Those at the top of the scenario, as given to `Vendor.planner`. */
  readonly controls?: ControlValues | undefined;
  /** NVIDIA: the absolute path at which the host's MPS daemon listens. */
  readonly mpsPipeDirectory?: string | undefined;
  /** NVIDIA: the percentage to set, in place of the one that the slices come to. Null sets none. */
  readonly percentage?: number | null | undefined;
  /** A device plugin gives the container its GPUs and their driver, and no other GPU. */
  readonly hasDevicePlugin?: boolean | undefined;
}

/** A path of the host, which the container gets under the same name. */
export interface Mount {
  readonly path: string;
  readonly readOnly: boolean;
}

/** What a container needs in order to reach its slices and stay within them. */
export interface ContainerAccess {
  /** With GPUs numbered as the container will see them. */
  readonly env: Readonly<Record<string, string>>;
  readonly deviceNodes: readonly string[];
  /** Folders whose every node is needed, since the description does not say which is the GPU's. */
  readonly deviceFolders: readonly string[];
  /** Devices in the vendor's own Container Device Interface spec, such as `nvidia.com/gpu=0`. */
  readonly cdiDevices: readonly string[];
  readonly mounts: readonly Mount[];
  readonly hostIpc: boolean;
  /** What the vendor's Kubernetes device plugin calls such a GPU. Absent if there is none. */
  readonly kubernetesResource?: string;
  /** False if the driver lets only one container at a time open a GPU. */
  readonly isShareable: boolean;
  /** What is assumed of the host. */
  readonly diagnostics: readonly Diagnostic[];
}

export const NO_ACCESS: ContainerAccess = {
  env: {},
  deviceNodes: [],
  deviceFolders: [],
  cdiDevices: [],
  mounts: [],
  hostIpc: false,
  isShareable: true,
  diagnostics: [],
};

/** With the variables for the preloaded library, if there are any, and the host's files that it needs. */
export function withPreload(
  access: ContainerAccess,
  env: Readonly<Record<string, string>>,
  files: readonly Mount[],
): ContainerAccess {
  if (Object.keys(env).length === 0) return access;
  return { ...access, env: { ...access.env, ...env }, mounts: [...access.mounts, ...files] };
}

/** Everything that `--device` takes. */
export function devicesOf({ deviceNodes, deviceFolders, cdiDevices }: ContainerAccess): string[] {
  return [...deviceNodes, ...deviceFolders, ...cdiDevices];
}

/** `--mount` is read as a line of CSV. Unlike `--volume`, it takes colons, and does not create a missing source. */
function mountArgument({ path, readOnly }: Mount): string {
  return ["type=bind", `source=${path}`, `target=${path}`, ...(readOnly ? ["readonly"] : [])]
    .map((field) => (/[",\r\n]/.test(field) ? `"${field.replaceAll('"', '""')}"` : field))
    .join(",");
}

/** Arguments for `docker run` or `podman run`, without the variables. Each is one word, not quoted for a shell. */
export function dockerArguments(access: ContainerAccess): string[] {
  return [
    ...devicesOf(access).map((device) => `--device=${device}`),
    ...access.mounts.map((mount) => `--mount=${mountArgument(mount)}`),
    ...(access.hostIpc ? ["--ipc=host"] : []),
  ];
}
