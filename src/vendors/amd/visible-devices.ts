import { type Diagnostic, error, info, warning } from "../../base/diagnostic.ts";
import { counted, quote } from "../../base/text.ts";
import { findExpression, tooLongError } from "../../driver/settings/value.ts";
import { idsUpTo, named } from "../../driver/wording.ts";
import { Mask } from "../../model/mask.ts";
import { type Finding, type ListDialect, scanDeviceList, VisibleFinding } from "./core/variables.ts";
import type { AmdDevice } from "./device.ts";
import { diagnose } from "./rules/findings.ts";
import { intendedIds, tidy } from "./rules/intent.ts";
import type { Runtime } from "./rules/runtime.ts";
import { CUDA_DEVICES, HIP_DEVICES, OPENCL_DEVICES, ROCR_DEVICES, type Settings } from "./variables.ts";

// Puts into words what the core finds wrong with a list of visible GPUs.

function malformed(typed: string, dialect: ListDialect): string {
  if (dialect === "hip-without-uuids" && typed.startsWith("GPU-"))
    return "is a UUID, which HIP takes only from ROCm 6.2 on";
  if (/\d-\d/.test(typed)) return "is not a GPU index, and there are no ranges here";
  return dialect === "rocr"
    ? "is not a GPU index or a UUID"
    : "is not a plain decimal index, without spaces, signs or leading zeros";
}

function listFinding(
  finding: Finding<VisibleFinding>,
  text: string,
  gpus: number,
  dialect: ListDialect,
  kept: number,
): Diagnostic {
  const { kind, span, value } = finding;
  const typed = text.slice(span.start, span.end);
  const token = quote(typed);
  const ends = `The list silently ends there, and leaves ${kept === 0 ? "no GPU" : counted(kept, "GPU")} visible.`;
  switch (kind) {
    case VisibleFinding.Misread:
      return error(
        "misread-index",
        `${token} is read as a 32-bit C number, octal after a leading 0, and means GPU ${value}.`,
      );
    case VisibleFinding.SkippedRepeat:
      return error(
        "repeated-gpu",
        `GPU ${value} is already in the list, so this entry is skipped and takes no number.`,
      );
    case VisibleFinding.AssumedUuid:
      return warning(
        "unknown-uuid",
        `The device description has no UUIDs, so ${token} is taken to be GPU ${value}. Import the real host to check it.`,
      );
    case VisibleFinding.Malformed:
      return error("bad-id", `${token} ${malformed(typed, dialect)}. ${ends}`);
    case VisibleFinding.OutOfRange: {
      const choice =
        dialect === "rocr" ? "the host has" : `counting from 0 after any ${ROCR_DEVICES}, the runtime sees`;
      return error("gpu-out-of-range", `${token} names no GPU: ${choice} ${idsUpTo("GPU", gpus)}. ${ends}`);
    }
    case VisibleFinding.Repeated:
      return error("repeated-gpu", `${token} repeats a GPU. ${ends}`);
    case VisibleFinding.UnmatchedUuid:
      return error("unmatched-uuid", `${token} is not the start of any GPU's UUID. ${ends}`);
    case VisibleFinding.AmbiguousUuid:
      return error(
        "ambiguous-uuid",
        `${token} fits several GPUs, as a card's UUID fits all its partitions. ${ends}`,
      );
    case VisibleFinding.Surplus:
      return error(
        "gpu-out-of-range",
        `The host has ${counted(gpus, "GPU")}, so the list is read no further and ${token} is ignored.`,
      );
    default:
      return error(
        "runtime-crash",
        "The list has an empty entry, which makes every ROCm program fail at start-up.",
      );
  }
}

/** A GPU that is left after `ROCR_VISIBLE_DEVICES`. */
export interface VisibleGpu {
  readonly device: AmdDevice;
  /** What `HSA_CU_MASK` calls it. */
  readonly index: number;
  readonly physicalIndex: number;
  /** Null if it is hidden from HIP. */
  readonly hipIndex: number | null;
}

export interface Visibility {
  readonly gpus: readonly VisibleGpu[];
  readonly crashes: boolean;
  readonly diagnostics: readonly Diagnostic[];
}

/** A description with an address comes from a real GPU, so if it gives no UUID there is none. */
const uuidsOf = (devices: readonly AmdDevice[]) =>
  devices.map(({ uuid, pci }) => uuid ?? (pci ? null : undefined));

function dialectOf(variable: string, runtime: Runtime): ListDialect {
  if (variable === ROCR_DEVICES) return "rocr";
  return runtime.hipTakesUuids ? "hip" : "hip-without-uuids";
}

interface ListReading {
  readonly chosen: readonly number[];
  readonly crashes: boolean;
  readonly diagnostics: readonly Diagnostic[];
}

function readList(
  variable: string,
  settings: Settings,
  devices: readonly AmdDevice[],
  runtime: Runtime,
): ListReading {
  const text = settings[variable];
  const all = devices.map((_, index) => index);
  if (text === undefined) return { chosen: all, crashes: false, diagnostics: [] };
  const dialect = dialectOf(variable, runtime);
  const scan = scanDeviceList(text, uuidsOf(devices), dialect);
  if (scan === undefined) return { chosen: all, crashes: false, diagnostics: [tooLongError(variable)] };
  const { chosen, findings } = scan;
  const crashes = findings.some(({ kind }) => kind === VisibleFinding.EmptyToken);
  // These are the usual ways to hide every GPU on purpose. A list in Compose keeps its quotes.
  const hidesAll = text === "" || text === "-1" || (/^(?:""|'')$/.test(text) && chosen.length === 0);
  const remark = hidesAll
    ? info("no-visible-gpu", `${variable} is ${text || "empty"}, which hides every GPU.`, { variable })
    : findExpression(variable, text);
  if (remark !== undefined) return { chosen, crashes, diagnostics: [remark] };
  // With nothing to choose from, the fault lies with the list before this one.
  const worthSaying = devices.length > 0 ? findings : [];
  const diagnostics = diagnose(variable, worthSaying, (finding) =>
    listFinding(finding, text, devices.length, dialect, chosen.length),
  );
  return { chosen, crashes, diagnostics };
}

/** HIP reads one list and OpenCL another. Schedulers often set all to the same value, which is harmless. */
function sideLists(
  settings: Settings,
  hipVariable: string,
  devices: readonly AmdDevice[],
  runtime: Runtime,
): Diagnostic[] {
  const differs = (variable: string) =>
    settings[variable] !== undefined && settings[variable] !== settings[hipVariable];
  const diagnostics: Diagnostic[] = [];
  if (differs(CUDA_DEVICES)) {
    const message = `HIP ignores ${CUDA_DEVICES}, because ${HIP_DEVICES} is set too, and to another value.`;
    diagnostics.push(error("setting-ignored", message, { variable: CUDA_DEVICES }));
  }
  if (differs(OPENCL_DEVICES)) {
    const openCl = readList(OPENCL_DEVICES, settings, devices, runtime);
    const seen = openCl.chosen.length > 0 ? named("GPU", Mask.fromIndexes(openCl.chosen)) : "no GPU";
    const message = `Only OpenCL reads ${OPENCL_DEVICES}, and sees ${seen}. HIP ignores it, and it does not renumber GPUs for HSA_CU_MASK.`;
    diagnostics.push(...openCl.diagnostics, warning("opencl-only", message, { variable: OPENCL_DEVICES }));
  }
  return diagnostics;
}

export const hipListVariable = (settings: Settings): string =>
  settings[HIP_DEVICES] === undefined ? CUDA_DEVICES : HIP_DEVICES;

/** ROCr filters and renumbers the host's GPUs. HIP then picks from that list, without renumbering it for ROCr. */
export function findVisibleGpus(
  devices: readonly AmdDevice[],
  settings: Settings,
  runtime: Runtime,
): Visibility {
  const rocr = readList(ROCR_DEVICES, settings, devices, runtime);
  const visible = rocr.chosen.map((physicalIndex) => devices[physicalIndex] as AmdDevice);
  const hipVariable = hipListVariable(settings);
  const hip = readList(hipVariable, settings, visible, runtime);
  return {
    gpus: rocr.chosen.map((physicalIndex, index) => ({
      device: visible[index] as AmdDevice,
      index,
      physicalIndex,
      hipIndex: hip.chosen.includes(index) ? hip.chosen.indexOf(index) : null,
    })),
    crashes: rocr.crashes,
    diagnostics: [
      ...rocr.diagnostics,
      ...hip.diagnostics,
      ...sideLists(settings, hipVariable, visible, runtime),
    ],
  };
}

/**
 * The list that a value was meant to be, with each GPU once.
 * @param gpus What the list chooses from. An index that is too high may be the physical one of such a GPU.
 */
export function intendedList(
  text: string,
  gpus: readonly Pick<VisibleGpu, "device" | "physicalIndex">[],
): number[] {
  const uuids = uuidsOf(gpus.map(({ device }) => device));
  const tokens = [...new Set(tidy(text).split(/[ ,;:]/))].slice(0, 2 * gpus.length + 2);
  const listedIds = tokens.map((token) => {
    if (!/^GPU-/i.test(token)) return { ids: [...intendedIds(token, gpus.length, false)], isUuid: false };
    const scan = scanDeviceList(token, uuids, "rocr");
    return { ids: scan?.findings.length === 0 ? scan.chosen : [], isUuid: true };
  });
  const physical = gpus.map(({ physicalIndex }) => physicalIndex);
  const numbers = listedIds.flatMap(({ ids, isUuid }) => (isUuid ? [] : ids));
  const isPhysical = numbers.some((id) => id >= gpus.length) && numbers.every((id) => physical.includes(id));
  const indexes = listedIds.flatMap(({ ids, isUuid }) =>
    isPhysical && !isUuid ? ids.map((id) => physical.indexOf(id)) : ids,
  );
  return [...new Set(indexes)].filter((index) => index < gpus.length);
}
