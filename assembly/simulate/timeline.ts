import { TIMELINE_BUCKETS } from "../abi/simulate";
import { writeFloat } from "../job";
import { earlier, later } from "./time";

/** How much of each stretch of time was spent in some state. The stretches double as the run gets longer. */
export class Timeline {
  private bucketUs: f64 = 1.0 / 1024;
  private readonly spentUs: StaticArray<f64> = new StaticArray<f64>(TIMELINE_BUCKETS);

  /** The length of a stretch in any timeline that reaches `endUs`. */
  reach(endUs: f64): f64 {
    for (; endUs > this.bucketUs * TIMELINE_BUCKETS; this.bucketUs *= 2) {
      for (let bucket = 0; bucket < TIMELINE_BUCKETS; bucket++) {
        const isKept = bucket < TIMELINE_BUCKETS / 2;
        this.spentUs[bucket] = isKept ? this.spentUs[2 * bucket] + this.spentUs[2 * bucket + 1] : 0;
      }
    }
    return this.bucketUs;
  }

  add(fromUs: f64, toUs: f64): void {
    if (toUs > this.bucketUs * TIMELINE_BUCKETS) this.reach(toUs);
    const width = this.bucketUs;
    for (let bucket = <i32>(fromUs / width); bucket * width < toUs; bucket++) {
      this.spentUs[bucket] += earlier(toUs, (bucket + 1) * width) - later(fromUs, bucket * width);
    }
  }

  /** As fractions of each stretch. */
  write(endUs: f64): void {
    const width = this.reach(endUs);
    for (let bucket = 0; bucket < TIMELINE_BUCKETS; bucket++) writeFloat(this.spentUs[bucket] / width);
  }
}
