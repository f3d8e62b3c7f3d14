import { MAX_MASK_BITS } from "../abi/limits";
import { MaskOperation } from "../abi/mask";
import { Status } from "../abi/status";
import { beginJob, inputIsValid, writeInt } from "../job";
import { Bits } from "./bits";
import { combine, isOperation } from "./words";

function readAtFullWidth(): Bits {
  const given = Bits.read();
  const full = new Bits(MAX_MASK_BITS);
  memory.copy(full.data, given.data, given.words << 2);
  return full;
}

/** Input: two masks. Result: how many bits their combination has, and that mask. */
export function maskCombine(operation: MaskOperation): Status {
  beginJob();
  const a = readAtFullWidth();
  const b = readAtFullWidth();
  if (!isOperation(operation) || !inputIsValid()) return Status.BadArgument;
  combine(operation, a.data, a.data, b.data, a.lanes);
  writeInt(a.count());
  a.write();
  return Status.Ok;
}
