// Requests on one card. Between two events every tenant runs at a steady speed, which follows from who else is busy.
import { MAX_TENANTS } from "../abi/limits";
import { MAX_STEP_EVENTS, MAX_TIME_US, Wait } from "../abi/simulate";
import { Status } from "../abi/status";
import {
  beginJob,
  clearResult,
  heapGeneration,
  inputIsValid,
  readFlag,
  readFloat,
  readInt,
  writeFloat,
  writeInt,
} from "../job";
import { NOBODY } from "../simulate/circle";
import { Server } from "./server";

/** A turn is at least this part of the shortest request, which bounds the events of very long ones. */
const LEAST_TURN = 1.0 / 64;

class Service {
  now: f64 = 0;
  /** Servers with requests left that count. */
  private unfinished: i32 = 0;
  private processes: i32 = 1;
  /** The process that has the card, or is about to. */
  private holder: i32 = 0;
  private isSwitching: bool = false;
  private turnStartUs: f64 = 0;
  /** When the switch or the turn ends. */
  private turnDueUs: f64 = Infinity;
  private turnUs: f64 = 0;
  private switchUs: f64 = 0;
  /** What the losses to neighbours, and to those on the same units, are multiplied by. */
  private neighbourScale: f64 = 1;
  private sharingScale: f64 = 1;
  readonly servers: Server[] = [];

  constructor(private readonly lists: bool) {}

  static read(): Service {
    const service = new Service(readFlag());
    const seed = readInt(i32.MIN_VALUE, i32.MAX_VALUE);
    service.neighbourScale = readFloat(0, 1000);
    service.sharingScale = readFloat(0, 1000);
    service.turnUs = readFloat(1, MAX_TIME_US);
    service.switchUs = readFloat(0, MAX_TIME_US);
    const count = readInt(1, MAX_TENANTS);
    for (let index = 0; index < count && inputIsValid(); index++)
      service.servers.push(Server.read(index, count, seed));
    return service;
  }

  begin(): void {
    const servers = this.servers;
    this.unfinished = servers.length;
    let shortestUs = Infinity;
    for (let index = 0; index < servers.length; index++) {
      const server = servers[index];
      this.processes = max(this.processes, server.process + 1);
      shortestUs = min(shortestUs, server.scale * server.cost.us[0]);
      for (let other = 0; other < servers.length; other++) {
        const rival = servers[other];
        if (rival === server || rival.process !== server.process) server.sharing[other] = 0;
        if (server.sharing[other] > 0)
          server.sharing[other] = server.cost.lossSharingWith(
            rival.cost,
            server.sharing[other],
            server.priority - rival.priority,
          );
      }
    }
    const stretch = max(1, (LEAST_TURN * shortestUs) / this.turnUs);
    this.turnUs *= stretch;
    this.switchUs *= stretch;
  }

  /** False once every request that counts has ended. */
  advance(budget: i32): bool {
    const servers = this.servers;
    for (let left = budget; left > 0 && this.unfinished > 0; left--) {
      let first = servers[0];
      for (let index = 1; index < servers.length; index++)
        if (servers[index].dueUs < first.dueUs) first = servers[index];
      this.now = min(first.dueUs, this.turnDueUs);
      const wasBusy = first.isBusy;
      if (first.dueUs <= this.now) {
        if (wasBusy) this.end(first);
        else this.setBusy(first, true);
        if (first.isBusy === wasBusy && first.hasRequests && first.served !== first.count) continue;
      }
      if (this.processes > 1) this.takeTurns();
      this.setSpeeds();
    }
    return this.unfinished > 0;
  }

  private setBusy(server: Server, isBusy: bool): void {
    server.isBusy = isBusy;
    server.serviceUs = Infinity;
    if (isBusy) server.start(this.now);
    for (let index = 0; index < this.servers.length; index++) {
      const other = this.servers[index];
      other.sharingLoss += isBusy ? other.sharing[server.index] : -other.sharing[server.index];
    }
  }

  private end(server: Server): void {
    const now = this.now;
    if (server.served < server.count) this.count(server);
    if (++server.served === server.count) this.unfinished--;
    if (!server.hasRequests) {
      if (!server.staysBusy) this.setBusy(server, false);
      server.dueUs = Infinity;
      return;
    }
    server.takeNext(now);
    if (server.arrivalUs <= now) server.start(now);
    else {
      this.setBusy(server, false);
      server.dueUs = server.arrivalUs;
    }
  }

  private count(server: Server): void {
    const now = this.now;
    const tally = server.tally;
    const latencyUs = now - server.arrivalUs;
    const spentUs = now - server.startUs;
    tally.latencies.add(latencyUs);
    if (server.deadlineUs > 0 && latencyUs > server.deadlineUs) tally.missedDeadlines++;
    tally.backlogUs += server.startUs - server.arrivalUs;
    tally.addWait(Wait.OtherProcess, server.stoppedUs);
    tally.addWait(
      Wait.OtherTenant,
      spentUs - server.stoppedUs - (server.scale * server.cost.us[0] + server.addedUs),
    );
    tally.firstSubmitUs = min(tally.firstSubmitUs, server.arrivalUs);
    tally.lastEndUs = now;
    tally.running.add(server.startUs, now);
    server.busyUs += spentUs;
    if (!this.lists) return;
    writeInt(server.index);
    writeFloat(server.arrivalUs);
    writeFloat(server.startUs);
    writeFloat(now);
  }

  /** A process keeps the card until it is idle, or until its turn is over and another waits. */
  private takeTurns(): void {
    const now = this.now;
    if (this.isSwitching) {
      if (now < this.turnDueUs) return;
      this.isSwitching = false;
      this.turnStartUs = now;
      this.turnDueUs = Infinity;
    }
    let isHolderBusy = false;
    let steps = this.processes;
    for (let index = 0; index < this.servers.length; index++) {
      const server = this.servers[index];
      if (!server.isBusy) continue;
      if (server.process === this.holder) isHolderBusy = true;
      else steps = min(steps, (server.process - this.holder + this.processes) % this.processes);
    }
    if (steps === this.processes) this.turnDueUs = Infinity;
    else if (isHolderBusy && now < this.turnDueUs) {
      if (this.turnDueUs === Infinity)
        this.turnDueUs =
          this.turnStartUs + this.turnUs * (Math.floor((now - this.turnStartUs) / this.turnUs) + 1);
    } else {
      this.holder = (this.holder + steps) % this.processes;
      this.isSwitching = true;
      this.turnDueUs = now + this.switchUs;
    }
  }

  private setSpeeds(): void {
    const servers = this.servers;
    const holder = this.isSwitching ? NOBODY : this.holder;
    let demand = 0.0;
    let cardShare = 0.0;
    for (let index = 0; index < servers.length; index++) {
      const server = servers[index];
      if (!server.isBusy || server.process !== holder) continue;
      demand += server.cost.demand;
      cardShare += server.cost.cardShare;
    }
    for (let index = 0; index < servers.length; index++) {
      const server = servers[index];
      if (!server.isBusy || !server.hasRequests) continue;
      const cost = server.cost;
      // The rule for shared units was fitted with the memory's part in it.
      const loss = max(
        this.neighbourScale * cost.lossBeside(demand - cost.demand, cardShare - cost.cardShare),
        this.sharingScale * server.sharingLoss,
      );
      const serviceUs = server.scale * cost.usWhenSlowedBy(1 + loss) + server.addedUs;
      server.changeSpeed(this.now, server.process === holder ? serviceUs : Infinity);
    }
  }

  /** The neighbour that cost a server most, by what it costs while busy and how long it was. */
  culpritOf(server: Server): i32 {
    let culprit = NOBODY;
    let most = 0.0;
    for (let index = 0; index < this.servers.length; index++) {
      const other = this.servers[index];
      const loss = max(
        server.sharing[index],
        server.cost.lossBeside(other.cost.demand, other.cost.cardShare),
      );
      const harm = other.busyUs * (other.process === server.process ? loss : 1);
      if (other === server || harm <= most) continue;
      culprit = index;
      most = harm;
    }
    return culprit;
  }
}

let service: Service | null = null;
let serviceGeneration: i64 = -1;

/** Null after `reserve` or another job, which frees it. */
function currentService(): Service | null {
  clearResult();
  return serviceGeneration === heapGeneration() ? service : null;
}

/**
 * Begins to serve requests on one card.
 *
 * Input: a flag to list the requests; a seed; as floats, the scales of the losses to neighbours and to sharing, a
 * process's turn and the switch after it; a count of servers, and each `Server`.
 */
export function requestsBegin(): Status {
  beginJob();
  const begun = Service.read();
  if (!inputIsValid()) return Status.BadArgument;
  begun.begin();
  service = begun;
  serviceGeneration = heapGeneration();
  return Status.Running;
}

/**
 * Handles `budget` events, and returns `Running` if more remain. Result, if requests are listed: for each that ended,
 * its server, and as floats when it arrived, started and ended.
 */
export function requestsStep(budget: i32): Status {
  const current = currentService();
  if (current === null || budget < 1) return Status.BadArgument;
  return current.advance(min(budget, MAX_STEP_EVENTS)) ? Status.Running : Status.Ok;
}

/** Result: each server's ended requests and missed deadlines. */
export function requestsProgress(): Status {
  const current = currentService();
  if (current === null) return Status.BadArgument;
  for (let index = 0; index < current.servers.length; index++) {
    writeInt(current.servers[index].tally.latencies.count);
    writeInt(current.servers[index].tally.missedDeadlines);
  }
  return Status.Ok;
}

/** Ends the run wherever it is. Result: a timeline's stretch as a float, then each server's `Tally`. */
export function requestsFinish(): Status {
  const current = currentService();
  if (current === null) return Status.BadArgument;
  writeFloat(current.servers[0].tally.running.reach(current.now));
  for (let index = 0; index < current.servers.length; index++) {
    const server = current.servers[index];
    server.tally.write(current.now, current.culpritOf(server));
  }
  service = null;
  return Status.Ok;
}
