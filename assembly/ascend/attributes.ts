import {
  ATTR_BYTES,
  ATTR_VALUE_OFFSET,
  AttrId,
  AttrVerdict,
  CONFIG_BYTES,
  CONFIG_COUNT_OFFSET,
  MAX_ATTRS,
  MAX_TIMEOUT_SECONDS,
} from "../abi/ascend";
import { Status } from "../abi/status";
import { beginJob, extendResult, inputHolds, inputPointer, refuse, writeInt } from "../job";

/** An id, then the low and high words of its value. */
const ENTRY_BYTES = 12;
/** Sets of ids have bit `id` for each. */
const BOTH_TIMEOUTS = (1 << AttrId.Timeout) | (1 << AttrId.TimeoutUs);

function isKnown(id: i32): bool {
  return id >= AttrId.SchemMode && id <= AttrId.TimeoutUs;
}

/** The bits of the union's first eight bytes that belong to the member. */
function memberBits(id: i32): u64 {
  if (id === AttrId.TimeoutUs) return u64.MAX_VALUE;
  if (id === AttrId.Timeout) return <u64>MAX_TIMEOUT_SECONDS;
  const isByte = id === AttrId.SchemMode || id === AttrId.BlockTaskPrefetch || id === AttrId.DataDump;
  return isByte ? <u64>u8.MAX_VALUE : <u64>u32.MAX_VALUE;
}

function largestValue(id: i32): u64 {
  const bits = memberBits(id);
  return id === AttrId.EngineType || bits === <u64>u8.MAX_VALUE ? 1 : bits;
}

/**
 * Packs lists of `aclrtLaunchKernelAttr`. `attrs` is the number of attributes in all the lists together.
 * Input, for each list: its length, then for each attribute its id and the low and high words of its value.
 * Result: the records, back to back. Refuses a value out of range, a repeated id, and both timeouts in a list.
 */
export function ascendPackAttrs(lists: u32, attrs: u32): Status {
  beginJob();
  let at = inputPointer();
  if (attrs > <u32>MAX_ATTRS) return Status.BadArgument;
  if (!inputHolds(at, <u64>lists * 4 + <u64>attrs * ENTRY_BYTES)) return Status.BadArgument;
  let record = extendResult(attrs * ATTR_BYTES);
  // A table, because the ids of a batch follow no pattern that a processor could predict.
  const largest = memory.data((AttrId.TimeoutUs + 1) * 8, 8);
  for (let id = AttrId.SchemMode; id <= AttrId.TimeoutUs; id++)
    store<u64>(largest + id * 8, largestValue(id));
  for (; lists > 0; lists--) {
    const length = load<u32>(at);
    if (length > attrs) return refuse();
    attrs -= length;
    at += 4;
    let seen = 0;
    for (const end = at + length * ENTRY_BYTES; at < end; at += ENTRY_BYTES) {
      const id = load<i32>(at);
      const value = load<u64>(at, 4);
      if (!inline.always(isKnown(id)) || (seen & (1 << id)) !== 0 || value > load<u64>(largest + id * 8))
        return refuse();
      seen |= 1 << id;
      store<i32>(record, id);
      store<u64>(record, value, ATTR_VALUE_OFFSET);
      store<u64>(record + 8, 0, ATTR_VALUE_OFFSET);
      record += ATTR_BYTES;
    }
    if ((seen & BOTH_TIMEOUTS) === BOTH_TIMEOUTS) return refuse();
  }
  return attrs === 0 ? Status.Ok : refuse();
}

function verdictOn(id: i32, value: u64, isLast: bool): AttrVerdict {
  if (!isKnown(id)) return AttrVerdict.UnknownId;
  if (!isLast) return AttrVerdict.Overridden;
  if (value <= largestValue(id)) return AttrVerdict.Used;
  return id === AttrId.EngineType ? AttrVerdict.ReadAsZero : AttrVerdict.OutOfRange;
}

/**
 * Reads records as the runtime's checker does. Input: `count` records.
 * Result: whether both timeouts are present; then for each record its id, the low and high words of its
 * member, an `AttrVerdict`, and whether the union's other bytes hold anything.
 */
export function ascendUnpackAttrs(count: u32): Status {
  beginJob();
  const start = inputPointer();
  if (count > <u32>MAX_ATTRS || !inputHolds(start, <u64>count * ATTR_BYTES)) return Status.BadArgument;
  const end = start + count * ATTR_BYTES;
  const lastWithId = new StaticArray<usize>(AttrId.TimeoutUs + 1);
  for (let record = start; record < end; record += ATTR_BYTES) {
    const id = load<i32>(record);
    if (isKnown(id)) lastWithId[id] = record;
  }
  writeInt(i32(lastWithId[AttrId.Timeout] !== 0 && lastWithId[AttrId.TimeoutUs] !== 0));
  for (let record = start; record < end; record += ATTR_BYTES) {
    const id = load<i32>(record);
    const head = load<u64>(record, ATTR_VALUE_OFFSET);
    const value = head & memberBits(id);
    writeInt(id);
    store<u64>(extendResult(8), value);
    writeInt(verdictOn(id, value, isKnown(id) && lastWithId[id] === record));
    writeInt(i32(head !== value || load<u64>(record + 8, ATTR_VALUE_OFFSET) !== 0));
  }
  return Status.Ok;
}

/** Result: an `aclrtLaunchKernelCfg`. Refuses a null address, as the runtime does even for no attributes. */
export function ascendPackConfig(addressLow: u32, addressHigh: u32, count: u32): Status {
  beginJob();
  if ((addressLow | addressHigh) === 0) return Status.BadArgument;
  const config = extendResult(CONFIG_BYTES);
  store<u32>(config, addressLow);
  store<u32>(config, addressHigh, 4);
  store<u64>(config, <u64>count, CONFIG_COUNT_OFFSET);
  return Status.Ok;
}

/** Input: an `aclrtLaunchKernelCfg`. Result: the address and the count, each as a low and a high word. */
export function ascendUnpackConfig(): Status {
  beginJob();
  const config = inputPointer();
  if (!inputHolds(config, CONFIG_BYTES)) return Status.BadArgument;
  store<u64>(extendResult(8), load<u64>(config));
  store<u64>(extendResult(8), load<u64>(config, CONFIG_COUNT_OFFSET));
  return Status.Ok;
}
