// `coremask run --per-rank` under a real Slurm. It finds the modelled cards as it would real ones, and uses the default ledger.
import { rmSync } from "node:fs";
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, test } from "vitest";
import { installForAll } from "../../bench/lease-stress.ts";
import { explain, Mask } from "../../src/index.ts";
import { start, until } from "../launch/support.ts";
import { GPUS, missingFor, startSlurm } from "./slurm.ts";

const installed = installForAll();
afterAll(() => rmSync(installed.folder, { recursive: true }));

/** Prints the card files that the rank can reach, and its settings. Then it keeps its lease. */
const RANK = `for minor in 128 129 130 131; do [ -r /dev/dri/renderD$minor ] && cards=$cards$((minor - 128)); done
echo $COREMASK_LEASE $cards $(env | grep -E '^(HSA_CU_MASK|GPU_DEVICE_ORDINAL|.*_VISIBLE_DEVICES)='); exec sleep 600`;

/** What AMD's runtime makes of such a line. */
function placeOf(line: string) {
  const [id, cards = "", ...settings] = line.split(" ");
  const { gpus, diagnostics } = explain({
    device: "mi300x",
    gpus: cards.length,
    settings: settings.join("\n"),
  });
  expect(diagnostics.filter(({ severity }) => severity === "error")).toEqual([]);
  expect(gpus).toHaveLength(1);
  const [{ physicalIndex, mask, effectiveUnits }] = gpus;
  return { id, card: Number(cards[physicalIndex]), mask: Mask.parse(mask), effectiveUnits };
}

/** The effective units of each rank on each card, once it is certain that no two ranks overlap. */
function sizesOf(ranks: ReturnType<typeof placeOf>[]): number[][] {
  for (const [at, { card, mask }] of ranks.entries())
    expect(ranks.slice(0, at).filter((other) => other.card === card && other.mask.overlaps(mask))).toEqual(
      [],
    );
  return GPUS.map((card) =>
    ranks.flatMap((rank) => (rank.card === card ? [rank.effectiveUnits] : [])).sort((a, b) => a - b),
  );
}

describe.each([
  ["with every card in reach", false],
  ["with ConstrainDevices", true],
])("%s", (_, isConstrained) => {
  const missing = missingFor(isConstrained);
  let slurm: Awaited<ReturnType<typeof startSlurm>>;
  beforeAll(async () => {
    if (missing === undefined) slurm = await startSlurm(isConstrained);
  }, 60_000);
  afterAll(() => slurm?.stop(), 60_000);
  beforeEach((context) => context.skip(missing !== undefined, missing));

  const launch = (user, ...words) => start(slurm.as(user, words));
  const output = async (user, ...words) => (await launch(user, ...words).ended).stdout;
  const leases = async () => JSON.parse(await output("root", ...installed.command, "ps", "--json")).leases;
  const cancel = async (user) => {
    await output(user, "scancel", "--me");
    await until(async () => expect(await output(user, "squeue", "--noheader", "--me")).toBe(""));
  };
  afterEach(async () => {
    if (slurm) await Promise.all(["ann", "bob"].map(cancel));
  }, 60_000);

  async function srun(user, tasks: number, options: string, flags = "", program = RANK) {
    const words = (line: string) => line.split(" ").filter(Boolean);
    const run = [...installed.command, ...words(`run --per-rank --quiet ${flags} -- sh -c`), program];
    const { printed } = launch(user, "srun", `--ntasks=${tasks}`, ...words(options), ...run);
    const lines = () => printed.stdout.split("\n").slice(0, -1);
    await until(() =>
      expect(lines().length === tasks || /error \[/.test(printed.stderr), printed.stderr).toBe(true),
    );
    expect(lines(), printed.stderr).toHaveLength(tasks);
    return lines().map(placeOf);
  }

  test("two users' jobs divide the GPUs that Slurm gave each, and scancel frees one job's leases", async () => {
    const ann = await srun("ann", 8, "--gres=gpu:1");
    const bob = await srun("bob", 4, "--gres=gpu:2");
    expect(sizesOf([...ann, ...bob])).toEqual([[32, 32, 32, 32, 32, 32, 32, 64], [144, 144], [144, 144], []]);
    const booked = [...ann, ...bob].map(({ id, card, mask }) =>
      expect.objectContaining({ id, gpu: card, mask: mask.toHex() }),
    );
    expect(await leases()).toEqual(expect.arrayContaining(booked));
    await cancel("ann");
    expect((await leases()).map(({ id }) => id).sort()).toEqual(bob.map(({ id }) => id).sort());
  });

  test("two users' jobs on one GPU get the size of their shards", async () => {
    const ann = await srun("ann", 2, "--gres=shard:2");
    const bob = await srun("bob", 3, "--gres=shard:6");
    expect([sizesOf(ann)[0], sizesOf(bob)[0]]).toEqual([
      [32, 32],
      [64, 72, 72],
    ]);
    expect(sizesOf([...ann, ...bob])[0]).toHaveLength(5);
  });

  test.each([
    [2, "--gpus-per-task=1", [[288], [288], [], []]],
    [4, "--ntasks-per-gpu=2", [[144, 144], [144, 144], [], []]],
    [3, "--gres=gpu:2 --gpu-bind=map_gpu:1,0", [[288], [144, 144], [], []]],
  ])("%i ranks with %s fill the GPUs to which they are bound", async (tasks, options, sizes) => {
    expect(sizesOf(await srun("ann", tasks, options))).toEqual(sizes);
  });

  if (isConstrained) return;

  test("without GRES, two users' ranks that start at once get disjoint slices", async () => {
    const jobs = await Promise.all(["ann", "bob"].map((user) => srun(user, 8, "", "--units 32 --gpu 2-3")));
    expect(sizesOf(jobs.flat()).flat()).toEqual(Array(16).fill(32));
  });

  test("SIGKILL, which gives coremask no time to tidy up, frees the leases too", async () => {
    await srun("ann", 2, "--gres=gpu:1");
    expect(await leases()).toHaveLength(2);
    await output("ann", "scancel", "--me", "--signal=KILL");
    await until(async () => expect(await leases()).toEqual([]));
  });
});
