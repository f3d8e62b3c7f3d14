import { ClList, MAX_CL_LIST_BYTES } from "../abi/opencl";
import { Status } from "../abi/status";
import { beginJob, extendResult, inputIsValid, readInt, refuse, rejectInput } from "../job";
import { elementBytes, endOfRun, keyOf, takesRun } from "./rules";

function readElement(): u64 {
  const low = <u32>readInt(i32.MIN_VALUE, i32.MAX_VALUE);
  const high = <u32>readInt(i32.MIN_VALUE, i32.MAX_VALUE);
  return ((<u64>high) << 32) | <u64>low;
}

function writeElement(value: u64, width: i32): void {
  if (width === 8) store<u64>(extendResult(8), value);
  else if (value >> 32 === 0) store<u32>(extendResult(4), <u32>value);
  else rejectInput();
}

/**
 * Lays out a property list for a little-endian process. `openclUnpack` judges its values.
 * Input: a count, then each entry's key and value, of 64 bits each. A partition's entries all have one key.
 * Result: the list, with its end marks. An element that does not fit the width is a bad argument.
 */
export function openclPack(list: ClList, pointerBytes: i32): Status {
  beginJob();
  const width = elementBytes(list, pointerBytes);
  if (width === 0) return Status.BadArgument;
  const isPartition = list === ClList.Partition;
  const count = readInt(isPartition ? 1 : 0, MAX_CL_LIST_BYTES / 4);
  let scheme: u64 = 0;
  for (let index = 0; index < count && inputIsValid(); index++) {
    const key = readElement();
    if (key === 0) rejectInput();
    if (!isPartition || index === 0) writeElement(key, width);
    else if (key !== scheme || !takesRun(keyOf(key))) rejectInput();
    scheme = key;
    writeElement(readElement(), width);
  }
  if (isPartition && takesRun(keyOf(scheme))) writeElement(endOfRun(keyOf(scheme), width), width);
  writeElement(0, width);
  return inputIsValid() ? Status.Ok : refuse();
}
