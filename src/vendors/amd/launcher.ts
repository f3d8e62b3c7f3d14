import { error } from "../../base/diagnostic.ts";
import type { Environment, Launcher, Surroundings } from "../../driver/launcher.ts";
import { preloadEnvironment } from "../../driver/preload.ts";
import { Mask } from "../../model/mask.ts";
import type { AmdDevice } from "./device.ts";
import { formatHsaCuMask } from "./rules/hsa-format.ts";
import { runtimeOf } from "./rules/runtime.ts";
import { readSkipInit } from "./rules/switches.ts";
import { wslWarning } from "./rules/wsl.ts";
import { amdTiling } from "./tiling.ts";
import {
  CUDA_DEVICES,
  GLOBAL_CU_MASK,
  HIP_DEVICES,
  HSA_CU_MASK,
  OPENCL_DEVICES,
  ROCR_DEVICES,
  type Settings,
  SKIP_INIT,
} from "./variables.ts";
import { findVisibleGpus, type Visibility } from "./visible-devices.ts";

const SLICES = "COREMASK_AMD_SLICES";

/** Each counts the GPUs that `ROCR_VISIBLE_DEVICES` leaves. */
const UPPER_LISTS = [HIP_DEVICES, CUDA_DEVICES, OPENCL_DEVICES];

function visibilityOf({ devices, env }: Surroundings<AmdDevice>): Visibility {
  return findVisibleGpus(devices, env as Settings, runtimeOf({}));
}

/**
 * Unless `gres.conf` names the vendor, Slurm writes one list into every vendor's variable. The runtime would apply it
 * twice, and find no GPU 1 among the one GPU that is left. The lease sets all these variables anew.
 */
function asMeant(env: Environment): Environment {
  if (env.SLURM_GPUS_ON_NODE === undefined || env[ROCR_DEVICES] === undefined) return env;
  const copies = UPPER_LISTS.filter((name) => env[name] === env[ROCR_DEVICES]);
  return { ...env, ...Object.fromEntries(copies.map((name) => [name, undefined])) };
}

export const amdLauncher: Launcher<AmdDevice> = {
  visibility: [ROCR_DEVICES, ...UPPER_LISTS],
  confinement: [HSA_CU_MASK, GLOBAL_CU_MASK, SLICES],

  inherit(surroundings) {
    const [devices, env] = [surroundings.devices, asMeant(surroundings.env)];
    const { gpus, diagnostics } = visibilityOf({ devices, env });
    // A program may use HIP or OpenCL, so a GPU must be in the lists of both.
    const forOpenCl = visibilityOf({
      devices,
      env: { [ROCR_DEVICES]: env[ROCR_DEVICES], [HIP_DEVICES]: env[OPENCL_DEVICES] },
    });
    const visible = gpus
      .filter(({ hipIndex, index }) => hipIndex !== null && forOpenCl.gpus[index]?.hipIndex !== null)
      .sort((a, b) => Number(a.hipIndex) - Number(b.hipIndex))
      .map(({ physicalIndex }) => physicalIndex);
    const skipped = `${SKIP_INIT}=1 makes the runtime ignore ${HSA_CU_MASK}, so nothing would confine the program. Unset it.`;
    return {
      visible,
      diagnostics: [
        ...diagnostics.filter(({ code }) => code !== "opencl-only" && code !== "setting-ignored"),
        ...(readSkipInit(env as Settings).isOn
          ? [error("inherited-setting", skipped, { variable: SKIP_INIT })]
          : []),
        ...(env.WSL_DISTRO_NAME || devices.some(({ wsl }) => wsl) ? [wslWarning()] : []),
      ],
    };
  },

  tiling: amdTiling,

  environment(slices, surroundings) {
    const { devices, env } = surroundings;
    const inherited = UPPER_LISTS.filter((name) => env[name] !== undefined);
    // A caller that chose GPUs through HIP alone may be a framework that rejects the other list.
    const prefersHip = env[ROCR_DEVICES] === undefined && inherited.length > 0;
    const byHip = (surroundings.selectBy ?? (prefersHip ? "hip" : "rocr")) === "hip";
    const seen = visibilityOf(surroundings).gpus.map(({ physicalIndex }) => physicalIndex);
    // The mask counts GPUs after ROCR_VISIBLE_DEVICES, whatever the other lists say.
    const indexes = slices.map(({ gpu }, position) => (byHip ? seen.indexOf(gpu) : position));
    const masks = new Map(slices.map(({ mask }, at) => [indexes[at] as number, Mask.parse(mask ?? "")]));
    const upper = byHip ? [HIP_DEVICES, OPENCL_DEVICES, ...inherited] : inherited;
    return {
      ...(!byHip && devices.length > 1 && { [ROCR_DEVICES]: slices.map(({ gpu }) => gpu).join(",") }),
      ...Object.fromEntries(upper.map((name) => [name, indexes.join(",")])),
      [HSA_CU_MASK]: formatHsaCuMask(masks),
    };
  },

  // Consumer cards have no UUID.
  preload: (slices, preload) =>
    slices.some(({ memoryBytes }) => memoryBytes)
      ? preloadEnvironment(
          SLICES,
          slices.map(({ device, memoryBytes }) => ({ card: device.pci, memory: memoryBytes })),
          preload,
        )
      : {},

  review: () => [],
};
