// The processes that take turns on a GPU, and who holds whom up across them.
import { Bits } from "../mask/bits";
import { Circle } from "../simulate/circle";
import { Stream } from "../simulate/stream";
import { Territories, Territory } from "../simulate/territory";
import { Distributor } from "./distributor";

/** A stream of a process. */
export class Client {
  /** Among the process's active ones. */
  private place: i32 = 0;

  constructor(
    readonly stream: Stream,
    readonly process: Process,
    readonly territory: Territory,
  ) {}

  begin(): void {
    this.place = this.process.active.push(this) - 1;
  }

  end(): void {
    const last = this.process.active.pop();
    if (last === this) return;
    last.place = this.place;
    this.process.active[this.place] = last;
  }
}

export class Process {
  /** Its streams with a launch under way. */
  readonly active: Client[] = [];
  readonly territories: Territories;
  streams: i32 = 0;
  /** The streams of the other processes, as its streams see them while they have no blocks, and while they have. */
  others: Circle | null = null;
  othersWithBlocks: Circle | null = null;

  constructor(
    readonly index: i32,
    readonly distributor: Distributor,
    allStreams: i32,
  ) {
    this.territories = new Territories(allStreams);
  }

  admit(stream: Stream, sms: Bits): Client {
    this.streams++;
    return new Client(stream, this, this.territories.add(stream, sms));
  }

  othersFor(stream: Stream): Circle {
    return (stream.resident > 0 ? this.othersWithBlocks : this.others) as Circle;
  }
}

/** A stream never blames itself, so the processes that have just one can all wait for the same circle. */
export function linkProcesses(processes: Process[], streams: i32): void {
  const everyone = new Circle(streams);
  const larger: Process[] = [];
  for (let index = 0; index < processes.length; index++) {
    const process = processes[index];
    const isSingle = process.streams === 1;
    process.others = isSingle ? everyone : new Circle(streams);
    process.othersWithBlocks = isSingle ? everyone : new Circle(streams, true);
    if (!isSingle) larger.push(process);
  }
  const circles: Circle[] = [];
  for (let index = 0; index < processes.length; index++) {
    circles.length = 0;
    if (larger.length < processes.length) circles.push(everyone);
    for (let other = 0; other < larger.length; other++) {
      if (larger[other] === processes[index]) continue;
      circles.push(larger[other].others as Circle);
      circles.push(larger[other].othersWithBlocks as Circle);
    }
    processes[index].territories.link(circles);
  }
}
