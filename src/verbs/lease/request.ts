import * as v from "valibot";
import { inputError } from "../../base/errors.ts";
import { limits } from "../../base/limits.ts";
import { counted, listed, quote } from "../../base/text.ts";
import { whole } from "../../driver/devices/members.ts";
import type { Environment, LeaseAsk, SelectBy } from "../../driver/launcher.ts";
import type { Rank } from "../../input/rank.ts";
import { readMask } from "../../input/scenario/check.ts";
import { readShare } from "../../input/scenario/quantities.ts";
import type { Identity } from "./gpu-identity.ts";

/** What a lease is to hold, on each of its GPUs. It needs `units`, `share` or `mask`, unless it has a `rank`. */
export interface LeaseRequest {
  /** At least this many effective units. */
  readonly units?: number | undefined;
  /** `"25%"`, `"1/3"`, a fraction, or `"rest"` for the largest slice that is free. It is rounded down to a safe shape. */
  readonly share?: string | number | undefined;
  /** Exactly these units, as ranges or hex. A list has one mask for each GPU that `gpu` names. */
  readonly mask?: string | readonly string[] | undefined;
  /** What to book of each GPU's memory: bytes, or text such as `"20GiB"`. */
  readonly memory?: number | string | undefined;
  /** The GPU or GPUs: by index among those that `env` leaves visible, by PCI address or by UUID. */
  readonly gpu?: number | string | readonly (number | string)[] | undefined;
  /** How many GPUs of one model, all or nothing. Defaults to as many as `gpu` names, or 1. */
  readonly span?: number | undefined;
  /** Spreads a job's ranks over the GPUs. With no `units` or `share`, they get equal parts of what is free. */
  readonly rank?: Rank | undefined;
  /** What the program would inherit. Its lists of visible GPUs are honoured, and its masks refused. */
  readonly env?: Environment | undefined;
  /** On NVIDIA: takes an MPS percentage, even where the lease could have SMs of its own. */
  readonly ceiling?: boolean | undefined;
  /** On AMD. Defaults to `rocr`, unless `env` chooses GPUs through HIP alone. */
  readonly selectBy?: SelectBy | undefined;
}

export const requestEntries = () => {
  const gpu = v.union([whole(0, limits.devices), v.string()]);
  return {
    units: v.optional(whole(1, Number.MAX_SAFE_INTEGER)),
    share: v.optional(v.union([v.string(), v.number()])),
    mask: v.optional(v.union([v.string(), v.pipe(v.array(v.string()), v.nonEmpty())])),
    memory: v.optional(v.union([v.string(), whole(0, Number.MAX_SAFE_INTEGER)])),
    gpu: v.optional(v.union([...gpu.options, v.pipe(v.array(gpu), v.nonEmpty())])),
    span: v.optional(whole(1, limits.devices)),
    rank: v.optional(
      v.pipe(
        v.strictObject({
          index: whole(0, limits.tenants),
          size: whole(1, limits.tenants),
          job: v.string(),
          peers: v.optional(whole(1, limits.tenants)),
        }),
        v.check(({ index, size }) => index < size, "The index must be less than the size."),
      ),
    ),
    env: v.optional(v.record(v.string(), v.optional(v.string()))),
    ceiling: v.optional(v.boolean()),
    selectBy: v.optional(v.picklist(["rocr", "hip"])),
  };
};

export const hasAsk = ({ units, share, mask, rank }: LeaseRequest): boolean =>
  (units ?? share ?? mask ?? rank) !== undefined;

/** @param gpus The host's indexes of the GPUs that the request names, or may have. */
export function askOf({ units, share, mask, gpu, rank }: LeaseRequest, gpus: readonly number[]): LeaseAsk {
  if ([units, share, mask].filter((ask) => ask !== undefined).length > 1)
    throw inputError(
      "conflicting-members",
      "Ask for a share or for units, not both, or else for a mask alone.",
    );
  if (units !== undefined) return { kind: "units", units };
  if (share !== undefined) return readShare(share, "span");
  if (mask === undefined && rank !== undefined) return { kind: "rest" };
  if (mask === undefined)
    throw inputError("no-ask", "Say how much to take: a share such as 25% or rest, or a number of units.");
  if (rank !== undefined) throw inputError("conflicting-members", "Ranks cannot all have the same mask.");
  const asks = [mask].flat().map(readMask);
  const [first] = asks as [(typeof asks)[number]];
  if (asks.length === 1) return first;
  if (asks.length !== [gpu ?? []].flat().length)
    throw inputError("conflicting-members", `There are ${asks.length} masks, so name as many GPUs.`);
  return { ...first, places: gpus.map((index, at) => ({ gpu: index, mask: (asks[at] ?? first).mask })) };
}

function findGpu(name: number | string, devices: readonly Identity[], visible: readonly number[]): number {
  const text = String(name).trim().toLowerCase();
  if (/^\d+$/.test(text)) {
    const gpu = visible[Number(text)];
    if (gpu !== undefined) return gpu;
    const hidden =
      visible.length < devices.length ? " The inherited variables hide the others, and renumber these." : "";
    const count = `${counted(visible.length, "GPU")} ${visible.length === 1 ? "is" : "are"}`;
    throw inputError("no-such-gpu", `There is no GPU ${text}: ${count} visible, counted from 0.${hidden}`);
  }
  const matches = visible.filter((gpu) => {
    const { pci, uuid } = devices[gpu] as Identity;
    return pci === text || pci === `0000:${text}` || uuid?.toLowerCase() === text;
  });
  if (matches.length === 1) return matches[0] as number;
  const problem = matches.length === 0 ? "no visible GPU" : `the host's GPUs ${listed(matches)} alike`;
  throw inputError("no-such-gpu", `${quote(String(name))} is the index, PCI address or UUID of ${problem}.`);
}

/**
 * The host's indexes of the GPUs to choose from, and how many to take.
 * @param usual The visible GPUs that need not be named.
 */
export function candidatesOf(
  { gpu, span, rank }: LeaseRequest,
  devices: readonly Identity[],
  visible: readonly number[],
  usual: readonly number[],
): { readonly candidates: readonly number[]; readonly span: number } {
  if (rank !== undefined && (span ?? 1) > 1)
    throw inputError("conflicting-members", "A rank's slice is on one GPU, so it cannot span several.");
  if (gpu === undefined) return { candidates: usual, span: span ?? 1 };
  const candidates = [gpu].flat().map((name) => findGpu(name, devices, visible));
  const repeated = candidates.find((index, at) => candidates.indexOf(index) < at);
  if (repeated !== undefined)
    throw inputError("repeated-gpu", `GPU ${visible.indexOf(repeated)} is named twice. Name each GPU once.`);
  return { candidates, span: span ?? (rank === undefined ? candidates.length : 1) };
}
