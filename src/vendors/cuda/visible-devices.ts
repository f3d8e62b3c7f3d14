import { type Diagnostic, error, info, warning } from "../../base/diagnostic.ts";
import { limits } from "../../base/limits.ts";
import { counted, quote } from "../../base/text.ts";
import { findExpression, tooLongError } from "../../driver/settings/value.ts";
import type { Slice } from "../../model/slice.ts";
import { EntryKind, type ListEntry, scanVisibleDevices } from "./core.ts";
import type { CudaDevice } from "./device.ts";
import { VISIBLE_DEVICES as variable } from "./variables.ts";

interface VisibleDevices {
  /** Indexes into the host's GPUs, in the order in which CUDA numbers them. */
  readonly visible: readonly number[];
  readonly diagnostics: readonly Diagnostic[];
}

type Slices = readonly Pick<Slice<CudaDevice>, "gpu" | "device">[];
type Uuids = readonly (string | undefined)[];

function findingOf({ kind, gpu, span }: ListEntry, text: string, gpuCount: number): Diagnostic | undefined {
  const entry = text.slice(span.start, span.end);
  const place = { variable, span };
  const ends = (code: string, cause: string) => error(code, `${cause}, so the list ends here.`, place);
  // People hide GPUs with -1, nothing or empty quotes on purpose, and a last entry like that loses no other.
  if (/^\s*(?:(?:-1|""|'')\s*)?$/.test(entry) && span.end === text.length) return undefined;
  switch (kind) {
    case EntryKind.Clean:
      return undefined;
    case EntryKind.Misread:
      return error("misread-index", `The driver reads ${quote(entry)} as GPU ${gpu} alone.`, place);
    case EntryKind.Assumed:
      return warning("unknown-uuid", `The description has no such UUID, so GPU ${gpu} is assumed.`, place);
    case EntryKind.Empty:
      return ends("bad-id", "An entry is empty");
    case EntryKind.NotAnIndex:
      return ends("bad-id", `${quote(entry)} is no index, and does not start with "GPU-"`);
    case EntryKind.OutOfRange:
      return ends(
        "gpu-out-of-range",
        `There is no GPU ${quote(entry)} on a host with ${counted(gpuCount, "GPU")}`,
      );
    case EntryKind.Repeated:
      return error("repeated-gpu", `GPU ${gpu} is listed twice, so CUDA fails to start (error 101).`, place);
    case EntryKind.UnmatchedUuid:
      return ends("unmatched-uuid", `No GPU's UUID starts with ${quote(entry)}`);
    case EntryKind.AmbiguousUuid:
      return ends("ambiguous-uuid", `Several GPUs' UUIDs start with ${quote(entry)}`);
    case EntryKind.Mixed:
      return ends("mixed-ids", "Indexes and UUIDs cannot be mixed");
    case EntryKind.MigInstance:
      return warning(
        "mig-instance",
        'The description has no such MIG instance, so the list is read no further. Import the output of "nvidia-smi -L".',
        place,
      );
  }
}

/** The GPUs that the text was most likely meant to name, as indexes. */
function meantList(text: string, uuids: Uuids): string | undefined {
  const all = uuids.map((_, gpu) => gpu);
  const gpusOf = (word: string): number[] => {
    const [, first, last = first] = /^(\d+)(?:-(\d+))?$/.exec(word) ?? [];
    if (first !== undefined) return all.filter((gpu) => gpu >= Number(first) && gpu <= Number(last));
    if (/^all$/i.test(word)) return all;
    const [entry] = scanVisibleDevices(word.replace(/^(?:gpu-)?/i, "GPU-"), uuids) ?? [];
    return entry?.kind === EntryKind.Clean && word.length >= 8 ? [entry.gpu] : [];
  };
  const words = text.split(/[\s,;"'[\]]+/, 2 * limits.devices);
  return [...new Set(words.flatMap(gpusOf))].join(",") || undefined;
}

/** An instance's own UUID. Drivers before 470 name it by its card's instead, as in `MIG-GPU-…/1/0`. */
const INSTANCE = /(?<=^|,)MIG-(?!GPU-)/g;

/** What the entries of a list choose among. An index or a card's UUID means a card, and gives its first instance. */
function choicesOf(
  devices: readonly CudaDevice[],
  namesInstances: boolean,
): { gpu: number; uuid?: string }[] {
  return devices.flatMap(({ uuid, migOf }, gpu) => {
    if (namesInstances || migOf === undefined) return [{ gpu, uuid }];
    if (migOf === devices[gpu - 1]?.migOf) return [];
    return [{ gpu, uuid: /^GPU-[\da-f-]{36}$/.test(migOf) ? migOf : undefined }];
  });
}

export function findVisibleGpus(devices: readonly CudaDevice[], text: string | undefined): VisibleDevices {
  const all = devices.map((_, gpu) => gpu);
  if (text === undefined) return { visible: all, diagnostics: [] };
  const namesInstances = text.search(INSTANCE) >= 0 && devices.some(({ migOf }) => migOf !== undefined);
  const choices = choicesOf(devices, namesInstances);
  const uuids = choices.map(({ uuid }) => uuid);
  const entries = scanVisibleDevices(namesInstances ? text.replace(INSTANCE, "GPU-") : text, uuids);
  if (entries === undefined) return { visible: all, diagnostics: [tooLongError(variable)] };

  const fails = entries.some(({ kind }) => kind === EntryKind.Repeated);
  const visible = fails
    ? []
    : entries.filter(({ kind }) => kind < EntryKind.Empty).map(({ gpu }) => choices[gpu]?.gpu as number);
  const expression = findExpression(variable, text);
  if (expression) return { visible, diagnostics: [expression] };

  const findings = entries.flatMap((entry) => findingOf(entry, text, choices.length) ?? []);
  if (findings.length === 0 && visible.length === 0) {
    const message = "Every GPU is hidden, so CUDA reports no device (error 100).";
    return { visible, diagnostics: [info("no-visible-gpu", message, { variable })] };
  }
  // The warnings are about entries whose GPU is unknown, and a fix would drop those.
  const isGuessable =
    !namesInstances && findings.length > 0 && findings.every(({ severity }) => severity === "error");
  const fix = isGuessable ? meantList(text, uuids) : undefined;
  return {
    visible,
    diagnostics: fix === undefined ? findings : findings.map((finding) => ({ ...finding, fix })),
  };
}

export const hasUuids = (slices: Slices): boolean => slices.every(({ device }) => device.uuid !== undefined);

/** A list cannot mix UUIDs with indexes. */
export const uuidsOf = (slices: Slices): string[] =>
  slices.map(({ gpu, device }) => `${hasUuids(slices) ? device.uuid : gpu}`);

/** vLLM crashes on a UUID, so cards go by index, unless an index could mean another: CUDA sorts unlike cards by speed. */
export function idsOf(slices: Slices, devices: readonly CudaDevice[]): string[] {
  const areAlike = devices.every(({ name, migOf }) => name === devices[0]?.name && migOf === undefined);
  return areAlike ? slices.map(({ gpu }) => `${gpu}`) : uuidsOf(slices);
}
