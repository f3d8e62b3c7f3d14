import { Bits } from "../mask/bits";
import { Circle } from "./circle";
import { Stream } from "./stream";

/** The units that one or more streams may use. */
export class Territory {
  /** The streams that may use any of them. */
  readonly rivals: Circle;
  /** Those that its own streams are in. */
  circles: Circle[] = [];

  constructor(
    readonly units: Bits,
    readonly key: u64,
    streams: i32,
  ) {
    this.rivals = new Circle(streams);
  }
}

/** Streams that hold each other up where their units overlap. Those with the same units are looked at as one. */
export class Territories {
  private readonly known: Territory[] = [];
  private readonly members: Stream[] = [];
  private readonly homes: Territory[] = [];

  /** @param streams All of the run. */
  constructor(private readonly streams: i32) {}

  add(stream: Stream, units: Bits): Territory {
    const known = this.known;
    const key = units.hash();
    let index = 0;
    while (index < known.length && !(known[index].key === key && known[index].units.equals(units))) index++;
    if (index === known.length) known.push(new Territory(units, key, this.streams));
    this.members.push(stream);
    this.homes.push(known[index]);
    return known[index];
  }

  /** Puts each stream into its circles, and into the `further` ones. */
  link(further: Circle[]): void {
    const known = this.known;
    const circles = further.slice();
    for (let index = 0; index < known.length; index++) {
      circles.length = further.length;
      for (let other = 0; other < known.length; other++)
        if (known[index].units.overlaps(known[other].units)) circles.push(known[other].rivals);
      known[index].circles = circles.slice();
    }
    for (let index = 0; index < this.members.length; index++)
      this.members[index].circles = this.homes[index].circles;
  }
}
