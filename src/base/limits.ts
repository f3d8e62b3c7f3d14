import { MAX_DEVICES, MAX_MASK_BITS, MAX_TENANTS, MAX_VARIABLE_BYTES } from "../../assembly/abi/limits.ts";
import { MAX_LOGGED_REQUESTS } from "../../assembly/abi/requests.ts";
import { MAX_KERNELS, MAX_SIMULATED_BLOCKS, MAX_TIME_US } from "../../assembly/abi/simulate.ts";
import { inputError, invalidArgument } from "./errors.ts";
import { show } from "./text.ts";

/** The largest inputs that coremask takes. Past one comes an error with the code `limit-exceeded`. */
export const limits = {
  maskBits: MAX_MASK_BITS,
  variableBytes: MAX_VARIABLE_BYTES,
  devices: MAX_DEVICES,
  tenants: MAX_TENANTS,
  simulatedBlocks: MAX_SIMULATED_BLOCKS,
  /** Launches that a simulation lists one by one. */
  listedLaunches: 2_000_000,
  /** Blocks that the option `record` keeps of a run. It stops there, and the run goes on. */
  recordedBlocks: 2_000_000,
  /** Entries in the `kernels` of one simulated tenant. */
  kernels: MAX_KERNELS,
  /** Entries in one tenant's `requests.atUs`. */
  loggedRequests: MAX_LOGGED_REQUESTS,
  timeUs: MAX_TIME_US,
  fileBytes: 16 * 1024 * 1024,
  traceBytes: 2 ** 31,
} as const;

/** @param what Names what was counted, in the plural: "tenants", "bytes in a scenario file". */
export function checkLimit(what: string, count: number, limit: number): void {
  if (count > limit)
    throw inputError("limit-exceeded", `Too many ${what}: ${count}, and the limit is ${limit}.`);
}

export function checkInteger(name: string, value: unknown, least: number, most: number): number {
  if (typeof value === "number" && Number.isInteger(value) && value >= least && value <= most) return value;
  throw invalidArgument(`${name} must be a whole number from ${least} to ${most}, not ${show(value)}.`);
}
