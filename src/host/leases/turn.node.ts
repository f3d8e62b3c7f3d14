// What a request gets, given the ledger's leases and its queue.

import { error } from "../../base/diagnostic.ts";
import { ownUid } from "../../base/system.node.ts";
import { counted, listed, quote } from "../../base/text.ts";
import type { Candidate, Holder, LeasedSlice } from "../../driver/launcher.ts";
import type { Device } from "../../model/device.ts";
import { wholeOf } from "../../model/slice.ts";
import { allocateFor, type Demand, type SliceAllocation } from "../../verbs/lease/allocate.ts";
import { type GpuRecord, isSameGpu, isSameShape } from "../../verbs/lease/gpu-identity.ts";
import { livenessOf } from "./holder.node.ts";
import { describeHolder, type Ledger, type WaiterRecord } from "./ledger-format.ts";

/** Everybody's slices, on the GPUs as this caller numbers them. */
function heldIn({ leases }: Ledger, { gpus, books }: Demand): Candidate["held"] {
  return leases.flatMap((lease) =>
    lease.slices.flatMap((slice) =>
      gpus
        .filter((gpu) => isSameGpu(gpu, slice))
        .map(({ gpu, device }): LeasedSlice & Holder => {
          const holder = describeHolder(lease);
          if (isSameShape(device, slice.device))
            return {
              ...(slice as LeasedSlice),
              gpu,
              holder,
              job: (lease.uid === ownUid() && lease.job) || undefined,
            };
          const [whole] = books.carve({ gpu, device, held: [] }, { kind: "rest" }, 1) ?? [];
          const other = `${holder}, which took this GPU for a ${quote(slice.device.name)},`;
          return { mask: null, effectiveUnits: 0, ...whole, units: device.units, gpu, holder: other };
        }),
    ),
  );
}

/** The waiters before this request that want one of its GPUs, and the GPUs that none of them wants. */
export function queueFor({ gpus, candidates }: Demand, { waiting }: Ledger, id: string) {
  const place = waiting.findIndex((waiter) => waiter.id === id);
  const waitsFor = (waiter: WaiterRecord, gpu: number) =>
    waiter.gpus.some((other) => isSameGpu(other, gpus[gpu] as GpuRecord));
  const ahead = waiting
    .slice(0, place < 0 ? undefined : place)
    .filter((waiter) => candidates.some((gpu) => waitsFor(waiter, gpu)));
  return { ahead, unclaimed: candidates.filter((gpu) => !ahead.some((waiter) => waitsFor(waiter, gpu))) };
}

/** A GPU that an earlier request waits for goes to nobody behind it, or a large request might never be served. */
export function allocateInTurn(demand: Demand, ledger: Ledger, id: string): SliceAllocation {
  const held = heldIn(ledger, demand);
  const { ahead, unclaimed: candidates } = queueFor(demand, ledger, id);
  const unqueued = allocateFor(demand, held);
  if (ahead.length === 0 || unqueued.slices.length === 0) return unqueued;
  const beside = candidates.length > 0 ? allocateFor({ ...demand, candidates }, held) : undefined;
  if (beside?.slices.length) return beside;
  const message = `There is room, but ${counted(ahead.length, "earlier request")} for it must be served first: ${listed(ahead.map(describeHolder))}.`;
  const unchecked = ahead.find(({ holder }) => livenessOf(holder) === "unchecked");
  const hint = unchecked
    ? ` Pid ${unchecked.holder.pid} cannot be checked from here. If it has ended, "coremask release ${unchecked.id}" takes it off the queue.`
    : "";
  return { slices: [], env: {}, diagnostics: [error("queued", message + hint)] };
}

/** Where only one container can open a device, an idle one is better than the fullest. */
export function allocateForContainer(demand: Demand, ledger: Ledger, id: string): SliceAllocation {
  const packed = allocateInTurn(demand, ledger, id);
  const { isShareable } = demand.vendor.container([wholeOf(demand.devices[0] as Device)], {});
  if (packed.slices.length === 0 || isShareable) return packed;
  const held = heldIn(ledger, demand);
  const candidates = demand.candidates.filter((gpu) => !held.some((slice) => slice.gpu === gpu));
  const apart = candidates.length > 0 ? allocateInTurn({ ...demand, candidates }, ledger, id) : undefined;
  return apart?.slices.length ? apart : packed;
}
