// A launch as C that also compiles as C++. Each step of the plan is one call.
import { inputError } from "../../../base/errors.ts";
import { counted } from "../../../base/text.ts";
import { FAMILY_TITLES } from "../device.ts";
import type { AttrName, JsonAttrs } from "../rules/attributes.ts";
import { CORE_NOUNS, usesEngines } from "../rules/families.ts";
import { choosesEngine, type LaunchStep, type LaunchStream } from "../rules/launch.ts";
import type { AscendExplanation } from "./describe.ts";

const IDS: Readonly<Record<AttrName, string>> = {
  schemMode: "SCHEM_MODE",
  localMemorySize: "LOCAL_MEMORY_SIZE",
  dynUBufSize: "DYN_UBUF_SIZE",
  engineType: "ENGINE_TYPE",
  blockDimOffset: "BLOCKDIM_OFFSET",
  isBlockTaskPrefetch: "BLOCK_TASK_PREFETCH",
  isDataDump: "DATA_DUMP",
  timeout: "TIMEOUT",
  timeoutUs: "TIMEOUT_US",
};

const STREAMS: Readonly<Record<LaunchStream, string>> = { main: "stream", side: "split->side" };

const SPLIT = `
/* The second stream, and the events that tie it to yours. Make one set for each of your streams, and keep it. */
typedef struct {
  aclrtStream side;
  aclrtEvent fork, join;
} EngineSplit;

/* Synchronise your stream first. */
void destroy_split(EngineSplit *split) {
  if (split->join) aclrtDestroyEvent(split->join);
  if (split->fork) aclrtDestroyEvent(split->fork);
  if (split->side) aclrtDestroyStream(split->side);
  memset(split, 0, sizeof *split);
}

aclError create_split(EngineSplit *split) {
  memset(split, 0, sizeof *split);
  aclError status = aclrtCreateStreamWithConfig(&split->side, 0, ACL_STREAM_FAST_LAUNCH | ACL_STREAM_FAST_SYNC);
  if (!status) status = aclrtCreateEventExWithFlag(&split->fork, ACL_EVENT_SYNC);
  if (!status) status = aclrtCreateEventExWithFlag(&split->join, ACL_EVENT_SYNC);
  if (status) destroy_split(split);
  return status;
}
`;

function assignments(name: AttrName, value: number | string): string[] {
  if (name === "engineType") return [`engineType = ACL_RT_ENGINE_TYPE_${value ? "AIV" : "AIC"}`];
  if (name !== "timeoutUs") return [`${name} = ${value}`];
  const us = BigInt(value);
  return [`timeoutUs.timeoutLow = ${BigInt.asUintN(32, us)}u`, `timeoutUs.timeoutHigh = ${us >> 32n}u`];
}

/** An initialiser would leave the union's other bytes unspecified, and the reserved ones must be 0. */
function configuration(stream: LaunchStream, attrs: JsonAttrs): string[] {
  const entries = Object.entries(attrs) as [AttrName, number | string][];
  const array = `${stream}_attrs`;
  if (entries.length === 0) return [];
  return [
    `aclrtLaunchKernelAttr ${array}[${entries.length}];`,
    `memset(${array}, 0, sizeof ${array});`,
    ...entries.flatMap(([name, value], index) => [
      `${array}[${index}].id = ACL_RT_LAUNCH_KERNEL_ATTR_${IDS[name]};`,
      ...assignments(name, value).map((assignment) => `${array}[${index}].value.${assignment};`),
    ]),
    `aclrtLaunchKernelCfg ${stream}_config = {${array}, ${entries.length}};`,
    "",
  ];
}

function launchCall(stream: LaunchStream, blocks: number | string, attrs: JsonAttrs): string {
  const config = Object.keys(attrs).length > 0 ? `&${stream}_config` : "NULL";
  return `aclrtLaunchKernelWithHostArgs(kernel, ${blocks}, ${STREAMS[stream]}, ${config}, args, size, NULL, 0)`;
}

function callOf(step: LaunchStep<JsonAttrs>): string {
  if (step.action === "launch") return launchCall(step.stream, step.blockDim, step.attrs);
  const [stream, event] = [STREAMS[step.stream], `split->${step.event}`];
  return step.action === "record"
    ? `aclrtRecordEvent(${event}, ${stream})`
    : `aclrtStreamWaitEvent(${stream}, ${event})`;
}

/** For the first visible device. Without `blockDim`, the count of blocks is a parameter. */
export function launchCode({ gpus: [gpu], attrs }: AscendExplanation): string {
  if (gpu === undefined || attrs === null) throw inputError("no-code", "These settings launch on no device.");
  const { family, kernelType, launches, steps, units, vectorCores } = gpu;
  const isOpen = launches.length === 0;
  if (isOpen && usesEngines(family, kernelType) && !choosesEngine(attrs))
    throw inputError("no-code", "How a mix kernel is split depends on its blocks. Add blockDim.");
  const isSplit = launches.length > 1;
  const shares = launches.map(({ engine, blockDim, attrs }) => {
    const first = isSplit ? ` from block ${attrs.blockDimOffset}` : "";
    return `/* ${counted(blockDim, "block")}${first} on the ${CORE_NOUNS[engine]}s. */`;
  });
  const configurations = isOpen
    ? configuration("main", attrs)
    : launches.flatMap(({ stream, attrs }, index) => [shares[index], ...configuration(stream, attrs)]);
  const [first, ...later] = isOpen ? [launchCall("main", "blocks", attrs)] : steps.map(callOf);
  const calls = isSplit
    ? [
        `aclError status = ${first};`,
        ...later.map((call) => `if (!status) status = ${call};`),
        "return status;",
      ]
    : [`return ${first};`];
  const last = isOpen ? ", uint32_t blocks" : isSplit ? ", const EngineSplit *split" : "";
  return `/* For ${kernelType} kernels on ${FAMILY_TITLES[family]} products with ${counted(units, "AI core")} and ${counted(vectorCores, "vector core")}.
   It needs CANN ${"dynUBufSize" in attrs ? "9.0" : "8.5"} or later. */
#include <string.h>

#include "acl/acl.h"
${isSplit ? SPLIT : ""}
/* args holds the kernel's arguments, in host memory. To wait for ${isSplit ? "both halves" : "the kernel"}, synchronise stream. */
aclError launch_kernel(aclrtFuncHandle kernel, void *args, size_t size, aclrtStream stream${last}) {
${[...configurations, ...calls].map((line) => line && `  ${line}`).join("\n")}
}
`;
}
