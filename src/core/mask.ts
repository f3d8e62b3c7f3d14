import type { TextFault } from "../../assembly/abi/mask.ts";
import { Status } from "../../assembly/abi/status.ts";
import type { Span } from "../base/diagnostic.ts";
import { sharedCore } from "./instance.ts";
import { JobInput, type JobResult, spanFinder, type Words } from "./job.ts";

export { MaskOperation, TextFault } from "../../assembly/abi/mask.ts";

interface MaskExports {
  maskParse(bytes: number): Status;
  maskToHex(): Status;
  maskToRanges(): Status;
  maskToIndexes(): Status;
}

export function parse(text: string): { words: Words } | { fault: TextFault; span: Span } {
  const core = sharedCore<MaskExports>();
  const bytes = core.loadText(text);
  const status = core.exports.maskParse(bytes);
  const result = core.result(status);
  if (status === Status.Ok) return { words: result.mask() };
  return { fault: result.int(), span: spanFinder(text, bytes)(result.int(), result.int()) };
}

function convert(job: "maskToHex" | "maskToRanges" | "maskToIndexes", a: Words): JobResult {
  const core = sharedCore<MaskExports>();
  core.load(new JobInput().mask(a));
  return core.result(core.exports[job]());
}

export function toHex(a: Words): string {
  return convert("maskToHex", a).text();
}

export function toRanges(a: Words): string {
  return convert("maskToRanges", a).text();
}

export function toIndexes(a: Words): number[] {
  const result = convert("maskToIndexes", a);
  return result.rest(() => result.int());
}
