import type { MaskOperation, TextFault } from "../../assembly/abi/mask.ts";
import { Status } from "../../assembly/abi/status.ts";
import type { Span } from "../base/diagnostic.ts";
import { Core } from "./instance.ts";
import { type JobResult, spanFinder, type Words } from "./job.ts";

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

/** Writes one or two masks straight into the core, as `JobInput.mask` would. */
function loaded(a: Words, b: Words = []): Core<MaskExports> {
  const core = maskCore();
  let at = core.reserve(4 * (2 + a.length + b.length)) >> 2;
  const { words } = core;
  words[at++] = a.length;
  for (let index = 0; index < a.length; index++) words[at++] = a[index] as number;
  words[at++] = b.length;
  for (let index = 0; index < b.length; index++) words[at++] = b[index] as number;
  return core;
}

function combination(operation: MaskOperation, a: Words, b: Words): JobResult {
  const core = loaded(a, b);
  return core.result(core.exports.maskCombine(operation));
}

export function combine(operation: MaskOperation, a: Words, b: Words): Words {
  const result = combination(operation, a, b);
  result.skip(1);
  return result.mask();
}

/** The bits that `combine` would leave. */
export const countCombined = (operation: MaskOperation, a: Words, b: Words): number =>
  combination(operation, a, b).int();

function convert(job: "maskToHex" | "maskToRanges" | "maskToIndexes", a: Words): JobResult {
  const core = loaded(a);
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
