// The node's cards, and how its ledger divides them between claims and everybody else.
import { copyFileSync, mkdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { hasErrors } from "../base/diagnostic.ts";
import { RefusalError, refusal } from "../base/errors.ts";
import { ownUid } from "../base/system.node.ts";
import { quote } from "../base/text.ts";
import type { Candidate, Environment, Tiling } from "../driver/launcher.ts";
import { PRELOAD_FILE } from "../driver/preload.ts";
import { type Cells, cellsOn } from "../engine/allocate/cells.ts";
import { unconfined } from "../host/host.node.ts";
import { type GroundOptions, groundOf } from "../host/leases/ground.node.ts";
import { allOf, heldIn } from "../host/leases/turn.node.ts";
import { openLedger } from "../host/ledger/ledger.node.ts";
import { describeHolder, type LeaseRecord, type Ledger } from "../host/ledger/ledger-format.ts";
import type { LedgerPlace } from "../host/ledger/state-folder.node.ts";
import type { Device } from "../model/device.ts";
import { serviceOf } from "../vendors/registry.node.ts";
import { candidateAt } from "../verbs/lease/allocate.ts";
import { type Site, siteOf } from "../verbs/lease/demand.ts";
import { type GpuRecord, isSameGpu } from "../verbs/lease/gpu-identity.ts";

export interface ClusterNode {
  /** Also that of its pool of devices. */
  readonly name: string;
  readonly site: Site;
  readonly tiling: Tiling;
  readonly place: LedgerPlace;
  /** The folder of the node's one daemon. Null if the cards need none, or are only modelled. */
  readonly daemon: string | null;
}

export type ClaimLease = LeaseRecord & { readonly claim: NonNullable<LeaseRecord["claim"]> };

export const isClaimLease = (lease: LeaseRecord): lease is ClaimLease =>
  lease.claim !== undefined && lease.uid === ownUid();

/** An allocation outlasts a reboot, after which a card that has failed would shift the others' indexes. */
export function deviceName({ gpu, partition, device: { pci, uuid } }: GpuRecord, { gpus }: Site): string {
  const isOwnUuid = gpus.filter(({ device }) => device.uuid === uuid).length === 1;
  const identity = pci ? `${pci}${partition > 0 ? `-${partition}` : ""}` : isOwnUuid ? uuid : undefined;
  return `gpu-${identity?.replace(/^GPU-/, "") ?? gpu}`.toLowerCase().replace(/[^a-z0-9]+/g, "-");
}

/** Containers mount the library from the host. Those that run keep the file that this replaces. */
function installLibrary(library: string, folder: string): string {
  const copy = join(folder, PRELOAD_FILE);
  mkdirSync(folder, { recursive: true });
  copyFileSync(library, `${copy}.part`);
  renameSync(`${copy}.part`, copy);
  return copy;
}

/** @param folder One that the host has under the same path. */
export async function openNode(
  name: string,
  folder: string,
  options: GroundOptions & { readonly env: Environment; readonly stateDir?: string | undefined },
): Promise<ClusterNode> {
  const env = unconfined(options.env);
  const ground = await groundOf({ ...options, env });
  const library = ground.library && installLibrary(ground.library, folder);
  const site = siteOf({ env }, { ...ground, library });
  if (hasErrors(site.diagnostics)) throw new RefusalError(site.diagnostics);
  const { tiling } = site.launcher;
  if (tiling === undefined)
    throw refusal(
      "cannot-partition",
      `No variable confines a container on ${quote(String(site.devices[0]?.name))}, so claims could not share it.`,
    );
  const service = site.isModelled ? undefined : serviceOf(site.vendor.id);
  const daemon = service ? (service.folderIn(env) ?? service.defaultFolder) : null;
  return { name, site, tiling, daemon, place: await openLedger(options) };
}

/** The daemon whose client a container on these cards is. */
export const daemonFor = (
  { site, daemon }: ClusterNode,
  cards: readonly { device: Device }[],
): string | null => (cards.some(({ device }) => serviceOf(site.vendor.id)?.isShared(device)) ? daemon : null);

export interface Division {
  /** With the slices of leases that were taken outside Kubernetes. */
  readonly outside: Candidate;
  /** With all slices. */
  readonly candidate: Candidate;
  readonly cells: Cells | undefined;
}

export function divisionOf(
  { site, tiling, daemon }: ClusterNode,
  { leases }: Ledger,
  gpu: GpuRecord,
): Division {
  const here = leases.filter(({ slices }) => slices.some((slice) => isSameGpu(slice, gpu)));
  const others = here.filter((lease) => !isClaimLease(lease));
  // The clients of two daemons would take turns on the whole card.
  const rival = daemon === null ? undefined : others.find((lease) => lease.daemon !== daemon);
  const held = rival
    ? [{ ...allOf(site, gpu), holder: `${describeHolder(rival)}, which is no client of the node's daemon,` }]
    : heldIn(others, site);
  const outside = candidateAt(site, held, gpu.gpu);
  const claimed = candidateAt(site, heldIn(here.filter(isClaimLease), site), gpu.gpu).held;
  return {
    outside,
    candidate: { ...outside, held: [...outside.held, ...claimed] },
    cells: cellsOn(tiling, site.books, outside, claimed),
  };
}
