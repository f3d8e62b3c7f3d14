// What a request gets, given the ledger's leases and its queue.

import { error } from "../../base/diagnostic.ts";
import { ownUid } from "../../base/system.node.ts";
import { counted, listed, quote } from "../../base/text.ts";
import type { Candidate, Holder } from "../../driver/launcher.ts";
import type { Device } from "../../model/device.ts";
import { Mask } from "../../model/mask.ts";
import type { LeasedSlice } from "../../model/slice.ts";
import { wholeOf } from "../../model/slice.ts";
import { allocateFor, type SliceAllocation } from "../../verbs/lease/allocate.ts";
import type { Demand, Site } from "../../verbs/lease/demand.ts";
import { type GpuRecord, isSameGpu, isSameShape } from "../../verbs/lease/gpu-identity.ts";
import {
  describeHolder,
  holdersOf,
  type LeaseRecord,
  type Ledger,
  type WaiterRecord,
} from "../ledger/ledger-format.ts";
import { livenessOf } from "../programs/holder.node.ts";

/** A program keeps the memory that it was started with, even if its lease has less by now. */
export function slicesHeldBy(lease: LeaseRecord): LeaseRecord["slices"] {
  if (lease.programs === undefined && lease.holder?.memoryBytes === undefined) return lease.slices;
  const most = Math.max(0, ...holdersOf(lease).map(({ memoryBytes = 0 }) => memoryBytes));
  return lease.slices.map((slice) =>
    most > (slice.memoryBytes ?? 0) ? { ...slice, memoryBytes: most } : slice,
  );
}

/** A slice that leaves nothing of the GPU. */
export function allOf({ books }: Site, { gpu, device }: GpuRecord): LeasedSlice {
  const { diagnostics: _faults, ...part } = books.exactly({ gpu, device, held: [] }, Mask.full(device.units));
  return { gpu, ...part };
}

/** These leases' slices, on the GPUs as this caller numbers them. */
export function heldIn(leases: readonly LeaseRecord[], site: Site): Candidate["held"] {
  const held: (LeasedSlice & Holder)[] = [];
  const uid = ownUid();
  // Plain loops, as this runs once and cold, on hundreds of leases.
  for (const lease of leases) {
    const holder = describeHolder(lease);
    const job = (lease.uid === uid && lease.job) || undefined;
    for (const slice of slicesHeldBy(lease))
      for (const here of site.gpus) {
        if (!isSameGpu(here, slice)) continue;
        held.push(
          isSameShape(here.device, slice.device)
            ? { ...(slice as LeasedSlice), gpu: here.gpu, holder, job }
            : {
                ...allOf(site, here),
                holder: `${holder}, which took this GPU for a ${quote(slice.device.name)},`,
              },
        );
      }
  }
  return held;
}

/** The waiters before this request that want one of its GPUs, and the GPUs that none of them wants. */
export function queueFor(
  { gpus, candidates }: Pick<Demand, "gpus" | "candidates">,
  { waiting }: Ledger,
  id: string,
) {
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
  const held = heldIn(ledger.leases, demand);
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
  const held = heldIn(ledger.leases, demand);
  const candidates = demand.candidates.filter((gpu) => !held.some((slice) => slice.gpu === gpu));
  const apart = candidates.length > 0 ? allocateInTurn({ ...demand, candidates }, ledger, id) : undefined;
  return apart?.slices.length ? apart : packed;
}
