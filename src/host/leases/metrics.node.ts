// Leases in Prometheus's text format, as the node exporter's textfile collector reads it.
import type { LeaseList, ListedSlice } from "./leases.node.ts";

const GAUGES: readonly [name: string, help: string, read: (slice: ListedSlice) => number | null][] = [
  ["units", "The compute units that a lease has of a GPU.", ({ units }) => units],
  [
    "effective_units",
    "What a large compute-bound kernel gets out of those units.",
    ({ effectiveUnits }) => effectiveUnits,
  ],
  ["memory_bytes", "The memory that a lease has booked of a GPU.", ({ memoryBytes }) => memoryBytes || null],
  [
    "memory_used_bytes",
    "The memory that a lease's processes use of a GPU.",
    ({ usedMemoryBytes }) => usedMemoryBytes,
  ],
];

const labelsOf = (labels: Readonly<Record<string, string | number>>): string =>
  Object.entries(labels)
    .map(([name, value]) => `${name}="${String(value).replace(/["\\]/g, "\\$&").replaceAll("\n", "\\n")}"`)
    .join(",");

/** @param samples Each has its labels, if any, a space and its value. */
export const metric = (name: string, help: string, samples: readonly string[]): string[] => [
  `# HELP coremask_${name} ${help}`,
  `# TYPE coremask_${name} ${name.endsWith("_total") ? "counter" : "gauge"}`,
  ...samples.map((sample) => `coremask_${name}${sample}`),
];

export function renderMetrics({ leases, waiting }: LeaseList): string[] {
  const slices = leases.flatMap(({ id, name, user, slices: parts }) =>
    parts.map((slice) => ({
      slice,
      labels: labelsOf({ id, name: name ?? "", user, gpu: slice.gpu, device: slice.device }),
    })),
  );
  return [
    ...metric("leases", "The leases that are held.", [` ${leases.length}`]),
    ...metric("waiting_requests", "The requests that wait for a slice.", [` ${waiting.length}`]),
    ...GAUGES.flatMap(([name, help, read]) =>
      metric(
        `lease_${name}`,
        help,
        slices.flatMap(({ slice, labels }) => (read(slice) === null ? [] : [`{${labels}} ${read(slice)}`])),
      ),
    ),
  ];
}
