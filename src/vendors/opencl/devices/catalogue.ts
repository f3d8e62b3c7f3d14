import { deepFreeze, once } from "../../../base/values.ts";
import type { CatalogueEntry } from "../../../model/device.ts";
import { type ClockStep, clockRange, type OpenClDevice, rangeText, supportsHint } from "../device.ts";

interface Model {
  readonly model: string;
  /** Chips that have it. */
  readonly aliases: readonly string[];
  readonly units: number;
  readonly unitsFrom: keyof typeof UNITS_FROM;
  /** Steps of every speed bin, then those of only some. */
  readonly mhz?: readonly number[];
  readonly binnedMhz?: readonly number[];
  /** In the order of the steps. The list may stop short. */
  readonly corners?: readonly number[];
  readonly memoryVotes?: readonly number[];
  readonly deviceTree?: string;
  /** Whether both Qualcomm hints were seen in its extension list, or are assumed from its siblings. */
  readonly hints: "seen" | "assumed" | "unknown";
}

const UNITS_FROM = {
  dump: "a published device query",
  litert: "LiteRT's gpu_info.cc",
  hearsay: "second-hand reports",
} as const;

const MODELS: readonly Model[] = [
  {
    model: "630",
    aliases: ["sdm845"],
    units: 2,
    unitsFrom: "litert",
    hints: "assumed",
    deviceTree: "Linux's sdm845.dtsi",
    mhz: [257, 342, 414, 520, 596, 675, 710],
    corners: [64, 128, 192, 256, 320, 384, 416],
    memoryVotes: [1.65, 2.72, 4.07, 6.22, 6.22, 7.22, 7.22],
  },
  {
    model: "640",
    aliases: ["sm8150"],
    units: 2,
    unitsFrom: "dump",
    hints: "assumed",
    deviceTree: "Linux's sm8150.dtsi",
    mhz: [257, 345, 427, 499.2, 585],
    binnedMhz: [675],
    corners: [64, 128, 192, 224, 256, 320],
  },
  {
    model: "650",
    aliases: ["sm8250"],
    units: 3,
    unitsFrom: "dump",
    hints: "seen",
    deviceTree: "Linux's sm8250.dtsi",
    mhz: [305, 400, 441.6, 490, 525],
    binnedMhz: [587, 670],
    corners: [64, 128, 144, 192, 224, 256, 320],
  },
  {
    model: "660",
    aliases: ["sm8350"],
    units: 3,
    unitsFrom: "litert",
    hints: "assumed",
    deviceTree: "Linux's sm8350.dtsi",
    mhz: [315, 379, 443, 491, 540, 608, 676, 738, 778, 840],
    corners: [64, 80, 128, 144, 192, 224, 256, 320, 384, 416],
  },
  {
    model: "730",
    aliases: ["sm8450"],
    units: 4,
    unitsFrom: "dump",
    hints: "seen",
    deviceTree: "Linux's sm8450.dtsi",
    mhz: [220, 285, 317, 350, 421, 492, 545, 599, 640, 734, 791, 818],
    corners: [56, 56, 64, 64, 80, 128, 144, 192, 224, 256, 320, 384],
  },
  {
    model: "740",
    aliases: ["sm8550"],
    units: 6,
    unitsFrom: "litert",
    hints: "seen",
    deviceTree: "Linux's sm8550.dtsi",
    mhz: [220, 295, 348, 401, 475, 550, 615, 680],
    corners: [52, 56, 60, 64, 80, 128, 144, 192],
    memoryVotes: [2.14, 6.07, 6.07, 6.07, 6.07, 10.69, 12.45, 16.5],
  },
  {
    model: "750",
    aliases: ["sm8650"],
    units: 6,
    unitsFrom: "litert",
    hints: "seen",
    deviceTree: "Linux's sm8650.dtsi, with 903 MHz from Qualcomm's pineapple-v2 tree",
    mhz: [231, 310, 366, 422, 500, 578, 629, 680, 720, 770, 834, 903],
    corners: [52, 56, 60, 64, 80, 128, 144, 192, 224, 256, 320],
    memoryVotes: [2.14, 2.14, 6.07, 8.17, 8.17, 8.17, 10.69, 12.45, 12.45, 12.45, 14.4],
  },
  {
    model: "830",
    aliases: ["sm8750"],
    units: 12,
    unitsFrom: "hearsay",
    hints: "assumed",
    deviceTree: "Qualcomm's sun-v2-gpu-pwrlevels.dtsi",
    mhz: [160, 222, 342, 389, 443, 525, 607, 660, 734, 832, 900],
    binnedMhz: [967, 1050, 1100, 1150, 1200],
  },
  { model: "X1-45", aliases: [], units: 3, unitsFrom: "dump", hints: "unknown" },
  {
    model: "X1-85",
    aliases: [],
    units: 6,
    unitsFrom: "hearsay",
    hints: "unknown",
    deviceTree: "Linux's hamoa.dtsi",
    mhz: [300, 390, 550, 687],
    binnedMhz: [744, 800, 925, 1000, 1100, 1175, 1250, 1375, 1500],
  },
];

function stepsOf({ mhz = [], binnedMhz = [], corners = [], memoryVotes = [] }: Model): ClockStep[] {
  return [...mhz, ...binnedMhz].map((step, index) => ({
    mhz: step,
    ...(index < corners.length && { corner: corners[index] }),
    ...(index < memoryVotes.length && { memoryVote: memoryVotes[index] }),
    ...(index >= mhz.length && { binned: true }),
  }));
}

/** The name and title of an Adreno model such as `740` or `X1-85`. */
export function adrenoNames(model: string): { readonly name: string; readonly title: string } {
  return { name: `adreno-${model.toLowerCase()}`, title: `Qualcomm Adreno ${model.toUpperCase()}` };
}

/** "220-680 MHz, perfHint". */
export function summarise(device: OpenClDevice): string {
  const range = clockRange(device, "normal");
  const hint = supportsHint(device, "perfHint");
  const parts = [
    range === null ? "no clock table" : rangeText(range),
    hint === undefined ? "hints unknown" : `${hint ? "" : "no "}perfHint`,
  ];
  return (device.partitions?.length ? [...parts, "sub-devices"] : parts).join(", ");
}

function entryOf(model: Model): CatalogueEntry<OpenClDevice> {
  const { aliases, units, unitsFrom, hints, deviceTree } = model;
  const device: OpenClDevice = {
    vendor: "opencl",
    ...adrenoNames(model.model),
    units,
    type: "gpu",
    family: "adreno",
    ...(hints !== "unknown" && { hints: ["perfHint", "priority"] as const }),
    partitions: [],
    ...(deviceTree !== undefined && { clocks: stepsOf(model) }),
  };
  const sources = [
    `CUs: ${UNITS_FROM[unitsFrom]}.`,
    deviceTree && `Clocks: ${deviceTree}.`,
    hints === "seen" && "Hints: a published extension list.",
  ];
  const unverified = [
    ...(unitsFrom === "hearsay" ? ["units"] : []),
    ...(hints === "assumed" ? ["hints"] : []),
    // Only the 650's answer to this query is published. No Adreno is known to give another.
    ...(model.model === "650" ? [] : ["partitions"]),
  ];
  return {
    device,
    aliases,
    summary: summarise(device),
    source: sources.filter(Boolean).join(" "),
    unverified,
  };
}

export const openclCatalogue = /* @__PURE__ */ once(() => deepFreeze(MODELS.map(entryOf)));
