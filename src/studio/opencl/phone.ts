// The Adreno view's form as a scenario.
import { inputError } from "../../base/errors.ts";
import { sum } from "../../base/numbers.ts";
import { inMicroseconds, quote } from "../../base/text.ts";
import type { Scenario } from "../../model/scenario.ts";
import { catalogue, findDevice } from "../../vendors/devices.ts";
import type { OpenClDevice } from "../../vendors/opencl/device.ts";
import { constantOf, LEVELS } from "../../vendors/opencl/hints.ts";
import { formatCode } from "../../verbs/explain/code.ts";
import { type Choice, given } from "../parts/controls.tsx";
import { field, numberOrText, update } from "../state.ts";

export interface Phase {
  readonly level: string;
  readonly forMs: string;
}

export const HINTS = LEVELS.map((level): Choice => [level, level]);
export const NEIGHBOURS: readonly Choice[] = [
  ["", "none"],
  ...HINTS.map(([level]): Choice => [level, `busy, at ${level}`]),
];
export const FINISHES: readonly Choice[] = [
  ["true", "after clFinish"],
  ["false", "at once"],
];

/** Those whose clock is known. */
const adrenos = (): OpenClDevice[] =>
  catalogue()
    .map(({ device }) => device as OpenClDevice)
    .filter(({ vendor, clocks }) => vendor === "opencl" && clocks !== undefined);

export const deviceChoices = (): Choice[] => adrenos().map(({ name, title = name }) => [name, title]);

/** The field holds `high:300,low:300`. */
export const readPhases = (): Phase[] =>
  field("adreno.hints")
    .split(",")
    .map((phase) => {
      const [level = "", forMs = ""] = phase.split(":");
      return { level, forMs };
    });

export function writePhases(phases: readonly Phase[], isContinuous = false): void {
  const texts = phases.map(
    ({ level, forMs }) => `${level}:${forMs.replaceAll(",", ".").replaceAll(":", "")}`,
  );
  update({ "adreno.hints": texts.join() }, isContinuous);
}

function positive(label: string, text: string): number {
  const value = numberOrText(text);
  if (typeof value === "number" && value > 0) return value;
  throw inputError("invalid-value", `${label} must be a number above 0, not ${quote(text)}.`);
}

/** @param held A hint for the whole run, in place of the phases'. */
export function phoneScenario(held?: string): Scenario {
  const device = findDevice(given("adreno.device", "the GPU", deviceChoices()));
  const phases = readPhases();
  const lengthsUs = phases.map(
    ({ forMs }, index) => 1000 * positive(`The length of hint ${index + 1}`, forMs),
  );
  const startOf = (index: number): number => sum(lengthsUs.slice(0, index));
  const everyUs = Math.ceil(1e6 / positive("Frames a second", field("adreno.rate")));
  const blockUs = 1000 * positive("The work in a frame", field("adreno.work"));
  const finish = given("adreno.finish", "when hints change", FINISHES) === "true";
  const changes = phases.map(({ level }, index) => ({ atUs: startOf(index), perfHint: level, finish }));
  const frames = {
    blocks: device.units,
    threads: 1024,
    everyUs,
    count: Math.ceil(startOf(phases.length) / everyUs),
  };
  const neighbour = given("adreno.neighbour", "the other app", NEIGHBOURS);
  const app = {
    name: "app",
    perfHint: held ?? phases[0]?.level,
    ...(held === undefined && changes.length > 1 && { hintChanges: changes.slice(1) }),
    deadlineUs: everyUs,
    kernels: [{ ...frames, blockUs }],
  };
  const other = { name: "neighbour", perfHint: neighbour, kernels: [{ ...frames, blockUs: everyUs / 8 }] };
  return { version: 1, device: device.name, tenants: neighbour ? [app, other] : [app] } as Scenario;
}

/** The app's context with its first hint, and the calls that make its later ones. */
export function phoneCode({ device, tenants: [app] }: Scenario): string {
  const calls = (app?.hintChanges ?? []).map(
    ({ atUs, perfHint, finish }) =>
      `   set_perf_hint(context, device, ${finish ? "queue" : "NULL"}, ${constantOf("perfHint", perfHint)});  // At ${inMicroseconds(atUs)}\n`,
  );
  const code = formatCode({ device: device as string, settings: { perfHint: app?.perfHint } });
  return calls.length > 0 ? `${code}\n/* The later hints:\n${calls.join("")}*/\n` : code;
}
