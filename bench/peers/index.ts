// Each job beside its peer. A ratio above 1 means that coremask is faster.
import { printTable } from "../measure.ts";
import { batchC, batchJs } from "./batch.ts";
import { pack } from "./pack.ts";
import { parse } from "./parse.ts";
import { MissingPeer, type Outcome, type Race, run } from "./race.ts";
import { simulate } from "./simulate.ts";
import { single } from "./single.ts";
import { start } from "./start.ts";

const CONTESTS = {
  "batch-js": { races: batchJs, target: 5 },
  "batch-c": { races: batchC, target: 1 },
  // Batches are the fast path, so single operations are only shown.
  single: { races: single, target: 0 },
  parse: { races: parse, target: 10 },
  pack: { races: pack, target: 20 },
  simulate: { races: simulate, target: 200 },
  start: { races: start, target: 0.5 },
} satisfies Record<string, { races(): Race[]; target: number }>;

export type Contest = keyof typeof CONTESTS;
export const contests = Object.keys(CONTESTS) as Contest[];

const rounded = (value: number): number => Number(value.toPrecision(3));

function duration(ms: number): string {
  if (ms >= 1) return `${rounded(ms)} ms`;
  return ms >= 1e-3 ? `${rounded(ms * 1e3)} us` : `${rounded(ms * 1e6)} ns`;
}

/** None if the peer is missing. */
function outcomesOf(name: Contest): Outcome[] {
  try {
    return CONTESTS[name].races().map(run);
  } catch (cause) {
    if (!(cause instanceof MissingPeer)) throw cause;
    console.error(`${name} was not measured. ${cause.message}`);
    return [];
  }
}

function detailRow(name: Contest, { race: { work, items = 1 }, oursMs, fastest, rest }: Outcome): string[] {
  const others = rest.map((other) => `${other.name} ${rounded(other.ratio)}`).join(", ");
  const times = [duration(oursMs / items), `${fastest.name} ${duration(fastest.ms / items)}`];
  return [name, work, ...times, String(rounded(fastest.ratio)), others];
}

export function racePeers(names: readonly Contest[], asJson: boolean): void {
  const measured = names.map((name) => ({ name, outcomes: outcomesOf(name) }));
  const worst = measured.flatMap(({ name, outcomes }) =>
    outcomes
      .map(({ fastest }) => ({ name, peer: fastest.name, ratio: rounded(fastest.ratio) }))
      .sort((a, b) => a.ratio - b.ratio)
      .slice(0, 1),
  );
  if (asJson) {
    console.log(JSON.stringify(worst, null, 2));
    return;
  }
  printTable(
    ["Name", "Peer", "Worst ratio", "Target"],
    worst.map(({ name, peer, ratio }) => {
      const { target } = CONTESTS[name];
      return [name, peer, ratio, ratio >= target ? target || "none" : `${target}, missed`];
    }),
  );
  printTable(
    ["Name", "Case", "coremask", "Fastest peer", "Ratio", "Other ratios"],
    measured.flatMap(({ name, outcomes }) => outcomes.map((outcome) => detailRow(name, outcome))),
  );
}
