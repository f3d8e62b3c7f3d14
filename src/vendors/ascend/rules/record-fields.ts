import { ATTR_BYTES, ATTR_VALUE_OFFSET, unpackRecords } from "../core.ts";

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
