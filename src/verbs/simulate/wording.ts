// A simulation's figures as people read them, alike in the command and on the page.
import { inMicroseconds, quote } from "../../base/text.ts";
import type { SimulatedTenant, Waits } from "../../engine/predict/result.ts";

/** A wait below this part of a tenant's mean latency is not worth a mention. */
const NOTABLE_WAIT = 0.05;

export const timeText = (microseconds: number | null | undefined): string =>
  microseconds === null || microseconds === undefined ? "-" : inMicroseconds(microseconds);

export const rangeText = (rangeUs: readonly number[] | null | undefined): string =>
  rangeUs ? rangeUs.map(inMicroseconds).join(" to ") : "";

export const rateText = (perSecond: number | undefined): number | "" =>
  perSecond === undefined ? "" : Number(perSecond.toPrecision(3));

/** What a tenant's latencies are of. */
export const nounOf = ({ requests }: SimulatedTenant): string => (requests ? "request" : "launch");

/** Each with its title. A figure that does not apply is empty. */
export function tenantFigures(unit: string): [string, (tenant: SimulatedTenant) => string | number][] {
  return [
    [`${unit}s`, ({ units }) => units],
    ["p50", ({ p50Us }) => timeText(p50Us)],
    ["p99", ({ p99Us }) => timeText(p99Us)],
    ["p99 range", ({ requests, p99RangeUs }) => (requests ? rangeText(p99RangeUs) : "")],
    ["Max", ({ maxUs }) => timeText(maxUs)],
    ["Step alone", ({ requests }) => (requests ? timeText(requests.stepUs) : "")],
    ["Requests/s", ({ requests }) => (requests ? rateText(requests.perSecond) : "")],
    ["Launches/s", ({ requests, launchesPerSecond }) => (requests ? "" : rateText(launchesPerSecond))],
    [
      "Missed",
      ({ missedDeadlines, launches, unfinished, requests }) =>
        missedDeadlines === null ? "" : `${missedDeadlines} of ${requests?.count ?? launches + unfinished}`,
    ],
    [
      "Failed",
      ({ timedOut, unfinished }) =>
        [timedOut && `${timedOut} timed out`, unfinished && `${unfinished} never end`]
          .filter(Boolean)
          .join(", "),
    ],
  ];
}

/** What a launch or request waited for on average, the longest wait first. */
export function reasonsOf({ waits, waitedFor, meanUs, requests }: SimulatedTenant): string[] {
  const rival = waitedFor === null ? "" : `, mostly ${quote(waitedFor)}`;
  const wording: Record<keyof Waits, string> = {
    backlogUs: `behind its own earlier ${requests ? "requests" : "launches"}`,
    ownBlocksUs: "for its own blocks to make room",
    otherTenantsUs: `for ${requests ? "the memory and units that other tenants used" : "other tenants"}${rival}`,
    otherProcessesUs: `for other processes' turns${rival}`,
    fullEngineUs: "for a full engine, while its other units stood idle",
    allUnitsUs: "for enough units to be idle at once",
  };
  return (Object.entries(waits) as [keyof Waits, number][])
    .filter(([, waited]) => waited > NOTABLE_WAIT * (meanUs ?? Number.POSITIVE_INFINITY))
    .sort(([, a], [, b]) => b - a)
    .map(([cause, waited]) => `${timeText(waited)} ${wording[cause]}`);
}
