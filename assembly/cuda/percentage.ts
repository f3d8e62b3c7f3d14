import { SMS_PER_PAIR } from "../abi/cuda";
import { MAX_MASK_BITS, MAX_VARIABLE_BYTES } from "../abi/limits";
import { Status } from "../abi/status";
import { beginJob, inputHolds, inputPointer, writeFloat, writeInt } from "../job";
import { CFloat } from "./c-float";

export function isSmCount(count: i32, most: i32): bool {
  return count >= SMS_PER_PAIR && count <= most && count % SMS_PER_PAIR === 0;
}

/** Rounded down to whole pairs. */
function smsAt(percentage: f64, sms: i32): i32 {
  return <i32>((percentage * <f64>(sms / SMS_PER_PAIR)) / 100) * SMS_PER_PAIR;
}

/**
 * Reads `CUDA_MPS_ACTIVE_THREAD_PERCENTAGE` from the input, for a device of `sms` whose clients get at least `least`.
 * Result: the number as a float; the byte after it, or 0 if there is none; a flag that says whether the driver
 * accepts it; a flag that says whether it was raised to `least`; and the client's SMs.
 */
export function cudaReadPercentage(bytes: u32, sms: i32, least: i32): Status {
  beginJob();
  if (bytes > <u32>MAX_VARIABLE_BYTES || !inputHolds(inputPointer(), bytes)) return Status.BadArgument;
  if (!isSmCount(sms, MAX_MASK_BITS) || !isSmCount(least, sms)) return Status.BadArgument;
  const number = new CFloat(inputPointer(), bytes);
  const isAccepted = number.value > 0 && number.value <= 100;
  const share = isAccepted ? smsAt(number.value, sms) : sms;
  writeFloat(number.value);
  writeInt(number.end);
  writeInt(<i32>isAccepted);
  writeInt(<i32>(share < least));
  writeInt(max(share, least));
  return Status.Ok;
}

/**
 * The least percentage that comes to `wanted` of `sms`, in hundredths. It is a whole one if any gives exactly
 * that many, and does not count on the driver's minimum, which may differ between releases.
 */
export function cudaPercentageFor(sms: i32, wanted: i32): i32 {
  if (!isSmCount(sms, MAX_MASK_BITS) || !isSmCount(wanted, sms)) return Status.BadArgument;
  const whole = (100 * wanted + sms - 1) / sms;
  if (smsAt(whole, sms) === wanted) return 100 * whole;
  // One above an exact quotient, which as a double may fall just short.
  return (10000 * wanted) / sms + 1;
}
