import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import * as v from "valibot";
import { type Diagnostic, error, hasErrors } from "../../base/diagnostic.ts";
import { RefusalError, refusal } from "../../base/errors.ts";
import { cancelled } from "../../base/steps.ts";
import { validate } from "../../base/validate.ts";
import { label } from "../../driver/devices/members.ts";
import { demandOf } from "../../verbs/lease/demand.ts";
import { isBusy } from "../../verbs/lease/refusal.ts";
import { hasAsk, requestEntries } from "../../verbs/lease/request.ts";
import { openLedger, readLedger, updateLedger } from "../ledger/ledger.node.ts";
import type { LedgerPlace } from "../ledger/state-folder.node.ts";
import { type AcquireOptions, Claim, type Outcome } from "./claim.node.ts";
import { groundOf } from "./ground.node.ts";
import { type Lease, leaseOf } from "./lease.node.ts";
import { dropEntry, tidily } from "./leases.node.ts";
import { useLease } from "./named.node.ts";
import { withinShards } from "./shards.node.ts";
import { queueFor } from "./turn.node.ts";

const POLL_MS = 50;
const LONGEST_POLL_MS = 1000;

function checkOptions(options: AcquireOptions): void {
  const optional = {
    device: v.unknown(),
    gpus: v.unknown(),
    stateDir: v.string(),
    name: label(),
    command: v.string(),
    waitMs: v.pipe(v.number(), v.minValue(0)),
    onWait: v.function(),
    signal: v.instance(AbortSignal),
    startMps: v.boolean(),
    dryRun: v.boolean(),
  };
  validate(v.partial(v.strictObject({ ...requestEntries(), ...optional })), options);
}

async function obtain(
  claim: Claim,
  place: LedgerPlace,
  { waitMs = 0, onWait, signal, dryRun }: AcquireOptions,
): Promise<Outcome> {
  if (dryRun) return claim.settle(readLedger(place), false);
  const deadlineMs = performance.now() + waitMs;
  const settle = (mayWait: boolean) => updateLedger(place, (ledger) => claim.settle(ledger, mayWait));
  const isPending = ({ record, diagnostics }: Outcome): boolean =>
    record === undefined && isBusy(diagnostics);
  let outcome = await settle(waitMs > 0);
  if (waitMs === 0 || !isPending(outcome)) return outcome;
  onWait?.(outcome.diagnostics[0] as Diagnostic);
  // A waiter searches again only when its turn has come and the ledger has changed, and locks only to succeed.
  for (let seen = "", turns = 0; isPending(outcome) && performance.now() < deadlineMs; ) {
    const pauseMs = Math.min(POLL_MS * (1 + turns), LONGEST_POLL_MS, deadlineMs - performance.now());
    await sleep(Math.max(0, pauseMs), undefined, { signal }).catch(() => checkCancelled(signal));
    const ledger = readLedger(place);
    const state = [ledger.leases, ledger.waiting].map((entries) => entries.map(({ id }) => id)).join(" ");
    const { ahead, unclaimed } = queueFor(claim.demand, ledger, claim.id);
    turns = unclaimed.length > 0 ? 0 : ahead.length;
    if (turns > 0 || state === seen) continue;
    seen = state;
    outcome = claim.settle(ledger, true);
    if (!isPending(outcome)) outcome = await settle(true);
  }
  // A process signal that came during the last search reaches its listener, which may cancel the request.
  await nextTurn();
  if (!isPending(outcome)) return outcome;
  const timeout = error("wait-timeout", `Timed out: no slice came free within ${waitMs / 1000} s.`);
  throw new RefusalError([timeout, ...outcome.diagnostics]);
}

function checkCancelled(signal: AbortSignal | undefined): void {
  if (signal?.aborted) throw cancelled(signal);
}

/** @param mark That of the program which this process is about to start, and which will hold the lease in its place. */
export async function acquireLease(given: AcquireOptions, mark?: number): Promise<Lease> {
  checkOptions(given);
  const options = withinShards({ ...given, env: { ...(given.env ?? process.env) } });
  checkCancelled(options.signal);
  if (process.platform !== "linux" && process.platform !== "android" && !options.dryRun) {
    throw refusal(
      "unsupported-system",
      `No variable confines a process on this system (${process.platform}): CU masks and MPS need Linux.`,
    );
  }
  const place = await openLedger(options);
  if (options.name !== undefined && !hasAsk(options)) return useLease(place, options.name, options, mark);
  const demand = demandOf(options, await groundOf(options));
  if (hasErrors(demand.diagnostics)) throw new RefusalError(demand.diagnostics);
  const claim = new Claim(options, demand, mark);
  try {
    const { record, diagnostics } = await obtain(claim, place, options);
    if (record === undefined) throw new RefusalError(diagnostics);
    const lease = await leaseOf(record, demand, place, diagnostics, options);
    checkCancelled(options.signal);
    return lease;
  } catch (cause) {
    if (!options.dryRun) await tidily(dropEntry(place, claim.id));
    throw cause;
  }
}

/**
 * Takes a slice that overlaps no live lease on this host. Without a `name` it lasts until it is released or this
 * process ends.
 * @throws RefusalError if it cannot be had, and InputError if the options or the ledger are unusable.
 */
export const acquire = (options: AcquireOptions): Promise<Lease> => acquireLease(options);
