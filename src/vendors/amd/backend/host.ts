// The GPUs as the runtimes report them, and what the environment does to their queues.

import { GFX_NAME, hasWgps } from "../devices/gfx.ts";
import { countsArraysAsEngines } from "../devices/import-rocminfo.ts";
import { describeGpus, type ReportedGpu } from "../devices/reported-gpu.ts";
import { type AnalysedGpu, analyse, type Situation } from "../explain/analysis.ts";
import { runtimeOf } from "../rules/runtime.ts";
import type { Settings } from "../variables.ts";

/** An HSA agent's attributes. `engines` is the total over all dies. */
interface AgentFacts {
  readonly name: string;
  readonly productName: string;
  readonly uuid: string;
  readonly chipId: number;
  readonly domain: number;
  readonly bdf: number;
  readonly units: number;
  readonly dies: number;
  readonly engines: number;
  readonly arraysPerEngine: number;
  readonly simdsPerCu: number;
  readonly waveSize: number;
  readonly wavesPerCu: number;
}

export interface RocrFacts {
  /** Those that `ROCR_VISIBLE_DEVICES` left, so `environment` lacks that variable. */
  readonly agents: readonly AgentFacts[];
  /** As it was when the addon started the runtime. */
  readonly environment: Settings;
}

export interface HsaFacts {
  readonly index: number;
  readonly rocr: RocrFacts;
}

export interface HipFacts {
  readonly hip: {
    readonly index: number;
    /** The major version times 10^7, plus the minor times 10^5, plus the build. */
    readonly version: number;
    readonly name: string;
    readonly pci: string;
    readonly multiProcessorCount: number;
    readonly memoryBytes: number;
    readonly hasMaskedStreams: boolean;
  };
  /** Null on Windows. */
  readonly rocr: RocrFacts | null;
  readonly environment: Settings;
}

/** One GPU, with all that decides what becomes of its masks. */
export interface Site {
  readonly situation: Situation;
  readonly gpu: AnalysedGpu;
}

const hex = (value: number, digits: number): string => value.toString(16).padStart(digits, "0");

const pciOf = ({ domain, bdf }: AgentFacts): string =>
  `${hex(domain, 4)}:${hex(bdf >> 8, 2)}:${hex((bdf >> 3) & 31, 2)}.${bdf & 7}`;

function reportOf(agent: AgentFacts): ReportedGpu {
  const { name, units, dies, engines, arraysPerEngine, waveSize, wavesPerCu } = agent;
  // HSA_OVERRIDE_GFX_VERSION changes the name, but not the way a CU is built.
  const wgp = agent.simdsPerCu === 2;
  const gfx = GFX_NAME.test(name) && hasWgps(name) === wgp ? name : undefined;
  const allEngines = countsArraysAsEngines(gfx, units, engines, arraysPerEngine) ? engines / 2 : engines;
  const figures = {
    title: agent.productName.trim() || undefined,
    gfx,
    units,
    dies,
    enginesPerDie: allEngines / dies,
    arraysPerEngine,
    wgp,
    waveSize,
    wavesPerCu,
    uuid: /^GPU-[0-9a-f]{16}$/.test(agent.uuid) ? agent.uuid : undefined,
    pci: pciOf(agent),
  };
  return { figures, chipId: agent.chipId || undefined, guesses: [] };
}

/** ROCr does not tell its release. Those that differ do so only for masks that are refused here anyway. */
export function situationOf({ agents }: RocrFacts, settings: Settings, rocm?: string): Situation {
  const { devices } = describeGpus(agents.map(reportOf), []);
  return { devices, settings, runtime: runtimeOf(rocm === undefined ? {} : { rocm }) };
}

export function hsaSite({ index, rocr }: HsaFacts): Site {
  const situation = situationOf(rocr, rocr.environment);
  return { situation, gpu: analyse(situation).gpus[index] as AnalysedGpu };
}

/** Undefined if no agent is known to be this device. */
export function hipSite({ hip, rocr, environment }: HipFacts): Site | undefined {
  if (rocr === null) return undefined;
  const ofRocr = ([name]: [string, string]) => name.startsWith("HSA_");
  const settings = Object.fromEntries([
    ...Object.entries(rocr.environment).filter(ofRocr),
    ...Object.entries(environment).filter((entry) => !ofRocr(entry)),
  ]);
  const rocm = `${Math.floor(hip.version / 1e7)}.${Math.floor(hip.version / 1e5) % 100}`;
  const situation = situationOf(rocr, settings, rocm);
  // HIP leaves out the function, which is all that tells a card's partitions apart.
  const slot = hip.pci.toLowerCase().replace(/\.\w+$/, ".");
  const gpu = analyse(situation).gpus.find(
    ({ hipIndex, device }) => hipIndex === hip.index && device.pci?.startsWith(slot),
  );
  return gpu && { situation, gpu };
}
