import { checkCallbacks, checkChoice, checkMembers } from "../../base/arguments.ts";
import { type Diagnostic, info } from "../../base/diagnostic.ts";
import { invalidArgument } from "../../base/errors.ts";
import { complete, inParts, type ProgressOptions, type Steps } from "../../base/steps.ts";
import { namesOf, quote } from "../../base/text.ts";
import { deepFreeze } from "../../base/values.ts";
import { modelLimits } from "../../engine/predict/basis.ts";
import type { Simulation } from "../../engine/predict/result.ts";
import { hasWork } from "../../engine/predict/run.ts";
import { modelOf } from "../../engine/predict/step.ts";
import { TraceWriter } from "../../engine/predict/trace.ts";
import type { Device } from "../../model/device.ts";
import type { CheckedScenario, Scenario } from "../../model/scenario.ts";
import type { PlacedTenant } from "../../model/tenant.ts";
import { vendorOf } from "../../vendors/registry.ts";
import {
  arrangeWorkload,
  checkWorkload,
  problemsOf,
  type SimulateOptions,
  simulateSlices,
} from "./simulate.ts";

/** One workload under each way of sharing. A way that the device lacks is null. No launches are listed. */
export interface Comparison {
  /** No slices and no priorities. */
  readonly shared: Simulation | null;
  /** No slices, and the urgent tenants at high priority. */
  readonly prioritised: Simulation | null;
  /** On the scenario's plan. */
  readonly partitioned: Simulation | null;
  readonly diagnostics: readonly Diagnostic[];
}

export const WAYS = ["shared", "prioritised", "partitioned"] as const;
export type Way = (typeof WAYS)[number];

export interface CompareOptions extends Pick<SimulateOptions, "record" | "trace"> {
  /** Runs this way alone, and leaves the others null. A `trace` needs it. */
  readonly only?: Way;
}

/** The same GPUs, and all of each. */
function unconfined(tenant: PlacedTenant, priority: unknown): PlacedTenant {
  const { priority: _priority, ...controls } = tenant.controls;
  return {
    ...tenant,
    ask: { kind: "whole" },
    controls: priority === undefined ? controls : { ...controls, priority },
    slices: tenant.slices.map((slice) => ({ ...slice, mask: null })),
  };
}

/** The first of these that singles out some tenants: a deadline; a slice of their own; the least work in a launch or request. */
function urgentTenants(tenants: readonly PlacedTenant[]): PlacedTenant[] {
  const working = tenants.filter(hasWork);
  const largestLaunch = ({ kernels, requests, slices: [slice] }: PlacedTenant): number => {
    if (requests === undefined || slice === undefined)
      return kernels.reduce((most, { blocks, blockUs }) => Math.max(most, blocks * blockUs), 0);
    const model = modelOf(requests.step, slice.device);
    return requests.steps * model.capacity.units * model.on(model.capacity.units, "likely").cost.us;
  };
  const least = Math.min(...working.map(largestLaunch));
  const choices = [
    working.filter(({ deadlineUs }) => deadlineUs !== undefined),
    working.filter(({ ask }) => ask.kind !== "rest" && ask.kind !== "whole"),
    working.filter((tenant) => largestLaunch(tenant) === least),
  ];
  return choices.find(({ length }) => length > 0 && length < working.length) ?? working.slice(0, 1);
}

/** No tenants if the device has no priorities. */
function withPriorities(
  device: Device,
  tenants: readonly PlacedTenant[],
): { tenants?: PlacedTenant[]; diagnostics: Diagnostic[] } {
  const known = vendorOf(device).controls();
  if (!known.some(({ name }) => name === "priority"))
    return { diagnostics: [info("no-priorities", `No priorities are modelled for ${quote(device.name)}.`)] };
  if (tenants.some(({ controls }) => controls.priority !== undefined))
    return { tenants: tenants.map((each) => unconfined(each, each.controls.priority)), diagnostics: [] };
  const urgent = urgentTenants(tenants);
  const message = `No tenant has a priority, so the prioritised run puts ${namesOf(urgent)} first.`;
  return {
    tenants: tenants.map((tenant) => unconfined(tenant, urgent.includes(tenant) ? "high" : undefined)),
    diagnostics: [info("priorities-chosen", message)],
  };
}

/** A scenario that asks for no slice has nothing to compare, so its tenants get equal parts. */
function withSomeSlices(scenario: CheckedScenario): { scenario: CheckedScenario; diagnostics: Diagnostic[] } {
  const isDivisible = vendorOf(scenario.devices[0] as Device).planner(scenario.controls).isDivisible;
  if (!isDivisible || scenario.tenants.some(({ ask }) => ask.kind !== "whole"))
    return { scenario, diagnostics: [] };
  const tenants = scenario.tenants.map((tenant) => ({ ...tenant, ask: { kind: "rest" } as const }));
  const message = "No tenant asks for a slice, so the partitioned run gives them equal ones.";
  return { scenario: { ...scenario, tenants }, diagnostics: [info("slices-chosen", message)] };
}

/** That another way of sharing cannot keep up is no fault of the scenario. */
const excused = (finding: Diagnostic): Diagnostic =>
  finding.code === "overloaded" ? { ...finding, severity: "warning" } : finding;

/** `compare`, in steps of a few milliseconds. */
export function* compareInSteps(scenario: Scenario, options: CompareOptions = {}): Steps<Comparison> {
  checkMembers("The options", options, ["record", "only", "trace", "onProgress", "signal"]);
  checkCallbacks(options, ["trace"]);
  const only = options.only === undefined ? undefined : checkChoice("only", options.only, WAYS);
  if (options.trace && only === undefined)
    throw invalidArgument("A trace is of one run. Choose it with only.");
  const trace = options.trace ? new TraceWriter(options.trace) : undefined;
  const measuring = { kernels: false, timeline: false, record: options.record ?? false, trace };
  const sliced = withSomeSlices(yield* checkWorkload(scenario));
  const arrangement = yield* arrangeWorkload(scenario, sliced.scenario);
  const { planning, granted } = arrangement;
  const nothing = { shared: null, prioritised: null, partitioned: null };
  if (granted.length === 0) {
    trace?.end();
    return deepFreeze({ ...nothing, diagnostics: problemsOf(arrangement, []) });
  }

  const prioritised = withPriorities(sliced.scenario.devices[0] as Device, granted);
  const ways = [
    granted.map((tenant) => unconfined(tenant, undefined)),
    prioritised.tenants,
    planning.planner.isDivisible ? granted : undefined,
  ].filter((_, at) => (only ?? WAYS[at]) === WAYS[at]);
  const results = yield* inParts<Simulation | null>({
    count: ways.length,
    *run(way) {
      const tenants = ways[way];
      if (tenants === undefined) return null;
      const simulation = yield* simulateSlices(planning, tenants, measuring);
      return tenants === granted
        ? simulation
        : { ...simulation, diagnostics: simulation.diagnostics.map(excused) };
    },
  });
  trace?.end();
  const found = results.flatMap((result) => result?.diagnostics ?? []);
  return deepFreeze({
    ...nothing,
    ...Object.fromEntries((only ? [only] : WAYS).map((way, at) => [way, results[at] ?? null])),
    diagnostics: [
      ...problemsOf(arrangement, found),
      ...sliced.diagnostics,
      ...prioritised.diagnostics,
      ...modelLimits(planning.testbed, granted),
    ],
  });
}

/** Simulates a scenario shared, prioritised and partitioned, with the same arrivals in each. */
export function compare(scenario: Scenario, options: CompareOptions & ProgressOptions = {}): Comparison {
  return complete(compareInSteps(scenario, options), options);
}
