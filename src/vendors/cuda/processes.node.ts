import { CoremaskError } from "../../base/errors.ts";
import { readProc } from "../../base/system.node.ts";
import { loadAddon } from "../../driver/native/addon.node.ts";
import { translator } from "../../driver/native/runtime.node.ts";
import type { Device } from "../../model/device.ts";
import type { CudaDevice } from "./device.ts";

export interface CudaProcess {
  /** Some drivers give the host's number also inside a container. */
  readonly pid: number;
  /** With its context and code, and without managed memory. Null where the driver does not tell. */
  readonly memoryBytes: number | null;
}

const NVML = process.platform === "win32" ? "nvml.dll" : "libnvidia-ml.so.1";

/** The compute processes and MPS clients on a card, each once, as NVML lists them. It makes no CUDA context. */
export function cudaProcesses(
  uuid: string,
  library = process.env.COREMASK_NVML_LIBRARY || NVML,
): CudaProcess[] {
  try {
    return loadAddon().cudaProcesses({ libraries: [library] }, uuid) as CudaProcess[];
  } catch (failure) {
    throw translator()(failure);
  }
}

export function cudaMemoryInUse(device: Device): Map<number, number> | undefined {
  const { uuid } = device as CudaDevice;
  try {
    const processes = uuid === undefined ? undefined : cudaProcesses(uuid);
    if (processes === undefined || processes.some(({ memoryBytes }) => memoryBytes === null))
      return undefined;
    // The MPS server is no lease's program. The kernel cuts its name short.
    const programs = processes.filter(({ pid }) => !readProc(pid, "comm")?.startsWith("nvidia-cuda-mps"));
    return new Map(programs.map(({ pid, memoryBytes }) => [pid, Number(memoryBytes)]));
  } catch (cause) {
    if (cause instanceof CoremaskError) return undefined;
    throw cause;
  }
}
