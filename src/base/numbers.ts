export const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

/** Rounds a time in microseconds. */
export const toNanosecond = (microseconds: number): number => Math.round(microseconds * 1000) / 1000;

/** Binary fractions must not cost a unit: 10 % of 80 is 8. */
export const NOISE = 1e-9;
