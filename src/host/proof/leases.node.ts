// Proving that the leases of separate processes have different units.
//
// Each MPS client numbers its SMs from 0, so ids cannot show that. Time can: blocks that only spin, and that fill a
// slice, take just as long beside the other slices as alone, unless some of them want the same units.
import { checkMembers } from "../../base/arguments.ts";
import { type Diagnostic, error, hasErrors, warning } from "../../base/diagnostic.ts";
import { RefusalError } from "../../base/errors.ts";
import { sum } from "../../base/numbers.ts";
import { ownUid } from "../../base/system.node.ts";
import { counted, namesOf, quote } from "../../base/text.ts";
import { deepFreeze, groupAlike } from "../../base/values.ts";
import { hostOf } from "../../vendors/registry.node.ts";
import { vendorOf } from "../../vendors/registry.ts";
import { type Site, siteOf } from "../../verbs/lease/demand.ts";
import type { Verification, VerifiedSlice } from "../../verbs/verify/result.ts";
import { unconfined } from "../host.node.ts";
import { groundFor } from "../leases/named.node.ts";
import { settingsOf } from "../leases/settings.node.ts";
import { openLedger, readLedger } from "../ledger/ledger.node.ts";
import type { LeaseRecord } from "../ledger/ledger-format.ts";
import type { LedgerOptions, LedgerPlace } from "../ledger/state-folder.node.ts";
import { type ProbeProcess, type ProbeTiming, startProbe } from "./probe-process.node.ts";

const WAVES = 100;
const BLOCK_US = 200;
/** A slice that is this much slower than its waves, even alone, is in use. */
const BUSY = 1.1;
/** Less than the smallest group that two slices could share. */
const MOST_LOST_UNITS = 1.5;

interface Member {
  readonly name: string;
  readonly lease: LeaseRecord;
  /** Of the slice, among the lease's. */
  readonly index: number;
  readonly slice: LeaseRecord["slices"][number];
}

interface Proof {
  readonly tenants: readonly VerifiedSlice[];
  readonly diagnostics: readonly Diagnostic[];
}

/** Undefined on a modelled host. */
async function probeFor({ lease, index, slice }: Member, site: Site, place: LedgerPlace) {
  const { backends = {}, probe } = hostOf(site.vendor.id) ?? {};
  const unit = probe?.fullUnit?.(slice.device);
  if (site.isModelled || unit === undefined) return undefined;
  // A probe must not take a running program's memory.
  const uncapped = { ...lease, slices: lease.slices.map(({ memoryBytes: _cap, ...rest }) => rest) };
  const settings = await settingsOf(uncapped, site, place);
  const kernel = { blocks: WAVES * unit.blocks * slice.units, threads: unit.threads, blockUs: BLOCK_US };
  return startProbe(
    { backend: String(Object.keys(backends)[0]), index, kernel },
    { ...site.env, ...settings.env },
  );
}

function judge(
  members: readonly Member[],
  alone: readonly ProbeTiming[],
  together: readonly ProbeTiming[],
): Proof {
  const { gpu, device } = (members[0] as Member).slice;
  const { unit } = vendorOf(device);
  const tenants = members.map(({ name, slice }, at) => {
    const [{ granted, us: aloneUs }, { us: togetherUs }] = [
      alone[at] as ProbeTiming,
      together[at] as ProbeTiming,
    ];
    return { name, gpu, plannedUnits: slice.units, granted, reached: null, timing: { aloneUs, togetherUs } };
  });
  const lostBy = ({ plannedUnits, timing }: (typeof tenants)[number]): number =>
    plannedUnits * (1 - timing.aloneUs / timing.togetherUs);
  const wider = tenants.filter(({ timing }) => timing.aloneUs < (WAVES * BLOCK_US) / BUSY);
  const busy = tenants.filter(({ timing }) => timing.aloneUs > WAVES * BLOCK_US * BUSY);
  const slowed = tenants.filter((tenant) => lostBy(tenant) > MOST_LOST_UNITS);
  const lost = counted(Math.round(sum(slowed.map(lostBy))), unit);
  const finding =
    wider.length > 0
      ? error("not-confined", `Alone, ${namesOf(wider)} finished sooner than the lease's ${unit}s can.`, {
          gpu,
        })
      : busy.length > 0
        ? warning(
            "slice-busy",
            `Other work ran in ${namesOf(busy)}, so time proves nothing. Try again when that is idle.`,
            { gpu },
          )
        : slowed.length > 0 &&
          error(
            "slices-overlap",
            `Beside the others, ${namesOf(slowed)} lost the work of about ${lost}. They share ${unit}s, or take turns.`,
            { gpu },
          );
  return { tenants, diagnostics: finding ? [finding] : [] };
}

async function proveGpu(
  members: readonly Member[],
  place: LedgerPlace,
  options: LedgerOptions,
): Promise<Proof> {
  // The leases say where the probes run, whichever GPUs or lease the caller's shell has chosen.
  const env = unconfined(options.env ?? process.env);
  const site = siteOf({ env }, await groundFor((members[0] as Member).lease, { env }));
  if (hasErrors(site.diagnostics)) throw new RefusalError(site.diagnostics);
  const probes: ProbeProcess[] = [];
  try {
    const alone: ProbeTiming[] = [];
    for (const member of members) {
      const probe = await probeFor(member, site, place);
      if (probe === undefined) {
        const message = `No probe can time ${quote(member.slice.device.name)} here, so nothing shows the units of ${namesOf(members)}.`;
        return { tenants: [], diagnostics: [warning("no-hardware-proof", message)] };
      }
      probes.push(probe);
      alone.push(await probe.ask("time"));
    }
    await Promise.all(probes.map((probe) => probe.ask("load")));
    return judge(members, alone, await Promise.all(probes.map((probe) => probe.ask("time"))));
  } finally {
    await Promise.all(probes.map((probe) => probe.end()));
  }
}

/** Runs a probe in each of this user's leases, as a process of its own, and checks by timing that no two share units. */
export async function verifyLeases(options: LedgerOptions = {}): Promise<Verification> {
  checkMembers("The options", options, ["stateDir", "env"]);
  const place = await openLedger(options);
  const members = readLedger(place)
    .leases.filter(({ uid }) => uid === ownUid())
    .flatMap((lease) =>
      lease.slices.map((slice, index) => ({ name: lease.name ?? lease.id, lease, index, slice })),
    );
  const counts = members.filter(({ slice }) => slice.mask === null);
  const proofs: Proof[] = [];
  for (const onGpu of groupAlike(
    members.filter((member) => !counts.includes(member)),
    ({ slice }) => [slice.gpu, slice.device.vendor],
  ))
    proofs.push(await proveGpu(onGpu, place, options));
  const diagnostics = [
    ...(members.length === 0
      ? [
          warning(
            "no-hardware-proof",
            'You hold no lease. Book some with "coremask apply", or name a scenario.',
          ),
        ]
      : []),
    ...(counts.length > 0
      ? [
          warning(
            "no-hardware-proof",
            `A ceiling or a count names no units, so there is nothing to prove of ${namesOf(counts)}.`,
          ),
        ]
      : []),
    ...proofs.flatMap((proof) => proof.diagnostics),
  ];
  const tenants = proofs.flatMap((proof) => proof.tenants);
  const [backend = null] =
    tenants.length > 0 ? Object.keys(hostOf(members[0]?.slice.device.vendor ?? "")?.backends ?? {}) : [];
  const verdict = hasErrors(diagnostics) ? "failed" : diagnostics.length > 0 ? "unproven" : "held";
  return deepFreeze({ verdict, backend, tenants, diagnostics });
}
