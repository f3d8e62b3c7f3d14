// Files that are given to the scenario: another scenario replaces it, and a profiler trace adds a tenant.

import { useState } from "preact/hooks";
import { type Diagnostic, warning } from "../base/diagnostic.ts";
import { InputError, inputError } from "../base/errors.ts";
import { checkLimit, limits } from "../base/limits.ts";
import type { ProgressOptions } from "../base/steps.ts";
import { inBytes, quote } from "../base/text.ts";
import type { ImportedProfile } from "../input/profile/import.ts";
import { readScenarioText, type ScenarioSource } from "../input/scenario/read.ts";
import { lookUpDevice } from "../vendors/devices.ts";
import { withImport } from "./edit/scenario.ts";
import { attempt, type Job, problemsOf, useJob, within } from "./outcome.ts";
import { bytesOf, MOST_TEXT_BYTES, textOf } from "./parts/files.ts";
import { replaceWith } from "./replace.ts";
import { field, isExample, update } from "./state.ts";
import { worker } from "./worker.ts";

type Progress = Required<ProgressOptions>;

const CHUNK_BYTES = 1024 * 1024;

/** Both a trace and a scenario can be JSON. */
async function isTrace(file: File): Promise<boolean> {
  if (!/\.json$/i.test(file.name)) return /\.(gz|csv)$/i.test(file.name);
  return !/\btenants"?\s*:/.test(new TextDecoder().decode(await bytesOf(file.slice(0, CHUNK_BYTES))));
}

async function* chunksOf(file: File, { signal, onProgress }: Progress): AsyncGenerator<Uint8Array> {
  for (let at = 0; at < file.size; at += CHUNK_BYTES) {
    signal.throwIfAborted();
    onProgress(at / file.size);
    yield await bytesOf(file.slice(at, at + CHUNK_BYTES));
  }
}

/** As in a scenario file, a trace that does not describe its card is taken to be from the scenario's. */
async function readTrace(file: File, progress: Progress): Promise<ImportedProfile> {
  checkLimit("bytes in a trace", file.size, limits.traceBytes);
  const name = file.name.replace(/(?:\.(?:pt|trace|json|csv|gz))+$/i, "").trim() || "imported";
  try {
    return await worker().importProfile(chunksOf(file, progress), { name });
  } catch (cause) {
    if (!(cause instanceof InputError) || cause.code !== "device-needed") throw cause;
    const device = attempt(() => readScenarioText(field("scenario"))).value?.scenario.device;
    if (typeof device !== "string" || lookUpDevice(device) === undefined)
      throw inputError(
        cause.code,
        "The trace does not describe its card. Make that the scenario's device first.",
      );
    const profile = await worker().importProfile(chunksOf(file, progress), { name, device });
    const message = `The trace does not describe its card, so it is taken to be from the scenario's, ${quote(device)}. If it is not, go back, choose its device, and open it again.`;
    return { ...profile, diagnostics: [warning(cause.code, message), ...profile.diagnostics] };
  }
}

/** Gives the import's findings, each with the tenant that it made. */
function addTrace(profile: ImportedProfile): Diagnostic[] {
  const text = field("scenario");
  const isNew = isExample("scenario");
  if (!isNew && attempt(() => readScenarioText(text)).problems)
    throw inputError(
      "syntax-error",
      "The trace was not added, as the scenario cannot be read. Correct it first.",
    );
  const { scenario, name } = withImport(isNew ? "version: 1\n" : text, profile);
  const { size } = new Blob([scenario]);
  if (size > MOST_TEXT_BYTES) {
    const message = `The trace was not added: the scenario would take ${inBytes(size)}, and this page holds ${inBytes(MOST_TEXT_BYTES)}. Use coremask import, or give the tenant measured times.`;
    throw inputError("limit-exceeded", message);
  }
  update({ scenario, ...(isNew && { "simulate.window": "" }) });
  return profile.diagnostics.map((finding) => ({ ...finding, tenant: name }));
}

async function openFile(file: File, progress: Progress): Promise<Diagnostic[]> {
  try {
    const content = await ((await isTrace(file)) ? readTrace(file, progress) : textOf(file));
    progress.signal.throwIfAborted();
    if (typeof content !== "string") return addTrace(content);
    replaceWith({ scenario: content });
    return [];
  } catch (cause) {
    return within(quote(file.name), problemsOf(cause));
  }
}

export interface Files {
  open(files: readonly File[]): void;
  readonly job: Job<unknown>;
  /** What was found in a trace stays while its tenant does, and a refusal until the text changes. */
  readonly found: readonly Diagnostic[];
}

export function useFiles({ source }: { readonly source: ScenarioSource | undefined }): Files {
  // A file has its findings once it is in, so a run that starts again does not add it twice.
  const [queue, setQueue] = useState<readonly { file: File; found?: Diagnostic[] }[]>();
  const job = useJob(
    queue &&
      (async ({ signal, onProgress }) => {
        // A scenario goes first, or it would replace the tenants of the traces that came with it.
        const traces = await Promise.all(queue.map(({ file }) => isTrace(file).catch(() => false)));
        const inOrder = [false, true].flatMap((kind) => queue.filter((_, at) => traces[at] === kind));
        for (const [index, entry] of inOrder.entries())
          entry.found ??= await openFile(entry.file, {
            signal,
            onProgress: (fraction) => onProgress((index + fraction) / queue.length),
          });
        return { found: queue.flatMap(({ found = [] }) => found), text: field("scenario") };
      }),
    [queue],
  );
  const waiting = job.progress === undefined ? [] : (queue ?? []);
  const open = (files: readonly File[]) => setQueue([...waiting, ...files.map((file) => ({ file }))]);
  const { found = [], text } = job.outcome?.value ?? {};
  const names = [source?.scenario.tenants].flat().map((tenant) => tenant?.name);
  const isCurrent = ({ tenant }: Diagnostic) =>
    text === field("scenario") || (tenant !== undefined && names.includes(tenant));
  return { open, job, found: found.filter(isCurrent) };
}
