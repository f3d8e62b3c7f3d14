// The races of the benchmarks, small and untimed.
import { expect, test, vi } from "vitest";
import { batchBitsets, batchC, batchFixedC, batchHwloc, batchJs } from "../../bench/peers/batch.ts";
import { racePeers } from "../../bench/peers/index.ts";
import { pack, packWithDataView, packWithKoffi, scratchFor } from "../../bench/peers/pack.ts";
import { parse, parseBySplitting } from "../../bench/peers/parse.ts";
import { checkAnswers, MissingPeer } from "../../bench/peers/race.ts";
import { scanHsaCuMask } from "../../bench/peers/scanner.ts";
import { requests, simulate } from "../../bench/peers/simulate.ts";
import { single } from "../../bench/peers/single.ts";
import { start } from "../../bench/peers/start.ts";
import { readJsonLines } from "../../bench/vectors.ts";
import { amd, ascend, Mask } from "../../src/index.ts";

test.for([
  ["batch-js", () => batchJs(51)],
  ["batch-c", () => batchC(51)],
  ["batch-bitsets", () => batchBitsets(51)],
  ["batch-fixed-c", () => batchFixedC(51)],
  ["batch-hwloc", () => batchHwloc(51)],
  ["parse-split", parseBySplitting],
  ["pack-koffi", () => packWithKoffi(50)],
  ["single", () => single(50)],
  ["parse", parse],
  ["pack", () => pack(50)],
  ["simulate", () => simulate(20_000)],
  ["requests", () => requests(2000)],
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

const orRefusal = (work) => {
  try {
    return work();
  } catch {
    return "refused";
  }
};

test("the scanner reads what coremask reads, and refuses what it has a finding about", () => {
  const compact = readJsonLines("amd/hsa-cu-mask.jsonl").filter(({ input }) => !/\s|\d{5}/.test(input));
  expect(compact.length).toBeGreaterThan(1000);
  for (const { input, gpus, cus } of compact) {
    const { masks, diagnostics } = amd.readHsaCuMask(input, { gpus, cus });
    const scanned = () =>
      new Map([...scanHsaCuMask(input, gpus, cus)].map(([gpu, words]) => [gpu, Mask.fromWords(words)]));
    expect(orRefusal(scanned), input).toEqual(diagnostics.length > 0 ? "refused" : masks);
  }
});

test("the DataView packer makes coremask's checks", () => {
  const values = [
    0,
    -0,
    1,
    2,
    -1,
    0.5,
    65535,
    65536,
    2 ** 32 - 1,
    2 ** 32,
    2 ** 53 - 1,
    2 ** 53,
    5n,
    2n ** 64n,
    "1",
    null,
    undefined,
  ];
  const names = ["schemMode", "dynUBufSize", "engineType", "blockDimOffset", "timeout", "timeoutUs", "rsv"];
  const lists = names.flatMap((name) =>
    values.map((value) => ({ localMemorySize: undefined, [name]: value })),
  );
  for (const list of [...lists, { timeout: 1, timeoutUs: 1 }, { localMemorySize: 1, dynUBufSize: 1 }, null])
    expect(orRefusal(() => packWithDataView([list], scratchFor(1)))).toEqual(
      orRefusal(() => ascend.packAttrLists([list])),
    );
});

test("a peer with another answer stops its race", () => {
  const [race] = pack(5);
  const [other] = pack(6);
  expect(() => checkAnswers({ ...race, peers: other.peers })).toThrow(
    "DataView and coremask give different answers",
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
