import { type Diagnostic, error } from "../../base/diagnostic.ts";
import { sum } from "../../base/numbers.ts";
import { counted, inBytes, listedUpTo, percent } from "../../base/text.ts";
import { groupAlike } from "../../base/values.ts";
import type { Books, Candidate, LeaseAsk } from "../../driver/launcher.ts";
import { freeMemoryOf } from "../../engine/allocate/books.ts";
import { chooseSlices, largestOn, type Want } from "../../engine/allocate/lease.ts";
import { vendorOf } from "../../vendors/registry.ts";

const MOST_HOLDERS = 16;

/** Whether a refusal can end when a lease does. */
export const isBusy = ([first]: readonly Diagnostic[]): boolean =>
  ["full", "fragmented", "memory-full", "queued"].includes(first?.code ?? "");

export function heldBy(candidates: readonly Candidate[]): string {
  const holders = candidates.flatMap(({ gpu, device, held }) =>
    held.map(({ holder = "a lease", units, memoryBytes }) => {
      const memory = memoryBytes ? ` and ${inBytes(memoryBytes)}` : "";
      return `${holder} with ${counted(units, vendorOf(device).unit)}${memory} of GPU ${gpu}`;
    }),
  );
  return `Held by ${listedUpTo(MOST_HOLDERS, holders, String)}.`;
}

function amountOf(ask: LeaseAsk, unit: string): string {
  if (ask.kind === "units") return counted(ask.units, `effective ${unit}`);
  if (ask.kind === "mask") return `${unit}s ${ask.mask.toRanges()}`;
  return ask.kind === "share" ? percent(ask.fraction) : "a slice";
}

/** What the free units would be worth if they were together. Those beyond a device's effective ones are worth nothing. */
function freeWorth(books: Books, candidate: Candidate): number {
  const { device, held } = candidate;
  const unclaimed =
    largestOn(books, { ...candidate, held: [] }) - sum(held.map((slice) => slice.effectiveUnits));
  return Math.max(0, Math.min(unclaimed, books.freeFraction(device, held) * device.units));
}

/** Why an ask found no room: it never could, the GPUs are full, or their free units are in the wrong places. */
export function explainNoRoom(books: Books, candidates: readonly Candidate[], want: Want): Diagnostic {
  const { ask, span, memoryBytes } = want;
  const { unit } = vendorOf((candidates[0] as Candidate).device);
  const onEach = span > 1 ? ` on each of ${span} GPUs` : "";
  const wanted = amountOf(ask, unit) + onEach;
  const models = groupAlike(candidates, ({ device }) => [device.name, device.units]);
  if (models.every(({ length }) => length < span)) {
    const message = `The lease spans ${span} GPUs, but there are not that many of one model to choose from.`;
    return error("too-few-gpus", message);
  }
  const empty = candidates.map((candidate) => ({ ...candidate, held: [] }));
  const mostOf = (amounts: number[]): number => amounts.sort((a, b) => b - a)[span - 1] ?? 0;
  const mostOn = (gpus: readonly Candidate[]) => mostOf(gpus.map((gpu) => largestOn(books, gpu)));
  const memoryOn = (gpus: readonly Candidate[]) =>
    mostOf(gpus.map(({ device, held }) => freeMemoryOf(device, held)));
  const memory = `${inBytes(memoryBytes)} of memory${onEach}`;
  if (memoryBytes > memoryOn(empty))
    return error(
      "not-enough-memory",
      `The ask is for ${memory}, but a whole GPU has ${inBytes(memoryOn(empty))}.`,
    );
  const [whenEmpty] =
    chooseSlices(books, empty, ask.kind === "rest" ? { ...want, ask: { kind: "units", units: 1 } } : want) ??
    [];
  if (whenEmpty === undefined)
    return error("too-many-units", `The ask is for ${wanted}, but a whole GPU is worth ${mostOn(empty)}.`);
  if (candidates.every(({ held }) => held.length === 0)) {
    const message = `There is no room for that many ranks, even with the smallest safe slices${memoryBytes > 0 ? `, at ${memory} each` : ""}.`;
    return error("too-many-tenants", message);
  }

  const holders = heldBy(candidates);
  const roomy = candidates.filter((gpu) => chooseSlices(books, [gpu], { ask, span: 1, memoryBytes: 0 }));
  if (roomy.length >= span && memoryOn(roomy) < memoryBytes) {
    const message = `There is no room for ${memory}: where ${amountOf(ask, unit)} would fit, at most ${inBytes(memoryOn(roomy))} is not booked. ${holders}`;
    return error("memory-full", message);
  }
  const isOtherKind = ({ held }: Candidate): boolean =>
    whenEmpty.mask === null && held.some(({ mask }) => mask !== null);
  if (candidates.filter((gpu) => !isOtherKind(gpu)).length < span) {
    const message = `There is no room for a ceiling: its kernels could run on the ${unit}s that other leases have to themselves. ${holders}`;
    return error("full", message);
  }
  const free = Math.floor(sum(candidates.map((gpu) => freeWorth(books, gpu))));
  const largest = mostOn(candidates);
  const offer =
    largest > 0 ? `The largest slice that fits is worth ${counted(largest, unit)}.` : "No slice fits.";
  const isFragmented =
    ask.kind !== "mask" && free >= whenEmpty.effectiveUnits * span && largest < whenEmpty.effectiveUnits;
  const cause = isFragmented
    ? `${free} ${unit}s are free, but fragmented between other slices, which never move`
    : ask.kind === "mask"
      ? "some of them are held"
      : `the ${candidates.length > 1 ? "GPUs are" : "GPU is"} too full`;
  return error(
    isFragmented ? "fragmented" : "full",
    `There is no room for ${wanted}: ${cause}. ${offer} ${holders}`,
  );
}
