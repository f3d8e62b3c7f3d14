// A lease's slices and variables. It keeps no state, so a scheduler can put it over a store of its own.

import * as v from "valibot";
import { type Diagnostic, hasErrors, info, warning } from "../../base/diagnostic.ts";
import { percent, quote } from "../../base/text.ts";
import { validate } from "../../base/validate.ts";
import { deepFreeze } from "../../base/values.ts";
import type { Candidate, PlacedSlice } from "../../driver/launcher.ts";
import { chooseSlices } from "../../engine/allocate/lease.ts";
import { chooseForRank } from "../../engine/allocate/ranks.ts";
import { checkHeldGpus, sliceEntries } from "../../input/scenario/held.ts";
import type { Device } from "../../model/device.ts";
import type { Scenario } from "../../model/scenario.ts";
import type { LeasedSlice } from "../../model/slice.ts";
import { resolveDevices } from "../../vendors/devices.ts";
import { type Demand, demandOf, type Site } from "./demand.ts";
import { explainNoRoom } from "./refusal.ts";
import { type LeaseRequest, requestEntries } from "./request.ts";

export interface AllocateOptions extends LeaseRequest, Pick<Scenario, "device" | "gpus"> {
  /** The slices of every live lease, as earlier calls returned them. */
  readonly held?: Candidate["held"] | undefined;
}

export interface SliceAllocation {
  /** One for each GPU, in rising order. Empty for a refusal, whose reason is an error among the diagnostics. */
  readonly slices: readonly LeasedSlice[];
  /** The variables to set, over the inherited ones. */
  readonly env: Readonly<Record<string, string>>;
  readonly diagnostics: readonly Diagnostic[];
}

function roundingOf({ vendor, ask }: Demand, slice: PlacedSlice): Diagnostic[] {
  if (ask.kind !== "share") return [];
  const asked = Number((ask.fraction * vendor.planner({}).capacity(slice.device)).toFixed(1));
  if (slice.effectiveUnits >= asked) return [];
  const message = `${percent(ask.fraction)} is ${asked} effective ${vendor.unit}s, rounded down to ${slice.effectiveUnits} to fit beside other shares.`;
  return [warning("rounded-down", message)];
}

function replacedSettings(
  { env, launcher }: Demand,
  settings: Readonly<Record<string, string>>,
): Diagnostic[] {
  return Object.entries(settings).flatMap(([variable, value]) => {
    const inherited = env[variable];
    if (inherited === undefined || inherited === "" || inherited === value) return [];
    if (!launcher.visibility.includes(variable))
      return [
        warning(
          "replaces-setting",
          `The lease replaces ${variable}=${quote(inherited)} with ${quote(value)}.`,
        ),
      ];
    const message = `The lease is among the GPUs that ${variable}=${quote(inherited)} leaves. For the program it becomes ${quote(value)}.`;
    return [info("list-narrowed", message)];
  });
}

export const candidateAt = ({ devices }: Site, held: Candidate["held"], gpu: number): Candidate => ({
  gpu,
  device: devices[gpu] as Device,
  held: held.filter((slice) => slice.gpu === gpu),
});

export function allocateFor(demand: Demand, held: Candidate["held"]): SliceAllocation {
  const { launcher, books, rank, diagnostics } = demand;
  if (hasErrors(diagnostics)) return { slices: [], env: {}, diagnostics };
  const candidates = demand.candidates.map((gpu) => candidateAt(demand, held, gpu));
  const best = candidates.filter((candidate) => !books.isSecondBest?.(candidate));
  const slices = rank
    ? chooseForRank(books, candidates, demand, rank)
    : ((best.length < candidates.length ? chooseSlices(books, best, demand) : undefined) ??
      chooseSlices(books, candidates, demand));
  if (slices === undefined)
    return {
      slices: [],
      env: {},
      diagnostics: [explainNoRoom(books, candidates, demand), ...diagnostics],
    };
  const reviews = launcher.review(slices);
  if (hasErrors(reviews)) return { slices: [], env: {}, diagnostics: [...reviews, ...diagnostics] };
  const env = launcher.environment(slices, demand);
  return {
    slices: slices.map(({ device: _device, ...slice }) => slice),
    env,
    diagnostics: [
      ...diagnostics,
      ...roundingOf(demand, slices[0] as PlacedSlice),
      ...reviews,
      ...replacedSettings(demand, env),
    ],
  };
}

/**
 * Finds a slice that overlaps none of `held`, with the planner's guarantees, and the variables that confine a process
 * to it. It records nothing and checks no process.
 * @throws InputError if the options are malformed.
 */
export function allocateSlices(options: AllocateOptions): SliceAllocation {
  const heldSlice = v.object({
    ...sliceEntries(),
    holder: v.optional(v.string()),
    job: v.optional(v.string()),
  });
  const { held = [] } = validate(
    v.strictObject({
      ...requestEntries(),
      device: v.unknown(),
      gpus: v.optional(v.unknown()),
      held: v.optional(v.array(heldSlice)),
    }),
    options,
  );
  const devices = resolveDevices(options.device, options.gpus, "device");
  checkHeldGpus(held, devices.length);
  return deepFreeze(allocateFor(demandOf(options, { devices }), held as Candidate["held"]));
}
