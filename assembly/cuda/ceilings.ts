import { SMS_PER_PAIR, WHOLE_CEILING } from "../abi/cuda";
import { MAX_MASK_BITS } from "../abi/limits";
import { inputIsValid, readInt } from "../job";
import { Bits } from "../mask/bits";
import { Demand, Effort, Grant, IMPOSSIBLE, Partitioner, stepsOf } from "../plan/partitioner";
import { cudaPercentageFor, isSmCount } from "./percentage";

/**
 * Divides a GPU into MPS percentages, in hundredths. The driver rounds each down to pairs of SMs, so the SMs fit
 * whenever the percentages do.
 */
export class CeilingPartitioner extends Partitioner {
  /** The driver raises anything less to the fewest SMs, so less must not be booked. Rounded down, so that all such fit. */
  private readonly least: i32;

  /** Input: the GPU's SMs, the fewest that a client gets, and the hundredths that are taken. Null if it is bad. */
  static read(): CeilingPartitioner | null {
    const sms = readInt(SMS_PER_PAIR, MAX_MASK_BITS);
    const fewest = readInt(SMS_PER_PAIR, sms);
    const taken = readInt(0, WHOLE_CEILING);
    const isValid = inputIsValid() && isSmCount(sms, sms) && isSmCount(fewest, sms);
    return isValid ? new CeilingPartitioner(sms, fewest, taken) : null;
  }

  constructor(
    private readonly sms: i32,
    private readonly fewest: i32,
    taken: i32,
  ) {
    super();
    this.least = (WHOLE_CEILING * fewest) / sms;
    this.units = this.capacity = WHOLE_CEILING;
    this.room = WHOLE_CEILING - taken;
    this.takenFraction = <f64>taken / WHOLE_CEILING;
    this.scale = <f64>sms / WHOLE_CEILING;
  }

  /** No mask stands for a percentage, so this is always the idle GPU. */
  withTaken(_taken: Bits): Partitioner {
    return new CeilingPartitioner(this.sms, this.fewest, 0);
  }

  inBooks(units: f64): f64 {
    if (units > this.sms) return IMPOSSIBLE;
    return cudaPercentageFor(this.sms, <i32>ceil(units / SMS_PER_PAIR) * SMS_PER_PAIR);
  }

  whole(): Grant {
    return new Grant(new Bits(0), WHOLE_CEILING);
  }

  leastCost(demand: Demand): i32 {
    return this.attainable(stepsOf(demand));
  }

  attainable(steps: i32): i32 {
    return max(this.least, steps);
  }

  /** Placement has already compared the sum of the costs with the room. */
  fits(_demands: Demand[], _lean: bool, _effort: Effort): bool {
    return true;
  }

  assign(demands: Demand[], _effort: Effort): Grant[] {
    const grants: Grant[] = [];
    for (let index = 0; index < demands.length; index++)
      grants.push(new Grant(new Bits(0), this.leastCost(demands[index])));
    return grants;
  }
}
