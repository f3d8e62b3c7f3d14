import type { Diagnostic } from "../base/diagnostic.ts";
import { inputError } from "../base/errors.ts";
import type { Device } from "../model/device.ts";
import type { Mask } from "../model/mask.ts";

export interface NotationContext<D extends Device = Device> {
  readonly device: D | undefined;
  /** The GPU whose mask to take from a setting that has several, if the user chose one. */
  readonly gpu: number | undefined;
  /** The GPUs to write a setting for. */
  readonly gpus: readonly number[];
}

export interface OperandContext<D extends Device = Device> extends NotationContext<D> {
  /** The values that text such as `NAME=value` gives to any of these variables. */
  readSettings(text: string, variables: readonly string[]): Readonly<Record<string, string>>;
}

export interface Operand {
  readonly mask: Mask;
  /** The GPUs that its text names, if it names any. */
  readonly gpus?: readonly number[];
  /** The values that the spans of its diagnostics point into. */
  readonly settings?: Readonly<Record<string, string>>;
  readonly diagnostics?: readonly Diagnostic[];
}

export interface MaskFormat<D extends Device = Device> {
  readonly name: string;
  /** @throws InputError that says why, if the format cannot express the mask. */
  write(mask: Mask, context: NotationContext<D>): string;
}

/** A vendor's own ways to write a mask, for `calc`. */
export interface Notation<D extends Device = Device> {
  /** For help texts. */
  readonly operands: readonly (readonly [example: string, meaning: string])[];
  /** Undefined if the text is in none of this vendor's forms. */
  readOperand(text: string, context: OperandContext<D>): Operand | undefined;
  readonly formats: readonly MaskFormat<D>[];
  /** What would go wrong if the mask were applied. */
  check(device: D, mask: Mask): readonly Diagnostic[];
}

/** @param reason Why nothing can be said without one. */
export function needDevice<D extends Device>(device: D | undefined, reason: string): D {
  if (device !== undefined) return device;
  throw inputError("device-needed", `This needs a device, as in --device mi300x: ${reason}.`);
}
