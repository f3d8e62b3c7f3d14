// Turns a claim's shares into leases, one for each request.

import { RefusalError, refusal } from "../base/errors.ts";
import { sum } from "../base/numbers.ts";
import { counted, quote } from "../base/text.ts";
import { groupAlike } from "../base/values.ts";
import { takeCells } from "../engine/allocate/cells.ts";
import { newLease } from "../host/leases/claim.node.ts";
import type { Ledger } from "../host/ledger/ledger-format.ts";
import type { LeasedSlice } from "../model/slice.ts";
import { allocateFor } from "../verbs/lease/allocate.ts";
import { demandOf } from "../verbs/lease/demand.ts";
import { heldBy } from "../verbs/lease/refusal.ts";
import type { Share } from "./allocation.node.ts";
import type { ClaimName } from "./kubelet.node.ts";
import {
  type ClaimLease,
  type ClusterNode,
  daemonFor,
  deviceName,
  divisionOf,
  isClaimLease,
} from "./node.node.ts";

export const leasesOf = ({ leases }: Ledger, uid: string): ClaimLease[] =>
  leases.filter(isClaimLease).filter(({ claim }) => claim.uid === uid);

/** The scheduler has promised these, so they pass the ledger's queue. @param shares All on one card. */
function sliceFor(node: ClusterNode, ledger: Ledger, shares: readonly [Share, ...Share[]]): LeasedSlice {
  const { site } = node;
  const [{ device }] = shares;
  const gpu = site.gpus.find((card) => deviceName(card, site) === device);
  if (gpu === undefined)
    throw refusal("claim-not-served", `This node no longer has the card ${quote(device)}.`);
  const units = sum(shares.map((share) => share.units));
  const { candidate, cells } = divisionOf(node, ledger, gpu);
  const mask = cells && takeCells(cells, units);
  if (mask === undefined) {
    const wanted = counted(units, `effective ${site.vendor.unit}`);
    throw refusal("full", `There is no room for ${wanted} on ${device}. ${heldBy([candidate])}`);
  }
  const memory = sum(shares.map(({ memoryBytes }) => memoryBytes));
  const demand = demandOf({ gpu: gpu.gpu, mask: mask.toHex(), memory, env: site.env }, site);
  const { slices, diagnostics } = allocateFor(demand, candidate.held);
  if (slices[0] === undefined) throw new RefusalError(diagnostics);
  return slices[0];
}

/** The ledger with all the claim's leases. @throws RefusalError unless all fit. */
export function withClaim(
  node: ClusterNode,
  ledger: Ledger,
  name: ClaimName,
  shares: readonly Share[],
): Ledger {
  const held = leasesOf(ledger, name.uid).flatMap(({ claim }) => claim.shares.map(({ id }) => id));
  if (held.some((id) => !shares.some((share) => share.id === id)))
    throw refusal("full", "The claim's earlier allocation still has a process in it.");
  const missing = shares.filter(({ id }) => !held.includes(id));
  const leases = [...ledger.leases];
  for (const ofRequest of groupAlike(missing, ({ request }) => request)) {
    const [{ request }] = ofRequest;
    const slices = groupAlike(ofRequest, ({ device }) => device)
      .map((here) => sliceFor(node, { ...ledger, leases }, here))
      .sort((a, b) => a.gpu - b.gpu);
    const lease = newLease(node.site, slices);
    leases.push({
      ...lease,
      name: `${name.namespace}/${name.name}/${request}`,
      command: "Kubernetes",
      daemon: daemonFor(node, lease.slices),
      claim: { ...name, request, shares: ofRequest.map(({ id, device, units }) => ({ id, device, units })) },
    });
  }
  return { ...ledger, leases };
}
