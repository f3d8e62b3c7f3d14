import { type Diagnostic, error } from "../../base/diagnostic.ts";
import { counted, listedUpTo, percent } from "../../base/text.ts";
import { groupAlike } from "../../base/values.ts";
import type { Books, Candidate, LeaseAsk } from "../../driver/launcher.ts";
import { chooseSlices, freeWorth, largestOn } from "../../engine/allocate/choose.ts";
import { vendorOf } from "../../vendors/registry.ts";

const MOST_HOLDERS = 16;

/** Whether a refusal can end when a lease does. */
export const isBusy = ([first]: readonly Diagnostic[]): boolean =>
  ["full", "fragmented", "queued"].includes(first?.code ?? "");

function holdersOf(candidates: readonly Candidate[], unit: string): string {
  const holders = candidates.flatMap(({ gpu, held }) =>
    held.map(({ holder = "a lease", units }) => `${holder} with ${counted(units, unit)} of GPU ${gpu}`),
  );
  return listedUpTo(MOST_HOLDERS, holders, String);
}

/** Why an ask found no room: it never could, the GPUs are full, or their free units are in the wrong places. */
export function explainNoRoom(
  books: Books,
  candidates: readonly Candidate[],
  ask: LeaseAsk,
  span: number,
): Diagnostic {
  const { unit } = vendorOf((candidates[0] as Candidate).device);
  const amount =
    ask.kind === "units"
      ? counted(ask.units, `effective ${unit}`)
      : ask.kind === "share"
        ? percent(ask.fraction)
        : "a slice";
  const wanted = `${amount}${span > 1 ? ` on each of ${span} GPUs` : ""}`;
  const models = groupAlike(candidates, ({ device }) => [device.name, device.units]);
  if (models.every(({ length }) => length < span)) {
    const message = `The lease spans ${span} GPUs, but there are not that many of one model to choose from.`;
    return error("too-few-gpus", message);
  }
  const empty = candidates.map((candidate) => ({ ...candidate, held: [] }));
  const mostOn = (gpus: readonly Candidate[]) =>
    gpus.map((gpu) => largestOn(books, gpu)).sort((a, b) => b - a)[span - 1] ?? 0;
  const [whenEmpty] =
    chooseSlices(books, empty, ask.kind === "rest" ? { kind: "units", units: 1 } : ask, span) ?? [];
  if (whenEmpty === undefined)
    return error("too-many-units", `The ask is for ${wanted}, but a whole GPU is worth ${mostOn(empty)}.`);
  if (candidates.every(({ held }) => held.length === 0))
    return error(
      "too-many-tenants",
      "There is no room for that many ranks, even with the smallest safe slices.",
    );

  const free = Math.floor(candidates.reduce((total, gpu) => total + freeWorth(books, gpu), 0));
  const largest = mostOn(candidates);
  const offer =
    largest > 0 ? `The largest slice that fits is worth ${counted(largest, unit)}.` : "No slice fits.";
  const holders = `Held by ${holdersOf(candidates, unit)}.`;
  const isFragmented = free >= whenEmpty.effectiveUnits * span && largest < whenEmpty.effectiveUnits;
  const cause = isFragmented
    ? `${free} ${unit}s are free, but fragmented between other slices, which never move`
    : `the ${candidates.length > 1 ? "GPUs are" : "GPU is"} too full`;
  const message = `There is no room for ${wanted}: ${cause}. ${offer} ${holders}`;
  return error(isFragmented ? "fragmented" : "full", message);
}
