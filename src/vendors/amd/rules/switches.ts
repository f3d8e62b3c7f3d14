// The variables that turn a behaviour on or off, and those that a release or system does not read at all.
import { type Diagnostic, error } from "../../../base/diagnostic.ts";
import { quote } from "../../../base/text.ts";
import { findExpression } from "../../../driver/settings/value.ts";
import {
  CUDA_DEVICES,
  GLOBAL_CU_MASK,
  HIP_DEVICES,
  HSA_CU_MASK,
  OPENCL_DEVICES,
  ROCR_DEVICES,
  type Settings,
  SKIP_INIT,
  WGP_MODE,
} from "../variables.ts";
import type { Runtime } from "./runtime.ts";

export const NO_MASKS_ON_WINDOWS = "HIP on Windows runs on a backend (PAL) that applies no CU mask";

function whyUnread(variable: string, runtime: Runtime): string | undefined {
  if (runtime.os === "windows") {
    if (variable === GLOBAL_CU_MASK) return NO_MASKS_ON_WINDOWS;
    if ([HSA_CU_MASK, SKIP_INIT, ROCR_DEVICES].includes(variable))
      return "Windows has no ROCr runtime to read it";
  }
  if (variable === HSA_CU_MASK && !runtime.hasHsaCuMask) return "it came with ROCm 4.5";
  if (variable === SKIP_INIT && !runtime.hasSkipInit) return "it came with ROCm 5.0";
  return undefined;
}

/** The settings that this runtime reads, and an error for each of the others. */
export function settingsInForce(
  settings: Settings,
  runtime: Runtime,
): { settings: Settings; diagnostics: Diagnostic[] } {
  const diagnostics: Diagnostic[] = [];
  const read = Object.entries(settings).filter(([variable]) => {
    const reason = whyUnread(variable, runtime);
    if (reason !== undefined)
      diagnostics.push(error("setting-ignored", `${variable} does nothing here: ${reason}.`, { variable }));
    return reason === undefined;
  });
  return { settings: Object.fromEntries(read), diagnostics };
}

interface Switch {
  readonly isOn: boolean;
  readonly diagnostics: readonly Diagnostic[];
}

const SAYS_OFF = /^\s*(?:0+|false|off|no)\s*$/i;

function readSwitch(variable: string, text: string, isOn: boolean, rule: string): Switch {
  if (isOn || SAYS_OFF.test(text)) return { isOn, diagnostics: [] };
  const details = { variable, span: { start: 0, end: text.length } };
  const misread = error("misread-switch", `${quote(text)} counts as off: ${rule}.`, details);
  return { isOn, diagnostics: [findExpression(variable, text) ?? misread] };
}

export function readSkipInit({ [SKIP_INIT]: text }: Settings): Switch {
  if (!text) return { isOn: false, diagnostics: [] };
  return readSwitch(SKIP_INIT, text, text === "1", `only 1 turns ${SKIP_INIT} on`);
}

/** HIP takes a flag as on if it is `true`, or if C's `atoi` finds a number other than 0. */
export function readWgpMode({ [WGP_MODE]: text }: Settings): Switch {
  if (text === undefined) return { isOn: true, diagnostics: [] };
  const isOn = text === "true" || /^[ \t-\r]*[+-]?0*[1-9]/.test(text);
  return readSwitch(WGP_MODE, text, isOn, `only true or a number other than 0 leaves WGP mode on`);
}

/**
 * HIP strips a pair of double quotes from each of its text variables (`removeQuotes` in ROCm/clr), and ROCr does not.
 * `inPlace` moves a finding's span back into the value as it was given.
 */
export function withoutHipQuotes(given: Settings): {
  settings: Settings;
  inPlace(finding: Diagnostic): Diagnostic;
} {
  const quoted = [GLOBAL_CU_MASK, HIP_DEVICES, CUDA_DEVICES, OPENCL_DEVICES].flatMap((name) => {
    const [, lead, inner = ""] = /^( *")(.*)" *$/s.exec(given[name] ?? "") ?? [];
    return lead === undefined ? [] : [{ name, inner, shift: lead.length }];
  });
  return {
    settings: { ...given, ...Object.fromEntries(quoted.map(({ name, inner }) => [name, inner])) },
    inPlace(finding) {
      const { span, variable } = finding;
      const shift = quoted.find(({ name }) => name === variable)?.shift;
      return span && shift
        ? { ...finding, span: { start: span.start + shift, end: span.end + shift } }
        : finding;
    },
  };
}
