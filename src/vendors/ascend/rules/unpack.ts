import { type Diagnostic, error, hasErrors, info, warning } from "../../../base/diagnostic.ts";
import { inputError } from "../../../base/errors.ts";
import { checkLimit, limits } from "../../../base/limits.ts";
import { counted, show } from "../../../base/text.ts";
import { deepFreeze } from "../../../base/values.ts";
import {
  ATTR_BYTES,
  ATTR_VALUE_BYTES,
  ATTR_VALUE_OFFSET,
  type AttrRecord,
  AttrVerdict,
  CONFIG_BYTES,
  unpackConfigBytes,
  unpackRecords,
} from "../core.ts";
import { type AttrName, type LaunchAttrs, memberValue, nameOf, rangeOf } from "./attributes.ts";
import { BOTH_TIMEOUTS, packAttrs } from "./pack.ts";

export interface UnpackedAttr {
  readonly id: number;
  /** Null for an id that the runtime does not know. */
  readonly name: AttrName | null;
  /** As stored, even if it is out of range. A BigInt for `timeoutUs`. */
  readonly value: number | bigint;
}

export interface UnpackedAttrs {
  /** What the runtime goes by; null if it refuses the list. */
  readonly attrs: LaunchAttrs | null;
  readonly entries: readonly UnpackedAttr[];
  readonly diagnostics: readonly Diagnostic[];
}

export const REFUSED = "The launch fails with 107000 (ACL_ERROR_RT_PARAM_INVALID).";

const PROFILING_ID = 9;
/** What a record grows to when `timeoutUs` is declared as one 64-bit integer. */
const PADDED_BYTES = 24;
const PADDING_HINT = ` If the records have ${PADDED_BYTES} bytes, declare timeoutUs as two 32-bit words.`;
const MOST_FINDINGS_OF_A_KIND = 8;

function checkBytes(bytes: unknown, type: string, size?: number): void {
  if (!(bytes instanceof Uint8Array)) {
    throw inputError("invalid-argument", `Expected a Uint8Array, not ${show(bytes)}.`);
  }
  if (size !== undefined && bytes.length !== size) {
    throw inputError("wrong-length", `An ${type} has ${size} bytes, not ${bytes.length}.`);
  }
}

function checkWholeRecords(length: number): void {
  checkLimit("bytes of attributes", length, limits.variableBytes);
  if (length % ATTR_BYTES === 0) return;
  const alone = " This may be a value without its id, or a configuration, which only points to the records.";
  const hint = length === ATTR_VALUE_BYTES ? alone : length % PADDED_BYTES === 0 ? PADDING_HINT : "";
  const message = `An aclrtLaunchKernelAttr has ${ATTR_BYTES} bytes, so ${counted(length, "byte")} cannot be a list of them.`;
  throw inputError("wrong-length", message + hint);
}

function unknownIdHint(id: number, length: number): string {
  if (id === PROFILING_ID) return " It is enableProfiling, which no release up to CANN 9.2.0-beta.2 has.";
  if (nameOf(id / 2 ** 8) ?? nameOf(id / 2 ** 24))
    return " The bytes of each word seem to be in reverse order.";
  return length % PADDED_BYTES === 0 ? PADDING_HINT : "";
}

function judge(
  { id, value, verdict, hasStrayBytes }: AttrRecord,
  index: number,
  length: number,
): Diagnostic[] {
  const place = { path: `attrs[${index}]` };
  const name = nameOf(id);
  if (name === undefined) {
    return [
      error("unknown-attribute", `No attribute has id ${id}. ${REFUSED}${unknownIdHint(id, length)}`, place),
    ];
  }
  const findings: Diagnostic[] = [];
  if (verdict === AttrVerdict.OutOfRange) {
    const message = `${name} must be ${rangeOf(name)}, not ${value}. ${REFUSED}`;
    findings.push(error("attribute-out-of-range", message, place));
  } else if (verdict === AttrVerdict.ReadAsZero) {
    const message = `${name} ${value} is no engine. The runtime accepts it, and uses the AI Cores.`;
    findings.push(warning("unknown-engine", message, place));
  } else if (verdict === AttrVerdict.Overridden) {
    const message = `${name} comes again later, so the runtime neither checks nor uses this ${value}.`;
    findings.push(warning("repeated-attribute", message, place));
  }
  if (hasStrayBytes) {
    const message = `The bytes after ${name} should be 0. The runtime never reads them, so it takes the value as ${value}.`;
    findings.push(info("stray-bytes", message, place));
  }
  return findings;
}

/** A dump of the wrong memory would otherwise give a finding for each record. */
function firstOfEachKind(findings: readonly Diagnostic[]): Diagnostic[] {
  const counts = new Map<string, number>();
  const kept = findings.filter(({ code }) => {
    counts.set(code, (counts.get(code) ?? 0) + 1);
    return (counts.get(code) ?? 0) <= MOST_FINDINGS_OF_A_KIND;
  });
  const more = findings.length - kept.length;
  return more > 0
    ? [...kept, info("more-findings", `Findings like these that are not listed: ${more}.`)]
    : kept;
}

/**
 * Reads an array of `aclrtLaunchKernelAttr`, and reports what the runtime would do with it on any product.
 * @throws InputError unless the bytes are whole records.
 */
export function unpackAttrs(bytes: Uint8Array): UnpackedAttrs {
  checkBytes(bytes, "aclrtLaunchKernelAttr");
  checkWholeRecords(bytes.length);
  const { hasBothTimeouts, records } = unpackRecords(bytes);
  const diagnostics = firstOfEachKind(records.flatMap((record, index) => judge(record, index, bytes.length)));
  if (hasBothTimeouts) diagnostics.push(error("conflicting-attributes", `${BOTH_TIMEOUTS} ${REFUSED}`));
  const entries = records.map(({ id, value }) => {
    const name = nameOf(id) ?? null;
    return { id, name, value: memberValue(name ?? "", value) };
  });
  const inForce = entries.flatMap(({ name, value }, index) => {
    const verdict = records[index]?.verdict;
    return verdict === AttrVerdict.Overridden ? [] : [[name, verdict === AttrVerdict.ReadAsZero ? 0 : value]];
  });
  return deepFreeze({
    attrs: hasErrors(diagnostics) ? null : Object.fromEntries(inForce),
    entries,
    diagnostics,
  });
}

/** Reads one member of an `aclrtLaunchKernelAttrValue`, which does not itself say which member is set. */
export function unpackAttrValue(
  name: AttrName,
  bytes: Uint8Array,
): { readonly value: number | bigint; readonly diagnostics: readonly Diagnostic[] } {
  checkBytes(bytes, "aclrtLaunchKernelAttrValue", ATTR_VALUE_BYTES);
  const record = packAttrs({ [name]: 0 });
  record.set(bytes, ATTR_VALUE_OFFSET);
  const { entries, diagnostics } = unpackAttrs(record);
  return deepFreeze({
    value: (entries[0] as UnpackedAttr).value,
    diagnostics: diagnostics.map(({ path: _path, ...finding }) => finding),
  });
}

/** Reads an `aclrtLaunchKernelCfg`. */
export function unpackConfig(bytes: Uint8Array): {
  readonly attrs: bigint;
  readonly numAttrs: number;
  readonly diagnostics: readonly Diagnostic[];
} {
  checkBytes(bytes, "aclrtLaunchKernelCfg", CONFIG_BYTES);
  const { attrs, numAttrs } = unpackConfigBytes(bytes);
  if (numAttrs > Number.MAX_SAFE_INTEGER) {
    throw inputError("invalid-argument", `This is no configuration: no memory holds ${numAttrs} attributes.`);
  }
  const isNull = error("null-attrs", `attrs must not be null, even with numAttrs 0. ${REFUSED}`);
  return deepFreeze({ attrs, numAttrs: Number(numAttrs), diagnostics: attrs === 0n ? [isNull] : [] });
}

interface RecordField {
  readonly role: "id" | "value" | "unused";
  /** From the start of the record. */
  readonly offset: number;
  readonly bytes: Uint8Array;
}

/** Cuts one `aclrtLaunchKernelAttr` into its fields. The member ends at the first byte that the core would call stray. */
export function fieldsOfRecord(record: Uint8Array): RecordField[] {
  const isStray = (at: number): boolean =>
    unpackRecords(record.with(at, 1)).records[0]?.hasStrayBytes === true;
  let end = ATTR_VALUE_OFFSET;
  while (end < ATTR_BYTES && !isStray(end)) end++;
  return [
    { role: "id", offset: 0, bytes: record.slice(0, ATTR_VALUE_OFFSET) },
    { role: "value", offset: ATTR_VALUE_OFFSET, bytes: record.slice(ATTR_VALUE_OFFSET, end) },
    { role: "unused", offset: end, bytes: record.slice(end) },
  ];
}
