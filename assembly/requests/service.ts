// Requests on one card. Between two events every tenant runs at a steady speed, which follows from who else is busy.
import { MAX_TENANTS } from "../abi/limits";
import { Listing } from "../abi/requests";
import { MAX_TIME_US, Wait } from "../abi/simulate";
import { inputIsValid, readFlag, readFloat, readInt, writeFloat, writeInt } from "../job";
import { NOBODY } from "../simulate/circle";
import { later } from "../simulate/time";
import { Agenda } from "./agenda";
import { Cohort } from "./cohort";
import { Likeness } from "./likeness";
import { FEW_SERVERS, Process } from "./process";
import { LANES, Quartet } from "./quartet";
import { Server } from "./server";
import { Turns } from "./turns";

/** A turn is at least this part of the shortest request, which bounds the events of very long ones. */
const LEAST_TURN = 1.0 / 64;
/** Arrivals that are made at once. A quartet stops at the end of each batch, and many servers must fit in the cache. */
const LONG_BATCH = 512;
const SHORT_BATCH = 8;

export class Service {
  now: f64 = 0;
  readonly servers: Server[] = [];
  /** Requests that count and have ended. */
  ended: f64 = 0;
  /** Servers with requests left that count. */
  private unfinished: i32 = 0;
  private readonly processes: Process[] = [];
  /** By server. */
  private readonly cohorts: Cohort[] = [];
  /** The process whose requests are under way. */
  private running: Process | null = null;
  /** Few servers do without. */
  private agenda: Agenda | null = null;
  private quartet: Quartet | null = null;

  constructor(
    private readonly listing: Listing,
    private readonly keepsTimelines: bool,
    private readonly neighbourScale: f64,
    private readonly sharingScale: f64,
    private readonly turns: Turns,
  ) {}

  static read(): Service {
    const listing = readInt(Listing.None, Listing.All);
    const keepsTimelines = readFlag();
    const seed = readInt(i32.MIN_VALUE, i32.MAX_VALUE);
    const neighbourScale = readFloat(0, 1000);
    const sharingScale = readFloat(0, 1000);
    const turnUs = readFloat(1, MAX_TIME_US);
    const service = new Service(
      listing,
      keepsTimelines,
      neighbourScale,
      sharingScale,
      new Turns(turnUs, readFloat(0, MAX_TIME_US)),
    );
    const count = readInt(1, MAX_TENANTS);
    for (let index = 0; index < count && inputIsValid(); index++)
      service.servers.push(Server.read(index, seed, count > LANES ? SHORT_BATCH : LONG_BATCH));
    return service;
  }

  begin(): void {
    const servers = this.servers;
    const processes = this.processes;
    const likeness = new Likeness(servers);
    const agenda = servers.length > FEW_SERVERS ? new Agenda(servers) : null;
    this.agenda = agenda;
    this.unfinished = servers.length;
    let shortestUs = Infinity;
    for (let index = 0; index < servers.length; index++) {
      const server = servers[index];
      while (processes.length <= server.process)
        processes.push(new Process(servers, this.neighbourScale, this.sharingScale));
      processes[server.process].size++;
      shortestUs = min(shortestUs, server.scale * server.cost.us[0]);
    }
    for (let index = 0; index < servers.length; index++) {
      const server = servers[index];
      const process = processes[server.process];
      this.cohorts.push(process.admit(server, process.isFew ? index : likeness.keyOf(server)));
      this.cohorts[index].weigh(server);
      if (agenda !== null) agenda.add(server);
    }
    for (let index = 0; index < processes.length; index++) processes[index].begin();
    this.running = processes[0];
    if (
      servers.length <= LANES &&
      processes.length === 1 &&
      !processes[0].sharesUnits &&
      this.listing !== Listing.All
    )
      this.quartet = new Quartet(processes[0]);
    const stretch = max(1, (LEAST_TURN * shortestUs) / this.turns.turnUs);
    this.turns.turnUs *= stretch;
    this.turns.switchUs *= stretch;
  }

  /** False once every request that counts has ended. */
  advance(budget: i32): bool {
    const agenda = this.agenda;
    const turns = this.turns;
    const takesTurns = this.processes.length > 1;
    for (let left = budget; left > 0 && this.unfinished > 0; left--) {
      if (this.quartet !== null) left -= this.runQuartet(this.quartet as Quartet, left - 1);
      const first = agenda === null ? this.firstOfFew() : agenda.first();
      const isDue = first.dueUs <= turns.dueUs;
      const isArrival = isDue && !first.isBusy;
      this.now = isDue ? first.dueUs : turns.dueUs;
      if (isArrival) this.setBusy(first, true);
      else if (isDue && !this.end(first)) continue;
      if (takesTurns) this.takeTurns();
      const running = this.running;
      if (running === null) continue;
      if (agenda === null) {
        running.setSpeeds(this.now);
        continue;
      }
      // The last of those that arrive together sets the speeds for all.
      if (isArrival && !running.isFew && agenda.hasArrivalAt(this.now)) continue;
      running.setSpeeds(this.now);
      agenda.renewEnds(running.followed);
    }
    return this.unfinished > 0;
  }

  /** Counts the requests that it ended afterwards, server by server. */
  private runQuartet(quartet: Quartet, budget: i32): i32 {
    const events = quartet.run(budget);
    for (let lane = 0; lane < this.servers.length; lane++) {
      const server = this.servers[lane];
      for (let left = quartet.ended[lane]; left > 0; left--) {
        const endUs = load<f64>(server.nextArrival + server.endOffset);
        if (server.served < server.count) this.count(server, endUs, 0);
        server.served++;
        server.takeNext(endUs);
        server.startUs = later(endUs, server.arrivalUs);
      }
    }
    return events;
  }

  /** Without branches, which would follow no pattern. */
  @inline
  private firstOfFew(): Server {
    const servers = this.servers;
    let first = servers[0];
    let firstBits = reinterpret<i64>(first.dueUs);
    for (let index = 1; index < servers.length; index++) {
      const server = servers[index];
      const bits = reinterpret<i64>(server.dueUs);
      first = select(server, first, bits < firstBits);
      firstBits = min(bits, firstBits);
    }
    return first;
  }

  @inline
  private setBusy(server: Server, isBusy: bool): void {
    const cohort = this.cohorts[server.index];
    const process = this.processes[server.process];
    server.isBusy = isBusy;
    if (cohort.head === null) cohort.rest();
    if (isBusy) cohort.start(server, this.now);
    process.countBusy(cohort, isBusy ? 1 : -1);
    if (this.processes.length > 1 && process.busy === i32(isBusy)) this.turns.busy.toggle(server.process);
  }

  /** Tells whether that can change any speed. */
  @inline
  private end(server: Server): bool {
    const now = this.now;
    const cohort = this.cohorts[server.index];
    const stoppedUs = cohort.end(now);
    if (server.served < server.count) this.count(server, now, stoppedUs);
    const isLastCounted = ++server.served === server.count;
    if (isLastCounted) this.unfinished--;
    if (this.quartet !== null && (isLastCounted || !server.hasRequests))
      (this.quartet as Quartet).knowsSpeeds = false;
    let hasNext = false;
    if (server.hasRequests) {
      server.takeNext(now);
      if (isLastCounted) this.processes[server.process].weigh(cohort, server);
      hasNext = server.arrivalUs <= now;
    }
    if (hasNext) cohort.start(server, now);
    else {
      if (server.hasRequests || !server.staysBusy) this.setBusy(server, false);
      else if (cohort.head === null) cohort.rest();
      server.dueUs = server.hasRequests ? server.arrivalUs : Infinity;
    }
    const changesSpeeds = !hasNext || isLastCounted;
    const agenda = this.agenda;
    if (agenda !== null) {
      if (!hasNext) agenda.add(server);
      if (this.processes[server.process] !== this.running) agenda.addLastMoment(cohort);
      else if (!changesSpeeds) agenda.addEnd(cohort);
    }
    return changesSpeeds;
  }

  @inline
  private count(server: Server, now: f64, stoppedUs: f64): void {
    const tally = server.tally;
    const latencyUs = now - server.arrivalUs;
    const spentUs = now - server.startUs;
    tally.latencies.add(latencyUs);
    this.ended += 1;
    if (server.deadlineUs > 0) tally.missedDeadlines += i32(latencyUs > server.deadlineUs);
    tally.backlogUs += server.startUs - server.arrivalUs;
    if (stoppedUs > 0) tally.addWait(Wait.OtherProcess, stoppedUs);
    tally.addWait(
      Wait.OtherTenant,
      spentUs - stoppedUs - (server.scale * server.cost.us[0] + server.addedUs),
    );
    if (server.served === 0) tally.firstSubmitUs = server.arrivalUs;
    tally.lastEndUs = now;
    if (this.keepsTimelines) tally.running.add(server.startUs, now);
    server.busyUs += spentUs;
    if (this.listing < (server.served === 0 ? Listing.First : Listing.All)) return;
    writeInt(server.index);
    writeFloat(server.arrivalUs);
    writeFloat(server.startUs);
    writeFloat(now);
  }

  private takeTurns(): void {
    const turns = this.turns;
    const before = this.running;
    const agenda = this.agenda;
    turns.take(this.now);
    this.running = turns.isSwitching ? null : this.processes[turns.holder];
    if (before === null || before === this.running) return;
    before.stop(this.now);
    for (let index = 0; index < before.followed.length && agenda !== null; index++)
      (agenda as Agenda).addLastMoment(before.followed[index]);
  }

  /** The neighbour that cost a server most, by what it costs while busy and how long it was. */
  culpritOf(server: Server): i32 {
    const process = this.processes[server.process];
    const cohort = this.cohorts[server.index];
    let culprit = NOBODY;
    let most = 0.0;
    let last: Cohort | null = null;
    let loss = 0.0;
    for (let index = 0; index < this.servers.length; index++) {
      const other = this.servers[index];
      if (this.cohorts[index] !== last) {
        last = this.cohorts[index];
        loss =
          other.process !== server.process
            ? 1
            : max(
                process.lossOf(cohort, this.cohorts[index]),
                server.cost.lossBeside(other.cost.demand, other.cost.cardShare),
              );
      }
      const harm = other.busyUs * loss;
      if (other === server || harm <= most) continue;
      culprit = index;
      most = harm;
    }
    return culprit;
  }
}
