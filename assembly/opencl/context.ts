import { AdrenoNote, Constraint, MAX_HINT_CHANGES } from "../abi/opencl-simulate";
import { MAX_TIME_US } from "../abi/simulate";
import { inputIsValid, readFlag, readFloat, readInt } from "../job";
import { Engine } from "../simulate/engine";
import { Stream } from "../simulate/stream";
import { Clock } from "./clock";

class HintChange {
  constructor(
    readonly atUs: f64,
    readonly constraint: Constraint,
    readonly finishesFirst: bool,
  ) {}
}

/** A stream's OpenCL context, and the calls that change its hint. */
export class Context {
  constraint: Constraint = Constraint.None;
  launchesLeft: i64 = 0;
  private readonly changes: HintChange[] = [];
  private changesMade: i32 = 0;

  /**
   * Input: a `Constraint`, and a count of changes. For each, in order of time: that time as a float, a `Constraint`,
   * and a flag for a finish before it. Each change gets a timer, tagged with the stream's index.
   */
  static read(engine: Engine, stream: Stream): Context {
    const context = new Context(stream);
    context.constraint = readInt(Constraint.None, Constraint.Max);
    let atUs: f64 = 0;
    for (let left = readInt(0, MAX_HINT_CHANGES); left > 0 && inputIsValid(); left--) {
      atUs = readFloat(atUs, MAX_TIME_US);
      const constraint = readInt(Constraint.None, Constraint.Max);
      context.changes.push(new HintChange(atUs, constraint, readFlag()));
      engine.setTimer(atUs, stream.index);
    }
    context.launchesLeft = <i64>stream.launches;
    return context;
  }

  constructor(private readonly stream: Stream) {}

  /** A finish blocks the host, so it holds up the later changes too. */
  makeDueChanges(engine: Engine, clock: Clock): void {
    const stream = this.stream;
    for (; this.changesMade < this.changes.length; this.changesMade++) {
      const change = this.changes[this.changesMade];
      const isInFlight = this.launchesLeft > 0 && stream.submitUs < change.atUs;
      if (change.atUs > engine.now || (isInFlight && change.finishesFirst)) return;
      const isUndefined = isInFlight && change.constraint !== this.constraint;
      engine.note(AdrenoNote.HintSet, stream.index, this.changesMade, <i32>isUndefined);
      this.constraint = change.constraint;
      clock.onHintSet(stream.index);
    }
  }
}
