import { type Diagnostic, error, warning } from "../../../base/diagnostic.ts";
import { InputError } from "../../../base/errors.ts";
import { checkLimit, limits } from "../../../base/limits.ts";
import { findProblems, validate } from "../../../base/validate.ts";
import type { ImportedDevices } from "../../../driver/devices/importer.ts";
import { isNameOf } from "../../../driver/devices/names.ts";
import type { AmdDevice } from "../device.ts";
import { amdParts, type Part } from "./catalogue.ts";
import { amdDeviceSchema } from "./schema.ts";

/** A GPU as the driver or a tool reports it, before it is named and checked. */
export interface ReportedGpu {
  /** `title` is the marketing name. `enginesPerDie` may count a disabled engine. */
  readonly figures: Omit<AmdDevice, "vendor" | "name">;
  /** The PCI device id. */
  readonly chipId?: number;
  /** The CUs that an array has before harvesting. */
  readonly arrayCapacity?: number;
  /** Where its description starts. */
  readonly line?: number;
  /** The guesses made in reading it. */
  readonly guesses: readonly Diagnostic[];
}

/** Names and checks GPUs. Throws rather than leave one out, which would renumber the rest. */
export function describeGpus(
  reports: readonly ReportedGpu[],
  notes: readonly Diagnostic[],
): ImportedDevices<AmdDevice> {
  checkLimit("devices", reports.length, limits.devices);
  const diagnostics = [...notes];
  const devices = reports.map((report, gpu) => {
    const { enginesPerDie, guess } = workingEngines(report);
    for (const { code, message } of [...report.guesses, ...(guess ? [guess] : [])]) {
      diagnostics.push(warning(code, message, { gpu, line: report.line }));
    }
    const figures = { ...report.figures, enginesPerDie };
    const known = matchingPart({ ...report, figures })?.entry.device;
    const name = known?.name ?? descriptiveName(report);
    const memoryBytes = figures.memoryBytes ?? known?.memoryBytes;
    return checked(
      { ...figures, vendor: "amd", name, title: known?.title ?? figures.title, memoryBytes },
      gpu,
      report.line,
    );
  });
  return { devices, diagnostics };
}

function checked(device: AmdDevice, gpu: number, line: number | undefined): AmdDevice {
  const given = Object.fromEntries(Object.entries(device).filter(([, value]) => value !== undefined));
  const [problem] = findProblems(amdDeviceSchema(), given);
  if (problem === undefined) return validate(amdDeviceSchema(), given);
  const message = `The figures of GPU ${gpu} give an impossible value for ${problem.path}. ${problem.message}`;
  throw new InputError([error("inconsistent-device", message, { line })]);
}

/** The driver counts an engine even if all of its CUs were disabled at the factory. */
function workingEngines({ figures, arrayCapacity }: ReportedGpu): {
  enginesPerDie: number;
  guess?: Diagnostic;
} {
  const { gfx, units, dies, enginesPerDie, arraysPerEngine } = figures;
  const remedy = "If this chip differs, save it and set enginesPerDie or cusPerArray.";
  if (gfx === "gfx1030" && units === 60 && enginesPerDie === 4) {
    const message = `This GPU reports 4 shader engines. Assuming that its 60 CUs are in 3 of them, as is usual for an RX 6800. ${remedy}`;
    return { enginesPerDie: 3, guess: warning("engines-guessed", message) };
  }
  if (dies === 1 && arrayCapacity && units <= (enginesPerDie - 1) * arraysPerEngine * arrayCapacity) {
    const message = `The ${units} CUs of this GPU would fit in fewer than its ${enginesPerDie} shader engines. Assuming that every engine works. ${remedy}`;
    return { enginesPerDie, guess: warning("engines-guessed", message) };
  }
  return { enginesPerDie };
}

/** Products share structures (MI300X, MI325X) and ids (RX 6800 XT, RX 6900 XT), so both must agree. */
function matchingPart({ figures, chipId }: ReportedGpu): Part | undefined {
  const { title, gfx } = figures;
  const structure = ["units", "dies", "enginesPerDie", "arraysPerEngine", "wgp"] as const;
  const alike = amdParts().filter(({ entry }) =>
    structure.every((key) => entry.device[key] === figures[key]),
  );
  const matches = alike.filter(({ entry, whole, chipIds }) => {
    if (title !== undefined && isNameOf(title, whole)) return true;
    if (chipId !== undefined) return chipIds.includes(chipId);
    return title === undefined && entry.device.gfx === gfx;
  });
  return matches.length === 1 ? matches[0] : undefined;
}

function descriptiveName({ figures, chipId }: ReportedGpu): string {
  return `${figures.gfx ?? (chipId ? `amd-${chipId.toString(16)}` : "amd")}-${figures.units}cu`;
}
