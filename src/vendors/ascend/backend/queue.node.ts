import { checkChoice, checkMembers } from "../../../base/arguments.ts";
import { CoremaskError, inputError } from "../../../base/errors.ts";
import { quote } from "../../../base/text.ts";
import type { DriverKernel, DriverLaunch, DriverModule, Refuse } from "../../../driver/backend/driver.ts";
import type { Granted, ModuleSource, QueueControls } from "../../../driver/backend/types.ts";
import { NativeQueue } from "../../../driver/native/queue.node.ts";
import type { Link } from "../../../driver/native/runtime.node.ts";
import { ATTR_BYTES } from "../core.ts";
import type { Cores, KernelType } from "../device.ts";
import { attrsToJson, namesIn } from "../rules/attributes.ts";
import { attributeSupport } from "../rules/families.ts";
import { type LaunchStep, planLaunch } from "../rules/launch.ts";
import { packAttrs } from "../rules/pack.ts";
import { admitBlocks, coresPerBlock, type KernelFacts } from "./blocks.ts";
import { defaultsAfter, limitsAfter, NO_LIMITS, NO_SETTINGS, settingsOver } from "./controls.ts";
import { type AscendFacts, liveCores } from "./facts.ts";

const ACTIONS = ["launch", "record", "wait"];
const HEADER_BYTES = 16;

/** As `native/src/ascend/launch.rs` reads them. */
function packSteps(steps: readonly LaunchStep[]): Uint8Array {
  const parts = steps.map((step) => ({
    step,
    records: packAttrs(step.action === "launch" ? step.attrs : {}),
  }));
  const bytes = new Uint8Array(parts.reduce((size, { records }) => size + HEADER_BYTES + records.length, 0));
  const view = new DataView(bytes.buffer);
  let at = 0;
  for (const { step, records } of parts) {
    view.setUint32(at, ACTIONS.indexOf(step.action), true);
    view.setUint32(at + 4, Number(step.stream === "side"), true);
    view.setUint32(at + 8, step.action === "launch" ? step.blockDim : Number(step.event === "join"), true);
    view.setUint32(at + 12, records.length / ATTR_BYTES, true);
    bytes.set(records, at + HEADER_BYTES);
    at += HEADER_BYTES + records.length;
  }
  return bytes;
}

/** By the values of `aclrtKernelType`. */
const KERNEL_TYPES: Readonly<Record<number, KernelType>> = {
  0: "aicore",
  1: "cube",
  2: "vector",
  3: "mix",
  100: "aicpu",
};

const MAGICS: Readonly<Record<string, number>> = { aicore: 0x43554245, cube: 0x41494343, vector: 0x41415246 };

function magicOf(name: unknown): number | null {
  return name === undefined ? null : (MAGICS[checkChoice("magic", name, Object.keys(MAGICS))] as number);
}

export class AscendQueue extends NativeQueue<AscendFacts> {
  readonly #device: Cores;
  #asked = NO_LIMITS;
  #defaults = NO_SETTINGS;
  /** As last read back, so that a limit of the whole process counts too. */
  #limit: Cores;

  constructor(link: Link<AscendFacts>, controls: QueueControls, refuse: Refuse) {
    super(link, {});
    this.#device = liveCores(link.facts);
    this.#limit = this.#device;
    try {
      this.update(controls, refuse);
    } catch (failure) {
      this.dispose();
      throw failure;
    }
  }

  granted(): Granted {
    this.#readLimit();
    const { family, units, vectorCores } = this.#limit;
    const { attrs, barrier, clamp } = this.#defaults;
    const ineffectiveAttrs = namesIn(attrs).filter((name) => attributeSupport(family, name) !== "supported");
    return {
      units,
      cubeCores: units,
      vectorCores,
      attrs: attrsToJson(attrs),
      ineffectiveAttrs,
      barrier,
      clamp,
    };
  }

  override update(controls: QueueControls, refuse: Refuse): void {
    const defaults = defaultsAfter(this.#defaults, controls);
    const before = this.#asked;
    const asked = limitsAfter(before, controls, this.#device, this.link.facts.hasLimits, refuse);
    if (asked.cubeCores !== before.cubeCores || asked.vectorCores !== before.vectorCores) {
      try {
        this.ask("setLimits", asked);
      } catch (failure) {
        // The change is several calls, and must not leave the stream half changed.
        this.ask("setLimits", before);
        throw failure;
      }
    }
    this.#asked = asked;
    this.#defaults = defaults;
    this.#readLimit();
  }

  override loadModule(source: ModuleSource, options: Readonly<Record<string, unknown>>): DriverModule {
    checkMembers("The options", options, ["magic"]);
    if (typeof source === "string") {
      throw inputError(
        "invalid-argument",
        "An Ascend module must be the bytes of a compiled .o file, not text or a path.",
      );
    }
    const module = super.loadModule(source, { magic: magicOf(options.magic) });
    return {
      dispose: () => module.dispose(),
      kernel: (name) => {
        const kernel = module.kernel(name);
        const { type, ratio } = kernel.facts as { type: number; ratio: number | null };
        const kernelType = KERNEL_TYPES[type];
        if (kernelType === undefined) {
          throw new CoremaskError("unsupported", `The kernel ${quote(name)} is of the unknown type ${type}.`);
        }
        const facts: KernelFacts = {
          kernelType,
          coresPerBlock: coresPerBlock(this.#device.family, kernelType, ratio),
        };
        return { ...kernel, facts: Object.freeze(facts) };
      },
    };
  }

  protected override pack(kernel: DriverKernel, launch: DriverLaunch): Uint8Array {
    const [blocks, rows, layers] = launch.blocks;
    if (rows > 1 || layers > 1)
      throw inputError("invalid-argument", "An Ascend launch counts its blocks in one dimension.");
    if (launch.sharedBytes > 0) {
      throw inputError(
        "invalid-argument",
        "An Ascend launch has no sharedBytes. On the 950, set attrs.dynUBufSize.",
      );
    }
    const facts = kernel.facts as KernelFacts;
    const settings = launch.attrs === undefined ? this.#defaults : settingsOver(this.#defaults, launch.attrs);
    const blockDim = admitBlocks(blocks, facts, settings, this.#limit, this.#device);
    const { attrs, barrier } = settings;
    return packSteps(
      planLaunch(this.#limit, { blockDim, kernelType: facts.kernelType, barrier, attrs }).steps,
    );
  }

  #readLimit(): void {
    if (!this.link.facts.hasLimits) return;
    const { cubeCores, vectorCores } = this.ask<{ cubeCores: number; vectorCores: number }>("limits");
    this.#limit = { family: this.#device.family, units: cubeCores, vectorCores };
  }
}
