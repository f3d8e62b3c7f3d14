// What the scheduler is told of a node's cards.
import type { V1Device, V1DeviceCapacity } from "@kubernetes/client-node";
import { sum } from "../base/numbers.ts";
import { freeMemoryOf, usualGpus } from "../engine/allocate/books.ts";
import type { Ledger } from "../host/ledger/ledger-format.ts";
import { MIB, modelAttribute } from "../verbs/deploy/claims.ts";
import type { GpuRecord } from "../verbs/lease/gpu-identity.ts";
import { type ClusterNode, deviceName, divisionOf, isClaimLease } from "./node.node.ts";

/** The client's types call `default` and `int` by other names than the API does. */
export type OfferedDevice = Pick<V1Device, "name" | "allowMultipleAllocations"> & {
  readonly attributes: Readonly<Record<string, { string: string } | { int: number }>>;
  readonly capacity: Readonly<Record<string, Pick<V1DeviceCapacity, "value"> & { requestPolicy?: object }>>;
};

/** The API takes a range only if it has room for two values. */
function capacityOf(value: number, step: number, fallback: number, suffix = "") {
  const [all, one] = [value, step].map((amount) => `${amount}${suffix}`) as [string, string];
  const valid = value < 2 * step ? { validValues: [one] } : { validRange: { min: one, step: one } };
  return { value: all, requestPolicy: { default: `${fallback}${suffix}`, ...valid } };
}

/** None, if leases outside Kubernetes leave no room. Those of claims are the scheduler's to count. */
function offerOf(node: ClusterNode, ledger: Ledger, gpu: GpuRecord): OfferedDevice[] {
  const { device } = gpu;
  const name = deviceName(gpu, node.site);
  const { outside, cells } = divisionOf(node, ledger, gpu);
  if (cells === undefined) return [];
  const { step, count, free } = cells;
  const shares = ledger.leases.filter(isClaimLease).flatMap(({ claim }) => claim.shares);
  const counted = sum(shares.filter((share) => share.device === name).map(({ units }) => units));
  // The two differ only while claims hold cells of a shape from before an outside lease came or went.
  const units = Math.min(count * step, counted + free.length * step);
  const mib = Math.floor(freeMemoryOf(device, outside.held) / MIB);
  if (units < step || mib < count) return [];
  const texts = { vendor: device.vendor, model: modelAttribute(device), uuid: device.uuid, pci: device.pci };
  return [
    {
      name,
      allowMultipleAllocations: true,
      attributes: {
        index: { int: gpu.gpu },
        ...Object.fromEntries(
          Object.entries(texts).flatMap(([key, string]) => (string ? [[key, { string }]] : [])),
        ),
      },
      capacity: {
        units: capacityOf(units, step, step),
        ...(device.memoryBytes && { memory: capacityOf(mib, 1, Math.floor(mib / count), "Mi") }),
      },
    },
  ];
}

export function offersOf(node: ClusterNode, ledger: Ledger): OfferedDevice[] {
  const { vendor, devices, gpus } = node.site;
  const cards = usualGpus(vendor.planner({}), devices, [...gpus.keys()]);
  return gpus.filter(({ gpu }) => cards.includes(gpu)).flatMap((gpu) => offerOf(node, ledger, gpu));
}
