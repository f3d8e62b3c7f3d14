// How many processes one card takes, and how many MIG instances one process does. From NVIDIA's MPS and MIG guides.
import { type Diagnostic, warning } from "../../../base/diagnostic.ts";
import type { PlacedTenant } from "../../../model/tenant.ts";
import { type CudaDevice, MPS_CLIENTS_FROM_13_1, mpsClientsOf } from "../device.ts";

/** @param devices Those that one process is to see. */
export function migFindings(devices: readonly CudaDevice[]): Diagnostic[] {
  if (devices.length < 2 || devices.every(({ migOf }) => migOf === undefined)) return [];
  const message =
    "A process that can see a MIG instance may get only the first, and no other GPU. Give each process one instance, by its UUID.";
  return [warning("one-mig-instance", message)];
}

export function processFindings(
  devices: readonly CudaDevice[],
  tenants: readonly PlacedTenant<CudaDevice>[],
): Diagnostic[] {
  const crowded = devices.flatMap((device, gpu) => {
    const here = tenants.filter(({ slices }) => slices.some((slice) => slice.gpu === gpu));
    const { size } = new Set(here.map(({ process }) => process));
    if (size <= mpsClientsOf(device)) return [];
    const newer = device.mpsClients === undefined ? `, or ${MPS_CLIENTS_FROM_13_1} from CUDA 13.1 on` : "";
    const message = `${size} processes share this GPU, but MPS takes ${mpsClientsOf(device)} clients${newer}. The others fail to start.`;
    return [warning("too-many-clients", message, { gpu })];
  });
  const spanning = tenants.flatMap(({ slices }) => migFindings(slices.map(({ device }) => device)));
  return [...crowded, ...spanning.slice(0, 1)];
}
