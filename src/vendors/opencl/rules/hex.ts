export const hexNumber = (value: number | bigint): string => `0x${value.toString(16)}`;

/** Hex with a space after each element. */
export function inElements(hex: string, elementBytes: number): string {
  return hex.replace(new RegExp(`.{${2 * elementBytes}}(?!$)`, "g"), "$& ");
}
