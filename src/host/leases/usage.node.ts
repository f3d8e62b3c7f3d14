// How much of each GPU's memory the processes of a lease use.
import { sum } from "../../base/numbers.ts";
import { readProc, statOf } from "../../base/system.node.ts";
import { groupAlike } from "../../base/values.ts";
import { hostOf } from "../../vendors/registry.node.ts";
import { holdersOf, type LeaseRecord } from "../ledger/ledger-format.ts";
import { marksOf } from "../programs/mark.node.ts";

type Slice = LeaseRecord["slices"][number];

/**
 * By a variable that names the lease, by its mark, or by its nearest ancestor that holds one, whichever this user can
 * see. There are several where that ancestor holds several.
 */
function leasesOfProcess(pid: number, leases: readonly LeaseRecord[]): LeaseRecord[] {
  const marks: readonly unknown[] = marksOf(pid) ?? [];
  const environment = readProc(pid, "environ") ?? "";
  const line: number[] = [];
  for (let at = pid; at > 0 && !line.includes(at); at = statOf(at)?.parent ?? 0) line.push(at);
  const signs: ((lease: LeaseRecord) => boolean)[] = [
    ({ id }) => environment.includes(id),
    (lease) => [lease.plan, ...holdersOf(lease)].some((marked) => marks.includes(marked?.mark)),
    ...line.map(
      (ancestor) => (lease: LeaseRecord) => holdersOf(lease).some((holder) => holder.pid === ancestor),
    ),
  ];
  return signs.map((sign) => leases.filter(sign)).find(({ length }) => length > 0) ?? [];
}

/** A slice is missing where that cannot be known. */
export function memoryInUse(leases: readonly LeaseRecord[]): ReadonlyMap<Slice, number> {
  const all = leases.flatMap((lease) => lease.slices.map((slice) => ({ lease, slice })));
  return new Map(
    groupAlike(all, ({ slice }) => slice.device).flatMap((here) => {
      const { device } = here[0].slice;
      const listed = hostOf(device.vendor)?.memoryInUse?.(device);
      const used = [...(listed ?? [])];
      // A driver may number processes as another pid namespace does, and then none can be told from another.
      if (
        listed === undefined ||
        (used.length > 0 && used.every(([pid]) => pid === 1 || statOf(pid) === undefined))
      )
        return [];
      const tenants = here.map(({ lease }) => lease);
      const processes = used.map(([pid, bytes]) => ({ bytes, owners: leasesOfProcess(pid, tenants) }));
      const hasStrays = processes.some(({ owners }) => owners.length === 0);
      return here.flatMap(({ lease, slice }) => {
        const own = processes.filter(({ owners }) => owners.includes(lease));
        // A container may show no sign of the named lease that it runs in.
        const mayBeStray = hasStrays && own.length === 0 && lease.name !== null && lease.plan === undefined;
        const isUnknown = mayBeStray || own.some(({ owners }) => owners.length > 1);
        return isUnknown ? [] : [[slice, sum(own.map(({ bytes }) => bytes))] as const];
      });
    }),
  );
}
