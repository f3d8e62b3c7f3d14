import {
  type GlobalFinding,
  type GlobalOutcome,
  type HsaFinding,
  UUID_BYTES,
  type VisibleFinding,
} from "../../../../assembly/abi/amd.ts";
import type { Status } from "../../../../assembly/abi/status.ts";
import type { Span } from "../../../base/diagnostic.ts";
import { loadVariable, sharedCore } from "../../../core/instance.ts";
import { type JobResult, spanFinder, type Words } from "../../../core/job.ts";

export { GlobalFinding, GlobalOutcome, HsaFinding, VisibleFinding } from "../../../../assembly/abi/amd.ts";

interface VariableExports {
  amdReadHsaCuMask(bytes: number, gpus: number, cus: number): Status;
  amdReadGlobalCuMask(bytes: number, cus: number, wgpMode: boolean): Status;
  _amdReadRocrDevices(bytes: number, gpus: number): Status;
  _amdReadHipDevices(bytes: number, gpus: number, takesUuids: boolean): Status;
}

export interface Finding<Kind> {
  readonly kind: Kind;
  readonly span: Span;
  /** Unsigned. Its meaning depends on the kind. */
  readonly value: number;
  /** How many of this kind there are, listed or not. */
  readonly total: number;
}

const SPAN_WORDS_OF_SET = 4;

type SpanFinder = ReturnType<typeof spanFinder>;

function readFindings<Kind extends number>(result: JobResult, spanOf: SpanFinder): Finding<Kind>[] {
  return result.rest(() => ({
    kind: result.int() as Kind,
    span: spanOf(result.int(), result.int()),
    value: result.int() >>> 0,
    total: result.int(),
  }));
}

/** A set as the runtime stores it: it may name one GPU too many, and CUs that no GPU has. */
export interface StoredSet {
  readonly gpus: readonly number[];
  /** One word longer than a `Mask` can be, if there are 4,096 CUs. */
  readonly words: Words;
  readonly gpuSpan: Span;
  readonly cuSpan: Span;
}

export interface HsaScan {
  readonly sets: readonly StoredSet[];
  readonly findings: readonly Finding<HsaFinding>[];
  /** Turns an offset in bytes, as some findings' values are, into one in the text. */
  readonly spanOf: SpanFinder;
}

/** Undefined, like the other scans, for text past the limit. */
export function scanHsaCuMask(text: string, gpus: number, cus: number): HsaScan | undefined {
  const bytes = loadVariable(text);
  if (bytes === undefined) return undefined;
  const core = sharedCore<VariableExports>();
  const result = core.result(core.exports.amdReadHsaCuMask(bytes, gpus, cus));
  const spanOf = spanFinder(text, bytes);
  const sets: StoredSet[] = [];
  for (let count = result.int(); count > 0; count = result.int()) {
    const ids = new Array<number>(count);
    for (let index = 0; index < count; index++) ids[index] = result.int();
    sets.push({
      gpus: ids,
      words: result.mask(),
      gpuSpan: spanOf(result.int(), result.int()),
      cuSpan: spanOf(result.int(), result.int()),
    });
  }
  return { sets, findings: readFindings(result, spanOf), spanOf };
}

/** The quick way for text that gives no finding. It adds each GPU's mask to `masks`, and returns false for other text. */
export function scanFlawlessHsaCuMask<Mask>(
  text: string,
  gpus: number,
  cus: number,
  masks: Map<number, Mask>,
  maskOf: (words: Words) => Mask,
): boolean {
  const bytes = loadVariable(text);
  if (bytes === undefined) return false;
  const core = sharedCore<VariableExports>();
  const result = core.result(core.exports.amdReadHsaCuMask(bytes, gpus, cus));
  for (let count = result.int(); count > 0; count = result.int()) {
    result.skip(count);
    const words = result.mask();
    const mask = maskOf(words);
    const maskAndIds = count + 1 + words.length;
    for (let index = 0; index < count; index++) masks.set(result.intBefore(maskAndIds - index), mask);
    result.skip(SPAN_WORDS_OF_SET);
  }
  return result.done;
}

export interface GlobalScan {
  readonly outcome: GlobalOutcome;
  readonly multiProcessorCount: number;
  /** How many words HIP stores, high zero ones included. */
  readonly wordCount: number;
  readonly words: Words;
  readonly findings: readonly Finding<GlobalFinding>[];
}

export function scanGlobalCuMask(text: string, cus: number, wgpMode: boolean): GlobalScan | undefined {
  const bytes = loadVariable(text);
  if (bytes === undefined) return undefined;
  const core = sharedCore<VariableExports>();
  const result = core.result(core.exports.amdReadGlobalCuMask(bytes, cus, wgpMode));
  return {
    outcome: result.int(),
    multiProcessorCount: result.int(),
    wordCount: result.int(),
    words: result.mask(),
    findings: readFindings(result, spanFinder(text, bytes)),
  };
}

export interface DeviceListScan {
  readonly chosen: readonly number[];
  readonly findings: readonly Finding<VisibleFinding>[];
}

/** Whose rules a list of devices follows. HIP takes UUIDs from ROCm 6.2 on. */
export type ListDialect = "rocr" | "hip" | "hip-without-uuids";

/** @param uuids For each GPU: its UUID, null if it has none, or undefined if that is not known. */
export function scanDeviceList(
  text: string,
  uuids: readonly (string | null | undefined)[],
  dialect: ListDialect,
): DeviceListScan | undefined {
  const slots = uuids
    .map((uuid) => (uuid === null ? "GPU-XX" : (uuid ?? "?")).padEnd(UUID_BYTES, "\0"))
    .join("");
  const bytes = loadVariable(text, slots);
  if (bytes === undefined) return undefined;
  const core = sharedCore<VariableExports>();
  const result = core.result(
    dialect === "rocr"
      ? core.exports._amdReadRocrDevices(slots.length + bytes, uuids.length)
      : core.exports._amdReadHipDevices(slots.length + bytes, uuids.length, dialect === "hip"),
  );
  const chosen: number[] = [];
  for (let gpu = result.int(); gpu >= 0; gpu = result.int()) chosen.push(gpu);
  return { chosen, findings: readFindings(result, spanFinder(text, bytes)) };
}
