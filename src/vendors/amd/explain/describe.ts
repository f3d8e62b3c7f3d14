import { counted, listed, percent, plural } from "../../../base/text.ts";
import { groupAlike } from "../../../base/values.ts";
import type { ExplainedGpu, ExplainRequest, Explanation, Fact, Section } from "../../../driver/explainer.ts";
import { named, namedGpus } from "../../../driver/wording.ts";
import { withoutIdentity } from "../../../model/device.ts";
import { Mask } from "../../../model/mask.ts";
import type { AmdDevice } from "../device.ts";
import { bitPlaces, drawLayout, layOutMask } from "../rules/layout.ts";
import { GLOBAL_CU_MASK } from "../variables.ts";

/**
 * - `unmasked`: no mask applies to the GPU.
 * - `masked`: work stays on the mask's CUs.
 * - `unrestricted`: a mask reaches the driver, but some or all dies get no bit of it and run freely.
 * - `ignored`: the GPU's mask splits a WGP or is set under WSL, and work runs without it.
 * - `queue-fails`: HIP cannot create a queue.
 * - `crash`: the program does not get past start-up.
 */
export type AmdOutcome = "unmasked" | "masked" | "unrestricted" | "ignored" | "queue-fails" | "crash";

/** The figures are for a HIP queue, or for any other queue if the GPU is hidden from HIP. */
export interface AmdExplainedGpu extends ExplainedGpu {
  /** Its number before `ROCR_VISIBLE_DEVICES`. `index` is the one after, which `HSA_CU_MASK` uses. */
  readonly physicalIndex: number;
  /** HIP's device number; null if it is hidden from HIP. */
  readonly hipIndex: number | null;
  readonly units: number;
  /** What reaches the driver for a queue that HIP does not mask: OpenCL's, a profiler's, a plain HSA one. */
  readonly hsaMask: string | null;
  readonly outcome: AmdOutcome;
  /** Effective CUs with no mask. Fewer than `units` where engines are unequal. */
  readonly unmaskedUnits: number;
  /** The expected speed of a large compute-bound kernel, where 1 is that with no mask. */
  readonly speed: number;
  /** What HIP reports; null if HIP does not see the GPU, or crashes. */
  readonly multiProcessorCount: number | null;
}

export interface AmdExplanation extends Explanation {
  readonly gpus: readonly AmdExplainedGpu[];
  /** The release and system that were assumed. */
  readonly rocm: string;
  readonly os: "linux" | "windows" | "wsl";
  /** For each mask variable that is set, whose queues it reaches. Graphics is never among them. */
  readonly reaches: Readonly<Record<string, readonly string[]>>;
}

type Group = readonly [AmdExplainedGpu, ...AmdExplainedGpu[]];

/** Beyond this many effective CUs, measured speed on an MI300X stops being proportional. */
const PROPORTIONAL_CUS = 128;

const isMasked = ({ outcome }: AmdExplainedGpu): boolean =>
  outcome === "masked" || outcome === "unrestricted";

function maskInWords(hex: string | null): string {
  if (hex === null) return "none";
  const mask = Mask.parse(hex);
  if (mask.isEmpty()) return "all zeros";
  const inRanges = named("CU", mask);
  return inRanges.endsWith("...") ? `${hex} (${counted(mask.count(), "CU")})` : inRanges;
}

/** How else the GPUs are numbered, where that differs from the title. */
function otherNumbers(group: Group): Fact[] {
  const numbers = (noun: string, ids: readonly (number | null)[]) =>
    ids.some((id, place) => id !== group[place]?.index) && `${plural(noun, ids.length)} ${ids.join(",")}`;
  const names = [
    numbers(
      "physical GPU",
      group.map(({ physicalIndex }) => physicalIndex),
    ),
    group[0].hipIndex === null
      ? "hidden from HIP"
      : numbers(
          "HIP device",
          group.map(({ hipIndex }) => hipIndex),
        ),
  ].filter(Boolean);
  return names.length > 0 ? [["Numbering", names.join("; ")]] : [];
}

function results(gpu: AmdExplainedGpu): Fact[] {
  const { outcome, mask, units, reachedUnits, effectiveUnits, unmaskedUnits, speed } = gpu;
  if (outcome === "crash") return [["Outcome", "the program crashes at start-up"]];
  if (outcome === "queue-fails") return [["Outcome", "HIP cannot create a queue, so no work runs"]];
  const unequal = effectiveUnits < units ? ", because its engines differ in size" : "";
  return [
    ["Mask", outcome === "ignored" ? "none: the one that was asked for is dropped" : maskInWords(mask)],
    ["Reached", reachedUnits === units ? `all ${counted(units, "CU")}` : `${reachedUnits} of ${units} CUs`],
    [
      "Effective",
      counted(effectiveUnits, "CU") + (isMasked(gpu) ? `, against ${unmaskedUnits} with no mask` : unequal),
    ],
    ...(isMasked(gpu) ? [["Speed", `about ${percent(speed)} of unmasked`] as const] : []),
  ];
}

function gpuSection(group: Group, device: AmdDevice, hasGlobalMask: boolean): Section {
  const [gpu] = group;
  const { outcome, mask, hsaMask, multiProcessorCount } = gpu;
  const facts = [...otherNumbers(group), ...results(gpu)];
  if (hasGlobalMask && multiProcessorCount !== null)
    facts.push(["HIP reports", `multiProcessorCount ${multiProcessorCount}`]);
  if (hsaMask !== mask) facts.push(["Outside HIP", hsaMask === null ? "no mask" : maskInWords(hsaMask)]);
  const title = `${namedGpus(group)}: ${device.title ?? device.name}`;
  if (!isMasked(gpu) && outcome !== "ignored") return { title, facts };
  // A dropped mask leaves every CU as free as an empty one does.
  const drawn = outcome === "ignored" || mask === null ? Mask.empty : Mask.parse(mask);
  return { title, facts, chip: drawLayout(device, layOutMask(device, drawn)) };
}

function dependsOnHarvest({ mask }: AmdExplainedGpu, device: AmdDevice): boolean {
  const bits = Mask.parse(mask ?? "");
  return bitPlaces(device).some(({ bit, certain }) => !certain && bits.has(bit));
}

function speedAssumptions(gpus: readonly AmdExplainedGpu[], devices: readonly AmdDevice[]): Fact[] {
  const predicted = gpus
    .filter(isMasked)
    .map((gpu) => [gpu, devices[gpu.physicalIndex] as AmdDevice] as const);
  if (predicted.length === 0) return [];
  const facts: Fact[] = [["Kernel", "large, compute-bound and alone on the GPU"]];
  if (predicted.some(([gpu, device]) => dependsOnHarvest(gpu, device))) {
    facts.push(["Chip", "the worst for this mask: which CUs the factory disabled differs from chip to chip"]);
  }
  if (
    predicted.some(
      ([{ effectiveUnits, speed }, { dies }]) => dies > 1 && effectiveUnits > PROPORTIONAL_CUS && speed < 1,
    )
  ) {
    facts.push([
      "Scaling",
      `in proportion to CUs, though a real MI300X gains less than that beyond ${PROPORTIONAL_CUS}`,
    ]);
  }
  return facts;
}

function assumptions(
  { gpus, diagnostics, reaches, rocm, os }: AmdExplanation,
  devices: readonly AmdDevice[],
): Section {
  const mayHaveMore = devices.length === 1 && diagnostics.some(({ code }) => code === "gpu-out-of-range");
  const host = `${counted(devices.length, "GPU")}${mayHaveMore ? " (--gpus sets how many)" : ""}`;
  const scopes = Object.entries(reaches)
    .filter(([, queues]) => queues.length > 0)
    .map(
      ([variable, queues]) =>
        `${variable} reaches ${queues.length === 1 ? "only " : ""}${listed(queues)} queues`,
    );
  const facts: Fact[] = [
    ["Host", `${host}, ROCm ${rocm} on ${{ linux: "Linux", windows: "Windows", wsl: "WSL" }[os]}`],
  ];
  if (scopes.length > 0) facts.push(["Scope", `${scopes.join("; ")}; graphics is never masked`]);
  return { title: "Assumptions", facts: [...facts, ...speedAssumptions(gpus, devices)] };
}

/** A section for each kind of GPU and outcome, then what the figures assume. */
export function describeExplanation(
  explanation: AmdExplanation,
  { devices, settings }: ExplainRequest<AmdDevice>,
): Section[] {
  const groups = groupAlike(explanation.gpus, ({ index: _index, physicalIndex, hipIndex, ...result }) => [
    result,
    withoutIdentity(devices[physicalIndex] as AmdDevice),
    hipIndex === null,
  ]);
  const sections = groups.map((group) =>
    gpuSection(group, devices[group[0].physicalIndex] as AmdDevice, GLOBAL_CU_MASK in settings),
  );
  return [
    ...(sections.length > 0 ? sections : [{ title: "No GPU is visible", facts: [] }]),
    assumptions(explanation, devices),
  ];
}
