import { type Diagnostic, info } from "../../../base/diagnostic.ts";
import { sum } from "../../../base/numbers.ts";
import type { ClockStep } from "../device.ts";

// Assumed: no voltage of any step is public. Only the ratios matter.
const [LOW_VOLTS, HIGH_VOLTS] = [0.6, 1];
const [LOW_CORNER, HIGH_CORNER] = [64, 416];

const hasCorners = (steps: readonly ClockStep[]): boolean =>
  steps.every(({ corner }) => corner !== undefined);

function voltages(steps: readonly ClockStep[]): number[] {
  const byCorner = hasCorners(steps);
  const ranks = steps.map(({ mhz, corner = 0 }) => (byCorner ? corner : mhz));
  const [low, high] = byCorner ? [LOW_CORNER, HIGH_CORNER] : [Math.min(...ranks), Math.max(...ranks)];
  return ranks.map((rank) => LOW_VOLTS + ((HIGH_VOLTS - LOW_VOLTS) * (rank - low)) / (high - low || 1));
}

function weightedMean(values: readonly number[], weights: readonly number[]): number {
  const total = sum(weights);
  // Blocks too short to move the time have no weight at all.
  if (total === 0) return values.at(-1) ?? 0;
  return values.reduce((mean, value, index) => mean + value * ((weights[index] ?? 0) / total), 0);
}

/** Power goes with frequency times voltage squared, so a cycle costs its voltage squared. 1 is the top step's. */
export function cycleEnergies(steps: readonly ClockStep[]): number[] {
  const volts = voltages(steps);
  return volts.map((voltage) => (voltage / (volts.at(-1) ?? voltage)) ** 2);
}

/** @param times For each step, the time with any block running, and the same summed over CUs. */
export function clockFigures(steps: readonly ClockStep[], times: readonly number[]) {
  return {
    relativeEnergy: weightedMean(
      cycleEnergies(steps),
      steps.map(({ mhz }, step) => mhz * (times[2 * step + 1] ?? 0)),
    ),
    meanClockMhz: weightedMean(
      steps.map(({ mhz }) => mhz),
      steps.map((_, step) => times[2 * step] ?? 0),
    ),
  };
}

export function energyAssumption(steps: readonly ClockStep[]): Diagnostic {
  const rise = hasCorners(steps)
    ? `with each step's corner, from ${LOW_VOLTS} V at ${LOW_CORNER} to ${HIGH_VOLTS} V at ${HIGH_CORNER}`
    : `with the clock, from ${LOW_VOLTS} V at the bottom to ${HIGH_VOLTS} V at the top, since not every step has a known corner`;
  return info(
    "energy-assumed",
    `relativeEnergy is an assumption, not a measurement: 1 is the same work at ${steps.at(-1)?.mhz} MHz. ` +
      `Power is taken as frequency times voltage squared, with voltage rising evenly ${rise}. Leakage, idle power and memory are left out.`,
  );
}
