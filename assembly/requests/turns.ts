import { MAX_TENANTS } from "../abi/limits";
import { Bits } from "../mask/bits";

/** A process keeps the card until it is idle, or until its turn is over and another waits. */
export class Turns {
  /** The process that has the card, or is about to. */
  holder: i32 = 0;
  isSwitching: bool = false;
  /** When the switch or the turn ends. */
  dueUs: f64 = Infinity;
  /** A bit for each process with a busy server. */
  readonly busy: Bits = new Bits(MAX_TENANTS);
  private startUs: f64 = 0;

  constructor(
    public turnUs: f64,
    public switchUs: f64,
  ) {}

  take(now: f64): void {
    if (this.isSwitching) {
      if (now < this.dueUs) return;
      this.isSwitching = false;
      this.startUs = now;
      this.dueUs = Infinity;
    }
    let next = this.busy.next(this.holder + 1);
    if (next < 0) next = this.busy.next(0);
    if (next < 0 || next === this.holder) this.dueUs = Infinity;
    else if (this.busy.has(this.holder) && now < this.dueUs) {
      if (this.dueUs === Infinity)
        this.dueUs = this.startUs + this.turnUs * (Math.floor((now - this.startUs) / this.turnUs) + 1);
    } else {
      this.holder = next;
      this.isSwitching = true;
      this.dueUs = now + this.switchUs;
    }
  }
}
