// Using a lease that has a name already, as one that `apply` booked.
import { hasErrors } from "../../base/diagnostic.ts";
import { inputError, RefusalError, refusal } from "../../base/errors.ts";
import { didYouMean } from "../../base/suggest.ts";
import { ownUid } from "../../base/system.node.ts";
import { listed, quote } from "../../base/text.ts";
import type { PlacedSlice } from "../../driver/launcher.ts";
import { withoutIdentity } from "../../model/device.ts";
import { type Ground, siteOf } from "../../verbs/lease/demand.ts";
import { amendLedger, readLedger } from "../ledger/ledger.node.ts";
import { holdersOf, type LeaseRecord, type Ledger } from "../ledger/ledger-format.ts";
import type { LedgerPlace } from "../ledger/state-folder.node.ts";
import { requireHolder } from "../programs/holder.node.ts";
import type { AcquireOptions } from "./claim.node.ts";
import { type GroundOptions, groundOf } from "./ground.node.ts";
import { type Lease, leaseOf } from "./lease.node.ts";
import { notYours, ownLease } from "./leases.node.ts";

function findNamed(ledger: Ledger, name: string): LeaseRecord {
  const own = ownLease(ledger, name);
  if (own !== undefined) return own;
  const others = ledger.leases.find((lease) => lease.name === name);
  if (others !== undefined) throw notYours(name, others);
  const names = ledger.leases.flatMap((lease) => (lease.uid === ownUid() && lease.name) || []);
  const message = `There is no lease ${quote(name)}.${didYouMean(name, names)} Book one with "coremask apply", or say how much to take.`;
  throw refusal("no-such-lease", message);
}

/** The caller's devices, or else this host's. A lease on a modelled host brings its own. */
export async function groundFor(
  { slices, hostGpus = 1 }: LeaseRecord,
  options: GroundOptions,
): Promise<Ground> {
  if (options.device !== undefined) return groundOf(options);
  const model = withoutIdentity((slices[0] as PlacedSlice).device);
  const length = Math.max(hostGpus, ...slices.map(({ gpu }) => gpu + 1));
  const device = Array.from(
    { length },
    (_, index) => slices.find(({ gpu }) => gpu === index)?.device ?? model,
  );
  const ground = await groundOf({ env: options.env, device });
  return ground.real?.length ? { ...ground, devices: ground.real } : ground;
}

/** @param mark That of a program which this process is about to start in it. */
export async function useLease(
  place: LedgerPlace,
  name: string,
  options: AcquireOptions,
  mark?: number,
): Promise<Lease> {
  const needless = (["memory", "gpu", "span", "ceiling"] as const).filter(
    (member) => options[member] !== undefined,
  );
  if (needless.length > 0)
    throw inputError(
      "no-ask",
      `A lease that exists keeps its ${listed(needless)}. For a new one, say how much to take.`,
    );
  for (;;) {
    const record = findNamed(readLedger(place), name);
    const site = siteOf(options, await groundFor(record, options));
    if (hasErrors(site.diagnostics)) throw new RefusalError(site.diagnostics);
    const diagnostics = [
      ...site.diagnostics,
      ...site.launcher.review(record.slices as readonly PlacedSlice[]),
    ];
    const lease = await leaseOf(record, site, place, diagnostics, options);
    if (options.dryRun || mark === undefined) return lease;
    const program = { ...requireHolder(), mark, command: options.command, memoryBytes: lease.memoryBytes };
    const { joined } = await amendLedger(place, (ledger) => {
      // `apply` may have changed it meanwhile.
      const now = ledger.leases.find((other) => other.id === record.id && other.name === name);
      const joined = JSON.stringify(now?.slices) === JSON.stringify(record.slices) ? now : undefined;
      const leases = ledger.leases.map((other) =>
        other === joined ? { ...other, programs: [...holdersOf(other), program] } : other,
      );
      return { ledger: { ...ledger, leases }, joined };
    });
    if (joined) return lease;
  }
}
