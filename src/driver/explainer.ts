import type { Diagnostic } from "../base/diagnostic.ts";
import type { Device } from "../model/device.ts";
import type { Mask } from "../model/mask.ts";
import type { ChipView, UnitState } from "./chip.ts";

export interface ExplainRequest<D extends Device = Device> {
  /** The host's devices, before any setting hides or reorders them. */
  readonly devices: readonly D[];
  /** Each value exactly as the runtime would receive it. */
  readonly settings: Readonly<Record<string, string>>;
  /** Values of the vendor's `options`, by name. */
  readonly options: Readonly<Record<string, string>>;
}

/** What a setting does to one device. A vendor may add members. */
export interface ExplainedGpu {
  /** Counts visible devices. */
  readonly index: number;
  /** The device's name. */
  readonly device: string;
  /** The mask that reaches the driver, in hex; null if none does. */
  readonly mask: string | null;
  /** Units that work can run on. */
  readonly reachedUnits: number;
  /** What a large compute-bound kernel gets out of them. */
  readonly effectiveUnits: number;
}

/** Plain data, equal to what `coremask explain --json` prints. A vendor may add members. */
export interface Explanation {
  readonly gpus: readonly ExplainedGpu[];
  readonly diagnostics: readonly Diagnostic[];
}

/** A part of an explanation as people read it. The command and the page lay it out. */
export interface Section {
  readonly title: string;
  readonly facts: readonly (readonly [label: string, value: string])[];
  readonly chip?: ChipView<UnitState>;
}

export type Fact = Section["facts"][number];

/** Something beside the settings that changes the answer, such as a runtime's version. */
export interface ExplainOption {
  /** In camel case. The command offers `streamMask` as `--stream-mask`. */
  readonly name: string;
  /** What its value is, in a word. */
  readonly argument: string;
  readonly description: string;
}

/** Lets a mask be changed unit by unit on a picture. `index` counts visible GPUs. */
export interface MaskEditor<D extends Device = Device, E extends Explanation = Explanation> {
  view(
    explanation: E,
    request: ExplainRequest<D>,
    index: number,
  ): {
    readonly device: D;
    /** A unit that no bit reaches has the bit -1. */
    readonly chip: ChipView<{ readonly bit: number; readonly state: UnitState }>;
    /** The bits that the settings name. Empty where they give the GPU no mask. */
    readonly selection: Mask;
  };
  /**
   * The settings to change so that the GPU has this mask, and the others keep theirs. Undefined removes one.
   * @throws InputError if no change does that.
   */
  change(
    explanation: E,
    request: ExplainRequest<D>,
    index: number,
    mask: Mask,
  ): Record<string, string | undefined>;
}

/** A program that sets limits for every process of a host. Each of its commands is a setting of that name. */
export interface Daemon {
  readonly program: string;
  /** For each command, what comes before its value. */
  readonly commands: ReadonlyMap<string, RegExp>;
  /** The command that ends it, and so lifts its limits. */
  readonly stop: string;
  /** The variables that it takes from its environment when run with these arguments, and the commands that they equal. */
  inherits(args: readonly string[]): readonly (readonly [variable: string, command: string])[];
}

export interface Explainer<D extends Device = Device, E extends Explanation = Explanation> {
  /** The settings that it reads, the most usual first. Names in capitals are environment variables. */
  readonly settings: readonly string[];
  /** Those of them that list the GPUs to use. Any other may change a GPU's figures. */
  readonly lists?: readonly string[];
  /** Those of them that hold masks, and the masks that a program's work then runs under, by the host's GPU numbers. */
  readonly masks?: { readonly settings: readonly string[]; inUse(explanation: E): ReadonlyMap<number, Mask> };
  /** Real variables of other programs, which only look like misspellings of these. */
  readonly lookalikes?: readonly string[];
  readonly daemon?: Daemon;
  /** The GPUs that settings other than `lists` seem to be meant for. */
  gpusNamed?(settings: Readonly<Record<string, string>>): Iterable<number>;
  /** The one of them that takes the bytes of a hex dump, as hex. Absent if the vendor reads no dumps. */
  readonly dumpSetting?: string;
  readonly options: readonly ExplainOption[];
  /** Absent if no setting names particular units. */
  readonly editor?: MaskEditor<D, E>;
  explain(request: ExplainRequest<D>): E;
  describe(explanation: E, request: ExplainRequest<D>): readonly Section[];
  /** C that applies settings in which there is no error. Absent if the settings are environment variables. */
  code?(explanation: E): string;
}
