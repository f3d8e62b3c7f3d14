// Planning a scenario beside a host's leases, with those that it booked earlier left where they are.
import { basename } from "node:path";
import { hasErrors } from "../../base/diagnostic.ts";
import { refusal } from "../../base/errors.ts";
import { hashOf } from "../../base/numbers.ts";
import type { Steps } from "../../base/steps.ts";
import { ownUid } from "../../base/system.node.ts";
import { quote } from "../../base/text.ts";
import type { Candidate } from "../../driver/launcher.ts";
import { Mask } from "../../model/mask.ts";
import type { CheckedScenario, CheckedTenant, Place, Tenant } from "../../model/scenario.ts";
import type { Site } from "../../verbs/lease/demand.ts";
import { isSameGpu, isSameShape } from "../../verbs/lease/gpu-identity.ts";
import { type Arrangement, arrange } from "../../verbs/plan/plan.ts";
import { holdersOf, type LeaseRecord, type Ledger } from "../ledger/ledger-format.ts";
import { Roll } from "../ledger/liveness.node.ts";
import { allOf, heldIn, slicesHeldBy } from "./turn.node.ts";

export interface Proposal {
  readonly written: readonly Tenant[];
  readonly scenario: CheckedScenario;
  /** Names the scenario, so that tenants which have left it are known. */
  readonly source: string | null;
  readonly site: Site;
}

/** All of a tenant that decides its slice. Its memory is not among that, so a change of it moves nothing. */
export function requestOf({ ask, gpu, gpus, kernels, requests }: CheckedTenant): string {
  const work = ask.kind === "target" ? hashOf(JSON.stringify([kernels, requests])) : null;
  return JSON.stringify([ask, gpus, gpu, work]);
}

/** The leases that the proposal replaces, with the containers that run in them. */
export function earlierLeases({ scenario, source }: Proposal, { leases }: Ledger): LeaseRecord[] {
  const names = new Set(scenario.tenants.map(({ name }) => name));
  const own = leases.filter(({ name, uid }) => name !== null && uid === ownUid());
  const namesakes = own.filter(({ name }) => names.has(name as string));
  const taken = namesakes.find(({ plan }) => plan === undefined);
  if (taken !== undefined)
    throw refusal(
      "name-in-use",
      `There is already a lease ${quote(String(taken.name))}, which no plan booked. Release it first, or rename the tenant.`,
    );
  // A file of the same name with some of the same tenants is the same plan, checked out elsewhere.
  const moved = namesakes
    .flatMap(({ plan }) => plan?.source ?? [])
    .filter((path) => basename(path) === basename(source ?? ""));
  const sources = source === null ? [] : [source, ...moved];
  const roll = new Roll();
  return own
    .filter((lease) => namesakes.includes(lease) || sources.includes(lease.plan?.source ?? ""))
    .map((lease) => roll.withContainer(lease));
}

export const isInUse = (lease: LeaseRecord): boolean => holdersOf(lease).length > 0;

/** Everybody else's slices, and the GPUs that this caller may not use. */
export function heldByOthers(
  { site }: Proposal,
  { leases }: Ledger,
  earlier: readonly LeaseRecord[],
): Candidate["held"] {
  const own = new Set(earlier.map(({ id }) => id));
  const hidden = site.gpus.filter(({ gpu }) => !site.visible.includes(gpu));
  return [
    ...heldIn(
      leases.filter(({ id }) => !own.has(id)),
      site,
    ),
    ...hidden.map((gpu) => ({ ...allOf(site, gpu), holder: "the variables that hide it" })),
  ];
}

/** Where a lease is in the scenario's numbering; undefined if the scenario lacks one of its GPUs. */
function placesOf({ gpus, books }: Site, { slices, plan }: LeaseRecord): Place[] | undefined {
  const places = slices.flatMap((slice, at) => {
    const here = gpus.find((gpu) => isSameGpu(gpu, slice) && isSameShape(gpu.device, slice.device));
    const mask = plan?.masks[at];
    return here && mask ? [{ gpu: here.gpu, mask: Mask.parse(mask) }] : [];
  });
  return books.isDivisible && places.length === slices.length ? places : undefined;
}

export interface Replanning {
  readonly arrangement: Arrangement;
  /** With the slices that the plan had to avoid. */
  readonly scenario: CheckedScenario;
  /** The GPUs that this caller may use. */
  readonly visible: readonly number[];
  readonly earlier: readonly LeaseRecord[];
  /** The names of those among them that stay where they are. */
  readonly staying: ReadonlySet<string>;
}

/**
 * An unchanged tenant stays. The exception is one whose size follows from its neighbours, a `rest` or a latency target:
 * if the plan cannot be met around it, and nothing runs in it, it is sized again.
 */
export function* replan(proposal: Proposal, ledger: Ledger): Steps<Replanning> {
  const { written, scenario: asked, site } = proposal;
  const earlier = earlierLeases(proposal, ledger);
  const others = heldByOthers(proposal, ledger, earlier);
  const placed = asked.tenants.flatMap((tenant) => {
    const lease = earlier.find(
      ({ name, plan }) => name === tenant.name && plan?.controls === JSON.stringify(asked.controls),
    );
    const places = lease && placesOf(site, lease);
    return lease && places ? [{ tenant, lease, places }] : [];
  });
  const unchanged = placed.filter(
    ({ tenant, lease }) => lease.request === requestOf(tenant) && (isInUse(lease) || !lease.plan?.isSqueezed),
  );
  function* around(kept: typeof unchanged, asIfStopped = false): Steps<Replanning> {
    const leaving = earlier.filter((lease) => isInUse(lease) && !kept.some((stays) => stays.lease === lease));
    // A program that was started with more memory than its tenant has now still uses it.
    const surplus = kept.flatMap(({ tenant, lease, places }) => {
      const memoryBytes =
        (isInUse(lease) ? (slicesHeldBy(lease)[0]?.memoryBytes ?? 0) : 0) - tenant.memoryBytes;
      return memoryBytes > 0
        ? places.map(({ gpu }) => ({ gpu, mask: "0x0", units: 0, effectiveUnits: 0, memoryBytes }))
        : [];
    });
    const scenario = {
      ...asked,
      held: [...asked.held, ...others, ...heldIn(asIfStopped ? [] : leaving, site), ...surplus],
    };
    const staying = new Map(kept.map(({ tenant, places }) => [tenant.name, places]));
    return {
      arrangement: yield* arrange(written, scenario, staying),
      scenario,
      visible: site.visible,
      earlier,
      staying: new Set(staying.keys()),
    };
  }

  // A new request that comes to a slice like the old one is no reason to restart a program.
  const busy = placed.filter(
    (one) => isInUse(one.lease) && !unchanged.includes(one) && one.tenant.ask.kind !== "mask",
  );
  const afresh = busy.length > 0 ? (yield* around(unchanged, true)).arrangement.granted : [];
  for (const one of busy) {
    const { tenant, lease, places } = one;
    const sizes = afresh
      .find(({ name }) => name === tenant.name)
      ?.slices.map(({ effectiveUnits }) => effectiveUnits);
    const isAllowed = tenant.gpu === undefined || tenant.gpu === places[0]?.gpu;
    if (isAllowed && String(sizes) === String(lease.slices.map(({ effectiveUnits }) => effectiveUnits)))
      unchanged.push(one);
  }

  const first = yield* around(unchanged);
  let tried = unchanged.length;
  for (const pliable of hasErrors(first.arrangement.plan.diagnostics) ? [["rest"], ["rest", "target"]] : []) {
    const kept = unchanged.filter(
      ({ tenant, lease }) => isInUse(lease) || !pliable.includes(tenant.ask.kind),
    );
    if (kept.length === tried) continue;
    tried = kept.length;
    const next = yield* around(kept);
    if (!hasErrors(next.arrangement.plan.diagnostics)) return next;
  }
  return first;
}
