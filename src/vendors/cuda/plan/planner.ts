import { type Diagnostic, info, warning } from "../../../base/diagnostic.ts";
import { inOneStep, type Steps } from "../../../base/steps.ts";
import { listed, namesOf, quote } from "../../../base/text.ts";
import { groupAlike } from "../../../base/values.ts";
import { groupModel } from "../../../core/plan.ts";
import type { Planner } from "../../../driver/planner.ts";
import type { ControlValues, Priority } from "../../../model/control.ts";
import { type Mask, wordsOf } from "../../../model/mask.ts";
import type { CheckedTenant } from "../../../model/scenario.ts";
import { joinSlices, type Slice } from "../../../model/slice.ts";
import type { PlacedTenant } from "../../../model/tenant.ts";
import { SMS_PER_PAIR } from "../core.ts";
import { type CudaDevice, hasClusters } from "../device.ts";
import { percentageOn } from "../rules/percentage.ts";
import { processFindings } from "../rules/sharing.ts";
import { checkMask, describeSplit, drawSplit, smallestSplit, wholeParts } from "../rules/split.ts";
import { PERCENTAGE } from "../variables.ts";
import { environmentOf, percentageOf, smsOf } from "./environment.ts";
import {
  type CudaStreamControls,
  controlsOf,
  describeControls,
  needsCalls,
  summariseControls,
} from "./stream-controls.ts";

type Tenant = PlacedTenant<CudaDevice>;

interface Situation {
  readonly devices: readonly CudaDevice[];
  /** None if the request was refused. */
  readonly tenants: readonly Tenant[];
  readonly fine: boolean;
  /** Whether the scenario says that a daemon runs. */
  readonly mps: boolean;
}

const isConfined = ({ mask }: Slice): boolean => mask !== null;
const sharesGpu = (a: Tenant, b: Tenant): boolean =>
  a.slices.some(({ gpu }) => b.slices.some((other) => other.gpu === gpu));

function splitFindings({ tenants, fine }: Situation): Diagnostic[] {
  const devices = [
    ...new Set(tenants.flatMap(({ slices }) => slices.filter(isConfined).map(({ device }) => device))),
  ];
  if (devices.length === 0) return [];
  const splits = listed(
    [...new Set(devices.map((device) => describeSplit(smallestSplit(device, fine))))],
    "or",
  );
  // Clustering costs even the measured H100 a group, so plain division is likely to be too hopeful.
  const isGuess =
    !fine && devices.some((device) => hasClusters(device) && device.smallestGroups === undefined);
  const doubt = isGuess
    ? "No split of this GPU is on record, and it may give fewer groups."
    : "Cards of one model can differ.";
  return [
    info(
      "one-split",
      "Split each GPU once and join each tenant's groups (--format streams): separate splits overlap. " +
        "A slice is cooperative, and divides neither memory nor bandwidth.",
    ),
    (isGuess ? warning : info)(
      "driver-decides",
      `Only the driver can confirm the split into ${splits}. ${doubt}`,
    ),
  ];
}

/** On an H200, the remainder alone cannot run the thread-block clusters that cuBLAS and cuDNN launch. */
export function isRemainderOnly(device: CudaDevice, mask: Mask | null, fine = false): boolean {
  const { groups, remainder } = controlsOf(device, mask, fine);
  return hasClusters(device) && remainder && groups.length === 0;
}

export const remainderOnly = (holder: string): Diagnostic =>
  warning(
    "remainder-only",
    `Only the SMs that are in no group go to ${holder}. Programs that use cuBLAS or cuDNN may fail there, since thread-block clusters cannot launch. Make room for a group.`,
  );

function remainderFindings({ tenants, fine }: Situation): Diagnostic[] {
  const owners = tenants.filter(({ slices }) =>
    slices.some(({ device, mask }) => controlsOf(device, mask, fine).remainder),
  );
  if (owners.length === 0) return [];
  const message = `The remainder goes to ${namesOf(owners)}. NVIDIA promises less of its features and speed than of a group's.`;
  const alone = owners.filter(({ slices }) =>
    slices.some(({ device, mask }) => isRemainderOnly(device, mask, fine)),
  );
  return [...(alone.length > 0 ? [remainderOnly(namesOf(alone))] : []), info("uses-remainder", message)];
}

/** Whether pairs of SMs could come nearer to what it asked for. */
function wasRounded({ askedUnits, slices }: Tenant): boolean {
  if (askedUnits === null) return false;
  return slices.some(({ mask }) => {
    const surplus = (mask?.count() ?? askedUnits) - askedUnits;
    return surplus < 0 || surplus >= SMS_PER_PAIR;
  });
}

function granularityFindings({ devices, tenants, fine }: Situation): Diagnostic[] {
  const cost = `gives up co-scheduling${devices.some(hasClusters) ? ", and with it large thread-block clusters" : " and the features that need it"}`;
  if (fine) return [info("fine-granularity", `Granularity fine ${cost}.`)];
  const step = Math.max(...devices.map(({ minPartition }) => minPartition));
  if (step === SMS_PER_PAIR || (tenants.length > 0 && !tenants.some(wasRounded))) return [];
  const message = `With granularity fine (--granularity fine), groups have ${SMS_PER_PAIR} SMs and not ${step}. That ${cost}.`;
  return [info("finer-granularity", message)];
}

function mpsFindings({ devices, tenants, mps }: Situation): Diagnostic[] {
  const processes = devices.map(() => new Set<string>());
  for (const { process, slices } of tenants) for (const { gpu } of slices) processes[gpu]?.add(process);
  const isShared = processes.some(({ size }) => size > 1);
  const hasLimit = (tenant: Tenant) => tenant.slices.some(isConfined);
  const ceiling = "is a ceiling, and reserves nothing";
  if (!isShared && !mps) {
    const message = `The percentages are for separate processes, and need a running MPS daemon: start one with "nvidia-cuda-mps-control -d". Each ${ceiling}.`;
    return tenants.some(hasLimit) ? [info("needs-mps", message, { variable: PERCENTAGE })] : [];
  }
  const turns =
    "Without a running MPS daemon (nvidia-cuda-mps-control -d), processes take turns on the whole GPU: " +
    'neither percentages nor green contexts help, and nothing reports it. Add "mps: true" if a daemon will run.';
  const sharing = `A percentage ${ceiling}: two processes may still share an SM.`;
  return [
    ...(mps ? [] : [warning("needs-mps", turns)]),
    ...(tenants.some(hasLimit)
      ? [info("percentage-reserves-nothing", sharing, { variable: PERCENTAGE })]
      : []),
  ];
}

/** Where one process's percentage gives more than its slices. It has a minimum, and holds for all the GPUs. */
function excessOf(members: readonly Tenant[], fine: boolean): { gpu: number; words: string }[] {
  const slices = joinSlices(members.flatMap((member) => member.slices));
  const percentage = percentageOf(slices, fine);
  return slices.flatMap((slice) => {
    const planned = smsOf(slice, fine);
    const { sms } = percentageOn(slice.device, String(percentage ?? 100));
    if (sms <= planned || planned === 0) return [];
    const words =
      `use ${sms} SMs here, not ${planned}: a percentage holds for all of a process's GPUs, ` +
      `and gives at least ${slice.device.alignment} SMs.`;
    return [{ gpu: slice.gpu, words }];
  });
}

function excessFindings({ tenants, fine }: Situation): Diagnostic[] {
  const code = "percentage-exceeds-slice";
  const named = tenants.filter(({ process }) => process !== "");
  const ofProcesses = groupAlike(named, ({ process }) => process).flatMap((members) =>
    excessOf(members, fine).map(({ gpu, words }) =>
      warning(code, `MPS lets process ${quote(members[0].process)} ${words}`, { gpu }),
    ),
  );
  // The others are streams, and meet the percentage only if their variables are used.
  const streams = tenants
    .filter(({ process }) => process === "")
    .flatMap((tenant) => excessOf([tenant], fine).map((excess) => ({ ...excess, name: tenant.name })));
  const ofStreams = groupAlike(streams, ({ gpu, words }) => [gpu, words]).map((group) => {
    const [{ gpu, words }] = group;
    const message = `In a process of its own, MPS lets ${group.length > 1 ? "each of " : ""}${namesOf(group)} ${words}`;
    return info(code, message, { gpu, variable: PERCENTAGE });
  });
  return [...ofProcesses, ...ofStreams];
}

function priorityFindings({ tenants }: Situation): Diagnostic[] {
  const at = (level: string) => tenants.filter(({ controls }) => (controls.priority ?? "normal") === level);
  const normal = at("normal");
  const low = at("low").filter((tenant) => normal.some((other) => sharesGpu(tenant, other)));
  if (low[0] === undefined) return [];
  const message = `CUDA's normal priority is also its lowest, so low changes nothing for ${namesOf(low)}. Give the others priority high.`;
  return [warning("no-low-priority", message, { path: `${low[0].path}.priority` })];
}

const MANY_SLICES = 256;

function* review(situation: Situation): Steps<Diagnostic[]> {
  const reviewers = [
    excessFindings,
    priorityFindings,
    splitFindings,
    remainderFindings,
    granularityFindings,
    mpsFindings,
    ({ devices, tenants }: Situation) => processFindings(devices, tenants),
  ];
  const findings: Diagnostic[] = [];
  for (const find of reviewers) {
    findings.push(...find(situation));
    if (situation.tenants.length * situation.devices.length > MANY_SLICES) yield 0;
  }
  return findings.toSorted((a, b) => Number(a.severity === "info") - Number(b.severity === "info"));
}

/** One process has no use for a daemon, so with `mps`, tenants are processes unless some share a named one. */
function isForMps({ granularity, mps }: ControlValues, tenants: readonly CheckedTenant[]): boolean {
  const named = tenants.flatMap(({ process }) => process || []);
  return mps === true && granularity === undefined && new Set(named).size === named.length;
}

/** Its masks count logical SMs: those of the split's group 0 first, and those of its remainder last. */
export function cudaPlanner(
  controls: ControlValues,
  written: readonly CheckedTenant[] = [],
): Planner<CudaDevice, CudaStreamControls> {
  const givesCeilings = isForMps(controls, written);
  // A percentage comes to any number of pairs.
  const fine = givesCeilings || controls.granularity === "fine";
  const splitOf = (device: CudaDevice) => smallestSplit(device, fine);
  return {
    isDivisible: true,
    needsCeilings: fine,
    leastUnits: ({ alignment }) => (givesCeilings ? alignment : 0),
    model(device, taken) {
      const split = splitOf(device);
      return groupModel(split, wordsOf(taken), hasClusters(device) && split.remainder > 0);
    },
    capacity: ({ units }) => units,
    masks: {
      weigh: (device, mask) => ({
        effectiveUnits: wholeParts(splitOf(device), mask).count(),
        diagnostics: checkMask(device, splitOf(device), mask),
      }),
      draw: (device) => drawSplit(splitOf(device)),
    },
    environment: (slices, devices) => environmentOf(slices, devices, fine),
    streamControls: ({ device, mask }, { controls }) =>
      inOneStep(controlsOf(device, mask, fine, controls.priority as Priority | undefined)),
    describeControls,
    summariseControls,
    needsCalls,
    review: (devices, tenants) => review({ devices, tenants, fine, mps: controls.mps === true }),
  };
}
