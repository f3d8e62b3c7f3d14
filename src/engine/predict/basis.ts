// What predictions rest on, in words.
import { type Diagnostic, info } from "../../base/diagnostic.ts";
import { counted, listed, namesOf, quote } from "../../base/text.ts";
import { distinctFindings, groupAlike } from "../../base/values.ts";
import type { Device } from "../../model/device.ts";
import type { Step } from "../../model/scenario.ts";
import type { PlacedTenant } from "../../model/tenant.ts";
import { bandwidthOf } from "../../vendors/devices.ts";
import type { Testbed } from "./run.ts";
import { modelOf } from "./step.ts";

export const NO_BOUND = "These times are predictions, and no worst-case bound.";

function sourceOf(step: Step, device: Device): string {
  const { basis, tracedOn, isReal } = modelOf(step, device);
  const sizes = (units: readonly number[]) => `on ${listed(units.toReversed())} units`;
  if (basis === "measured")
    return `${counted(step.measured.length, "measured time")}, ${sizes(step.measured.map(({ units }) => units))}`;
  if (basis === "kernels") return `kernels as they were written${isReal ? "" : ", which touch no memory"}`;
  const card = tracedOn
    ? `, from another card (${quote(tracedOn.name)}) whose units are taken to be as fast`
    : "";
  if (basis === "traces")
    return `${step.traced?.units.length === 2 ? "two" : "several"} traces, ${sizes(step.traced?.units ?? [])}${card}`;
  return `one trace${step.traced?.guessedGrids ? " that lacks most grids" : ""}${card}. A second trace on a slice, or measured times, would narrow the range`;
}

function hostOf({ kernels, graph, measured }: Step): string {
  const isEager =
    !graph && measured.length === 0 && kernels.some(({ atUs, tracedUs }) => tracedUs && atUs > 0);
  return isEager
    ? ' A step is no faster than its host launches it. With "graph: true" it is predicted as a graph replay.'
    : "";
}

function cardOf({ simulator }: Testbed, device: Device): string {
  const name = quote(device.name);
  if (simulator.stepTraits(device).isCalibrated)
    return `The model of requests was calibrated on this card, ${name}.`;
  const bandwidth =
    bandwidthOf(device) === undefined
      ? " Its bandwidth is a guess: add memoryBytesPerSecond to its description."
      : "";
  return `The model of requests was not calibrated on ${name}, so its ranges are wider.${bandwidth}`;
}

/** What every simulated result rests on. */
export function modelLimits(testbed: Testbed, tenants: readonly PlacedTenant[]): Diagnostic[] {
  const { simulator, devices } = testbed;
  const serving = tenants.flatMap(({ name, requests, slices }) =>
    requests && slices[0] ? [{ name, ...requests, slices, device: slices[0].device }] : [],
  );
  const others = tenants.filter(({ requests }) => requests === undefined);
  const sentences = (of: (device: Device) => string) => [...new Set(devices.map(of))].join(" ");
  const findings = groupAlike(
    serving.map(({ name, step, device }) => ({ name, words: `${sourceOf(step, device)}.${hostOf(step)}` })),
    ({ words }) => words,
  ).map((group) =>
    info("prediction-basis", `The prediction for ${namesOf(group)} rests on ${group[0].words}`),
  );
  const real = serving.filter(({ step, device }) => modelOf(step, device).isReal);
  const realGpus = new Set(real.flatMap(({ slices }) => slices.map(({ gpu }) => gpu)));
  const unknown = others.filter(({ slices }) => slices.some(({ gpu }) => realGpus.has(gpu)));
  if (unknown.length > 0) {
    const message = `Nothing describes the memory traffic of ${namesOf(unknown)}, so the top of each range assumes a typical model there that is always busy. A profile or measured times would replace that guess.`;
    findings.push(info("neighbour-assumed", message));
  }
  const ofLaunches =
    "The model of single launches leaves out caches, the host's launch costs, and memory bandwidth, which rules LLM decoding. " +
    `A block takes its time however many share its unit. ${sentences((device) => simulator.evidence(device))}`;
  const parts = [
    NO_BOUND,
    ...(serving.length > 0 ? [sentences((device) => cardOf(testbed, device))] : []),
    ...(serving.length === 0 || others.some(({ kernels }) => kernels.length > 0) ? [ofLaunches] : []),
  ];
  return distinctFindings([...findings, info("model-limits", parts.join(" "))]);
}
