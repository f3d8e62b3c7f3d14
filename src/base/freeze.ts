/** Freezes plain data and all that it holds, but for typed arrays, which cannot be frozen. */
export function deepFreeze<T>(value: T): T {
  if (typeof value === "object" && value !== null && !ArrayBuffer.isView(value)) {
    for (const member of Object.values(value)) if (typeof member === "object") deepFreeze(member);
    Object.freeze(value);
  }
  return value;
}
