// Preparing and unpreparing claims. The ledger is the only state: a spec is made from it, and can be made again.
import { RefusalError, refusal } from "../base/errors.ts";
import { fileLabel } from "../base/read-file.node.ts";
import { groupAlike } from "../base/values.ts";
import { settingsOf } from "../host/leases/settings.node.ts";
import { amendLedger, readLedger, updateLedger } from "../host/ledger/ledger.node.ts";
import { findMarked } from "../host/programs/mark.node.ts";
import { serviceOf } from "../vendors/registry.node.ts";
import { isBusy } from "../verbs/lease/refusal.ts";
import { checkContainers, findClaim, resultsOf, sharesOf } from "./allocation.node.ts";
import { type Api, isAway } from "./api.node.ts";
import { leasesOf, withClaim } from "./booking.node.ts";
import { keepOnlySpecsOf, writeSpec } from "./cdi.node.ts";
import type { ClaimName, PreparedDevice } from "./kubelet.node.ts";
import { type ClaimLease, type ClusterNode, isClaimLease } from "./node.node.ts";

type Leases = [ClaimLease, ...ClaimLease[]];

export class Claims {
  /** The cards on which a trial client has been confined. Each trial starts a runtime, which takes most of a second. */
  readonly #tried = new Set<string>();
  readonly #calls = new Map<string, Promise<unknown>>();

  constructor(
    private readonly node: ClusterNode,
    private readonly api: Api,
    private readonly cdiDir: string,
    private readonly log: (line: string) => void,
  ) {}

  prepare(name: ClaimName): Promise<PreparedDevice[]> {
    return this.#inTurn(name, async () => {
      const leases = await this.#book(name).catch((cause: unknown) => {
        // After a reboot the kubelet prepares its claims again, perhaps before the API server is back.
        const held = isAway(cause) ? leasesOf(readLedger(this.node.place), name.uid) : [];
        if (held.length === 0) throw cause;
        return held as Leases;
      });
      await this.#checkDaemon(leases);
      return writeSpec(this.node, this.cdiDir, leases);
    });
  }

  unprepare(name: ClaimName): Promise<void> {
    return this.#inTurn(name, () => this.#drop(({ claim }) => claim.uid === name.uid));
  }

  /** A reboot empties the folder of specs. One for a card that has changed since would give its container other units. */
  restore(): void {
    const leases = readLedger(this.node.place).leases.filter(isClaimLease);
    const written: string[] = [];
    for (const ofClaim of groupAlike(leases, ({ claim }) => claim.uid)) {
      try {
        writeSpec(this.node, this.cdiDir, ofClaim);
        written.push(ofClaim[0].claim.uid);
      } catch (cause) {
        if (!(cause instanceof RefusalError)) throw cause;
        this.log(cause.message);
      }
    }
    keepOnlySpecsOf(this.cdiDir, written);
  }

  /** Ends the leases that no unprepare will come for, as after a kubelet has lost its state. */
  async sweep(): Promise<void> {
    const ended: ClaimLease[] = [];
    const leases = readLedger(this.node.place).leases.filter(isClaimLease);
    for (const lease of leases) {
      const ids = resultsOf(await findClaim(this.api, lease.claim)).map(({ shareID }) => shareID);
      if (!lease.claim.shares.some(({ id }) => ids.includes(id))) ended.push(lease);
    }
    if (ended.length === 0) return;
    // A pod that was deleted by force loses its claim while its containers still run.
    const { found } = findMarked();
    const running = ended.filter(({ id }) => found.has(id)).map(({ claim }) => claim.uid);
    const idle = ended.filter(({ claim }) => !running.includes(claim.uid));
    await this.#drop(({ id }) => idle.some((lease) => lease.id === id));
    for (const { name } of idle) this.log(`Released ${name}, whose claim has gone.`);
  }

  /** The kubelet may give up on a call and make the next, which must not overtake it. */
  #inTurn<Result>({ uid }: ClaimName, call: () => Promise<Result>): Promise<Result> {
    const turn = (this.#calls.get(uid) ?? Promise.resolve()).then(call, call).finally(() => {
      if (this.#calls.get(uid) === turn) this.#calls.delete(uid);
    });
    this.#calls.set(uid, turn);
    return turn;
  }

  async #book(name: ClaimName): Promise<Leases> {
    const { node, api } = this;
    const claim = await findClaim(api, name);
    if (claim === undefined) throw refusal("claim-not-served", "The claim has been deleted.");
    const shares = sharesOf(claim, node.name);
    await checkContainers(api, claim, node.name);
    const book = () =>
      updateLedger(node.place, (ledger) => ({ ledger: withClaim(node, ledger, name, shares) }));
    const { ledger } = await book().catch(async (cause: unknown) => {
      if (!(cause instanceof RefusalError && isBusy(cause.diagnostics))) throw cause;
      await this.sweep().catch(Boolean);
      return book();
    });
    return leasesOf(ledger, name.uid) as Leases;
  }

  async #checkDaemon(leases: Leases): Promise<void> {
    const { site, place, daemon } = this.node;
    const clients = leases.filter((lease) => lease.daemon !== null);
    if (daemon === null || clients.length === 0) return;
    if (!serviceOf(site.vendor.id)?.isRunning(daemon)) {
      this.#tried.clear();
      const message = `No MPS daemon answers in ${fileLabel(daemon)}. Without one, containers would take turns on the whole card. The chart runs it in the pod coremask-mps.`;
      throw refusal("needs-mps", message);
    }
    for (const lease of clients) {
      const cards = lease.claim.shares.map(({ device }) => device);
      if (cards.every((card) => this.#tried.has(card))) continue;
      await settingsOf({ ...lease, daemon }, site, place, { startMps: false });
      for (const card of cards) this.#tried.add(card);
    }
  }

  /** The spec goes first, so that no container can start on units that are free again. */
  async #drop(isEnded: (lease: ClaimLease) => boolean): Promise<void> {
    await amendLedger(this.node.place, (ledger) => {
      const leases = ledger.leases.filter((lease) => !(isClaimLease(lease) && isEnded(lease)));
      keepOnlySpecsOf(
        this.cdiDir,
        leases.map(({ claim }) => claim?.uid),
      );
      return { ledger: { ...ledger, leases } };
    });
  }
}
