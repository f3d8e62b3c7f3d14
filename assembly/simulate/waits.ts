import { Wait } from "../abi/simulate";
import { Blame } from "./blame";
import { Circle, FEW_STREAMS, NOBODY, Seats, seatsFor } from "./circle";
import { Policy } from "./policy";
import { Stream } from "./stream";

/** Keeps each stream's tally told of what it waits for, and whose fault that is. */
export class Waits {
  /** Whether the cause of any stream's wait may have changed. */
  areStale: bool = false;
  readonly blame: Blame;
  private readonly changed: Stream[] = [];
  /** Circles whose leader may have changed. */
  private readonly disturbed: Circle[] = [];
  /** By seat. Some have ended since. */
  private readonly seated: Stream[] = [];
  /** The streams with blocks on units. */
  private readonly holders: Seats;

  constructor(private readonly streams: Stream[]) {
    this.blame = new Blame(streams.length);
    this.holders = new Seats(streams.length);
  }

  /** The stream's own wait may have changed, or its circles, or whether it has blocks on units. */
  @inline
  noteChange(stream: Stream): void {
    this.areStale = true;
    this.includeInNextUpdate(stream);
  }

  includeInNextUpdate(stream: Stream): void {
    if (!stream.hasChanged) this.changed.push(stream);
    stream.hasChanged = true;
  }

  noteArrival(stream: Stream): void {
    if (this.seated.length === seatsFor(this.streams.length)) this.moveUp();
    stream.seat = this.seated.push(stream) - 1;
    this.countIn(stream, 1);
    this.noteChange(stream);
  }

  noteEnd(stream: Stream, now: f64): void {
    this.countIn(stream, -1);
    stream.heldUnits = false;
    stream.seat = -1;
    this.watch(stream, null);
    stream.tally.waitFor(Wait.None, now);
    this.blame.assign(stream.index, null, NOBODY, now);
    this.areStale = true;
  }

  update(policy: Policy, now: f64): void {
    const changed = this.changed;
    for (let index = 0; index < changed.length; index++)
      if (changed[index].isActive) this.reseat(policy, changed[index]);
    while (this.disturbed.length > 0) {
      const circle = this.disturbed.pop();
      if (circle.watchers > 0) this.elect(circle, now);
    }
    const streams = this.streams.length > FEW_STREAMS ? changed : this.streams;
    for (let index = 0; index < streams.length; index++) {
      streams[index].hasChanged = false;
      if (streams[index].isActive) this.refresh(policy, streams[index], now);
    }
    changed.length = 0;
    this.areStale = false;
    this.blame.tidy(now);
  }

  /** Adds the stream to its circles, or with -1 takes it out. */
  private countIn(stream: Stream, change: i32): void {
    const seat = stream.seat;
    const circles = stream.circles;
    if (stream.heldUnits) this.holders.toggle(seat);
    for (let index = 0; index < circles.length; index++) {
      const circle = circles[index];
      circle.members.toggle(seat);
      circle.size += change;
      this.disturb(circle, seat);
    }
  }

  @inline
  private disturb(circle: Circle, seat: i32): void {
    if (seat > circle.horizon) return;
    circle.horizon = -1;
    this.disturbed.push(circle);
  }

  private moveUp(): void {
    const seated = this.seated;
    let taken = 0;
    for (let seat = 0; seat < seated.length; seat++) {
      const stream = seated[seat];
      if (stream.seat !== seat) continue;
      this.countIn(stream, -1);
      stream.seat = taken;
      seated[taken++] = stream;
      this.countIn(stream, 1);
    }
    seated.length = taken;
  }

  private reseat(policy: Policy, stream: Stream): void {
    const circles = policy.circlesOf(stream);
    if (circles !== stream.circles) {
      this.countIn(stream, -1);
      stream.circles = circles;
      this.countIn(stream, 1);
    }
    if (stream.heldUnits === stream.resident > 0) return;
    stream.heldUnits = !stream.heldUnits;
    this.holders.toggle(stream.seat);
    for (let index = 0; index < circles.length; index++) this.disturb(circles[index], stream.seat);
  }

  private elect(circle: Circle, now: f64): void {
    const before = circle.leader;
    circle.leader = this.oldestOf(circle, 0, circle.needsBlocks);
    if (circle.leader !== before || circle.spells === 0) this.blame.noteLeader(circle, now);
    this.includeIfWatching(before, circle);
    this.includeIfWatching(circle.leader, circle);
  }

  /** A leader does not blame itself, as the circle's other watchers do. */
  @inline
  private includeIfWatching(stream: i32, circle: Circle): void {
    if (stream !== NOBODY && this.streams[stream].watched === circle)
      this.includeInNextUpdate(this.streams[stream]);
  }

  /** From a seat on: the oldest member with blocks on the device, or else the oldest of all. */
  private oldestOf(circle: Circle, from: i32, needsBlocks: bool): i32 {
    let seat = circle.members.firstShared(this.holders, from);
    circle.horizon = seat < 0 ? i32.MAX_VALUE : seat;
    if (seat < 0 && !needsBlocks) seat = circle.members.firstShared(circle.members, from);
    return seat < 0 ? NOBODY : this.seated[seat].index;
  }

  private refresh(policy: Policy, stream: Stream, now: f64): void {
    const circle = policy.isHeldUp(stream) ? policy.rivalsOf(stream) : null;
    let wait = Wait.None;
    let rival = NOBODY;
    if (circle !== null) {
      if (circle.horizon < 0) this.elect(circle, now);
      rival = circle.leader;
      if (rival === stream.index) rival = this.oldestOf(circle, stream.seat + 1, stream.heldUnits);
      wait = policy.causeOfWait(stream, rival !== NOBODY);
    }
    this.watch(stream, circle);
    const isFew = this.streams.length <= FEW_STREAMS;
    if (isFew || wait !== stream.tally.wait) stream.tally.waitFor(wait, now);
    if (circle === null || wait === Wait.OwnBlocks || wait === Wait.FullEngine)
      this.blame.assign(stream.index, null, NOBODY, now);
    else if (isFew) this.blame.assign(stream.index, null, rival, now);
    else this.blame.assign(stream.index, circle, rival === circle.leader ? NOBODY : rival, now);
  }

  private watch(stream: Stream, circle: Circle | null): void {
    if (stream.watched === circle) return;
    if (stream.watched !== null) (stream.watched as Circle).watchers--;
    if (circle !== null) circle.watchers++;
    stream.watched = circle;
  }
}
