export const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

export const product = (values: readonly number[]): number => values.reduce((all, value) => all * value, 1);

/** FNV-1a over code points, as a signed 32-bit number. */
export const hashOf = (text: string): number =>
  [...text].reduce(
    (hash, character) => Math.imul(hash ^ (character.codePointAt(0) ?? 0), 0x01000193),
    0x811c9dc5 | 0,
  );

/** Rounds a time in microseconds. */
export const toNanosecond = (microseconds: number): number => Math.round(microseconds * 1000) / 1000;

/** Binary fractions must not cost a unit: 10 % of 80 is 8. */
export const NOISE = 1e-9;
