import * as v from "valibot";
import { InputError, inputError } from "../../base/errors.ts";
import { quote } from "../../base/text.ts";
import { isRecord, validate } from "../../base/validate.ts";
import { textLike, whole } from "../../driver/devices/members.ts";
import { checkDevice } from "../../vendors/devices.ts";
import { sliceEntries } from "../../verbs/lease/allocate.ts";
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
    /** The holder's process group, while it is about to start the program that will hold the lease. */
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
    /** Those that coremask started, and stops with their last lease. */
    daemons: v.array(v.looseObject({ vendor: v.string(), folder: v.string(), uid: count })),
  });
}

export type Ledger = v.InferOutput<ReturnType<typeof buildSchema>>;
export type LeaseRecord = Ledger["leases"][number];
export type WaiterRecord = Ledger["waiting"][number];

export const emptyLedger = (): Ledger => ({ version: VERSION, leases: [], waiting: [], daemons: [] });

export const formatLedger = (ledger: Ledger): string => `${JSON.stringify(ledger)}\n`;

export function describeHolder({ holder, user, command, name }: LeaseRecord | WaiterRecord): string {
  const who = typeof name === "string" ? `the lease ${quote(name)}` : `pid ${holder?.pid}`;
  return `${who} (${[user, command && quote(command)].filter(Boolean).join(", ")})`;
}

function damaged(reason: string): InputError {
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
