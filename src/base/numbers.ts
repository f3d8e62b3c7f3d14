export const sum = (values: readonly number[]): number => values.reduce((total, value) => total + value, 0);

/** Rounds a time in microseconds. */
export const toNanosecond = (microseconds: number): number => Math.round(microseconds * 1000) / 1000;
