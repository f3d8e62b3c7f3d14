import { type Diagnostic, hasErrors, warning } from "../../base/diagnostic.ts";
import { InputError, inputError } from "../../base/errors.ts";
import { limits } from "../../base/limits.ts";
import { quote } from "../../base/text.ts";
import {
  type Notation,
  type NotationContext,
  needDevice,
  type Operand,
  type OperandContext,
} from "../../driver/notation.ts";
import { idsUpTo, named } from "../../driver/wording.ts";
import { Mask } from "../../model/mask.ts";
import type { AmdDevice } from "./device.ts";
import { checkMask, splitWgpError } from "./rules/check-mask.ts";
import { formatGlobalCuMask, readGlobalCuMask } from "./rules/global-cu-mask.ts";
import { readHsaCuMask } from "./rules/hsa-cu-mask.ts";
import { formatHsaCuMask } from "./rules/hsa-format.ts";
import { bitPlaces } from "./rules/layout.ts";
import { toStreamWords, wordArray } from "./rules/stream-words.ts";
import { cusOfWgps, splitsWgp } from "./rules/wgp.ts";
import { formatWordArray, parseWordArray } from "./rules/word-array.ts";
import { GLOBAL_CU_MASK, HSA_CU_MASK } from "./variables.ts";

type Context = NotationContext<AmdDevice>;

const HIP_BITS_VARY = "HIP's bits are CUs on some GPUs and WGPs on others";

/** A value that leaves the GPU without a mask means all its CUs, unless that is only because it is broken. */
function unmasked(what: string, diagnostics: readonly Diagnostic[], { device }: Context): Mask {
  const [first, ...others] = diagnostics;
  if (first !== undefined && hasErrors(diagnostics)) throw new InputError([first, ...others]);
  return Mask.full(needDevice(device, `${what} has no mask, which stands for all its CUs`).units);
}

function hsaOperand(value: string, context: Context): Operand {
  const { device, gpu } = context;
  const { masks, diagnostics } = readHsaCuMask(value, {
    gpus: limits.devices,
    cus: device?.units ?? limits.maskBits,
  });
  if (gpu === undefined && new Set(Array.from(masks.values(), String)).size > 1) {
    const gpus = named("GPU", Mask.fromIndexes(masks.keys()));
    throw inputError(
      "gpu-needed",
      `${HSA_CU_MASK} has different masks for ${gpus}. Choose one, as in --gpu 0.`,
    );
  }
  const mask = gpu === undefined ? [...masks.values()][0] : masks.get(gpu);
  if (mask === undefined) return { mask: unmasked(`GPU ${gpu ?? 0}`, diagnostics, context), diagnostics };
  return { mask, gpus: [...masks.keys()], diagnostics };
}

function globalOperand(value: string, context: Context): Operand {
  const { units, wgp } = needDevice(context.device, `how HIP reads ${GLOBAL_CU_MASK} depends on the GPU`);
  const { mask, diagnostics } = readGlobalCuMask(value, { cus: units, wgp });
  if (mask === null) return { mask: unmasked("The GPU", diagnostics, context), diagnostics };
  return { mask: (wgp ? cusOfWgps(mask) : mask).and(Mask.full(units)), diagnostics };
}

function variableOperand(text: string, context: OperandContext<AmdDevice>): Operand {
  const values = context.readSettings(text, [HSA_CU_MASK, GLOBAL_CU_MASK]);
  const [variable, value = ""] = Object.entries(values)[0] ?? [];
  if (variable === undefined) throw inputError("invalid-operand", `${quote(text)} sets no mask.`);
  const operand = variable === HSA_CU_MASK ? hsaOperand(value, context) : globalOperand(value, context);
  return { ...operand, settings: values };
}

/** The bits of some dies, or of the engines with those numbers on every die. */
function placeOperand(level: "die" | "engine", text: string, context: Context): Operand {
  const device = needDevice(
    context.device,
    `which bits belong to ${level === "die" ? "a die" : "an engine"} depends on the GPU`,
  );
  const ids = Mask.parse(text);
  const count = level === "die" ? device.dies : device.enginesPerDie;
  if (ids.isEmpty() || !ids.isSubsetOf(Mask.full(count))) {
    const owner = level === "engine" && device.dies > 1 ? "each die" : "the GPU";
    throw inputError(
      "invalid-operand",
      `${quote(`${level}:${text}`)} does not exist: ${owner} has ${idsUpTo(level, count)}.`,
    );
  }
  const places = bitPlaces(device);
  const bitsOf = (wanted: typeof places) => Mask.fromIndexes(wanted.map(({ bit }) => bit));
  const chosen = bitsOf(places.filter((place) => ids.has(place[level])));
  const unsure =
    level === "engine" && ids.count() < count ? bitsOf(places.filter(({ certain }) => !certain)) : Mask.empty;
  if (unsure.isEmpty()) return { mask: chosen };
  const message = `engine:${ids} leaves out ${named("bit", unsure)}, whose engines differ from chip to chip.`;
  return { mask: chosen.difference(unsure), diagnostics: [warning("harvest-dependent", message)] };
}

function hsaVariable(mask: Mask, { device, gpus }: Context): string {
  if (device !== undefined && splitsWgp(device, mask)) {
    throw new InputError([splitWgpError(mask, "The runtime would drop it.")]);
  }
  return formatHsaCuMask(new Map(gpus.map((gpu) => [gpu, mask])));
}

export const amdNotation: Notation<AmdDevice> = {
  operands: [
    [`${HSA_CU_MASK}=0:0-15`, "the CUs that the runtime reads from it"],
    [`${GLOBAL_CU_MASK}=0xff`, "likewise; needs a device"],
    ["hsa:0xffff,0x0", "32-bit words for HSA, lowest first"],
    ["hip:0xff", "the same for HIP, where a bit may be a WGP; needs a device"],
    ["die:0  engine:0-1", "the CUs of dies, or of engines on every die; needs a device"],
  ],

  readOperand(text, context) {
    if (new RegExp(`^(?:export\\s+)?(?:${HSA_CU_MASK}|${GLOBAL_CU_MASK})=`).test(text))
      return variableOperand(text, context);
    const [, prefix = "", rest = ""] = /^(hip|hsa|die|engine):(.*)$/is.exec(text) ?? [];
    const kind = prefix.toLowerCase();
    if (kind === "die" || kind === "engine") return placeOperand(kind, rest, context);
    if (kind === "") return undefined;
    const bits = parseWordArray(rest);
    return { mask: kind === "hip" && needDevice(context.device, HIP_BITS_VARY).wgp ? cusOfWgps(bits) : bits };
  },

  formats: [
    { name: HSA_CU_MASK, write: hsaVariable },
    {
      name: GLOBAL_CU_MASK,
      write: (mask, { device }) => formatGlobalCuMask(needDevice(device, HIP_BITS_VARY), mask),
    },
    {
      name: "hsa",
      write: (mask, { device }) => formatWordArray(wordArray(mask, device?.units ?? (mask.last() ?? 0) + 1)),
    },
    {
      name: "hip",
      write: (mask, { device }) =>
        formatWordArray(toStreamWords(needDevice(device, HIP_BITS_VARY), mask).hip),
    },
  ],

  check: checkMask,
};
