import type { MaskOperation, TextFault } from "../../assembly/abi/mask.ts";
import { Status } from "../../assembly/abi/status.ts";
import type { Span } from "../base/diagnostic.ts";
import { Core } from "./instance.ts";
import { JobInput, type JobResult, spanFinder, type Words } from "./job.ts";

export { MaskOperation, TextFault } from "../../assembly/abi/mask.ts";

interface MaskExports {
  maskParse(bytes: number): Status;
  maskCombine(operation: MaskOperation): Status;
  maskToHex(): Status;
  maskToRanges(): Status;
  maskToIndexes(): Status;
}

let instance: Core<MaskExports> | undefined;

/** Not the shared one, because a caller's getter may use a mask while the input of another job is being written. */
export function maskCore(): Core<MaskExports> {
  instance ??= new Core();
  return instance;
}

export function parse(text: string): { words: Words } | { fault: TextFault; span: Span } {
  const core = maskCore();
  const bytes = core.loadText(text);
  const status = core.exports.maskParse(bytes);
  const result = core.result(status);
  if (status === Status.Ok) return { words: result.mask() };
  return { fault: result.int(), span: spanFinder(text, bytes)(result.int(), result.int()) };
}

export function combine(operation: MaskOperation, a: Words, b: Words): { count: number; words: Words } {
  const core = maskCore();
  core.load(new JobInput().mask(a).mask(b));
  const result = core.result(core.exports.maskCombine(operation));
  return { count: result.int(), words: result.mask() };
}

function convert(job: "maskToHex" | "maskToRanges" | "maskToIndexes", a: Words): JobResult {
  const core = maskCore();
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
