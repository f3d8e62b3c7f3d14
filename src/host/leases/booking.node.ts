import { type Diagnostic, hasErrors, warning } from "../../base/diagnostic.ts";
import { RefusalError, refusal } from "../../base/errors.ts";
import { sum } from "../../base/numbers.ts";
import { ownUid } from "../../base/system.node.ts";
import { listed, quote } from "../../base/text.ts";
import { distinctFindings } from "../../base/values.ts";
import type { Candidate, PlacedSlice } from "../../driver/launcher.ts";
import { isFree, placed } from "../../engine/allocate/lease.ts";
import { Mask } from "../../model/mask.ts";
import type { PlacedTenant } from "../../model/tenant.ts";
import { candidateAt } from "../../verbs/lease/allocate.ts";
import type { Site } from "../../verbs/lease/demand.ts";
import { heldBy } from "../../verbs/lease/refusal.ts";
import {
  describeHolder,
  holdersOf,
  type LeaseRecord,
  type Ledger,
  withoutName,
} from "../ledger/ledger-format.ts";
import { newMark } from "../programs/mark.node.ts";
import { newLease } from "./claim.node.ts";
import { chooseDaemon } from "./daemon.node.ts";
import { type ListedLease, listedLease } from "./leases.node.ts";
import { heldByOthers, isInUse, type Proposal, type Replanning, requestOf } from "./replan.node.ts";
import { heldIn, queueFor } from "./turn.node.ts";

export interface LeaseChange {
  readonly name: string;
  readonly change: "added" | "changed" | "unchanged" | "removed";
  readonly before: ListedLease | null;
  readonly after: ListedLease | null;
  /** The programs that keep their old settings until they are stopped or restarted. */
  readonly restart: readonly { readonly pid: number; readonly command: string }[];
}

const SQUEEZED =
  "was sized beside programs that still hold their old slices. Once those have ended, and while nothing runs in it, applying again may give it more.";

const shapeOf = ({ slices }: LeaseRecord, withMemory: boolean): string =>
  JSON.stringify(
    slices.map(({ gpu, mask, units, memoryBytes }) => [gpu, mask, units, withMemory && (memoryBytes ?? 0)]),
  );

/** @param draining Its earlier leases, whose programs still run. */
function changeOf(
  before: LeaseRecord | undefined,
  after: LeaseRecord | undefined,
  draining: readonly LeaseRecord[],
): LeaseChange {
  const isSame = before && after && shapeOf(before, true) === shapeOf(after, true);
  const name = String((after ?? before)?.name);
  const outdated = [
    ...draining.filter(({ formerName }) => formerName === name).flatMap(holdersOf),
    ...(after
      ? holdersOf(after).filter(({ memoryBytes = 0 }) => memoryBytes !== (after.slices[0]?.memoryBytes ?? 0))
      : []),
  ];
  return {
    name,
    change: isSame ? "unchanged" : !before ? "added" : after ? "changed" : "removed",
    before: before ? listedLease(before) : null,
    after: after ? listedLease(after) : null,
    restart: outdated.map(({ pid, command = "" }) => ({ pid, command })),
  };
}

/** A plan may shrink or rearrange what it has of a GPU that others wait for, but not take more of it. */
function checkQueue(
  site: Site,
  ledger: Ledger,
  before: readonly LeaseRecord[],
  after: readonly LeaseRecord[],
): void {
  const [had, has] = [heldIn(before, site), heldIn(after, site)];
  const grows = (gpu: number, amount: "units" | "memoryBytes"): boolean => {
    const total = (held: Candidate["held"]) =>
      sum(held.map((slice) => (slice.gpu === gpu && slice[amount]) || 0));
    return total(has) > total(had);
  };
  const candidates = site.visible.filter((gpu) => grows(gpu, "units") || grows(gpu, "memoryBytes"));
  const { ahead } = queueFor({ ...site, candidates }, ledger, "");
  if (ahead.length > 0)
    throw refusal(
      "queued",
      `The plan takes more of a GPU for which earlier requests wait: ${listed(ahead.map(describeHolder))}.`,
    );
}

function notFree({ name, ask }: PlacedTenant, candidate: Candidate): RefusalError {
  const cause = ask.kind === "whole" ? "asks for no slice, so its lease would be all of" : "is not free on";
  // Those in its way may be tenants of this very plan, which hold nothing yet.
  const advice = ask.kind === "whole" ? "Give it a share, such as rest." : heldBy([candidate]);
  return refusal(
    "overlap",
    `${quote(name)} ${cause} GPU ${candidate.gpu}, and leases never overlap. ${advice}`,
  );
}

/** The ledger with the plan in it. @throws RefusalError if the plan does not fit into this one. */
export function book(proposal: Proposal, { arrangement, earlier, staying }: Replanning, ledger: Ledger) {
  const { site, source, scenario } = proposal;
  const leaving = earlier.filter(({ name }) => !staying.has(String(name)));
  const held = [...heldByOthers(proposal, ledger, earlier), ...heldIn(leaving.filter(isInUse), site)];
  const leases = ledger.leases.filter(({ id }) => !earlier.some((lease) => lease.id === id));
  let next = { ...ledger, leases: [...leases, ...leaving.flatMap(withoutName)] };
  const draining = next.leases.filter(({ uid, formerName }) => uid === ownUid() && formerName !== undefined);
  const diagnostics: Diagnostic[] = [];
  const booked = new Map<string, LeaseRecord>();
  // Those that stay go first, and those without a slice last, so that a refusal names the tenant that is in the wrong.
  const turnOf = ({ name, ask }: PlacedTenant): number =>
    staying.has(name) ? 0 : ask.kind === "whole" ? 2 : 1;
  for (const tenant of arrangement.granted.toSorted((a, b) => turnOf(a) - turnOf(b))) {
    const before = earlier.find(({ name }) => name === tenant.name);
    const stays = staying.has(tenant.name) ? before : undefined;
    const masks = tenant.slices.map(({ device, mask }) => mask ?? Mask.full(device.units));
    const slices = tenant.slices.map(({ gpu }, at): PlacedSlice => {
      const candidate = candidateAt(site, held, gpu);
      const { diagnostics: _faults, ...part } = site.books.exactly(candidate, masks[at] as Mask);
      const { mask, units, effectiveUnits, percentage } = stays?.slices[at] ?? part;
      const slice = placed(
        candidate,
        { mask, units, effectiveUnits, ...(percentage && { percentage }) },
        tenant.memoryBytes,
      );
      // One that stays takes no unit that it did not have, even if a carried-over lease overlaps it.
      if (!isFree(stays ? { ...site.books, isDivisible: false } : site.books, candidate, slice))
        throw notFree(tenant, candidate);
      return slice;
    });
    const fresh = newLease(site, slices);
    const isSame =
      before && (stays || (!isInUse(before) && shapeOf(before, false) === shapeOf(fresh, false)));
    const daemon = chooseDaemon(site, fresh.slices, { ...next, leases: [...next.leases, ...earlier] }, {});
    const isShort = tenant.ask.kind === "rest" || (slices[0]?.effectiveUnits ?? 0) < (tenant.askedUnits ?? 0);
    const plan = {
      source,
      masks: masks.map((mask) => mask.toHex()),
      controls: JSON.stringify(scenario.controls),
      isSqueezed: stays?.plan?.isSqueezed ?? (isShort && draining.length > 0),
      mark:
        (before && shapeOf(before, true) === shapeOf(fresh, true) && isSame && before.plan?.mark) ||
        newMark(),
    };
    if (plan.isSqueezed) diagnostics.push(warning("squeezed", `${quote(tenant.name)} ${SQUEEZED}`));
    const record: LeaseRecord = {
      ...(isSame ? before : fresh),
      name: tenant.name,
      request: requestOf(tenant),
      plan,
      daemon: daemon.folder,
      hostGpus: fresh.hostGpus,
      slices: fresh.slices,
    };
    next = { ...next, leases: [...next.leases, record], daemons: daemon.daemons };
    held.push(...heldIn([record], site));
    diagnostics.push(...daemon.diagnostics, ...site.launcher.review(slices));
    booked.set(tenant.name, record);
  }
  if (hasErrors(diagnostics)) throw new RefusalError(diagnostics);
  checkQueue(site, ledger, earlier, [...booked.values()]);
  const changes = [
    ...scenario.tenants.map(({ name }) =>
      changeOf(
        earlier.find((lease) => lease.name === name),
        booked.get(name),
        draining,
      ),
    ),
    ...earlier
      .filter(({ name }) => !booked.has(String(name)))
      .map((lease) => changeOf(lease, undefined, draining)),
  ];
  return { ledger: next, changes, diagnostics: distinctFindings(diagnostics) };
}
