// A simulation's figures as people read them, alike in the command and on the page.
import { inMicroseconds, quote } from "../base/text.ts";
import type { SimulatedTenant, Waits } from "./result.ts";

/** A wait below this part of a tenant's mean latency is not worth a mention. */
const NOTABLE_WAIT = 0.05;

export const timeText = (microseconds: number | null | undefined): string =>
  microseconds === null || microseconds === undefined ? "-" : inMicroseconds(microseconds);

/** Each with its title. A figure that does not apply is empty. */
export function tenantFigures(unit: string): [string, (tenant: SimulatedTenant) => string | number][] {
  return [
    [`${unit}s`, ({ units }) => units],
    ["p50", ({ p50Us }) => timeText(p50Us)],
    ["p99", ({ p99Us }) => timeText(p99Us)],
    ["Max", ({ maxUs }) => timeText(maxUs)],
    ["Launches/s", ({ launchesPerSecond }) => Number(launchesPerSecond.toPrecision(3))],
    [
      "Missed",
      ({ missedDeadlines, launches, unfinished }) =>
        missedDeadlines === null ? "" : `${missedDeadlines} of ${launches + unfinished}`,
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

/** What a launch waited for on average, the longest wait first. */
export function reasonsOf({ waits, waitedFor, meanUs }: SimulatedTenant): string[] {
  const rival = waitedFor === null ? "" : `, mostly ${quote(waitedFor)}`;
  const wording: Record<keyof Waits, string> = {
    backlogUs: "behind its own earlier launches",
    ownBlocksUs: "for its own blocks to make room",
    otherTenantsUs: `for other tenants${rival}`,
    otherProcessesUs: `for other processes' turns${rival}`,
    fullEngineUs: "for a full engine, while its other units stood idle",
    allUnitsUs: "for enough units to be idle at once",
  };
  return (Object.entries(waits) as [keyof Waits, number][])
    .filter(([, waited]) => waited > NOTABLE_WAIT * (meanUs ?? Number.POSITIVE_INFINITY))
    .sort(([, a], [, b]) => b - a)
    .map(([cause, waited]) => `${timeText(waited)} ${wording[cause]}`);
}
