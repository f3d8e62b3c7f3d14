import { info, warning } from "../../base/diagnostic.ts";
import { type ContainerAccess, type ContainerOptions, NO_ACCESS } from "../../driver/container.ts";
import type { Slice } from "../../model/slice.ts";
import type { AscendDevice, Family } from "./device.ts";

const COMMON_NODES = ["/dev/devmm_svm", "/dev/hisi_hdc"];

/** `nodes` are those that a container needs beside its NPUs' own and the manager. */
const FAMILIES: Record<Family, { readonly resource: string; readonly nodes: readonly string[] }> = {
  "310p": { resource: "Ascend310P", nodes: COMMON_NODES },
  "310b": { resource: "Ascend310", nodes: ["/dev/svm0", "/dev/ts_aisle", "/dev/upgrade", "/dev/sys"] },
  "910": { resource: "Ascend910", nodes: COMMON_NODES },
  a2: { resource: "Ascend910", nodes: COMMON_NODES },
  a3: { resource: "Ascend910", nodes: COMMON_NODES },
  "950": { resource: "npu", nodes: ["/dev/hisi_hdc"] },
};

/** An image holds CANN, but the driver's libraries must match the host's kernel module. */
const DRIVER_FILES = ["/usr/local/Ascend/driver", "/etc/ascend_install.info"];

const ASSUMED =
  "NPU N is taken to be /dev/davinciN, with the driver in /usr/local/Ascend/driver. Check both on the host.";

const ON_A_BOARD =
  "A 310B board keeps its driver's libraries among the system's, so none are mounted. Add those that the board's manual lists.";

/** The runtime numbers the NPUs that a container was given from 0, so no variable is needed. */
export function ascendContainer(
  slices: readonly Slice<AscendDevice>[],
  { hasDevicePlugin }: ContainerOptions = {},
): ContainerAccess {
  const [first] = slices;
  if (first === undefined) return NO_ACCESS;
  const { resource, nodes } = FAMILIES[first.device.family];
  const access = { ...NO_ACCESS, kubernetesResource: `huawei.com/${resource}`, isShareable: false };
  if (hasDevicePlugin) return access;
  const deviceNodes = [...slices.map(({ gpu }) => `/dev/davinci${gpu}`), "/dev/davinci_manager", ...nodes];
  if (first.device.family === "310b")
    return { ...access, deviceNodes, diagnostics: [warning("driver-not-mounted", ON_A_BOARD)] };
  const mounts = DRIVER_FILES.map((path) => ({ path, readOnly: true }));
  return { ...access, deviceNodes, mounts, diagnostics: [info("device-number-assumed", ASSUMED)] };
}
