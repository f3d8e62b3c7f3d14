import { info, warning } from "../../base/diagnostic.ts";
import { type ContainerAccess, type ContainerOptions, NO_ACCESS } from "../../driver/container.ts";
import type { Slice } from "../../model/slice.ts";
import type { OpenClDevice } from "./device.ts";

const KGSL =
  "/dev/kgsl-3d0 is the node of Qualcomm's own kernel driver. The image must hold the OpenCL libraries that match it, " +
  "and they may need /dev/dma_heap or /dev/ion too.";
const UNKNOWN = "OpenCL does not say which device nodes this driver opens. Add them to the container.";

export function openclContainer(
  slices: readonly Slice<OpenClDevice>[],
  { hasDevicePlugin }: ContainerOptions = {},
): ContainerAccess {
  if (hasDevicePlugin) return NO_ACCESS;
  return slices.every(({ device }) => device.family === "adreno")
    ? { ...NO_ACCESS, deviceNodes: ["/dev/kgsl-3d0"], diagnostics: [info("driver-assumed", KGSL)] }
    : { ...NO_ACCESS, diagnostics: [warning("device-nodes-unknown", UNKNOWN)] };
}
