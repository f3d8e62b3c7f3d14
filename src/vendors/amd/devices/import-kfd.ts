import { type Diagnostic, info, warning } from "../../../base/diagnostic.ts";
import { inputError } from "../../../base/errors.ts";
import { checkLimit, limits } from "../../../base/limits.ts";
import { sum } from "../../../base/numbers.ts";
import { counted, listed, quote } from "../../../base/text.ts";
import type { ImportedDevices, Line } from "../../../driver/devices/importer.ts";
import { type Importer, importWith } from "../../../driver/devices/importer.ts";
import type { AmdDevice } from "../device.ts";
import { gfxOfVersion, hasFourEngineDies, hasWgps } from "./gfx.ts";
import { describeGpus, type ReportedGpu } from "./reported-gpu.ts";

// The keys are those of kfd_topology.c in Linux. All others are ignored: they come and go with its versions.
const FIRST_KEY = "cpu_cores_count";
const LAST_KEY = "max_engine_clk_ccompute";
const GPU_KEYS = ["simd_count", "simd_per_cu", "array_count", "simd_arrays_per_engine"] as const;
const KEYS = [
  FIRST_KEY,
  "simd_count",
  "simd_id_base",
  "max_waves_per_simd",
  "lds_size_in_kb",
  "wave_front_size",
  "array_count",
  "simd_arrays_per_engine",
  "cu_per_simd_array",
  "simd_per_cu",
  "gfx_target_version",
  "device_id",
  "location_id",
  "domain",
  "drm_render_minor",
  "local_mem_size",
  "unique_id",
  "num_xcc",
  LAST_KEY,
] as const;

type Key = (typeof KEYS)[number];

/** One `properties` file. Values are 64 bits wide. */
export interface KfdNode {
  readonly line: number;
  readonly values: Partial<Record<Key, bigint>>;
}

/** A key and its value, after the file name that `grep` may have put before them. */
const PROPERTY = /^(?:\S*properties:)?(\w+)(?: ?[:=] ?| |$)(.*)$/;
/** Hosts have far fewer CPU nodes than this allows for. */
const MOST_NODES = 4 * limits.devices;

/** The nodes of one `properties` file, or of several in a row. */
export function readNodes(lines: readonly Line[]): KfdNode[] {
  const nodes: KfdNode[] = [];
  let openingKey: Key | undefined;
  for (const { text, number: line } of lines) {
    const [, word, digits = ""] = PROPERTY.exec(text.toLowerCase()) ?? [];
    const key = KEYS.find((known) => known === word);
    if (key === undefined) continue;
    const isNumber = /^\d{1,20}$/.test(digits) && BigInt(digits) < 2n ** 64n;
    // Other files and titles can start a line with "domain" too.
    if (!isNumber && key === "domain" && nodes.length === 0) continue;
    if (!isNumber) {
      const found = digits === "" ? "it has no value" : `it is ${quote(digits)}`;
      throw inputError("invalid-value", `${key} must be a whole decimal number, but ${found}.`, { line });
    }
    let node = nodes.at(-1);
    if (node === undefined || key === openingKey || (key === FIRST_KEY && LAST_KEY in node.values)) {
      node = { line, values: {} };
      openingKey = key;
      checkLimit("KFD nodes", nodes.push(node), MOST_NODES);
    }
    const earlier = node.values[key];
    if (earlier !== undefined && earlier !== BigInt(digits)) {
      throw inputError("repeated-member", `${key} is given twice for one node: ${earlier}, then ${digits}.`, {
        line,
      });
    }
    node.values[key] = BigInt(digits);
  }
  return nodes;
}

/** Undefined for a CPU node. */
export function gpuOfNode({ values, line }: KfdNode): ReportedGpu | undefined {
  if (values.simd_count === 0n) return undefined;
  const missing = GPU_KEYS.filter((key) => values[key] === undefined);
  if (missing.length > 0) {
    const message = `This node has no ${listed(missing, "or")}. The file was cut short, or lines were taken out.`;
    throw inputError("truncated", message, { line });
  }
  /** The driver writes 0 for what it does not know. */
  const known = (key: Key) => Number(values[key] ?? 0) || undefined;
  const quotient = (total: number, part: number | undefined, what: string): number => {
    if (part !== undefined && total > 0 && total % part === 0) return total / part;
    throw inputError(
      "inconsistent-device",
      `${what} must be a whole number above 0, but is ${total} / ${part ?? 0}.`,
      { line },
    );
  };
  const product = (left?: number, right?: number) => (left && right ? left * right : undefined);

  const version = known("gfx_target_version");
  const gfx = version === undefined ? undefined : gfxOfVersion(version);
  if (version !== undefined && gfx === undefined) {
    throw inputError("invalid-value", `gfx_target_version ${version} names no instruction set.`, { line });
  }
  const simdsPerCu = known("simd_per_cu");
  const arraysPerEngine = known("simd_arrays_per_engine") ?? 0;
  const engines = quotient(
    known("array_count") ?? 0,
    arraysPerEngine,
    "array_count / simd_arrays_per_engine",
  );
  const guesses: Diagnostic[] = [];
  let dies = known("num_xcc");
  if (dies === undefined && hasFourEngineDies(gfx) && engines > 4) {
    dies = quotient(engines, 4, "The number of dies");
    guesses.push(
      warning(
        "dies-guessed",
        `This node has no num_xcc. Assuming ${dies} dies, since each die of ${gfx} has 4 shader engines.`,
      ),
    );
  }
  dies ??= 1;

  const figures = {
    gfx,
    units: quotient(known("simd_count") ?? 0, simdsPerCu, "simd_count / simd_per_cu"),
    dies,
    enginesPerDie: quotient(engines, dies, "The number of shader engines divided by num_xcc"),
    arraysPerEngine,
    // Before gfx10, a CU has four SIMDs.
    wgp: gfx === undefined ? simdsPerCu === 2 : hasWgps(gfx),
    memoryBytes: known("local_mem_size"),
    waveSize: known("wave_front_size"),
    wavesPerCu: product(known("max_waves_per_simd"), simdsPerCu),
    ldsBytes: product(known("lds_size_in_kb"), 1024),
    uuid: values.unique_id ? `GPU-${hex(values.unique_id, 16)}` : undefined,
    pci: pciAddress(values.domain, values.location_id),
    renderMinor: known("drm_render_minor"),
  };
  return { figures, chipId: known("device_id"), arrayCapacity: known("cu_per_simd_array"), line, guesses };
}

const hex = (value: bigint, digits: number) => value.toString(16).padStart(digits, "0");

function pciAddress(domain: bigint | undefined, location: bigint | undefined): string | undefined {
  if (domain === undefined || location === undefined) return undefined;
  return `${hex(domain, 4)}:${hex((location >> 8n) & 0xffn, 2)}:${hex((location >> 3n) & 0x1fn, 2)}.${location & 7n}`;
}

/** Whether a node ends as the kernel ends every node. */
export const isWhole = ({ values }: KfdNode): boolean => LAST_KEY in values;

export function cutShortWarning(subject: string, line?: number): Diagnostic {
  const message = `${subject} lacks ${LAST_KEY}, the last line of every node. If it was cut short, GPUs or their details are missing.`;
  return warning("possibly-truncated", message, { line });
}

export function noGpuWarning(cpus: readonly KfdNode[]): Diagnostic {
  const cores = sum(cpus.map(({ values }) => Number(values[FIRST_KEY] ?? 0)));
  const held = `${counted(cpus.length, "CPU node")} with ${counted(cores, "core")}`;
  return warning("no-gpu", `This holds no GPU${cpus.length > 0 ? `, only ${held}` : ""}.`);
}

/**
 * A shell puts node 10 before node 2. The driver hands out `simd_id_base` in node order,
 * so it shows whether that has happened.
 */
function undoShellOrder(nodes: readonly KfdNode[]): readonly KfdNode[] {
  const ascending = (order: readonly KfdNode[]) => {
    const bases = order
      .filter(({ values }) => values.simd_count)
      .map(({ values }) => values.simd_id_base ?? 0n);
    return bases.every((base, index) => base > (bases[index - 1] ?? -1n));
  };
  const numbers = nodes.map((_, number) => String(number)).sort();
  const restored = nodes.flatMap((_, number) => nodes[numbers.indexOf(String(number))] ?? []);
  return !ascending(nodes) && ascending(restored) ? restored : nodes;
}

function readProperties(lines: readonly Line[]): ImportedDevices<AmdDevice> | undefined {
  if (
    !lines.some(({ text }) => /^(?:\S*properties:)?(?:simd_count|simd_per_cu|cpu_cores_count)\b/i.test(text))
  ) {
    return undefined;
  }
  const given = readNodes(lines);
  const nodes = undoShellOrder(given);
  const gpus = nodes.flatMap((node) => gpuOfNode(node) ?? []);

  const notes = given.filter((node) => !isWhole(node)).map(({ line }) => cutShortWarning("This node", line));
  const last = lines.at(-1);
  if (last !== undefined && FIRST_KEY.startsWith(last.text))
    notes.push(cutShortWarning("This node", last.number));
  if (nodes !== given) {
    notes.push(
      info(
        "nodes-reordered",
        "The nodes were in a shell's order, with 10 before 2. They were put in the runtime's order.",
      ),
    );
  }
  if (gpus.length === 0) notes.push(noGpuWarning(nodes));
  return describeGpus(gpus, notes);
}

export const kfdImporter: Importer<AmdDevice> = { format: "a KFD properties file", read: readProperties };

/** The GPUs in one or more KFD `properties` files. */
export function importKfd(text: string): ImportedDevices<AmdDevice> {
  return importWith(kfdImporter, text);
}
