import { counted } from "../../../base/text.ts";
import { groupAlike } from "../../../base/values.ts";
import type { ExplainedGpu, ExplainRequest, Explanation, Fact, Section } from "../../../driver/explainer.ts";
import { Mask } from "../../../model/mask.ts";
import { ATTR_BYTES } from "../core.ts";
import { type AscendDevice, FAMILY_TITLES, type Family, type KernelType } from "../device.ts";
import { type AttrName, attrsToText, type JsonAttrs } from "../rules/attributes.ts";
import { CORE_NOUNS, prefetchNoOps, type Support } from "../rules/families.ts";
import type { LaunchPlan, LaunchStep } from "../rules/launch.ts";
import { durationText, type EffectiveTimeout } from "../rules/timeout.ts";

/**
 * `reachedUnits` counts the AI cores that the kernel's blocks occupy, or all of them if `blockDim` is not given.
 * `effectiveUnits` is the same, and `mask` is null.
 */
export interface AscendExplainedGpu extends ExplainedGpu, LaunchPlan<JsonAttrs> {
  /** Its number on the host, before `ASCEND_RT_VISIBLE_DEVICES`. */
  readonly physicalIndex: number;
  readonly family: Family;
  readonly units: number;
  readonly vectorCores: number;
  readonly kernelType: KernelType;
  /** For each attribute that was given. */
  readonly support: Readonly<Partial<Record<AttrName, Support>>>;
  /** Null if a setting is faulty. */
  readonly timeout: EffectiveTimeout | null;
}

export interface AscendExplanation extends Explanation {
  /** What was given, by name or as a dump; null if a setting is faulty. */
  readonly attrs: JsonAttrs | null;
  /** Those attributes as records, in hex. */
  readonly bytes: string | null;
  readonly gpus: readonly AscendExplainedGpu[];
}

function meaningOf(name: AttrName, value: number, { family, kernelType }: AscendExplainedGpu): string {
  switch (name) {
    case "schemMode":
      return value ? "batch, starts once all its cores are idle" : "common, starts once any core is idle";
    case "localMemorySize":
    case "dynUBufSize":
      return "bytes of a vector core's unified buffer";
    case "engineType":
      return value ? "on the vector cores" : "on the AI cores";
    case "blockDimOffset":
      return "the index of the first block";
    case "isBlockTaskPrefetch":
      return value
        ? `no prefetch, by ${prefetchNoOps(family, kernelType)} empty tasks ahead of it`
        : "may be prefetched";
    case "isDataDump":
      return value ? "dump on" : "dump off";
    case "timeout":
      return value ? durationText(value * 1e6) : "for ever";
    case "timeoutUs":
      return value ? durationText(value) : "for ever";
  }
}

function timeoutText({ outcome, us, ticks }: EffectiveTimeout): string {
  if (outcome === "forever") return "none";
  if (us === null) return "the process's own, or the default for AI CPU kernels";
  if (ticks !== null) return `${durationText(us)} (${counted(ticks, "tick")})`;
  return `${durationText(us)}, ${outcome === "as-asked" ? "as asked" : "unless the process sets its own"}`;
}

function stepText(step: LaunchStep<JsonAttrs>): string {
  if (step.action !== "launch")
    return `${step.action === "wait" ? "wait for" : "record"} the ${step.event} event`;
  const attrs = attrsToText(step.attrs);
  return `launch ${counted(step.blockDim, "block")} on the ${CORE_NOUNS[step.engine]}s${attrs && ` with ${attrs}`}`;
}

function deviceFacts(gpu: AscendExplainedGpu, attrs: JsonAttrs | null): Fact[] {
  const { family, units, vectorCores, kernelType, support, timeout, steps } = gpu;
  const attributes = (Object.entries(attrs ?? {}) as [AttrName, number | string][]).map(
    ([name, value]): Fact => {
      const effect =
        support[name] === "supported"
          ? meaningOf(name, Number(value), gpu)
          : support[name]?.replace("-", " ");
      return [name, `${value}: ${effect}`];
    },
  );
  const calls = steps.map(
    (step, index): Fact =>
      steps.length === 1
        ? ["Call", stepText(step)]
        : [`Call ${index + 1}`, `${step.stream} stream: ${stepText(step)}`],
  );
  return [
    [
      "Product",
      `${FAMILY_TITLES[family]}, ${counted(units, "AI core")} and ${counted(vectorCores, "vector core")}`,
    ],
    ["Kernel type", kernelType],
    ...attributes,
    timeout === null
      ? ["Launch", "none, because a setting is faulty"]
      : ["Real timeout", timeoutText(timeout)],
    ...calls,
  ];
}

function recordsSection({ attrs, bytes }: AscendExplanation): Section[] {
  if (attrs === null || !bytes) return [];
  const digits = 2 * ATTR_BYTES;
  const facts = Object.keys(attrs).map(
    (name, index): Fact => [
      name,
      bytes.slice(index * digits, (index + 1) * digits).replace(/.{8}(?!$)/g, "$& "),
    ],
  );
  return [{ title: "As aclrtLaunchKernelAttr records", facts }];
}

export function describeExplanation(
  explanation: AscendExplanation,
  { devices }: ExplainRequest<AscendDevice>,
): Section[] {
  const described = explanation.gpus.map((gpu) => ({
    gpu,
    name: devices[gpu.physicalIndex]?.title ?? gpu.device,
    facts: deviceFacts(gpu, explanation.attrs),
  }));
  const sections = groupAlike(described, ({ name, facts }) => [name, facts]).map((alike): Section => {
    const [{ name, facts }] = alike;
    const numbers = (member: "index" | "physicalIndex") =>
      Mask.fromIndexes(alike.map(({ gpu }) => gpu[member])).toRanges();
    const onHost =
      numbers("index") === numbers("physicalIndex") ? "" : ` (${numbers("physicalIndex")} on the host)`;
    return {
      title: `${alike.length > 1 ? "Devices" : "Device"} ${numbers("index")}${onHost}: ${name}`,
      facts,
    };
  });
  return [...sections, ...recordsSection(explanation)];
}
