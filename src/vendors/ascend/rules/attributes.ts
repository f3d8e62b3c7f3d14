import { AttrId, MAX_TIMEOUT_SECONDS } from "../core.ts";

/** The members that say the same on every launch of a kernel, less its timeout. */
interface PlainAttrs {
  /** 0 starts as soon as one core is idle; 1 (batch) waits for all. Left out, the kernel binary decides. */
  readonly schemMode?: 0 | 1;
  /** 1 keeps the hardware from fetching this task ahead of time. */
  readonly isBlockTaskPrefetch?: 0 | 1;
  readonly isDataDump?: 0 | 1;
}

/** Bytes of the Vector Core's unified buffer. CANN 9.0 renamed the member. */
type MemoryAttr =
  | { readonly localMemorySize?: number; readonly dynUBufSize?: undefined }
  | { readonly localMemorySize?: undefined; readonly dynUBufSize?: number };

/** Seconds or microseconds, but not both. 0 waits for ever. */
export type TimeoutAttr =
  | { readonly timeout?: number; readonly timeoutUs?: undefined }
  | { readonly timeout?: undefined; readonly timeoutUs?: bigint | number };

/** What a caller chooses for a kernel, however it is split. */
export type KernelAttrs = PlainAttrs & MemoryAttr & TimeoutAttr;

/** The members of `aclrtLaunchKernelAttrValue`. */
export type LaunchAttrs = KernelAttrs & {
  /** 0 is the AI Cores (AIC), and 1 the Vector Cores (AIV). */
  readonly engineType?: 0 | 1;
  /** The index of this launch's first block. */
  readonly blockDimOffset?: number;
};

export type AttrName = keyof LaunchAttrs;

/** Attributes as JSON holds them: `timeoutUs` is decimal text. */
export type JsonAttrs = Readonly<Partial<Record<AttrName, number | string>>>;

export const LARGEST_U32 = 0xffff_ffff;
export const LARGEST_U64 = 0xffff_ffff_ffff_ffffn;

/** In order of ids, with the later name of id 2 last. */
export const ATTR_NAMES = [
  "schemMode",
  "localMemorySize",
  "engineType",
  "blockDimOffset",
  "isBlockTaskPrefetch",
  "isDataDump",
  "timeout",
  "timeoutUs",
  "dynUBufSize",
] as const satisfies readonly AttrName[];

/** 0 for an unknown name. A switch, because this is the packer's inner loop. */
export function idOf(name: string): AttrId | 0 {
  switch (name) {
    case "schemMode":
      return AttrId.SchemMode;
    case "localMemorySize":
    case "dynUBufSize":
      return AttrId.LocalMemorySize;
    case "engineType":
      return AttrId.EngineType;
    case "blockDimOffset":
      return AttrId.BlockDimOffset;
    case "isBlockTaskPrefetch":
      return AttrId.BlockTaskPrefetch;
    case "isDataDump":
      return AttrId.DataDump;
    case "timeout":
      return AttrId.Timeout;
    case "timeoutUs":
      return AttrId.TimeoutUs;
    default:
      return 0;
  }
}

export const nameOf = (id: number): AttrName | undefined => ATTR_NAMES.find((name) => idOf(name) === id);

/** The largest value that can be given as a number. `timeoutUs` goes on to 2^64 - 1 as a BigInt. */
export function largestNumber(id: AttrId | 0): number {
  if (id === AttrId.TimeoutUs) return Number.MAX_SAFE_INTEGER;
  if (id === AttrId.Timeout) return MAX_TIMEOUT_SECONDS;
  return id === AttrId.LocalMemorySize || id === AttrId.BlockDimOffset ? LARGEST_U32 : 1;
}

export const largestValue = (name: string): bigint =>
  name === "timeoutUs" ? LARGEST_U64 : BigInt(largestNumber(idOf(name)));

/** What an attribute may be, for messages. */
export function rangeOf(name: string): string {
  return largestValue(name) === 1n ? "0 or 1" : `a whole number from 0 to ${largestValue(name)}`;
}

/** A value with the type that its member has in results. */
export const memberValue = (name: string, value: bigint): number | bigint =>
  name === "timeoutUs" ? value : Number(value);

/** The names that have a value, in key order. */
export const namesIn = (attrs: LaunchAttrs): AttrName[] =>
  (Object.keys(attrs) as AttrName[]).filter((name) => attrs[name] !== undefined);

export function attrsToJson(attrs: LaunchAttrs): JsonAttrs {
  return Object.fromEntries(
    namesIn(attrs).map((name) => [name, name === "timeoutUs" ? String(attrs[name]) : attrs[name]]),
  );
}

/** `schemMode=1 timeout=5`. */
export function attrsToText(attrs: JsonAttrs): string {
  return Object.entries(attrs)
    .map(([name, value]) => `${name}=${value}`)
    .join(" ");
}
