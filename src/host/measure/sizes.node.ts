// The GPU and the slices that a benchmark is measured on, all checked before anything runs.
import { hasErrors } from "../../base/diagnostic.ts";
import { RefusalError, refusal } from "../../base/errors.ts";
import { quote } from "../../base/text.ts";
import { type Device, withoutIdentity } from "../../model/device.ts";
import type { LeasedSlice } from "../../model/slice.ts";
import { lookUpDevice } from "../../vendors/devices.ts";
import { serviceOf } from "../../vendors/registry.node.ts";
import { allocateFor } from "../../verbs/lease/allocate.ts";
import { demandOf } from "../../verbs/lease/demand.ts";
import type { GpuRecord } from "../../verbs/lease/gpu-identity.ts";
import { isBusy } from "../../verbs/lease/refusal.ts";
import type { LeaseRequest } from "../../verbs/lease/request.ts";
import { type AcquireOptions, Claim } from "../leases/claim.node.ts";
import { groundOf } from "../leases/ground.node.ts";
import { allocateInTurn } from "../leases/turn.node.ts";
import { openLedger, readLedger } from "../ledger/ledger.node.ts";

/** Effective units, or the whole card. */
export type Size = number | "all";

const WHOLE = { share: 1 };
const DEFAULT_ASKS = [{ share: 1 / 16 }, { share: 1 / 4 }, WHOLE];

export interface Sizes {
  /** A request for each slice that differs from the others, all on the same GPUs. */
  readonly requests: readonly AcquireOptions[];
  readonly gpus: readonly GpuRecord[];
  /** The card's model, without what tells it from others of that model. */
  readonly card: Device;
  /** What a scenario calls it. */
  readonly device: string | Device;
}

/** @throws RefusalError if a size cannot be had, or cannot be had now and `options` do not wait. */
export async function chooseSizes(options: AcquireOptions, sizes?: readonly Size[]): Promise<Sizes> {
  const ground = await groundOf(options);
  const { devices } = ground;
  const ledger = readLedger(await openLedger(options));
  const whenIdle = (request: LeaseRequest): readonly LeasedSlice[] => {
    const { slices, diagnostics } = allocateFor(demandOf({ ...options, ...request }, ground), []);
    if (hasErrors(diagnostics)) throw new RefusalError(diagnostics);
    return slices;
  };

  // `rest` goes to the emptiest GPUs, where neighbours disturb least.
  const demand = demandOf({ ...options, share: "rest" }, ground);
  if (demand.launcher.confinement.length === 0) {
    const message = `No variable confines a program to a part of ${quote((devices[0] as Device).name)}, so every size would take the same time. Time the work in queues of the library's backend, and write those times as "measured".`;
    throw refusal("cannot-confine", message);
  }
  if (ground.isModelled && serviceOf(demand.vendor.id))
    throw refusal(
      "no-device",
      `This host has no ${quote((devices[0] as Device).name)}, so there is nothing to measure on.`,
    );
  const { slices: free } = allocateInTurn(demand, ledger, "");
  const places = (free.length > 0 ? free : whenIdle(WHOLE)).map(({ gpu }) => gpu);
  const gpu = places.map((place) => demand.visible.indexOf(place));

  const worthOf = (ask: LeaseRequest) => (whenIdle({ ...ask, gpu })[0] as LeasedSlice).effectiveUnits;
  const asks = sizes?.map((units) => (units === "all" ? WHOLE : { units })) ?? DEFAULT_ASKS;
  const most = worthOf(WHOLE);
  const requests = [...new Set(asks.map(worthOf))].map(
    (units): AcquireOptions => ({
      ...options,
      device: devices,
      gpu,
      ...(units === most ? WHOLE : { units }),
    }),
  );
  for (const request of requests) {
    // This takes nothing. Unlike a dry run, it refuses a slice that lacks its daemon.
    const claim = new Claim(request, demandOf(request, ground));
    const { record, diagnostics } = claim.settle(ledger, false);
    if (record === undefined && !(options.waitMs && isBusy(diagnostics))) throw new RefusalError(diagnostics);
  }

  const gpus = places.map((place) => demand.gpus[place] as GpuRecord);
  const card = withoutIdentity((gpus[0] as GpuRecord).device);
  const known = lookUpDevice(card.name);
  const isKnown = known?.vendor === card.vendor && known.units === card.units;
  return { requests, gpus, card, device: isKnown ? known.name : card };
}
