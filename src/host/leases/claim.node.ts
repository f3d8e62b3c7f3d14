import { userInfo } from "node:os";
import type { Diagnostic } from "../../base/diagnostic.ts";
import { refusal } from "../../base/errors.ts";
import { randomHex } from "../../base/random-hex.ts";
import { attempt, ownUid } from "../../base/system.node.ts";
import { quote } from "../../base/text.ts";
import type { PlacedSlice } from "../../driver/launcher.ts";
import type { Scenario } from "../../model/scenario.ts";
import type { LeasedSlice } from "../../model/slice.ts";
import type { Demand, Site } from "../../verbs/lease/demand.ts";
import { type GpuRecord, nameOf } from "../../verbs/lease/gpu-identity.ts";
import { isBusy } from "../../verbs/lease/refusal.ts";
import type { LeaseRequest } from "../../verbs/lease/request.ts";
import type { LeaseRecord, Ledger } from "../ledger/ledger-format.ts";
import type { LedgerOptions } from "../ledger/state-folder.node.ts";
import { requireHolder } from "../programs/holder.node.ts";
import { chooseDaemon } from "./daemon.node.ts";
import { ownLease } from "./leases.node.ts";
import { allocateForContainer, allocateInTurn } from "./turn.node.ts";

export interface AcquireOptions
  extends LeaseRequest,
    LedgerOptions,
    Partial<Pick<Scenario, "device" | "gpus">> {
  /** Ties the lease to no process: it lasts until `release`. Asking again, or for the name alone, gives the same one. */
  readonly name?: string | undefined;
  /** What `ps` shows for it. */
  readonly command?: string | undefined;
  /** Queues for up to this long, in place of a refusal for want of room. `Infinity` is allowed. */
  readonly waitMs?: number | undefined;
  /** Called once, with the reason, if the request has to queue. */
  readonly onWait?: ((reason: Diagnostic) => void) | undefined;
  readonly signal?: AbortSignal | undefined;
  /** On NVIDIA: false forbids starting a private MPS daemon where none runs. Such a one is stopped with its last lease. */
  readonly startMps?: boolean | undefined;
  /** Gives what would be granted now. It records nothing, and starts and confirms no daemon. */
  readonly dryRun?: boolean | undefined;
}

export interface Outcome {
  readonly ledger: Ledger;
  /** Absent if there is no room, for now or for good. */
  readonly record?: LeaseRecord;
  readonly diagnostics: readonly Diagnostic[];
}

function newEntry(id: string, command = "") {
  const uid = ownUid();
  const user = attempt(() => userInfo().username) ?? `uid ${uid}`;
  return { id, uid, user, since: new Date().toISOString(), command };
}

/** A lease that has neither a name nor a holder yet. */
export function newLease(
  site: Site,
  slices: readonly LeasedSlice[],
  id = randomHex(12),
  command?: string,
): LeaseRecord {
  return {
    ...newEntry(id, command),
    holder: null,
    name: null,
    startingIn: null,
    request: "",
    job: null,
    daemon: null,
    hostGpus: site.devices.length,
    slices: slices.map((slice) => ({ ...slice, ...(site.gpus[slice.gpu] as GpuRecord) })),
  };
}

/** One request on its way through the ledger. */
export class Claim {
  readonly id = randomHex(12);
  readonly demand: Demand;
  readonly #options: AcquireOptions;
  readonly #mark: number | undefined;

  /** @param mark That of the program which this process is about to start. */
  constructor(options: AcquireOptions, demand: Demand, mark?: number) {
    this.demand = demand;
    this.#options = options;
    this.#mark = mark;
  }

  /** The ledger with the lease in it, or else with this request in its queue if it may wait. */
  settle(ledger: Ledger, mayWait: boolean): Outcome {
    const { demand, id } = this;
    const { name = null, dryRun, rank } = this.#options;
    const others = { ...ledger, waiting: ledger.waiting.filter((waiter) => waiter.id !== id) };
    const repeat = this.#repeatIn(ledger);
    if (repeat !== undefined) {
      const diagnostics = demand.launcher.review(repeat.slices as readonly PlacedSlice[]);
      return { ledger: others, record: repeat, diagnostics };
    }

    const allocate = name === null ? allocateInTurn : allocateForContainer;
    const { slices: free, diagnostics } = allocate(demand, ledger, id);
    if (free.length === 0)
      return { ledger: mayWait && isBusy(diagnostics) ? this.#queuedIn(ledger) : others, diagnostics };

    const lease = newLease(demand, free, id, this.#options.command);
    const daemon = chooseDaemon(demand, lease.slices, ledger, this.#options);
    const record = {
      ...lease,
      holder: name !== null || dryRun ? null : { ...requireHolder(), mark: this.#mark },
      name,
      request: this.#request,
      job: rank?.job ?? null,
      daemon: daemon.folder,
    };
    return {
      ledger: { ...others, leases: [...ledger.leases, record], daemons: daemon.daemons },
      record,
      diagnostics: [...diagnostics, ...daemon.diagnostics],
    };
  }

  get #request(): string {
    const { ask, span, memoryBytes, vendor, candidates } = this.demand;
    const named = this.#options.gpu === undefined ? null : [...candidates].sort((a, b) => a - b);
    return JSON.stringify([ask, span, vendor.id, named, ...(memoryBytes > 0 ? [memoryBytes] : [])]);
  }

  #repeatIn(ledger: Ledger): LeaseRecord | undefined {
    const { name } = this.#options;
    const same = name === undefined ? undefined : ownLease(ledger, name);
    if (same === undefined || same.request === this.#request) return same;
    const message = `There is already a lease ${quote(String(name))} for another request. Release it first, or ask for its name alone to use it as it is.`;
    throw refusal("name-in-use", message);
  }

  #queuedIn(ledger: Ledger): Ledger {
    if (ledger.waiting.some(({ id }) => id === this.id)) return ledger;
    const gpus = this.demand.candidates.map((gpu) => nameOf(this.demand.gpus[gpu] as GpuRecord));
    return {
      ...ledger,
      waiting: [
        ...ledger.waiting,
        { ...newEntry(this.id, this.#options.command), holder: { ...requireHolder() }, gpus },
      ],
    };
  }
}
