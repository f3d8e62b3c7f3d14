import { AdrenoNote, Constraint, MAX_CLOCK_STEPS } from "../abi/opencl-simulate";
import { readFloat, readInt, rejectInput, writeFloat } from "../job";
import { NOBODY } from "../simulate/circle";
import { Engine } from "../simulate/engine";
import { Governor } from "./governor";

export const EVALUATION_TIMER = -1;

const EVALUATION_US = 10000.0;
const IDLE_TIMEOUT_US = 80000.0;
const MOST_MHZ = 100000.0;

/** The one clock of an Adreno, as Qualcomm's kernel driver, KGSL, moves it. Step 0 is the slowest. */
export class Clock {
  private readonly top: i32;
  private readonly governor: Governor;
  /** The step that is wanted, and the one that blocks have run at since `settledUs`. */
  private step: i32 = 0;
  private stepInForce: i32 = -1;

  private constraint: Constraint = Constraint.None;
  private owner: i32 = NOBODY;
  private isOwnerInFlight: bool = false;
  private expiresUs: f64 = 0;

  private isAwake: bool = false;
  private isBusy: bool = false;
  /** When `isBusy` last changed. */
  private sinceUs: f64 = 0;
  private evaluatedUs: f64 = 0;
  private hasTimer: bool = false;

  /** By step: the time with any block running, and the same summed over units. */
  private readonly busyUs: StaticArray<f64>;
  private readonly unitBusyUs: StaticArray<f64>;
  private settledUs: f64 = 0;
  private settledUnitBusyUs: f64 = 0;

  /** Input: a count of steps; then, as floats, their MHz in rising order. */
  static read(engine: Engine): Clock {
    const mhz = new StaticArray<f64>(readInt(1, MAX_CLOCK_STEPS));
    for (let step = 0; step < mhz.length; step++) {
      mhz[step] = readFloat(1, MOST_MHZ);
      if (step > 0 && mhz[step] <= mhz[step - 1]) rejectInput();
    }
    return new Clock(engine, mhz);
  }

  constructor(
    private readonly engine: Engine,
    private readonly mhz: StaticArray<f64>,
  ) {
    this.top = mhz.length - 1;
    this.governor = new Governor(mhz.length - 1);
    this.busyUs = new StaticArray<f64>(mhz.length);
    this.unitBusyUs = new StaticArray<f64>(mhz.length);
  }

  /** Min never replaces Max, but takes it over and renews it. */
  onSubmit(context: i32, wanted: Constraint): void {
    const now = this.engine.now;
    if (!this.isAwake) {
      this.isAwake = true;
      this.evaluatedUs = now;
      this.governor.startSample(now);
    }
    if (wanted === Constraint.None) return;
    if (this.constraint !== Constraint.Max) this.constraint = wanted;
    this.step = this.constraint === Constraint.Max ? this.top : 0;
    this.owner = context;
    this.isOwnerInFlight = true;
    this.expiresUs = now + IDLE_TIMEOUT_US;
  }

  /** The timeout was renewed each time that it ran out under the owner's work. */
  onRetire(context: i32): void {
    if (context !== this.owner) return;
    this.isOwnerInFlight = false;
    const overdueUs = this.engine.now - this.expiresUs;
    if (overdueUs > 0) this.expiresUs += ceil(overdueUs / IDLE_TIMEOUT_US) * IDLE_TIMEOUT_US;
  }

  /** The clock stays where it is, until a submission or the governor moves it. */
  onHintSet(context: i32): void {
    if (context === this.owner) this.clearConstraint();
  }

  evaluate(): void {
    const now = this.engine.now;
    this.account();
    this.hasTimer = false;
    this.evaluatedUs = now;
    if (!this.isOwnerInFlight && now >= this.expiresUs) this.clearConstraint();
    if (this.constraint !== Constraint.None) this.governor.startSample(now);
    else this.step = this.governor.decide(this.step, this.isBusy ? now - this.sinceUs : 0, now);
    if (!this.isBusy && this.engine.active === 0 && now - this.sinceUs >= IDLE_TIMEOUT_US) this.sleep();
    else if (!this.isSteady() || now - this.sinceUs < EVALUATION_US) this.setTimer();
  }

  /** Puts into force all that happened at this instant. */
  settle(isBusy: bool): void {
    const engine = this.engine;
    this.account();
    if (isBusy !== this.isBusy) this.sinceUs = engine.now;
    const isWaking = isBusy && !this.isBusy;
    this.isBusy = isBusy;
    if (this.isAwake && !this.hasTimer && (isWaking || !this.isSteady())) this.resumeEvaluations();
    if (this.step === this.stepInForce) return;
    this.stepInForce = this.step;
    engine.residents.setSpeed(this.mhz[this.step] / this.mhz[this.top], engine.now);
    engine.note(AdrenoNote.Clock, NOBODY, this.step, 0);
  }

  /** For each step, as floats: the time with any block running, and the same summed over units. */
  write(): void {
    this.account();
    for (let step = 0; step <= this.top; step++) {
      writeFloat(this.busyUs[step]);
      writeFloat(this.unitBusyUs[step]);
    }
  }

  /** Whether no evaluation could change anything. Those are skipped, so a long kernel costs no more than a short one. */
  private isSteady(): bool {
    return (
      this.isBusy && (this.constraint === Constraint.None ? this.step === this.top : this.isOwnerInFlight)
    );
  }

  /** The GPU worked all through the evaluations that were skipped. */
  private resumeEvaluations(): void {
    const now = this.engine.now;
    this.evaluatedUs += floor((now - this.evaluatedUs) / EVALUATION_US) * EVALUATION_US;
    this.governor.startSample(this.evaluatedUs);
    this.governor.addBusy(now - this.evaluatedUs);
    this.setTimer();
  }

  private setTimer(): void {
    const dueUs = this.evaluatedUs + EVALUATION_US;
    // At a time so late that the sum rounds back, the timer would fire for ever.
    this.hasTimer = dueUs > this.evaluatedUs;
    if (this.hasTimer) this.engine.setTimer(dueUs, EVALUATION_TIMER);
  }

  private sleep(): void {
    this.clearConstraint();
    this.isAwake = false;
    this.step = 0;
  }

  private clearConstraint(): void {
    this.constraint = Constraint.None;
    this.owner = NOBODY;
    this.isOwnerInFlight = false;
  }

  private account(): void {
    const engine = this.engine;
    if (this.isBusy) {
      this.governor.addBusy(engine.now - this.settledUs);
      this.busyUs[this.stepInForce] += engine.now - this.settledUs;
      this.unitBusyUs[this.stepInForce] += engine.busyUs - this.settledUnitBusyUs;
    }
    this.settledUs = engine.now;
    this.settledUnitBusyUs = engine.busyUs;
  }
}
