import { existsSync } from "node:fs";
import { join } from "node:path";
import { checkMembers } from "../../../base/arguments.ts";
import { CoremaskError, inputError } from "../../../base/errors.ts";
import { limits } from "../../../base/limits.ts";
import type { DriverModule, Refuse } from "../../../driver/backend/driver.ts";
import type { Backend, Granted, ModuleSource, QueueControls } from "../../../driver/backend/types.ts";
import { NativeQueue } from "../../../driver/native/queue.node.ts";
import {
  type Link,
  type NativeOptions,
  type NativeRuntime,
  nativeBackend,
} from "../../../driver/native/runtime.node.ts";
import { scanDeviceList, VisibleFinding } from "../core/variables.ts";
import type { AmdDevice } from "../device.ts";
import { analyse } from "../explain/analysis.ts";
import { amdExplainer } from "../explain/explainer.ts";
import { inspectHsaCuMask } from "../rules/hsa-cu-mask.ts";
import { GLOBAL_CU_MASK, HSA_CU_MASK, ROCR_DEVICES } from "../variables.ts";
import { type HipFacts, type HsaFacts, hipSite, hsaSite, type Site, situationOf } from "./host.ts";
import { type AmdQueueControls, hipMasking, hsaMasking, hsaUpdate, MASK_CONTROLS } from "./masks.ts";

// Settings under which AMD's runtimes crash as they start. The backends are then unavailable, and the process lives.

type Environment = Readonly<Record<string, string | undefined>>;

const crash = (variable: string, runtime: string, cause: string) =>
  new CoremaskError(
    "backend-unavailable",
    `${variable} ${cause}, which crashes ${runtime} as it starts. "coremask explain" says more.`,
  );

/** How far ROCr reads depends on the GPUs, which are not known yet. So each set is tried alone, on two extremes. */
function checkRocrStart({ [HSA_CU_MASK]: text = "", [ROCR_DEVICES]: list = "" }: Environment): void {
  const hosts = [
    { gpus: 1, cus: 1 },
    { gpus: 256, cus: 1024 },
  ];
  if (text.split(";").some((set) => hosts.some((host) => inspectHsaCuMask(set, host).crashes)))
    throw crash(HSA_CU_MASK, "ROCr", "has an empty item in a list");
  // Debian's ROCr aborts here. Others fail with a status that does not say why.
  const scan = scanDeviceList(list, Array(limits.devices).fill(undefined), "rocr");
  if (scan?.findings.some(({ kind }) => kind === VisibleFinding.EmptyToken))
    throw crash(ROCR_DEVICES, "ROCr", "has an empty entry");
}

/** @param listAgents Starts only the ROCr under HIP. */
function checkHipStart(environment: Environment, listAgents: () => readonly HsaFacts[]): void {
  checkRocrStart(environment);
  if (environment[GLOBAL_CU_MASK] === undefined) return;
  const [first] = listAgents();
  if (first === undefined) return;
  const settings = amdExplainer.settings.flatMap((name) => {
    const value = environment[name];
    return value === undefined || name === ROCR_DEVICES ? [] : [[name, value] as const];
  });
  if (
    analyse(situationOf(first.rocr, Object.fromEntries(settings))).gpus.some(
      ({ hipQueue }) => hipQueue === null,
    )
  )
    throw crash(GLOBAL_CU_MASK, "HIP", "has a length that one of the GPUs cannot take");
}

const isWindows = (): boolean => process.platform === "win32";

/** The loader's own search comes first, since it finds a runtime that the process has already loaded. */
function candidates(names: readonly string[]): string[] {
  const root = isWindows() ? process.env.HIP_PATH : process.env.ROCM_PATH || "/opt/rocm";
  return [...names, ...(root ? names.map((name) => join(root, isWindows() ? "bin" : "lib", name)) : [])];
}

/** A device's facts never change, so each is analysed once. */
function remembered<Facts extends object, Result>(
  compute: (facts: Facts) => Result,
): (facts: Facts) => Result {
  const known = new WeakMap<Facts, Result>();
  return (facts) => {
    if (!known.has(facts)) known.set(facts, compute(facts));
    return known.get(facts) as Result;
  };
}

const nameOf = ({ title, name }: AmdDevice): string => title ?? name;

class HsaQueue extends NativeQueue<HsaFacts> {
  readonly #site: Site;
  #granted: Granted;

  constructor(link: Link<HsaFacts>, site: Site, controls: QueueControls, refuse: Refuse) {
    const { words, granted } = hsaMasking(site, controls, refuse);
    super(link, { words });
    this.#site = site;
    this.#granted = granted;
  }

  granted(): Granted {
    return this.#granted;
  }

  override update(controls: QueueControls, refuse: Refuse): void {
    const masking = hsaUpdate(this.#site, controls, refuse);
    if (masking === undefined) return;
    this.ask("setMask", { words: masking.words });
    this.#granted = masking.granted;
  }
}

class HipQueue extends NativeQueue<HipFacts> {
  readonly #gfx: string | undefined;
  readonly #granted: Granted;

  constructor(link: Link<HipFacts>, site: Site | undefined, controls: QueueControls, refuse: Refuse) {
    const { multiProcessorCount } = link.facts.hip;
    const { words, granted } = site
      ? hipMasking(site, multiProcessorCount, controls, refuse)
      : { words: [], granted: { units: multiProcessorCount, mask: null } };
    super(link, { words });
    this.#gfx = site?.gpu.device.gfx;
    this.#granted = granted;
  }

  granted(): Granted {
    return this.#granted;
  }

  override loadModule(source: ModuleSource, options: Readonly<Record<string, unknown>>): DriverModule {
    if (Object.keys(options).length > 0) checkMembers("A HIP module's options", options, []);
    if (typeof source === "string")
      throw inputError(
        "invalid-argument",
        "HIP takes the bytes of a code object, as hipcc --genco writes, not source text.",
      );
    return super.loadModule(source, { gfx: this.#gfx ?? null });
  }
}

/** WSL reaches every GPU through this node. */
const underWsl = () => existsSync("/dev/dxg") && { wsl: true };

/** ROCr's queues, each with a CU mask that can change. Other libraries fill them, through `handles()`. */
export function hsaBackend(options?: NativeOptions): Backend<AmdQueueControls> {
  const siteOf = remembered(hsaSite);
  const runtime: NativeRuntime<HsaFacts> = {
    name: "hsa",
    libraries: () => candidates(["libhsa-runtime64.so.1"]),
    beforeStart: () => checkRocrStart(process.env),
    describe(facts) {
      const { device } = siteOf(facts).gpu;
      return {
        name: nameOf(device),
        units: device.units,
        description: { ...device, ...underWsl() },
        isSimulated: false,
        controls: MASK_CONTROLS,
        changeableControls: MASK_CONTROLS,
        moduleFormats: [],
      };
    },
    createQueue: (link, controls, refuse) => new HsaQueue(link, siteOf(link.facts), controls, refuse),
  };
  return nativeBackend(runtime, options);
}

/** HIP's streams, each with a fixed CU mask, and its buffers, modules and launches. */
export function hipBackend(options?: NativeOptions): Backend<AmdQueueControls> {
  const siteOf = remembered(hipSite);
  const runtime: NativeRuntime<HipFacts> = {
    name: "hip",
    libraries: () =>
      candidates(
        isWindows()
          ? ["amdhip64_7.dll", "amdhip64_6.dll", "amdhip64.dll"]
          : [7, 6, 5].map((major) => `libamdhip64.so.${major}`),
      ),
    beforeStart(list) {
      if (!isWindows()) checkHipStart(process.env, () => list("hsa") as HsaFacts[]);
    },
    describe(facts) {
      const { name, multiProcessorCount, memoryBytes, hasMaskedStreams } = facts.hip;
      const device = siteOf(facts)?.gpu.device;
      return {
        name: device ? nameOf(device) : name || "AMD GPU",
        units: device?.units ?? multiProcessorCount,
        description: device ? { ...device, memoryBytes, ...underWsl() } : null,
        isSimulated: false,
        controls: device && hasMaskedStreams ? MASK_CONTROLS : [],
        changeableControls: [],
        moduleFormats: ["code-object", "offload-bundle"],
      };
    },
    createQueue: (link, controls, refuse) => new HipQueue(link, siteOf(link.facts), controls, refuse),
  };
  return nativeBackend(runtime, options);
}
