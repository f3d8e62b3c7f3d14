/** The values of `aclrtLaunchKernelAttrId`. */
export enum AttrId {
  SchemMode = 1,
  LocalMemorySize = 2,
  EngineType = 3,
  BlockDimOffset = 4,
  BlockTaskPrefetch = 5,
  DataDump = 6,
  Timeout = 7,
  TimeoutUs = 8,
}

// Sizes and offsets on a little-endian 64-bit host. The union is aligned to 4, so a record is not 24 bytes.
export const ATTR_BYTES = 20;
export const ATTR_VALUE_OFFSET = 4;
export const ATTR_VALUE_BYTES = 16;
export const CONFIG_BYTES = 16;
export const CONFIG_COUNT_OFFSET = 8;

/** In one call that packs or unpacks. */
export const MAX_ATTRS = 8_000_000;
export const MAX_TIMEOUT_SECONDS = 65535;
/** The runtime keeps 16 bits of a launch's block count. */
export const MAX_BLOCK_DIM = 65535;
export const MAX_ASCEND_CORES = 1024;
/** The runtime copies this much of `ASCEND_RT_VISIBLE_DEVICES`, and reads only the copy. */
export const DEVICE_LIST_BYTES = 128;

/** What the runtime makes of one record. */
export enum AttrVerdict {
  Used = 0,
  /** A later record has the same id. This one's value is not even checked. */
  Overridden = 1,
  /** An engine other than 0 and 1 counts as 0. */
  ReadAsZero = 2,
  OutOfRange = 3,
  UnknownId = 4,
}

/** Why the runtime stopped reading a list of devices. */
export enum DeviceListEnd {
  Complete = 0,
  BadCharacter = 1,
  NoSuchDevice = 2,
  /** Every device is listed, and more text follows. */
  AllListed = 3,
  /** This and `Repeated` void the whole list. */
  Descending = 4,
  Repeated = 5,
  /** The text goes on past `DEVICE_LIST_BYTES`. */
  TooLong = 6,
}
