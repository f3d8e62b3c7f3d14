// The allocator. It keeps no state, so a scheduler can put it over a store of its own.

import * as v from "valibot";
import { type Diagnostic, error, hasErrors, info, warning } from "../../base/diagnostic.ts";
import { inputError } from "../../base/errors.ts";
import { limits } from "../../base/limits.ts";
import { counted, percent, quote } from "../../base/text.ts";
import { validate } from "../../base/validate.ts";
import { deepFreeze } from "../../base/values.ts";
import { textLike, whole } from "../../driver/devices/members.ts";
import type {
  Books,
  Candidate,
  Launcher,
  LeaseAsk,
  LeasedSlice,
  PlacedSlice,
  Surroundings,
} from "../../driver/launcher.ts";
import type { Vendor } from "../../driver/vendor.ts";
import { booksOf } from "../../engine/allocate/books.ts";
import { capacityOf, chooseForRank, chooseSlices } from "../../engine/allocate/choose.ts";
import type { Device } from "../../model/device.ts";
import type { Scenario } from "../../model/scenario.ts";
import { resolveDevices } from "../../vendors/devices.ts";
import { vendorOf } from "../../vendors/registry.ts";
import { type GpuRecord, gpuRecords } from "./gpu-identity.ts";
import { explainNoRoom } from "./refusal.ts";
import { askOf, candidatesOf, type LeaseRequest, requestEntries } from "./request.ts";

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

export const sliceEntries = () => ({
  gpu: whole(0, limits.devices - 1),
  mask: v.nullable(textLike(/^0x[0-9a-f]{1,1024}$/, "a mask in lower-case hex")),
  units: whole(1, limits.maskBits),
  effectiveUnits: whole(0, limits.maskBits),
  percentage: v.optional(v.pipe(v.number(), v.gtValue(0), v.maxValue(100))),
});

/** A request that has been checked against its host. */
export interface Demand extends Surroundings {
  readonly vendor: Vendor;
  readonly launcher: Launcher;
  readonly books: Books;
  /** The devices, as a ledger tells them apart. */
  readonly gpus: readonly GpuRecord[];
  /** Those that the inherited variables leave. */
  readonly visible: readonly number[];
  readonly ask: LeaseAsk;
  readonly rank: LeaseRequest["rank"];
  readonly candidates: readonly number[];
  readonly span: number;
  /** An error among them refuses the request, whatever is free. */
  readonly diagnostics: readonly Diagnostic[];
}

function inheritedMasks(launcher: Launcher, { env }: Surroundings): Diagnostic[] {
  return launcher.confinement.flatMap((variable) => {
    const value = env[variable];
    if (value === undefined || value === "") return [];
    const message = `${variable} is already ${quote(value)}, and a lease would replace or escape it. Unset it first.`;
    return [error("inherited-setting", message, { variable })];
  });
}

export function demandOf(request: LeaseRequest, devices: readonly Device[]): Demand {
  const first = devices[0] as Device;
  const vendor = vendorOf(first);
  const { launcher } = vendor;
  const ask = askOf(request);
  const surroundings = { devices, env: request.env ?? {}, selectBy: request.selectBy };
  const { visible, diagnostics: findings } = launcher.inherit(surroundings);
  const diagnostics = [...inheritedMasks(launcher, surroundings), ...findings];
  if (visible.length === 0 && !hasErrors(diagnostics)) {
    const lists = launcher.visibility.flatMap((name) => {
      const value = surroundings.env[name];
      return value === undefined ? [] : [`${name}=${quote(value)}`];
    });
    diagnostics.unshift(error("no-visible-gpu", `Every GPU is hidden by ${lists.join(" with ")}.`));
  }
  const choice = hasErrors(diagnostics)
    ? { candidates: [], span: 1 }
    : candidatesOf(request, devices, visible);
  const gpus = gpuRecords(devices);
  return {
    ...surroundings,
    vendor,
    launcher,
    books: booksOf(vendor),
    gpus,
    visible,
    ask,
    rank: request.rank,
    ...choice,
    diagnostics,
  };
}

function roundingOf({ vendor, books, ask }: Demand, slice: PlacedSlice): Diagnostic[] {
  if (ask.kind !== "share") return [];
  const asked = Number((ask.fraction * capacityOf(books, { ...slice, held: [] })).toFixed(1));
  if (slice.effectiveUnits >= asked) return [];
  const message = `${percent(ask.fraction)} is ${asked} effective ${vendor.unit}s, rounded down to ${slice.effectiveUnits} to fit beside other shares.`;
  return [warning("rounded-down", message)];
}

function narrowedLists({ env }: Demand, settings: Readonly<Record<string, string>>): Diagnostic[] {
  return Object.entries(settings).flatMap(([variable, value]) => {
    const inherited = env[variable];
    if (inherited === undefined || inherited === "" || inherited === value) return [];
    const message = `The lease is among the GPUs that ${variable}=${quote(inherited)} leaves. For the program it becomes ${quote(value)}.`;
    return [info("list-narrowed", message)];
  });
}

export function allocateFor(demand: Demand, held: Candidate["held"]): SliceAllocation {
  const { launcher, books, devices, ask, rank, span, diagnostics } = demand;
  if (hasErrors(diagnostics)) return { slices: [], env: {}, diagnostics };
  const candidates = demand.candidates.map(
    (gpu): Candidate => ({
      gpu,
      device: devices[gpu] as Device,
      held: held.filter((slice) => slice.gpu === gpu),
    }),
  );
  const slices = rank
    ? chooseForRank(books, candidates, ask, rank)
    : chooseSlices(books, candidates, ask, span);
  if (slices === undefined)
    return {
      slices: [],
      env: {},
      diagnostics: [explainNoRoom(books, candidates, ask, span), ...diagnostics],
    };
  const env = launcher.environment(slices, demand);
  return {
    slices: slices.map(({ device: _device, ...slice }) => slice),
    env,
    diagnostics: [
      ...diagnostics,
      ...roundingOf(demand, slices[0] as PlacedSlice),
      ...launcher.review(slices),
      ...narrowedLists(demand, env),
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
  const stray = held.findIndex(({ gpu }) => gpu >= devices.length);
  if (stray >= 0) {
    const message = `This slice is on GPU ${held[stray]?.gpu}, but the host has ${counted(devices.length, "GPU")}.`;
    throw inputError("no-such-gpu", message, { path: `held[${stray}].gpu` });
  }
  return deepFreeze(allocateFor(demandOf(options, devices), held as Candidate["held"]));
}
