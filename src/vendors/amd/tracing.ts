import type { Tracing } from "../../driver/tracing.ts";
import type { AmdDevice } from "./device.ts";

const MOST_CUS_PER_ARRAY = 16;

/** How many of `total` things the taker at `index` gets, when they are dealt in turn. */
const shareOf = (total: number, takers: number, index: number): number => Math.ceil((total - index) / takers);

export const amdTracing: Tracing<AmdDevice> = {
  untold: "its dies and engines, so check them before you use a mask, nor its bandwidth",
  // ROCm numbers a kernel's GPU by its node, which counts the CPUs too.
  namesItsGpu: false,
  streamsEscape: false,

  recognise(card, properties) {
    const { title, units, waveSize } = card;
    const isAmd =
      waveSize === 64 || "maxSharedMemoryPerMultiProcessor" in properties || /AMD|Radeon/.test(title);
    // On RDNA, HIP counts pairs of CUs.
    return isAmd ? { ...card, units: waveSize === 32 ? 2 * units : units } : undefined;
  },

  architectureOf: ({ gfx }) => gfx?.replace(/^gfx(\d+)(\w)\w$/, "$1.$2"),

  guessMembers({ units, waveSize }, relatives) {
    const wgp = waveSize === 32;
    const arraysPerEngine = wgp ? 2 : 1;
    const layouts = relatives
      .toSorted((a, b) => Math.abs(a.units - units) - Math.abs(b.units - units))
      .map(({ dies, enginesPerDie }) => ({ dies, enginesPerDie }));
    const plain = [1, 2, 4, 8].map((dies) => ({
      dies,
      enginesPerDie: Math.ceil(units / dies / arraysPerEngine / MOST_CUS_PER_ARRAY),
    }));
    return [...layouts, ...plain].map((layout) => ({ ...layout, arraysPerEngine, wgp, waveSize }));
  },

  /** Blocks are dealt to dies and engines in turn, whatever their size, so the smallest engine can need a wave more. */
  waves({ units, dies, enginesPerDie, wgp }, blocks, blocksPerUnit) {
    const granule = wgp ? 2 : 1;
    const waves = Array.from({ length: enginesPerDie }, (_, engine) => {
      const cus = granule * shareOf(units / dies / granule, enginesPerDie, engine);
      return Math.ceil(shareOf(shareOf(blocks, dies, 0), enginesPerDie, engine) / (cus * blocksPerUnit));
    });
    return Math.max(...waves);
  },
};
