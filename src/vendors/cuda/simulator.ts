import { SHARED_GRAIN, WARP_THREADS } from "../../../assembly/abi/cuda.ts";
import { warning } from "../../base/diagnostic.ts";
import type { UnitRoom } from "../../core/occupancy.ts";
import { PolicyKind, policyInput } from "../../core/simulation.ts";
import { checkBlocks, type Simulator, type Turns } from "../../driver/simulator.ts";
import type { ControlValues } from "../../model/control.ts";
import { Mask, wordsOf } from "../../model/mask.ts";
import type { TenantOnGpu } from "../../model/tenant.ts";
import { SMS_PER_PAIR } from "./core.ts";
import { type CudaDevice, hasClusters } from "./device.ts";
import { smallestSplit } from "./rules/split.ts";

// Measured on an H100 with the programs in bench/h100. Times are microseconds.
const LAUNCH_GAP_US = 2;
const TIME_SLICE_US = 2048;
const SWITCH_US = 228;
/** Fitted once, to about 5,000 kernels on four cards. In the order in which `Delays` of the core reads them. */
const DELAYS_US = { warp: 0.002, cold: 0.18, jitter: 0.09, gather: 0.04, reconfigure: 0.12, handOver: 0.2 };
const HOPPER_CARVE_OUTS_KIB = [8, 16, 32, 64, 100, 132, 164, 196, 228];
const GPCS = 8;

/** From compute capability 8.0 on, the system takes this much shared memory in every block. */
const RESERVED_SHARED_BYTES = 1024;

/** Fitted with the constants of assembly/requests. */
const GRAPH_GAP_US = 0.33;
const PROFILER_BLOCK_US = 0.007;
const CALIBRATED = ["h200"];

const TURNS: Turns = {
  turnUs: TIME_SLICE_US,
  switchUs: SWITCH_US,
  warn: (processes) =>
    warning(
      "time-sliced",
      `Without MPS, the ${processes} processes take turns on the whole GPU, and neither slices nor priorities help across them. Add "mps: true" if a daemon will run.`,
    ),
};

const urgencyOf = ({ priority }: ControlValues): number => Number(priority === "high");

const roomOf = ({
  threadsPerSm,
  blocksPerSm,
  sharedBytesPerSm,
  computeCapability,
}: CudaDevice): UnitRoom => ({
  threads: threadsPerSm,
  waveThreads: WARP_THREADS,
  blocks: blocksPerSm,
  sharedBytes: sharedBytesPerSm,
  reservedBytes: Number(computeCapability) >= 8 ? RESERVED_SHARED_BYTES : 0,
  sharedGrain: SHARED_GRAIN,
});

/**
 * Logical SMs in the order in which equally roomy ones get blocks: the first SM of every pair before any second one,
 * and across the GPCs in turn. On an H100 each round of eight groups is one from every GPC, and the last eight SMs go first.
 */
function tieOrder(device: CudaDevice): number[] {
  const sms = Array.from({ length: device.units }, (_, sm) => sm);
  const { groups, groupSize, remainder } = smallestSplit(device, false);
  const keyOf = (sm: number): number[] => {
    if (!hasClusters(device)) return [sm % SMS_PER_PAIR, sm];
    if (remainder > groupSize && sm >= device.units - groupSize) return [-1, sm];
    const group = Math.floor(sm / groupSize);
    return [sm % SMS_PER_PAIR, group < groups ? Math.floor(group / GPCS) : groups, sm % groupSize, group];
  };
  const keys = sms.map(keyOf);
  return sms.sort((a, b) =>
    (keys[a] ?? []).reduce((order, part, at) => order || part - (keys[b]?.[at] ?? 0), 0),
  );
}

/** A mask with none of the device's SMs is an error of the plan, and confines nothing here. */
function smsOf({ units }: CudaDevice, { mask }: TenantOnGpu<CudaDevice>): Mask {
  const all = Mask.full(units);
  return mask?.overlaps(all) ? mask.and(all) : all;
}

export function cudaSimulator({ mps }: ControlValues): Simulator<CudaDevice> {
  // Under MPS the clients' work runs as if it came from one process.
  const processOf = ({ process }: TenantOnGpu<CudaDevice>): string => (mps ? "" : process);
  return {
    *begin(device, tenants) {
      const { threadsPerSm, blocksPerSm, sharedBytesPerSm, computeCapability } = device;
      const room = roomOf(device);
      yield* checkBlocks(device, tenants, room);
      const smaller = computeCapability === "9.0" ? HOPPER_CARVE_OUTS_KIB.map((kib) => kib * 1024) : [];
      const carveOuts = [...smaller.filter((bytes) => bytes < sharedBytesPerSm), sharedBytesPerSm];
      const input = policyInput(PolicyKind.Cuda).ints(device.units, ...tieOrder(device));
      input.ints(threadsPerSm, blocksPerSm, room.reservedBytes, carveOuts.length, ...carveOuts);
      input.floats(...Object.values(DELAYS_US), LAUNCH_GAP_US, TIME_SLICE_US, SWITCH_US);
      const processes = new Map([...new Set(tenants.map(processOf))].map((name, index) => [name, index]));
      for (const tenant of tenants)
        input.ints(processes.get(processOf(tenant)) as number).mask(wordsOf(smsOf(device, tenant)));

      return {
        policy: input.words,
        priorities: tenants.map(({ controls }) => urgencyOf(controls)),
        launchGapUs: LAUNCH_GAP_US,
        unitName: (unit) => `SM ${unit}`,
        finish: () => ({ diagnostics: processes.size > 1 ? [TURNS.warn(processes.size)] : [] }),
      };
    },

    confinementOf: smsOf,

    isRedundant: ({ code }, found) =>
      code === "needs-mps" && found.some((finding) => finding.code === "time-sliced"),

    stepTraits: (device) => ({
      room: roomOf(device),
      gapUs: GRAPH_GAP_US,
      profilerBlockUs: PROFILER_BLOCK_US,
      hasWholeCardGrids: true,
      isCalibrated: CALIBRATED.includes(device.name),
      architecture: device.computeCapability,
    }),

    urgencyOf,

    turns: mps ? undefined : TURNS,

    evidence: ({ name }) =>
      name === "h100"
        ? "Its rules were checked against runs on an H100."
        : "Its rules come from an H100, and were not checked on this model.",
  };
}
