import * as v from "valibot";
import { InputError, inputError } from "../../base/errors.ts";
import { limits } from "../../base/limits.ts";
import { quote } from "../../base/text.ts";
import { isRecord, validate } from "../../base/validate.ts";
import { textLike, whole } from "../../driver/devices/members.ts";
import { sliceEntries } from "../../input/scenario/held.ts";
import { checkDevice } from "../../vendors/devices.ts";
import type { Identity } from "../../verbs/lease/gpu-identity.ts";

const VERSION = 1;

// Objects are loose, so that a release keeps the members that a later one has added.
function buildSchema() {
  const count = whole(0, Number.MAX_SAFE_INTEGER);
  const holder = v.looseObject({
    pid: whole(1, 2 ** 31 - 1),
    startTicks: count,
    namespace: v.string(),
    bootId: v.string(),
    host: v.string(),
    mark: v.optional(count),
    /** Of a program that joined a lease with a name: what it is, and the memory that the lease had then. */
    command: v.optional(v.string()),
    memoryBytes: v.optional(count),
  });
  const gpu = {
    gpu: sliceEntries().gpu,
    partition: count,
    device: v.looseObject({
      vendor: v.string(),
      pci: v.optional(v.string()),
      uuid: v.optional(v.string()),
      renderMinor: v.optional(count),
    }),
  };
  const common = {
    id: textLike(/^[0-9a-f]{12}$/, "12 hex digits"),
    uid: count,
    user: v.string(),
    since: v.string(),
    command: v.string(),
  };
  const lease = v.looseObject({
    ...common,
    /** Null for a lease with a name, which is tied to no process. */
    holder: v.nullable(holder),
    name: v.nullable(v.string()),
    /** Those that run in it, other than the holder. */
    programs: v.optional(v.array(holder)),
    /** Of a lease that was released or replaced while programs ran in it. */
    formerName: v.optional(v.string()),
    /** Of a lease that `apply` booked. */
    plan: v.optional(
      v.looseObject({
        /** Where the scenario came from. It is only ever compared. */
        source: v.nullable(v.string()),
        /** The slices as the planner numbers them. */
        masks: v.array(v.nonNullable(sliceEntries().mask)),
        /** The scenario's own, as JSON. They decide what kind of slice this is. */
        controls: v.string(),
        /** Whether it might have been larger, had the plan's old programs not still run. */
        isSqueezed: v.boolean(),
        /** What its containers are known by. */
        mark: count,
      }),
    ),
    /** Of a lease for one request of a Kubernetes claim. */
    claim: v.optional(
      v.looseObject({
        uid: textLike(/^[\w-]+$/, "a UID"),
        namespace: v.string(),
        name: v.string(),
        request: v.string(),
        /** As the scheduler counted them. */
        shares: v.array(v.looseObject({ id: v.string(), device: v.string(), units: count })),
      }),
    ),
    /** How many GPUs its host was taken to have. */
    hostGpus: v.optional(whole(1, limits.devices)),
    /** The format requires it, and it is always written as null. */
    startingIn: v.nullable(count),
    /** What was asked for, to recognise a repeat. */
    request: v.string(),
    job: v.nullable(v.string()),
    /** The folder of the daemon that confines its program. */
    daemon: v.nullable(v.string()),
    slices: v.pipe(
      v.array(v.looseObject({ ...sliceEntries(), ...gpu, device: v.custom<Identity>(isRecord) })),
      v.nonEmpty(),
    ),
  });
  return v.looseObject({
    version: v.literal(VERSION),
    leases: v.array(lease),
    /** In order of arrival. */
    waiting: v.array(v.looseObject({ ...common, holder, gpus: v.array(v.looseObject(gpu)) })),
    /** The ids of leases that came from another ledger, which must not come again. */
    carried: v.optional(v.array(v.string())),
    /** Those that coremask started, and stops with their last lease. */
    daemons: v.array(v.looseObject({ vendor: v.string(), folder: v.string(), uid: count })),
  });
}

export type Ledger = v.InferOutput<ReturnType<typeof buildSchema>>;
export type LeaseRecord = Ledger["leases"][number];
export type WaiterRecord = Ledger["waiting"][number];

export type HolderRecord = WaiterRecord["holder"];

export const holdersOf = ({ holder, programs = [] }: LeaseRecord): HolderRecord[] =>
  holder === null ? programs : [holder, ...programs];

/** None, if it has neither a name nor a program. */
export function withHolders(lease: LeaseRecord, holders: readonly HolderRecord[]): LeaseRecord[] {
  const [holder = null, ...programs] = lease.name === null ? holders : [null, ...holders];
  if (holder === null && lease.name === null) return [];
  return [{ ...lease, holder, programs: programs.length > 0 ? (programs as HolderRecord[]) : undefined }];
}

/** What is left of a lease once its name is given up: its programs hold its slices until they end. */
export const withoutName = (lease: LeaseRecord): LeaseRecord[] =>
  withHolders(
    {
      ...lease,
      name: null,
      formerName: lease.name ?? undefined,
      plan: undefined,
      command: lease.programs?.[0]?.command ?? "",
    },
    holdersOf(lease),
  );

export const emptyLedger = (): Ledger => ({ version: VERSION, leases: [], waiting: [], daemons: [] });

export const formatLedger = (ledger: Ledger): string => `${JSON.stringify(ledger)}\n`;

export function describeHolder({ holder, user, command, name }: LeaseRecord | WaiterRecord): string {
  const who = typeof name === "string" ? `the lease ${quote(name)}` : `pid ${holder?.pid}`;
  return `${who} (${[user, command && quote(command)].filter(Boolean).join(", ")})`;
}

export function damaged(reason: string): InputError {
  return inputError(
    "damaged-ledger",
    `The ledger is damaged, so coremask cannot tell what is held. ${reason} The file is left as it is: ` +
      "repair it, or move it away once no program with a lease still runs.",
  );
}

export function parseLedger(text: string): Ledger {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    throw damaged(text.trim() === "" ? "It is empty." : "It is not whole JSON.");
  }
  if (isRecord(value) && typeof value.version === "number" && value.version > VERSION) {
    throw inputError(
      "unsupported-version",
      `The ledger has version ${value.version}, and this coremask reads ${VERSION}. Upgrade it.`,
    );
  }
  try {
    const ledger = validate(buildSchema(), value);
    const gpus = ledger.leases.flatMap(({ slices }) => slices);
    for (const device of new Map(gpus.map(({ device }) => [JSON.stringify(device), device])).values())
      checkDevice(device, "device");
    return ledger;
  } catch (cause) {
    if (!(cause instanceof InputError)) throw cause;
    throw damaged(`At ${cause.message.split("\n")[0]}`);
  }
}
