// A queue's controls and a launch's `attrs`, as a plan or a person writes them.
import { checkFlag, checkMembers } from "../../../base/arguments.ts";
import { inputError } from "../../../base/errors.ts";
import { checkInteger } from "../../../base/limits.ts";
import { counted } from "../../../base/text.ts";
import type { Refuse } from "../../../driver/backend/driver.ts";
import type { Optional, QueueControls } from "../../../driver/backend/types.ts";
import { vectorLimit } from "../core.ts";
import type { Cores } from "../device.ts";
import type { AscendStreamControls } from "../plan/stream-controls.ts";
import { ATTR_NAMES, idOf, type KernelAttrs, LARGEST_U32 } from "../rules/attributes.ts";
import { CORE_NOUNS } from "../rules/families.ts";
import { packAttrs } from "../rules/pack.ts";

/** The defaults of a queue's launches. */
type Defaults = Omit<KernelAttrs, "timeoutUs"> & {
  /** It may be decimal text, as in a plan. */
  timeoutUs: bigint | number | string;
  barrier: boolean;
  clamp: boolean;
};

export type AscendQueueControls = Optional<
  Defaults & {
    /** Sets `cubeCores`, and `vectorCores` in proportion unless that is given. */
    units: number;
    cubeCores: number;
    vectorCores: number;
    /** Replaces all the default attributes, where one that stands by itself replaces only its own. */
    attrs: Optional<Defaults> | AscendStreamControls["attrs"];
    /** A plan's preview of its launches, which is not used. */
    kernels: AscendStreamControls["kernels"];
  }
>;

/** Null leaves a limit to the process. */
export interface Limits {
  readonly cubeCores: number | null;
  readonly vectorCores: number | null;
}

export interface LaunchSettings {
  readonly attrs: KernelAttrs;
  readonly barrier: boolean;
  readonly clamp: boolean;
}

export const NO_LIMITS: Limits = { cubeCores: null, vectorCores: null };
export const NO_SETTINGS: LaunchSettings = { attrs: {}, barrier: false, clamp: false };

const isChosenByPlan = (name: string): boolean => name === "engineType" || name === "blockDimOffset";
const settingNames = (): string[] => [
  ...ATTR_NAMES.filter((name) => !isChosenByPlan(name)),
  "barrier",
  "clamp",
];

/** `kernels` is a plan's preview of its launches. It is taken and not used, since each launch is planned when made. */
export const controlNames = (): string[] => [
  "units",
  "cubeCores",
  "vectorCores",
  "attrs",
  "kernels",
  ...settingNames(),
];

/** Two names of one attribute, and the two timeouts, replace each other. */
const slotOf = (name: string): number => idOf(name === "timeoutUs" ? "timeout" : name);

/** Lays attributes, `barrier` and `clamp` over `base`. Null takes an attribute away. */
export function settingsOver(base: LaunchSettings, given: unknown): LaunchSettings {
  checkMembers("attrs", given, settingNames(), (name) =>
    isChosenByPlan(name) ? " It is chosen when the launch is split." : "",
  );
  const { barrier = base.barrier, clamp = base.clamp, ...rest } = given as QueueControls;
  const own = Object.entries(rest).filter(([, value]) => value !== undefined);
  const slots = own.map(([name]) => slotOf(name));
  const kept = Object.entries(base.attrs).filter(([name]) => !slots.includes(slotOf(name)));
  const attrs = Object.fromEntries([...kept, ...own.filter(([, value]) => value !== null)]);
  // A plan is JSON, so it has this one as decimal text.
  if (typeof attrs.timeoutUs === "string" && /^\d{1,20}$/.test(attrs.timeoutUs))
    attrs.timeoutUs = BigInt(attrs.timeoutUs);
  packAttrs(attrs);
  return { attrs, barrier: checkFlag("barrier", barrier), clamp: checkFlag("clamp", clamp) };
}

/** The control `attrs` replaces all the queue's attributes, and one that stands by itself replaces only its own. */
export function defaultsAfter(base: LaunchSettings, controls: QueueControls): LaunchSettings {
  const { attrs, units, cubeCores, vectorCores, kernels, ...single } = controls;
  return settingsOver(attrs === undefined ? base : settingsOver({ ...base, attrs: {} }, attrs), single);
}

/** `units` limits the AI cores, and the vector cores in proportion unless `vectorCores` is given. */
export function limitsAfter(
  base: Limits,
  controls: QueueControls,
  device: Cores,
  hasLimits: boolean,
  refuse: Refuse,
): Limits {
  if (controls.units !== undefined && controls.cubeCores !== undefined) {
    throw inputError("invalid-argument", "units and cubeCores both limit the AI cores. Keep one of them.");
  }
  const read = (name: string, least: number, most: number, noun: string): number | undefined => {
    const value = controls[name];
    if (value === undefined) return undefined;
    const cores = checkInteger(name, value, least, LARGEST_U32);
    if (hasLimits && cores <= most) return cores;
    refuse(
      name,
      hasLimits ? `It has ${counted(most, noun)}, not ${cores}.` : "Its runtime has no limits for streams.",
    );
    return undefined;
  };
  const units = read("units", 1, device.units, CORE_NOUNS.aic);
  const share = units && vectorLimit(0, units, device.units, device.vectorCores);
  return {
    cubeCores: read("cubeCores", 1, device.units, CORE_NOUNS.aic) ?? units ?? base.cubeCores,
    vectorCores: read("vectorCores", 0, device.vectorCores, CORE_NOUNS.aiv) ?? share ?? base.vectorCores,
  };
}
