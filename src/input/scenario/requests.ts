// Checks the members of a well-shaped tenant that describe its requests and its step.

import { type Diagnostic, error } from "../../base/diagnostic.ts";
import { limits } from "../../base/limits.ts";
import { sortInSteps } from "../../base/sort.ts";
import { mapInSteps, type Steps } from "../../base/steps.ts";
import { counted, inMicroseconds } from "../../base/text.ts";
import type { CheckedKernel, CheckedRequests, Pace, Requests, Tenant } from "../../model/scenario.ts";

/** Notes a problem with one of a tenant's members. */
type Report = (code: string, member: string, message: string) => void;

const DEFAULT_COUNT = 5000;
const PACE_MEMBERS = ["everyUs", "arrivals", "pauseUs", "jitterUs"] as const;

function* checkPace(
  { perSecond, arrivals, count, atUs }: Requests,
  report: Report,
): Steps<{ pace: Pace; count: number }> {
  if (atUs !== undefined) {
    for (const [member, value] of Object.entries({ perSecond, arrivals, count })) {
      if (value !== undefined)
        report(
          "conflicting-members",
          `requests.${member}`,
          `atUs lists every arrival, so remove ${member} or atUs.`,
        );
    }
    return { pace: { arrivals: "logged", atUs: yield* sortInSteps(atUs) }, count: atUs.length };
  }
  if (perSecond === undefined) {
    if (arrivals !== undefined)
      report("missing-member", "requests.arrivals", "arrivals needs perSecond, their rate.");
    return { pace: { arrivals: "back-to-back" }, count: count ?? DEFAULT_COUNT };
  }
  const most = 1 + Math.floor((limits.timeUs / 1e6) * perSecond);
  if (count !== undefined && count > most) {
    const message = `The last request would come after ${inMicroseconds((count * 1e6) / perSecond)}, and the limit is ${inMicroseconds(limits.timeUs)}.`;
    report("limit-exceeded", "requests.count", message);
  }
  return {
    pace: { arrivals: arrivals ?? "poisson", perSecond },
    count: count ?? Math.min(most, DEFAULT_COUNT),
  };
}

function* checkStepKernels(
  { traced }: Tenant,
  kernels: readonly CheckedKernel[],
  report: Report,
): Steps<void> {
  const traces = traced?.units.length ?? 1;
  if (traced?.units.some((units, index) => units <= (traced.units[index + 1] ?? 0)))
    report("invalid-value", "traced.units", "List each size once, the most units first.");
  yield* mapInSteps(kernels, (kernel, index) => {
    for (const member of PACE_MEMBERS.filter((name) => kernel[name] !== undefined)) {
      const message = `With requests, the kernels are one step and have no pace of their own. Remove ${member}, and give requests a perSecond.`;
      report("conflicting-members", `kernels[${index}].${member}`, message);
    }
    if (kernel.after?.some((earlier) => earlier >= index))
      report(
        "invalid-value",
        `kernels[${index}].after`,
        `A kernel can only wait for earlier ones, below ${index}.`,
      );
    if (kernel.tracedUs !== undefined && kernel.tracedUs.length !== traces) {
      const message = `Expected ${counted(traces, "time")}, one for each entry of the tenant's traced.units.`;
      report("invalid-value", `kernels[${index}].tracedUs`, message);
    }
  });
}

/** Undefined for a tenant whose latencies are those of single launches. */
export function* checkRequests(
  tenant: Tenant,
  kernels: readonly CheckedKernel[],
  path: string,
  found: Diagnostic[],
): Steps<CheckedRequests | undefined> {
  const report: Report = (code, member, message) =>
    found.push(error(code, message, { path: `${path}.${member}` }));
  const { measured = [], traced, graph = false } = tenant;
  if (tenant.profile !== undefined) {
    const message =
      'A profile is a path, so only a scenario file on disk can have one. Use the tenant that "coremask import" or readProfile gives.';
    report("profile-needs-file", "profile", message);
    return undefined;
  }
  const requests = tenant.requests ?? (measured.length > 0 ? {} : undefined);
  if (requests === undefined) return undefined;
  if (kernels.length + measured.length === 0)
    report(
      "missing-member",
      "requests",
      "Requests need a step. Give the tenant a profile, measured times or kernels.",
    );
  for (const [index, { units }] of measured.entries()) {
    if (measured.findIndex((point) => point.units === units) < index)
      report(
        "invalid-value",
        `measured[${index}].units`,
        `There is already a time for ${units} units. Keep one.`,
      );
  }
  yield* checkStepKernels(tenant, kernels, report);
  return {
    ...(yield* checkPace(requests, report)),
    isEndless: requests.count === undefined && requests.atUs === undefined,
    steps: requests.steps ?? 1,
    step: { kernels, measured: measured.toSorted((a, b) => b.units - a.units), traced, graph },
  };
}
