import { EventHeap } from "../simulate/heap";
import { Cohort } from "./cohort";
import { Server } from "./server";

/** Finds the first of many servers to start or end a request. An entry counts while it is the server's `dueUs`. */
export class Agenda {
  private readonly fixed: EventHeap = new EventHeap();
  /** The ends that the next change of speed will move. */
  private readonly ends: EventHeap = new EventHeap();

  constructor(private readonly servers: Server[]) {}

  /** For a time that will not move. */
  add(server: Server): void {
    if (server.dueUs < Infinity) this.fixed.push(server.dueUs, server.index);
  }

  /** While another process has the card, only a request with no work left can end. */
  addLastMoment(cohort: Cohort): void {
    if (cohort.head !== null) this.add(cohort.head as Server);
  }

  @inline
  addEnd(cohort: Cohort): void {
    const head = cohort.head;
    if (head !== null && head.dueUs < Infinity) this.ends.push(head.dueUs, head.index);
  }

  renewEnds(cohorts: Cohort[]): void {
    this.ends.clear();
    for (let index = 0; index < cohorts.length; index++) this.addEnd(cohorts[index]);
  }

  /** Any server, if none is due. */
  first(): Server {
    const fixed = this.firstOf(this.fixed);
    const ending = this.firstOf(this.ends);
    if (fixed === null) return ending === null ? this.servers[0] : ending;
    if (ending === null || fixed.dueUs < ending.dueUs) return fixed;
    return fixed.dueUs === ending.dueUs && fixed.index < ending.index ? fixed : ending;
  }

  /** Whether the next event is an arrival at this very time. */
  hasArrivalAt(now: f64): bool {
    const first = this.firstOf(this.fixed);
    return first !== null && first.dueUs === now && !this.first().isBusy;
  }

  @inline
  private firstOf(events: EventHeap): Server | null {
    for (; events.size > 0; events.pop()) {
      const server = this.servers[<i32>events.firstPayload];
      if (server.dueUs === events.firstTime) return server;
    }
    return null;
  }
}
