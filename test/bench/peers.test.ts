// The races of the benchmarks, small and untimed.
import { expect, test, vi } from "vitest";
import { batchC, batchJs } from "../../bench/peers/batch.ts";
import { racePeers } from "../../bench/peers/index.ts";
import { pack } from "../../bench/peers/pack.ts";
import { parse } from "../../bench/peers/parse.ts";
import { checkAnswers, MissingPeer } from "../../bench/peers/race.ts";
import { simulate } from "../../bench/peers/simulate.ts";
import { single } from "../../bench/peers/single.ts";
import { start } from "../../bench/peers/start.ts";

test.for([
  ["batch-js", () => batchJs(51)],
  ["batch-c", () => batchC(51)],
  ["single", () => single(50)],
  ["parse", parse],
  ["pack", () => pack(50)],
  ["simulate", () => simulate(20_000)],
  ["start", start],
])("both sides of %s give the same answer", ([, makeRaces], context) => {
  try {
    const races = makeRaces();
    expect(races).not.toEqual([]);
    for (const race of races) checkAnswers(race);
  } catch (cause) {
    context.skip(cause instanceof MissingPeer, cause.message);
    throw cause;
  }
});

test("a peer with another answer stops its race", () => {
  const [race] = pack(5);
  const [other] = pack(6);
  expect(() => checkAnswers({ ...race, peers: other.peers })).toThrow(
    "koffi and coremask give different answers",
  );
});

test("a missing peer fails the run, and its row in the JSON says what to install", ({ onTestFinished }) => {
  onTestFinished(() => void vi.unstubAllEnvs().restoreAllMocks());
  vi.stubEnv("CC", "no-such-compiler");
  const log = vi.spyOn(console, "log").mockImplementation(() => {});
  vi.spyOn(console, "error").mockImplementation(() => {});
  expect(racePeers(["batch-c"], true)).toBe(false);
  const missing = expect.stringMatching(/apt-get install gcc.*no-such-compiler/);
  expect(JSON.parse(log.mock.calls[0][0])).toEqual([{ name: "batch-c", peer: null, ratio: null, missing }]);
});
