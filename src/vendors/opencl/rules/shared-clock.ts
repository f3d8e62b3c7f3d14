// What the tenants of one Adreno do to each other through its one clock.
import { type Diagnostic, info, warning } from "../../../base/diagnostic.ts";
import { indexAt } from "../../../base/places.ts";
import { sortInSteps } from "../../../base/sort.ts";
import { Pacer, type Steps } from "../../../base/steps.ts";
import { inMicroseconds, namesOf } from "../../../base/text.ts";
import { groupAlike } from "../../../base/values.ts";
import type { PlacedTenant } from "../../../model/tenant.ts";
import type { HintChange, OpenClTenantControls } from "../controls.ts";
import { clockRange, type OpenClDevice, rangeText } from "../device.ts";
import { DEFAULT_PERF_HINT, type Level } from "../hints.ts";

interface Context {
  readonly name: string;
  readonly tenant: PlacedTenant;
  /** The hint that it is made with. */
  readonly given: { readonly perfHint: Level | null };
}

/** Each context's hint. Null is the default. */
type Hints = ReadonlyMap<Context, Level | null>;

function findingsAt(device: OpenClDevice, hints: Hints, when: string, gpu: number | undefined): Diagnostic[] {
  const at = (level: Level) =>
    [...hints.keys()].filter((context) => (hints.get(context) ?? DEFAULT_PERF_HINT) === level);
  if (at("low").length === 0) return [];
  const low = namesOf(at("low"));
  const range = clockRange(device, "low");
  const slowed = `While ${low} at low is busy and nothing at high is, the whole GPU is expected at its slowest clock${range ? ` (${rangeText(range)})` : ""}`;
  const findings = [
    at("normal").length > 0
      ? warning(
          "low-slows-others",
          `${slowed}. That slows ${namesOf(at("normal"))} and the display too.${when}`,
          { gpu },
        )
      : info("low-slows-others", `${slowed}. That slows the display too.${when}`, { gpu }),
  ];
  if (at("high").length === 0) return findings;
  const byDefault = at("high").some((context) => hints.get(context) === null) ? ", the default" : "";
  const message = `The whole GPU has one level, so low saves nothing for ${low} while ${namesOf(at("high"))} is busy at high${byDefault}.${when}`;
  return [warning("low-beside-high", message, { gpu }), ...findings];
}

const CHANGES_AT_ONCE = 8192;

type OwnChange = HintChange & { readonly context: Context };

/** By time. Those at the same time stay as listed. */
function* changesInOrder(contexts: readonly Context[], pacer: Pacer): Steps<OwnChange[]> {
  const listed: OwnChange[] = [];
  const times: number[] = [];
  for (const context of contexts) {
    for (const { atUs, perfHint } of (context.tenant.controls as OpenClTenantControls).hintChanges ?? []) {
      listed.push({ atUs, perfHint, context });
      times.push(atUs);
      if (pacer.isDue()) yield 0;
    }
  }
  const sorted = yield* sortInSteps(times);
  // The places of one time are filled from the last.
  const filled = new Uint32Array(sorted.length);
  const changes = listed.slice();
  for (const change of listed.reverse()) {
    const last = indexAt(sorted, change.atUs);
    changes[last - (filled[last] as number)++] = change;
    if (pacer.isDue()) yield 0;
  }
  return changes;
}

/** Looks at the hints after every change, and says each thing for the first time that it holds. */
export function* clockFindings(
  device: OpenClDevice,
  contexts: readonly Context[],
  gpu: number | undefined,
): Steps<Diagnostic[]> {
  if (device.family !== "adreno") return [];
  const hints = new Map(contexts.map((context) => [context, context.given.perfHint]));
  const pacer = new Pacer(CHANGES_AT_ONCE);
  const changes = yield* changesInOrder(contexts, pacer);
  const counts = { high: 0, normal: 0, low: 0 };
  for (const level of hints.values()) counts[level ?? DEFAULT_PERF_HINT]++;
  const seen = new Set<string>();
  const findings: Diagnostic[] = [];
  // Work at low keeps the top clock after high has gone, so the slowest is not to be expected then.
  let wasBesideHigh = false;
  // Only a new combination of levels can give a new finding.
  const look = (atUs: number) => {
    wasBesideHigh = changes.length > 0 && counts.low > 0 && (wasBesideHigh || counts.high > 0);
    const levels = [...Object.values(counts), wasBesideHigh].map(Boolean).join();
    if (seen.size === seen.add(levels).size) return;
    const from = atUs > 0 ? inMicroseconds(atUs) : "the start";
    const when = changes.length > 0 ? ` The hints are like this from ${from}, until one changes.` : "";
    const found = findingsAt(device, hints, when, gpu);
    findings.push(...found.filter(({ code }) => !wasBesideHigh || code !== "low-slows-others"));
  };
  if (changes[0]?.atUs !== 0) look(0);
  for (const [index, { context, perfHint, atUs }] of changes.entries()) {
    counts[hints.get(context) ?? DEFAULT_PERF_HINT]--;
    counts[perfHint]++;
    hints.set(context, perfHint);
    if (changes[index + 1]?.atUs !== atUs) look(atUs);
    if (pacer.isDue()) yield 0;
  }
  const firsts = groupAlike(findings, ({ code, severity }) => [code, severity]).map(([first]) => first);
  const warned = firsts.filter(({ severity }) => severity === "warning");
  return [...warned, ...firsts.filter(({ code }) => !warned.some((other) => other.code === code))];
}
