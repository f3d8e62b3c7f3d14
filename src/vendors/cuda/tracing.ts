import type { Tracing } from "../../driver/tracing.ts";
import type { CudaDevice } from "./device.ts";
import { architectureOf } from "./devices/catalogue.ts";

// The figures are those of cuda_occupancy.h, CUDA 12.9.
const REGISTERS_PER_QUARTER = 16 * 1024;
const REGISTER_GRAIN = 256;
const EARLIEST_CAPABILITY = 7;

export const cudaTracing: Tracing<CudaDevice> = {
  untold: "its bandwidth",
  namesItsGpu: true,
  streamsEscape: true,
  // The format is CUDA's own, so any card that no earlier vendor knows is taken to be NVIDIA's.
  recognise: (card) => card,
  architectureOf: ({ computeCapability }) => computeCapability,

  guessMembers({ units, architecture }) {
    const computeCapability =
      Number(architecture) < EARLIEST_CAPABILITY ? EARLIEST_CAPABILITY.toFixed(1) : architecture;
    const figures = { units: units - (units % 2), computeCapability, ...architectureOf(computeCapability) };
    return [figures, { ...figures, minPartition: 2, alignment: 2 }];
  },

  /** A warp's registers all lie in one quarter of the SM. */
  blocksByRegisters({ waveThreads }, threads, registers) {
    const warpRegisters = Math.ceil((registers * waveThreads) / REGISTER_GRAIN) * REGISTER_GRAIN;
    return Math.floor(
      (4 * Math.floor(REGISTERS_PER_QUARTER / warpRegisters)) / Math.ceil(threads / waveThreads),
    );
  },

  waves: ({ units }, blocks, blocksPerUnit) => Math.ceil(blocks / (units * blocksPerUnit)),
};
