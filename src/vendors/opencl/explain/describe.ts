import { CL_QUEUE_ELEMENT_BYTES, ClList } from "../../../../assembly/abi/opencl.ts";
import { counted } from "../../../base/text.ts";
import { groupAlike } from "../../../base/values.ts";
import type { ExplainedGpu, ExplainRequest, Explanation, Fact, Section } from "../../../driver/explainer.ts";
import { readHexDump } from "../../../driver/settings/hex-dump.ts";
import { namedGpus } from "../../../driver/wording.ts";
import { judgeList } from "../core.ts";
import { type ClockRange, clockRange, type OpenClDevice, rangeText } from "../device.ts";
import { constantOf, HINT_NAMES, hintOf, type Level, levelOf } from "../hints.ts";
import { hexNumber, inElements } from "../rules/hex.ts";
import { keyName } from "../rules/list-findings.ts";
import type { PointerBytes } from "../rules/lists.ts";
import { STATUS, type StatusName, statusText } from "../rules/status.ts";

export interface OpenClExplainedGpu extends ExplainedGpu {
  readonly units: number;
  /** What making the context gives. Null if the settings do not tell. */
  readonly status: StatusName | null;
  /** The level that the context asks for. Null if there is no context, or the device has no such hint. */
  readonly perfHint: Level | null;
  /** Null where the driver's default holds. */
  readonly priority: Level | null;
  /** Expected while no context of another level is busy. Null without a level or a clock table. */
  readonly clock: ClockRange | null;
}

export interface OpenClExplanation extends Explanation {
  readonly pointerBytes: PointerBytes;
  /** The list for `clCreateContext`, in hex. Null if a setting cannot be read. */
  readonly contextProperties: string | null;
  /** The list for `clCreateCommandQueueWithProperties`, in hex. Null without a queue hint. */
  readonly queueProperties: string | null;
  readonly gpus: readonly OpenClExplainedGpu[];
}

/** A longer list is junk, and the findings say why. */
const MOST_ENTRIES_SHOWN = 8;

const times = (ratio: number): number => Number(ratio.toFixed(1));

function clockFacts(device: OpenClDevice, level: Level): Fact[] {
  const range = clockRange(device, level);
  if (range === null) return [["Clock", "unknown: this device has no clock table"]];
  const table = rangeText(clockRange(device, "normal") as ClockRange);
  const top = clockRange(device, "high") as ClockRange;
  if (level === "normal") return [["Clock", `expected in ${table}, as the governor follows the load`]];
  if (level === "high") {
    const bins = top.lowestMhz < top.highestMhz ? ", by speed bin" : "";
    return [["Clock", `expected at ${rangeText(range)}${bins}: the top of ${table}, unless heat limits it`]];
  }
  const ratios = new Set([top.lowestMhz, top.highestMhz].map((mhz) => times(mhz / range.lowestMhz)));
  return [
    ["Clock", `expected at ${rangeText(range)}: the bottom of ${table}`],
    ["Speed", `a compute-bound kernel takes about ${[...ratios].join(" to ")} times as long as at high`],
  ];
}

function gpuFacts(device: OpenClDevice, { status, perfHint, priority }: OpenClExplainedGpu): Fact[] {
  if (status === null) return [["Context", "none: a setting cannot be read"]];
  if (status !== "CL_SUCCESS") return [["Context", `refused with ${statusText(STATUS[status])}`]];
  const facts: Fact[] =
    perfHint === null
      ? [["Level", "this device has no performance hint"]]
      : [["Level", perfHint], ...clockFacts(device, perfHint)];
  return priority === null ? facts : [...facts, ["Priority", `${priority}, fixed when the context is made`]];
}

function listFacts(list: ClList, hex: string, elementBytes: number): Fact[] {
  if (hex === "") return [["List", "null"]];
  const { entries } = judgeList(list, elementBytes, readHexDump(hex));
  const pairs = entries.slice(0, MOST_ENTRIES_SHOWN).map(({ key, value }) => {
    const hint = HINT_NAMES.find((name) => hintOf(name).key === Number(key));
    const level = hint && levelOf(hint, value);
    return `${keyName(key)} = ${hint && level ? constantOf(hint, level) : hexNumber(value)}`;
  });
  const shown = hex.slice(0, 2 * elementBytes * (2 * MOST_ENTRIES_SHOWN + 1));
  return [
    ...pairs.map((pair): Fact => ["Sets", pair]),
    [counted(hex.length / 2, "byte"), inElements(shown, elementBytes) + (shown === hex ? "" : " ...")],
  ];
}

/** A section for each kind of GPU and outcome, then the lists. */
export function describeExplanation(
  { gpus, pointerBytes, contextProperties, queueProperties }: OpenClExplanation,
  { devices }: ExplainRequest<OpenClDevice>,
): Section[] {
  const described = gpus.map((gpu) => {
    const device = devices[gpu.index] as OpenClDevice;
    const about = `${device.title ?? device.name}, ${counted(device.units, "CU")}`;
    return { index: gpu.index, about, facts: gpuFacts(device, gpu) };
  });
  const sections = groupAlike(described, ({ about, facts }) => [about, facts]).map((alike): Section => {
    const [{ about, facts }] = alike;
    return { title: `${namedGpus(alike)}: ${about}`, facts };
  });
  if (contextProperties !== null) {
    const title = `For clCreateContext in a ${8 * pointerBytes}-bit process`;
    sections.push({ title, facts: listFacts(ClList.Context, contextProperties, pointerBytes) });
  }
  if (queueProperties !== null) {
    const title = "For clCreateCommandQueueWithProperties";
    sections.push({ title, facts: listFacts(ClList.Queue, queueProperties, CL_QUEUE_ELEMENT_BYTES) });
  }
  if (gpus.some(({ clock }) => clock !== null)) {
    const basis = "inferred from Qualcomm's kernel driver and device trees, not measured";
    sections.push({ title: "Assumptions", facts: [["Clocks", basis]] });
  }
  return sections;
}
