import { MaskOperation } from "../abi/mask";
import { Status } from "../abi/status";
import { beginJob, inputIsValid, writeInt } from "../job";
import { Bits } from "./bits";
import { combine, isOperation } from "./words";

function widened(bits: Bits, words: i32): Bits {
  if (bits.words >= words) return bits;
  const wide = new Bits(words << 5);
  memory.copy(wide.data, bits.data, bits.words << 2);
  return wide;
}

/** Input: two masks. Result: how many bits their combination has, and that mask. */
export function maskCombine(operation: MaskOperation): Status {
  beginJob();
  const first = Bits.read();
  const b = widened(Bits.read(), first.words);
  const a = widened(first, b.words);
  if (!isOperation(operation) || !inputIsValid()) return Status.BadArgument;
  combine(operation, a.data, a.data, b.data, a.lanes);
  writeInt(a.count());
  a.write();
  return Status.Ok;
}
