/** For names that must differ, and need not be secret. Loading `node:crypto` would take a tenth of a run. */
export const randomHex = (digits: number): string =>
  Array.from({ length: digits }, () => Math.floor(16 * Math.random()).toString(16)).join("");
