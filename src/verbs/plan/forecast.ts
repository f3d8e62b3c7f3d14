// What tenants with latency targets can expect of the slices that they finally got.
import { type Diagnostic, error, warning } from "../../base/diagnostic.ts";
import { counted, inMicroseconds, namesOf, quote } from "../../base/text.ts";
import { checkSize } from "../../engine/predict/measure.ts";
import { highestRate, predictP99, TOP } from "../../engine/predict/predict.ts";
import type { Bound } from "../../engine/predict/step.ts";
import type { CheckedScenario, Tenant } from "../../model/scenario.ts";
import type { PlacedTenant } from "../../model/tenant.ts";
import type { Planning } from "./planning.ts";
import type { PlannedTenant } from "./result.ts";
import { type Target, targetsOf } from "./targets.ts";

export type Forecast = Pick<PlannedTenant, "predictedP99Us" | "p99RangeUs" | "maxRequestsPerSecond">;

export interface Miss extends Target {
  /** The top of its range. Infinite if its launches fail, or its arrivals outrun their service. */
  readonly topUs: number;
}

export interface Outlook {
  /** By tenant, if no target is missed. */
  readonly forecasts: ReadonlyMap<number, Forecast>;
  readonly misses: readonly Miss[];
}

export function* forecast(
  { testbed }: Planning,
  scenario: CheckedScenario,
  granted: readonly PlacedTenant[],
): Generator<unknown, Outlook> {
  const targets = targetsOf(scenario);
  if (targets.length > 0) yield* checkSize(testbed, granted, false);
  const predict = (index: number, bounds: readonly Bound[]) =>
    predictP99(testbed, granted, granted[index] as PlacedTenant, bounds);
  const tops: Miss[] = [];
  for (const target of targets) tops.push({ ...target, topUs: yield* predict(target.index, TOP) });
  const misses = tops.filter(({ topUs, p99Us }) => topUs > p99Us);
  const forecasts = new Map<number, Forecast>();
  for (const { index, p99Us, topUs } of misses.length > 0 ? [] : tops) {
    const tenant = granted[index] as PlacedTenant;
    if (tenant.requests === undefined) {
      forecasts.set(index, { predictedP99Us: topUs, p99RangeUs: [topUs, topUs] });
      continue;
    }
    const predictedP99Us = yield* predict(index, ["likely"]);
    forecasts.set(index, {
      predictedP99Us,
      p99RangeUs: [Math.min(predictedP99Us, yield* predict(index, ["low"])), topUs],
      maxRequestsPerSecond: yield* highestRate(testbed, granted, tenant, p99Us),
    });
  }
  return { forecasts, misses };
}

export function describeMiss(
  { unit }: Planning,
  granted: readonly PlacedTenant[],
  { index, p99Us, topUs }: Miss,
): Diagnostic {
  const { name, path, slices, requests } = granted[index] as PlacedTenant;
  const size = counted(slices[0]?.effectiveUnits ?? 0, unit);
  const closest = Number.isFinite(topUs)
    ? `The closest is ${inMicroseconds(topUs)}, on ${size}${requests ? ", at the top of its range" : ""}.`
    : requests
      ? "On every slice that is left, its requests may arrive faster than they are served."
      : "Its launches arrive faster than they are served, time out or never end.";
  const message = `No slice gives ${quote(name)} a p99 of ${inMicroseconds(p99Us)} beside the others. ${closest}`;
  return error("target-missed", message, { tenant: name, path: `${path}.targetP99Us` });
}

/** A held slice says nothing of its work, so its memory traffic is in no prediction. */
export function unknownNeighbours(
  held: CheckedScenario["held"],
  granted: readonly PlacedTenant[],
): Diagnostic[] {
  const exposed = granted.filter(
    ({ ask, slices }) =>
      ask.kind === "target" && slices.some(({ gpu }) => held.some((other) => other.gpu === gpu)),
  );
  const message = `The prediction for ${namesOf(exposed)} leaves out the work of those who hold other slices of the same GPU, which may slow it.`;
  return exposed.length > 0 ? [warning("unknown-neighbours", message)] : [];
}

/** Each missed target raised to what can be had, or where nothing can, replaced by the slice that it was left. */
export function nearestTargets(
  written: readonly Tenant[],
  granted: readonly PlacedTenant[],
  misses: readonly Miss[],
): Tenant[] {
  return written.map((tenant, at) => {
    const topUs = misses.find(({ index }) => index === at)?.topUs;
    if (topUs === undefined) return tenant;
    const { targetP99Us: _target, ...untargeted } = tenant;
    const grain = 10 ** (Math.floor(Math.log10(topUs)) - 2);
    return Number.isFinite(topUs)
      ? { ...tenant, targetP99Us: Number((Math.ceil(topUs / grain) * grain).toPrecision(3)) }
      : { ...untargeted, units: granted[at]?.slices[0]?.effectiveUnits ?? 1 };
  });
}
