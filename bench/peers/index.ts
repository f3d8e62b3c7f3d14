// Each job beside its peer. A ratio above 1 means that coremask is faster.
import { printTable } from "../measure.ts";
import { batchBitsets, batchC, batchFixedC, batchHwloc, batchJs } from "./batch.ts";
import { pack, packWithKoffi } from "./pack.ts";
import { parse, parseBySplitting } from "./parse.ts";
import { MissingPeer, type Outcome, type Race, run } from "./race.ts";
import { requests, simulate } from "./simulate.ts";
import { single } from "./single.ts";
import { start } from "./start.ts";

/** A target of 0 is none. */
const CONTESTS = {
  "batch-js": { races: batchJs, target: 8 },
  "batch-bitsets": { races: batchBitsets, target: 0 },
  "batch-c": { races: batchC, target: 1 },
  "batch-fixed-c": { races: batchFixedC, target: 0 },
  "batch-hwloc": { races: batchHwloc, target: 0 },
  // Batches are the fast path, so single operations are only shown.
  single: { races: single, target: 0 },
  parse: { races: parse, target: 1.5 },
  "parse-split": { races: parseBySplitting, target: 0 },
  pack: { races: pack, target: 1.2 },
  "pack-koffi": { races: packWithKoffi, target: 0 },
  simulate: { races: simulate, target: 100 },
  requests: { races: requests, target: 100 },
  start: { races: start, target: 0.6 },
} satisfies Record<string, { races(): Race[]; target: number }>;

export type Contest = keyof typeof CONTESTS;
export const contests = Object.keys(CONTESTS) as Contest[];

const rounded = (value: number): number => Number(value.toPrecision(3));

function duration(ms: number): string {
  if (ms >= 1) return `${rounded(ms)} ms`;
  return ms >= 1e-3 ? `${rounded(ms * 1e3)} us` : `${rounded(ms * 1e6)} ns`;
}

/** A contest's worst case. Where the peer is missing, `missing` says how to install it. */
type Verdict = { name: Contest; outcomes: Outcome[] } & (
  | { peer: string; ratio: number }
  | { peer: null; ratio: null; missing: string }
);

function judge(name: Contest): Verdict {
  try {
    const outcomes = CONTESTS[name].races().map(run);
    const worst = outcomes.map(({ fastest }) => fastest).reduce((a, b) => (b.ratio < a.ratio ? b : a));
    return { name, peer: worst.name, ratio: rounded(worst.ratio), outcomes };
  } catch (cause) {
    if (!(cause instanceof MissingPeer)) throw cause;
    console.error(`${name} was not measured. ${cause.message}`);
    return { name, peer: null, ratio: null, missing: cause.message, outcomes: [] };
  }
}

function summaryRow({ name, peer, ratio }: Verdict): (string | number)[] {
  const { target } = CONTESTS[name];
  if (ratio === null) return [name, "missing", "not measured", target || "none"];
  return [name, String(peer), ratio, ratio >= target ? target || "none" : `${target}, missed`];
}

function detailRow(name: Contest, { race: { work, items = 1 }, oursMs, fastest, rest }: Outcome): string[] {
  const others = rest.map((other) => `${other.name} ${rounded(other.ratio)}`).join(", ");
  const times = [duration(oursMs / items), `${fastest.name} ${duration(fastest.ms / items)}`];
  return [name, work, ...times, String(rounded(fastest.ratio)), others];
}

/** Prints the ratios, and tells whether every peer was there. */
export function racePeers(names: readonly Contest[], asJson: boolean): boolean {
  const verdicts = names.map(judge);
  if (asJson) {
    const rows = verdicts.map(({ outcomes: _, ...row }) => row);
    console.log(JSON.stringify(rows, null, 2));
  } else {
    printTable(["Name", "Peer", "Worst ratio", "Target"], verdicts.map(summaryRow));
    printTable(
      ["Name", "Case", "coremask", "Fastest peer", "Ratio", "Other ratios"],
      verdicts.flatMap(({ name, outcomes }) => outcomes.map((outcome) => detailRow(name, outcome))),
    );
  }
  return verdicts.every(({ ratio }) => ratio !== null);
}
