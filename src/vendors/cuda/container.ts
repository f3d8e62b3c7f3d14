import { info } from "../../base/diagnostic.ts";
import { type ContainerAccess, type ContainerOptions, NO_ACCESS } from "../../driver/container.ts";
import type { Slice } from "../../model/slice.ts";
import type { CudaDevice } from "./device.ts";
import { percentageOf } from "./plan/environment.ts";
import { DEFAULT_PIPE_DIRECTORY, PERCENTAGE, PIPE_DIRECTORY } from "./variables.ts";
import { hasUuids, uuidsOf } from "./visible-devices.ts";

const NEEDS_SPEC =
  "The nvidia.com/gpu devices come from NVIDIA's own spec (nvidia-ctk cdi generate), and need an engine with CDI turned on.";
const BY_INDEX =
  "The description has no UUIDs, so GPUs are taken to be numbered as nvidia-smi lists them, and an MPS daemon to see them all.";
const SAME_USER =
  "The container must run as the MPS daemon's user. A program that cannot reach the daemon runs with no limit, and nothing reports it.";

export function cudaContainer(
  slices: readonly Slice<CudaDevice>[],
  { controls, mpsPipeDirectory, hasDevicePlugin, percentage: given }: ContainerOptions = {},
): ContainerAccess {
  const percentage = given === undefined ? percentageOf(slices, true) : (given ?? undefined);
  const usesMps = percentage !== undefined || mpsPipeDirectory !== undefined || controls?.mps === true;
  const pipes = mpsPipeDirectory ?? DEFAULT_PIPE_DIRECTORY;
  const access = {
    ...NO_ACCESS,
    env: {
      ...(percentage !== undefined && { [PERCENTAGE]: String(percentage) }),
      ...(usesMps && { [PIPE_DIRECTORY]: pipes }),
    },
    mounts: usesMps ? [{ path: pipes, readOnly: false }] : [],
    // A client and its server also share memory.
    hostIpc: usesMps,
    kubernetesResource: "nvidia.com/gpu",
    diagnostics: usesMps ? [info("mps-user", SAME_USER)] : [],
  };
  if (hasDevicePlugin) return access;

  // The container sees only these, so it needs no list.
  return {
    ...access,
    cdiDevices: uuidsOf(slices).map((id) => `nvidia.com/gpu=${id}`),
    diagnostics: [
      info("needs-cdi-spec", NEEDS_SPEC),
      ...(hasUuids(slices) ? [] : [info("device-number-assumed", BY_INDEX)]),
      ...access.diagnostics,
    ],
  };
}
