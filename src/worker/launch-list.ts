// A simulation may list millions of launches. Cloning those would stall the receiving thread for seconds.
import type { SimulatedLaunch } from "../engine/predict/result.ts";

const MEMBERS = ["kernel", "submitUs", "startUs", "endUs"] as const;
const STRIDE = MEMBERS.length + 1;
const LAUNCHES_IN_A_STEP = 2048;

export function isLaunch(value: unknown): value is SimulatedLaunch {
  if (typeof value !== "object" || value === null) return false;
  const launch = value as SimulatedLaunch;
  return (
    MEMBERS.every((member) => typeof launch[member] === "number") &&
    Object.keys(launch).length === MEMBERS.length + (launch.timedOut === true ? 1 : 0)
  );
}

export function packLaunches(launches: readonly SimulatedLaunch[]): Float64Array<ArrayBuffer> {
  const packed = new Float64Array(launches.length * STRIDE);
  let at = 0;
  for (const launch of launches) {
    for (const member of MEMBERS) packed[at++] = launch[member];
    packed[at++] = launch.timedOut ? 1 : 0;
  }
  return packed;
}

/** Fills `launches` in steps, and freezes it. */
export function* unpackLaunches(packed: Float64Array, launches: SimulatedLaunch[]): Generator<void> {
  for (let at = 0; at < packed.length; at += STRIDE) {
    const launch = {
      kernel: packed[at] as number,
      submitUs: packed[at + 1] as number,
      startUs: packed[at + 2] as number,
      endUs: packed[at + 3] as number,
    };
    launches.push(Object.freeze(packed[at + 4] === 0 ? launch : { ...launch, timedOut: true }));
    if (launches.length % LAUNCHES_IN_A_STEP === 0) yield;
  }
  Object.freeze(launches);
}
