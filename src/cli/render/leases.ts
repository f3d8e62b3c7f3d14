import { NOISE } from "../../base/numbers.ts";
import { counted, inBytes, listed, printable } from "../../base/text.ts";
import { booksOf, freeMemoryOf, memoryOf } from "../../engine/allocate/books.ts";
import { largestOn } from "../../engine/allocate/lease.ts";
import type { Lease } from "../../host/leases/lease.node.ts";
import type { LeaseList, ListedLease } from "../../host/leases/leases.node.ts";
import { slicesHeldBy } from "../../host/leases/turn.node.ts";
import { describeHolder, type LeaseRecord } from "../../host/ledger/ledger-format.ts";
import type { LedgerPlace } from "../../host/ledger/state-folder.node.ts";
import { Mask } from "../../model/mask.ts";
import { vendorOf, vendors } from "../../vendors/registry.ts";
import { type GpuRecord, isSameGpu, isSameShape } from "../../verbs/lease/gpu-identity.ts";
import type { Terminal } from "../io.ts";
import { foldAlike, OWNER_KEYS, ownerColor, type Paint, renderChip } from "./chip.ts";
import { figure, renderTable } from "./table.ts";

const SCOPES = { host: "host-wide", user: "private to this user", chosen: "chosen" } as const;
const BAR_CELLS = 50;

export const describeLedger = ({ path, scope }: LedgerPlace): string =>
  `${printable(path)} (${SCOPES[scope]})`;

const gpusOf = ({ slices }: ListedLease): string => Mask.fromIndexes(slices.map(({ gpu }) => gpu)).toRanges();

/** One line on what a lease holds. */
export const summariseLease = (lease: Lease): string =>
  `${describeSlices(lease)}, ${printable(lease.device)}. Ledger: ${describeLedger(lease.ledger)}`;

export function describeSlices(lease: ListedLease): string {
  const { units, effectiveUnits, percentage, memoryBytes, slices, unit } = lease;
  if (slices.some((slice) => slice.units !== units))
    return listed(slices.map((slice) => describeSlices({ ...lease, ...slice, slices: [slice] })));
  const kind =
    percentage === undefined
      ? lease.mask === null
        ? undefined
        : vendors.find((vendor) => vendor.unit === unit)?.launcher.maskKind
      : `an MPS ceiling of ${percentage}%`;
  const worth =
    kind === undefined && effectiveUnits === units ? "" : ` (${kind ?? `${effectiveUnits} effective`})`;
  const where = `${slices.length > 1 ? "each of GPUs" : "GPU"} ${gpusOf(lease)}`;
  return `${counted(units, unit)}${worth}${memoryBytes > 0 ? ` and ${inBytes(memoryBytes)}` : ""} of ${where}`;
}

function renderGpu(terminal: Terminal, gpu: GpuRecord, leases: readonly LeaseRecord[]): string[] {
  const { device } = gpu;
  const vendor = vendorOf(device);
  const held = leases.flatMap((lease, index) =>
    slicesHeldBy(lease)
      .filter((slice) => isSameGpu(slice, gpu) && isSameShape(slice.device, device))
      .map((slice) => ({ ...slice, paint: paintOf(terminal, index) })),
  );
  // Slices with masks show that the host can make them.
  const books = booksOf(vendor, {
    devices: [device],
    env: {},
    library: held.some(({ mask }) => mask !== null) ? "" : undefined,
    isModelled: true,
  });
  const largest = largestOn(books, { gpu: 0, device, held });
  const free = Math.floor(books.freeFraction(device, held) * device.units + NOISE);
  const title = `${printable(device.title ?? device.name)}, `;
  if (held.length === 0) return [`${title}all ${counted(device.units, vendor.unit)} free`];
  const isBooked = device.memoryBytes !== undefined && held.some(({ memoryBytes }) => memoryBytes);
  const memory = isBooked
    ? `, ${inBytes(freeMemoryOf(device, held))} of ${inBytes(memoryOf(device))} not booked`
    : "";
  const heading = `${title}${free} of ${counted(device.units, vendor.unit)} free (.), largest free slice worth ${largest}${memory}`;
  const unheld: Paint = { glyph: ".", color: terminal.colors.dim };
  const view = held.every(({ mask }) => mask !== null) ? vendor.planner({}).masks?.draw(device) : undefined;
  if (view !== undefined) {
    const owners = new Map(
      held.flatMap(({ mask, paint }) => Array.from(Mask.parse(mask ?? ""), (bit) => [bit, paint] as const)),
    );
    return [heading, ...renderChip(terminal, view, (bit) => owners.get(bit) ?? unheld, true)];
  }
  // Counts name no units, so they are drawn as lengths.
  const ends = held.map((_, index) => BAR_CELLS * (1 - books.freeFraction(device, held.slice(0, index + 1))));
  const bar = Array.from(
    { length: BAR_CELLS },
    (_, cell) => held[ends.findIndex((end) => cell + 0.5 < end)]?.paint ?? unheld,
  );
  return [heading, `  ${bar.map(({ glyph, color = String }) => color(glyph)).join("")}`];
}

function holderText({ name, formerName, pids, state }: ListedLease): string {
  const notes = [formerName !== null && `was ${formerName}`, state === "unchecked" && "unchecked"];
  return [name, pids.length > 0 && `pid ${pids.join(", ")}`, ...notes].filter(Boolean).join(", ");
}

/** Only leases that were carried over from private ledgers can overlap. */
function overlapsAmong(records: readonly LeaseRecord[]): string[] {
  const meet = (a: LeaseRecord, b: LeaseRecord): boolean =>
    a.slices.some((one) =>
      b.slices.some((other) => isSameGpu(one, other) && BigInt(one.mask ?? 0) & BigInt(other.mask ?? 0)),
    );
  return records.flatMap((lease, at) =>
    records
      .slice(0, at)
      .filter((earlier) => meet(earlier, lease))
      .map(
        (earlier) =>
          `Overlap: ${describeHolder(lease)} shares units with ${describeHolder(earlier)}. Release one, and take it again.`,
      ),
  );
}

const paintOf = (terminal: Terminal, index: number): Required<Paint> => ({
  glyph: OWNER_KEYS[index % OWNER_KEYS.length] as string,
  color: ownerColor(terminal, index),
});

/** The holders, a picture of each GPU, and the queue, as blocks of lines. */
export function renderLeases(
  terminal: Terminal,
  { leases, waiting, ledger }: LeaseList,
  records: readonly LeaseRecord[],
  hostGpus: readonly GpuRecord[],
): string[][] {
  const gpus = [...hostGpus];
  for (const slice of records.flatMap(({ slices }) => slices)) {
    if (!gpus.some((gpu) => isSameGpu(gpu, slice) && isSameShape(gpu.device, slice.device))) gpus.push(slice);
  }
  gpus.sort((a, b) => a.gpu - b.gpu);
  const pictures = gpus.map((gpu) => renderGpu(terminal, gpu, records));
  // Only GPUs that are numbered from 0 without a gap can be folded by their place.
  const titled = gpus.every(({ gpu }, index) => gpu === index)
    ? foldAlike("GPU", pictures)
    : pictures.map((item, index) => ({ title: `GPU ${gpus[index]?.gpu}`, item }));
  const rows = leases.map((lease, index) => ({ ...lease, ...paintOf(terminal, index) }));
  const table = renderTable<(typeof rows)[number]>(
    terminal,
    [
      { title: "", cell: (row) => row.glyph, color: (row) => row.color },
      { title: "Id", cell: (row) => row.id },
      {
        title: "Holder",
        cell: holderText,
      },
      { title: "User", cell: (row) => row.user },
      { title: "GPU", cell: gpusOf },
      { title: "Units", cell: (row) => row.units, alignRight: true },
      { title: "Effective", cell: (row) => row.effectiveUnits, alignRight: true },
      figure("Ceiling", (row) => (row.percentage ? `${row.percentage}%` : "")),
      figure("Memory", (row) => (row.memoryBytes > 0 ? inBytes(row.memoryBytes) : "")),
      figure("In use", ({ slices }) => {
        const used = slices.flatMap(({ usedMemoryBytes }) => usedMemoryBytes ?? []);
        return used.length > 0 ? inBytes(Math.max(...used)) : "";
      }),
      { title: "Since", cell: (row) => row.since.replace(/T(\d\d:\d\d).*/, " $1 UTC") },
      { title: "Program", cell: (row) => row.command, optional: true },
    ],
    rows,
  );
  const queue = waiting.map(({ pid, user, id }) => printable(`pid ${pid} (${user}, ${id})`));
  return [
    leases.length > 0 ? table : ["No leases."],
    ...titled.map(({ title, item: [heading, ...picture] }) => [
      `${terminal.colors.bold(title)}: ${heading}`,
      ...picture,
    ]),
    overlapsAmong(records).map(printable),
    queue.length > 0 ? [`Waiting, in order: ${listed(queue)}`] : [],
    leases.some(({ state }) => state === "unchecked")
      ? [
          'An unchecked holder cannot be seen from here, and is kept. Once it has ended, "coremask release ID" frees its slice.',
        ]
      : [],
    [`Ledger: ${describeLedger(ledger)}`],
  ];
}
