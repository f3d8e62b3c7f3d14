import { warning } from "../../base/diagnostic.ts";
import { remembering } from "../../base/values.ts";
import type { UnitRoom } from "../../core/occupancy.ts";
import { PolicyKind, policyInput } from "../../core/simulation.ts";
import { checkBlocks, type Simulator } from "../../driver/simulator.ts";
import { wordsOf } from "../../model/mask.ts";
import { withTopology } from "./core/layout.ts";
import type { AmdDevice } from "./device.ts";
import { bitPlaces, layOutMask, unrestrictedDies } from "./rules/layout.ts";
import { maskInForce } from "./rules/wgp.ts";

/** A Radeon VII ran no more on a CU, though it advertises 2,560 (Otterness and Anderson). */
const MOST_THREADS_PER_CU = 2048;
const DEFAULT_LDS_BYTES = 65536;
/** Compute engines, and so staging slots. It is also HIP's default number of queues for unmasked streams. */
const COMPUTE_ENGINES = 4;
/** The one constant that was fitted to the Radeon VII's contention runs. Anything from 0.15 to 0.5 does as well. */
const CONTENTION_JITTER = 0.2;

/** An assumption: a CU has half the lanes of an H200's SM, and loads half as much. */
const CU_WIDTH = 0.5;

function roomOf({
  wgp,
  waveSize = wgp ? 32 : 64,
  wavesPerCu = 32,
  ldsBytes = DEFAULT_LDS_BYTES,
}: AmdDevice): UnitRoom {
  const waves = Math.min(wavesPerCu, Math.floor(MOST_THREADS_PER_CU / waveSize));
  return {
    threads: waves * waveSize,
    waveThreads: waveSize,
    blocks: waves,
    sharedBytes: ldsBytes,
    reservedBytes: 0,
    sharedGrain: 1,
  };
}

const leakingOn = /* @__PURE__ */ remembering<boolean>();

export const amdSimulator: Simulator<AmdDevice> = {
  *begin(device, tenants) {
    const room = roomOf(device);
    yield* checkBlocks(device, tenants, room);
    const input = withTopology(policyInput(PolicyKind.Amd), device);
    input.ints(room.waveThreads, room.blocks, room.sharedBytes).floats(CONTENTION_JITTER);
    for (const mask of tenants.map(({ mask }) => maskInForce(device, mask))) {
      input.ints(mask !== null);
      if (mask !== null) input.mask(wordsOf(mask));
    }
    const crowded = `${tenants.length} queues share ${COMPUTE_ENGINES} compute engines, and how they take turns there is not known. The model gives each its own, so expect longer waits on hardware.`;
    let names: Map<number, string> | undefined;
    return {
      policy: input.words,
      unitName(unit) {
        names ??= new Map(
          bitPlaces(device).map(({ bit, die, engine }) => [bit, `die ${die}, engine ${engine}, `]),
        );
        return `${names.get(unit) ?? ""}CU ${unit}`;
      },
      finish: () => ({
        diagnostics: tenants.length > COMPUTE_ENGINES ? [warning("shared-queues", crowded)] : [],
      }),
    };
  },

  confinementOf(device, tenant) {
    const mask = maskInForce(device, tenant.mask);
    if (mask === null) return null;
    const leaks = leakingOn(
      device,
      mask.toHex(),
      () => unrestrictedDies(layOutMask(device, mask)).length > 0,
    );
    return leaks ? null : mask;
  },

  stepTraits: (device) => ({ room: roomOf(device), unitWidth: CU_WIDTH, architecture: device.gfx }),

  evidence: () => "Its rules were checked against published measurements of a Radeon VII and an MI300X.",
};
