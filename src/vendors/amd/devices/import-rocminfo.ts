import { type Diagnostic, warning } from "../../../base/diagnostic.ts";
import { inputError } from "../../../base/errors.ts";
import { counted, listed, quote } from "../../../base/text.ts";
import type { ImportedDevices, Line } from "../../../driver/devices/importer.ts";
import { type Importer, importWith } from "../../../driver/devices/importer.ts";
import type { AmdDevice } from "../device.ts";
import { GFX_NAME, hasFourEngineDies, hasWgps } from "./gfx.ts";
import { describeGpus, type ReportedGpu } from "./reported-gpu.ts";

interface Agent {
  readonly number: number;
  readonly line: number;
  /** By lower-case label. Only the first of each is kept, since `Name` recurs under the ISAs. */
  readonly fields: Map<string, Line>;
  readonly pools: { readonly segment: string; bytes?: number }[];
}

const AGENT_HEADING = /^agent (\d+)$/i;
const END_MARK = /^\*+ ?done ?\*+$/i;
const FIELD = /^([^:]+?) ?:+ ?(.*)$/;
const NO_DRIVER = /^(?:ROCk module is NOT loaded|Unable to open \/dev\/kfd|hsa api call failure)/i;
const FROM_ROCMINFO = /^(?:HSA Agents|HSA System Attributes|ROCk module|Marketing Name ?:|Compute Unit ?:)/i;

function readAgents(lines: readonly Line[]): { agents: Agent[]; ended: boolean } {
  const agents: Agent[] = [];
  let ended = false;
  for (const { text, number: line } of lines) {
    const agent = agents.at(-1);
    const heading = AGENT_HEADING.exec(text);
    if (heading) {
      const number = Number(heading[1]);
      if (agent !== undefined && number <= agent.number) {
        const message = `Agent ${number} follows agent ${agent.number}, so this holds several listings. Keep one.`;
        throw inputError("several-listings", message, { line });
      }
      agents.push({ number, line, fields: new Map(), pools: [] });
      ended = false;
    } else if (agent !== undefined && !ended) {
      ended = END_MARK.test(text);
      const [, label, value = ""] = FIELD.exec(text) ?? [];
      if (label !== undefined) addField(agent, label.toLowerCase(), { text: value, number: line });
    }
  }
  return { agents, ended };
}

function addField({ fields, pools }: Agent, label: string, value: Line): void {
  const pool = pools.at(-1);
  const earlier = fields.get(label);
  if (label === "segment") {
    pools.push({ segment: value.text.toLowerCase() });
  } else if (label === "size" && pool !== undefined) {
    pool.bytes = Number(/^(\d+) ?(?:\(\w+\))? ?KB$/i.exec(value.text)?.[1]) * 1024 || undefined;
  } else if (earlier === undefined) {
    fields.set(label, value);
  } else if (label === "device type") {
    const message = 'A second agent starts without its "Agent" heading. Lines were taken out.';
    throw inputError("truncated", message, { line: value.number });
  }
}

function required(agent: Agent, label: string): Line {
  const field = agent.fields.get(label.toLowerCase());
  if (field?.text) return field;
  const message = `Agent ${agent.number} has no "${label}". The listing was cut short, or lines were taken out.`;
  throw inputError("truncated", message, { line: agent.line });
}

function deviceType(agent: Agent): string {
  const { text, number: line } = required(agent, "Device Type");
  const type = text.toUpperCase();
  // Skipping a damaged type would renumber the GPUs after it. AIE is the runtime's own name for an NPU.
  if (["CPU", "GPU", "DSP", "AIE"].includes(type)) return type;
  throw inputError("invalid-value", `"Device Type" must be CPU, GPU or DSP, not ${quote(text)}.`, { line });
}

/** A number written as `64` or `64(0x40)`. */
function count(agent: Agent, label: string): number {
  const { text, number: line } = required(agent, label);
  const digits = /^(\d{1,15}) ?(?:\(0x[0-9a-f]+\))?$/i.exec(text)?.[1];
  if (digits !== undefined) return Number(digits);
  throw inputError("invalid-value", `"${label}" must be a whole number, not ${quote(text)}.`, { line });
}

function optionalCount(agent: Agent, label: string): number | undefined {
  return (agent.fields.get(label.toLowerCase())?.text && count(agent, label)) || undefined;
}

/** The instruction set, unless HSA_OVERRIDE_GFX_VERSION has plainly replaced it, and whether CUs are paired. */
function architecture(agent: Agent, guesses: Diagnostic[]): { gfx?: string; wgp: boolean } {
  const name = agent.fields.get("name")?.text.toLowerCase().split(":")[0] ?? "";
  if (!GFX_NAME.test(name)) return { wgp: count(agent, "SIMDs per CU") === 2 };
  if (
    hasWgps(name) &&
    optionalCount(agent, "SIMDs per CU") === 4 &&
    optionalCount(agent, "Wavefront Size") === 64
  ) {
    guesses.push(
      warning(
        "gfx-overridden",
        `This GPU is called ${name}, but is built like one before gfx10. Assuming that HSA_OVERRIDE_GFX_VERSION was set.`,
      ),
    );
    return { wgp: false };
  }
  return { gfx: name, wgp: hasWgps(name) };
}

/**
 * Older runtimes, ROCm 5.4 among them, print the number of arrays as "Shader Engines". No listing says
 * which kind wrote it, but the GPUs of that time have over 5.5 CUs in an array, and then seem to have fewer.
 */
export function countsArraysAsEngines(
  gfx: string | undefined,
  units: number,
  engines: number,
  arraysPerEngine: number,
): boolean {
  const ofThatTime = gfx === undefined || /^gfx(?:10..|110.)$/.test(gfx);
  return ofThatTime && arraysPerEngine === 2 && engines % 2 === 0 && units <= 5.5 * engines * arraysPerEngine;
}

function gpuOfAgent(agent: Agent): ReportedGpu {
  const { fields, pools, line } = agent;
  const guesses: Diagnostic[] = [];
  const units = count(agent, "Compute Unit");
  let engines = count(agent, "Shader Engines");
  const arraysPerEngine = count(agent, "Shader Arrs. per Eng.");
  const { gfx, wgp } = architecture(agent, guesses);
  if (countsArraysAsEngines(gfx, units, engines, arraysPerEngine)) {
    guesses.push(
      warning(
        "engines-guessed",
        `This GPU reports ${engines} shader engines, too many for ${counted(units, "CU")}. Assuming ${engines / 2}, since older releases of ROCm count arrays there.`,
      ),
    );
    engines /= 2;
  }
  // rocminfo totals the engines over all dies, and does not print the number of dies.
  const dies = hasFourEngineDies(gfx) ? engines / 4 : 1;
  if (!Number.isInteger(dies)) {
    throw inputError(
      "inconsistent-device",
      `Each die of ${gfx} has 4 shader engines, so there cannot be ${engines}.`,
      { line },
    );
  }
  const uuid = /^GPU-([0-9a-f]{16})$/i.exec(fields.get("uuid")?.text ?? "")?.[1];
  const poolBytes = (segment: string) => pools.find((pool) => pool.segment.startsWith(segment))?.bytes;
  // There is no pci: BDFID lacks the domain, which is all that tells some hosts' GPUs apart.
  const figures = {
    title: fields.get("marketing name")?.text.slice(0, 100) || undefined,
    gfx,
    units,
    dies,
    enginesPerDie: dies && engines / dies,
    arraysPerEngine,
    wgp,
    memoryBytes: poolBytes("global"),
    waveSize: optionalCount(agent, "Wavefront Size"),
    wavesPerCu: optionalCount(agent, "Max Waves Per CU"),
    ldsBytes: poolBytes("group"),
    uuid: uuid && `GPU-${uuid.toLowerCase()}`,
  };
  return { figures, chipId: optionalCount(agent, "Chip ID"), line, guesses };
}

function importWithoutAgents(lines: readonly Line[]): ImportedDevices<AmdDevice> | undefined {
  const failure = lines.find(({ text }) => NO_DRIVER.test(text));
  if (failure !== undefined) {
    const message = `This holds no GPU, only rocminfo's failure: ${quote(failure.text)}.`;
    return { devices: [], diagnostics: [warning("no-gpu", message, { line: failure.number })] };
  }
  const sign = lines.find(({ text }) => FROM_ROCMINFO.test(text));
  // A bug report may have a line of rocminfo above a properties file.
  if (sign === undefined || lines.some(({ text }) => text.includes("simd_count"))) return undefined;
  const message = 'This is from rocminfo, but has no "Agent" heading. Save all of its output, unfiltered.';
  throw inputError("truncated", message, { line: sign.number });
}

function readRocminfo(lines: readonly Line[]): ImportedDevices<AmdDevice> | undefined {
  const { agents, ended } = readAgents(lines);
  if (!agents.some(({ fields }) => fields.size > 0)) return importWithoutAgents(lines);
  const types = agents.map(deviceType);
  const gpus = agents.filter((_, index) => types[index] === "GPU").map(gpuOfAgent);

  const notes: Diagnostic[] = [];
  const gap = agents.findIndex(({ number }, index) => number !== index + 1);
  if (gap >= 0) {
    const message = `Agent ${gap + 1} is missing. If it is a GPU, the GPUs after it have the wrong numbers.`;
    notes.push(warning("possibly-truncated", message, { line: agents[gap]?.line }));
  }
  if (!ended) {
    const place = { line: lines.at(-1)?.number };
    const cut = 'The listing stops without rocminfo\'s closing "*** Done ***"';
    if (gpus.length === 0) throw inputError("truncated", `${cut}, and before any GPU.`, place);
    notes.push(
      warning(
        "possibly-truncated",
        `${cut}. The host may have more than ${counted(gpus.length, "GPU")}.`,
        place,
      ),
    );
  }
  if (gpus.length === 0) {
    const held = [...new Set(types)].map((type) =>
      counted(types.filter((other) => other === type).length, `${type} agent`),
    );
    notes.push(warning("no-gpu", `This holds no GPU, only ${listed(held)}.`));
  }
  const wsl = lines.some(({ text }) => /^WSL environment detected/i.test(text)) || undefined;
  return describeGpus(
    gpus.map((gpu) => ({ ...gpu, figures: { ...gpu.figures, wsl } })),
    notes,
  );
}

export const rocminfoImporter: Importer<AmdDevice> = { format: "rocminfo output", read: readRocminfo };

/** The GPUs in the output of `rocminfo`. */
export function importRocminfo(text: string): ImportedDevices<AmdDevice> {
  return importWith(rocminfoImporter, text);
}
