import { checkFlag, checkMembers } from "../../../base/arguments.ts";
import { inputError } from "../../../base/errors.ts";
import { checkInteger } from "../../../base/limits.ts";
import { isRecord } from "../../../base/validate.ts";
import { deepFreeze } from "../../../base/values.ts";
import type { Device } from "../../../model/device.ts";
import { type BlockSplit, MAX_ASCEND_CORES, MAX_BLOCK_DIM, splitInCore } from "../core.ts";
import type { Cores, KernelType } from "../device.ts";
import { ascendDevice } from "../devices.ts";
import { attrsToJson, idOf, type JsonAttrs, type KernelAttrs, type LaunchAttrs } from "./attributes.ts";
import { type Engine, engineOf, usesEngines } from "./families.ts";
import { packAttrs } from "./pack.ts";

/** How a kernel was built and how it is launched. */
export interface KernelSettings {
  /** `aicore` by default. */
  readonly kernelType?: KernelType;
  /** Whether its blocks wait for each other, as with `SyncAll`. */
  readonly barrier?: boolean;
  readonly attrs?: KernelAttrs;
}

export interface LaunchRequest extends KernelSettings {
  readonly blockDim: number;
}

/** `main` is the caller's stream, and the only one to synchronise. */
export type LaunchStream = "main" | "side";

export interface Launch<Attrs = LaunchAttrs> {
  readonly stream: LaunchStream;
  readonly engine: Engine;
  /** This launch's own share of the blocks. */
  readonly blockDim: number;
  /** If there are none, pass a null configuration. */
  readonly attrs: Attrs;
}

export type LaunchStep<Attrs = LaunchAttrs> =
  | ({ readonly action: "launch" } & Launch<Attrs>)
  | { readonly action: "record" | "wait"; readonly stream: LaunchStream; readonly event: "fork" | "join" };

export interface LaunchPlan<Attrs = LaunchAttrs> {
  /** One, or two of the same function with the same arguments. */
  readonly launches: readonly Launch<Attrs>[];
  /** Every call to make, in order. */
  readonly steps: readonly LaunchStep<Attrs>[];
}

export const isBlockDim = (blocks: number): boolean => blocks >= 1 && blocks <= MAX_BLOCK_DIM;

/** Divides a kernel's blocks between the AI Cores and the Vector Cores, as the vendor documents it. */
export function splitBlocks(
  blockDim: number,
  cores: { readonly aiCores: number; readonly vectorCores: number },
): BlockSplit {
  return splitInCore(
    checkInteger("blockDim", blockDim, 1, MAX_BLOCK_DIM),
    checkInteger("aiCores", cores?.aiCores, 1, MAX_ASCEND_CORES),
    checkInteger("vectorCores", cores?.vectorCores, 0, MAX_ASCEND_CORES),
  );
}

/** Bare figures, such as those of a slice, have no vendor. */
function coresFrom(device: string | Cores | Device): Cores {
  if (!isRecord(device) || "vendor" in device) return ascendDevice(device);
  return device as Cores;
}

function checkRequest(request: LaunchRequest): void {
  checkMembers("A launch", request, ["blockDim", "kernelType", "barrier", "attrs"], (member) =>
    idOf(member) === 0 ? "" : " It belongs in attrs.",
  );
  const { blockDim, barrier = false, attrs = {} } = request;
  checkInteger("blockDim", blockDim, 1, MAX_BLOCK_DIM);
  checkFlag("barrier", barrier);
  packAttrs(attrs);
  if (choosesEngine(attrs)) {
    throw inputError("invalid-argument", "Leave out engineType and blockDimOffset: the plan chooses them.");
  }
}

export const choosesEngine = ({ engineType, blockDimOffset }: LaunchAttrs | JsonAttrs): boolean =>
  engineType !== undefined || blockDimOffset !== undefined;

/** The plan that makes one or two launches. */
export function withSteps(main: Launch, side?: Launch): LaunchPlan {
  if (side === undefined) return { launches: [main], steps: [{ action: "launch", ...main }] };
  return {
    launches: [main, side],
    steps: [
      { action: "record", stream: "main", event: "fork" },
      { action: "wait", stream: "side", event: "fork" },
      { action: "launch", ...main },
      { action: "launch", ...side },
      { action: "record", stream: "side", event: "join" },
      { action: "wait", stream: "main", event: "join" },
    ],
  };
}

/** The calls that launch a kernel. Only a mix kernel without a barrier, on an Atlas inference product, is split. */
export function planLaunch(device: string | Cores | Device, request: LaunchRequest): LaunchPlan {
  checkRequest(request);
  const { family, units, vectorCores } = coresFrom(device);
  const { blockDim, kernelType = "aicore", barrier, attrs } = request;
  if (!usesEngines(family, kernelType)) {
    const engine = engineOf(family, kernelType);
    return deepFreeze(withSteps({ stream: "main", engine, blockDim, attrs: { ...attrs } }));
  }
  // A barrier cannot span the two engines.
  const { aic, aiv, offset } = splitBlocks(blockDim, {
    aiCores: units,
    vectorCores: barrier ? 0 : vectorCores,
  });
  const on = (engineType: 0 | 1, blockDimOffset: number): LaunchAttrs => ({
    ...attrs,
    engineType,
    blockDimOffset,
  });
  return deepFreeze(
    withSteps(
      { stream: "main", engine: "aic", blockDim: aic, attrs: on(0, 0) },
      aiv > 0 ? { stream: "side", engine: "aiv", blockDim: aiv, attrs: on(1, offset) } : undefined,
    ),
  );
}

export const launchToJson = <L extends Launch>(launch: L): Omit<L, "attrs"> & { attrs: JsonAttrs } => ({
  ...launch,
  attrs: attrsToJson(launch.attrs),
});
