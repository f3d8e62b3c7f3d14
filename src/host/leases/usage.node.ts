// How much of each GPU's memory the processes of a lease use.
import { sum } from "../../base/numbers.ts";
import { readProc, statOf } from "../../base/system.node.ts";
import { groupAlike } from "../../base/values.ts";
import { hostOf } from "../../vendors/registry.node.ts";
import { holdersOf, type LeaseRecord } from "../ledger/ledger-format.ts";
import { marksOf } from "../programs/mark.node.ts";

type Slice = LeaseRecord["slices"][number];

/** By its mark, by a variable that names the lease, or by its ancestors, whichever this user can see. */
function leaseOfProcess(pid: number, leases: readonly LeaseRecord[]): LeaseRecord | undefined {
  const marks: readonly unknown[] = marksOf(pid) ?? [];
  const environment = readProc(pid, "environ") ?? "";
  const line: number[] = [];
  for (let at = pid; at > 0 && !line.includes(at); at = statOf(at)?.parent ?? 0) line.push(at);
  return leases.findLast(
    (lease) =>
      environment.includes(lease.id) ||
      marks.includes(lease.plan?.mark) ||
      holdersOf(lease).some((holder) => marks.includes(holder.mark) || line.includes(holder.pid)),
  );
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
      const owners = used.map(([pid]) =>
        leaseOfProcess(
          pid,
          here.map(({ lease }) => lease),
        ),
      );
      return here.map(
        ({ lease, slice }) =>
          [slice, sum(used.map(([, bytes], at) => (owners[at] === lease ? bytes : 0)))] as const,
      );
    }),
  );
}
