import { chmodSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { allocateSlices, catalogue, Mask, plan } from "../../src/index.ts";
import { acquire, apply, listLeases, release } from "../../src/node.ts";
import { coremask } from "../support/cli.ts";
import { fromRoot, scratchFile, scratchFolder } from "../support/files.ts";
import { CLI, hostWith, needLinux, start, until } from "./support.ts";

function planned(context, device = "mi300x", gpus = 1) {
  const host = hostWith(context, device, gpus);
  const file = scratchFile("plan.json", "");
  const command = (verb, ...flags) => coremask([verb, ...flags, "--state-dir", host.stateDir]);
  const applying = (tenants, ...flags) => {
    const list = Object.entries(tenants).map(([name, ask]) => ({ name, ...ask }));
    writeFileSync(file, JSON.stringify({ device, gpus, tenants: list }));
    return command("apply", file, ...flags);
  };
  const startIn = async (name) => {
    const program = ["sh", "-c", 'echo "$$ $ROCR_VISIBLE_DEVICES $HSA_CU_MASK"; exec sleep 60'];
    const run = start([
      process.execPath,
      CLI,
      "run",
      "--state-dir",
      host.stateDir,
      "--lease",
      name,
      "--",
      ...program,
    ]);
    await until(() => expect(run.printed.stdout, run.printed.stderr).toMatch(/\n/));
    const [pid, gpu, mask] = run.printed.stdout.trimEnd().split(" ");
    await until(async () => expect((await host.leases()).flatMap(({ pids }) => pids)).toContain(Number(pid)));
    return { ...run, pid: Number(pid), gpu, mask };
  };
  const byName = async () => Object.fromEntries((await host.leases()).map((lease) => [lease.name, lease]));
  return { ...host, file, command, applying, startIn, byName };
}

const changesOf = (run) => Object.fromEntries(run.json().changes.map(({ name, change }) => [name, change]));
const refusalWith = (pattern) => ({ status: 1, stderr: expect.stringMatching(pattern) });

test.for(catalogue().map(({ device }) => device))(
  "on $name, apply books what plan shows, and so do its commands",
  async (device, context) => {
    needLinux(context);
    const ask = fc.record({
      share: fc.constantFrom("10%", "25%", "1/3", "rest", "100%"),
      gpus: fc.constantFrom(1, 1, 2),
      memory: fc.constantFrom(0, "1GiB"),
    });
    await fc.assert(
      fc.asyncProperty(fc.array(ask, { minLength: 1, maxLength: 4 }), async (asks) => {
        const scenario = {
          device: device.name,
          gpus: 3,
          tenants: asks.map((each, at) => ({ name: `t${at}`, ...each })),
        };
        const [stateDir, shown] = [scratchFolder(), plan(scenario)];
        const refusal = await apply(scenario, { stateDir, env: {} }).then(
          () => undefined,
          (cause) => cause,
        );
        expect(refusal?.code).toBe(shown.diagnostics.find(({ severity }) => severity === "error")?.code);
        const { leases } = await listLeases({ stateDir });
        const named = (lease) => leases[0]?.mask !== null && lease.mask;
        const figures = ({ name, memoryBytes, slices }) => [
          name,
          memoryBytes,
          slices.map((slice) => [slice.gpu, slice.units, named(slice)]),
        ];
        expect(leases.map(figures).sort()).toEqual(shown.tenants.map(figures));

        const file = scratchFile("plan.json", JSON.stringify(scenario));
        const held = [];
        for (const [at, line] of (await coremask(["plan", file, "-f", "run"])).stdout
          .split("\n")
          .slice(0, -1)
          .entries()) {
          const [, gpu, units, mask] = /^coremask run --gpu (\S+) (?:--units (\d+)|--mask '?([^' ]+))/.exec(
            line,
          );
          const what = units ? { units: Number(units) } : { mask: mask.split(";") };
          const { slices } = allocateSlices({ device, gpus: 3, gpu: gpu.split(","), ...what, held });
          held.push(...slices);
          const exact = (slice) => [slice.gpu, slice.units, slices[0].mask && slice.mask];
          expect(slices.map(exact)).toEqual(shown.tenants[at].slices.map(exact));
        }
      }),
      { numRuns: 4 },
    );
  },
);

test("a changed file moves only what changed, and a dry run shows the same", async (context) => {
  const host = planned(context);
  await host.applying({
    a: { share: "25%" },
    b: { units: 32 },
    c: { units: 32, memory: "8GiB" },
    d: { units: 8 },
  });
  const before = await host.byName();
  const next = { e: { units: 16 }, c: { units: 32, memory: "9GiB" }, b: { units: 64 }, a: { share: "25%" } };
  const text = readFileSync(join(host.stateDir, "ledger.json"), "utf8");
  const dry = await host.applying(next, "--dry-run", "--json");
  expect(readFileSync(join(host.stateDir, "ledger.json"), "utf8")).toBe(text);
  const shown = (await host.command("plan", host.file, "--json")).json().tenants;
  const real = await host.applying(next, "--json");
  for (const run of [dry, real])
    expect(changesOf(run)).toEqual({ e: "added", c: "changed", b: "changed", a: "unchanged", d: "removed" });
  const after = await host.byName();
  expect([after.a, after.c.mask, after.c.memoryBytes, after.d]).toEqual([
    before.a,
    before.c.mask,
    9 * 2 ** 30,
    undefined,
  ]);
  for (const masks of [
    shown.map(({ mask }) => mask),
    dry
      .json()
      .changes.slice(0, 4)
      .map((change) => change.after.mask),
  ])
    expect(masks).toEqual(Object.keys(next).map((name) => after[name].mask));
  expect(new Set(Object.values(changesOf(await host.applying(next, "--json"))))).toEqual(
    new Set(["unchanged"]),
  );
});

test("a plan goes beside other leases, or not at all", async (context) => {
  const host = planned(context);
  const other = await acquire({ ...host.options, share: "50%", memory: "100GiB" });
  await host.applying({ a: { share: "25%" } });
  const before = await host.leases();
  expect(Mask.parse(before[1].mask).overlaps(Mask.parse(other.mask))).toBe(false);
  for (const [b, cause] of [
    [{ share: "50%" }, /oversubscribed.*Held\s+by\s+pid/s],
    [{ units: 8, memory: "100GiB" }, /not-enough-memory/],
    [{ mask: Mask.parse(other.mask).toRanges() }, /overlap/],
    [{}, /asks\s+for\s+no\s+slice/],
  ]) {
    expect(await host.applying({ c: { units: 8 }, a: { share: "25%" }, b })).toMatchObject(
      refusalWith(cause),
    );
    expect(await host.leases()).toEqual(before);
  }
  await acquire({ ...host.options, name: "mine", units: 8 });
  expect(await host.applying({ mine: { units: 8 } })).toMatchObject(refusalWith(/name-in-use/));
});

test("units that a live program uses are not handed on, and the program is named", async (context) => {
  const host = planned(context, "mi300x", 2);
  await host.applying({ a: { share: "50%", gpu: 1 }, b: { share: "100%" } });
  const [program, old] = [await host.startIn("a"), (await host.byName()).a];
  expect([program.gpu, program.mask]).toEqual(["1", `0:${Mask.parse(old.mask)}`]);
  const larger = { a: { share: "75%", gpu: 1 }, b: { share: "100%" } };
  expect(await host.applying(larger)).toMatchObject(refusalWith(new RegExp(`stop\\s+pid\\s+${program.pid}`)));
  expect((await host.applying({ ...larger, a: { share: "25%", gpu: 1 } })).stdout).toContain(
    `Restart pid ${program.pid} (sh)`,
  );
  const { a, null: draining } = await host.byName();
  expect(draining).toMatchObject({ formerName: "a", pid: program.pid, mask: old.mask });
  expect(Mask.parse(a.mask).overlaps(Mask.parse(old.mask))).toBe(false);
  program.killAll();
  await until(async () => expect(await host.leases()).toHaveLength(2));
  expect((await host.applying(larger)).status).toBe(0);
});

test("a tenant that was squeezed in beside an old program grows once that has gone", async (context) => {
  const host = planned(context);
  await host.applying({ a: { units: 64 }, b: { units: 128 } });
  const old = await host.startIn("b");
  const next = { a: { units: 64 }, b: { units: 8 }, c: { share: "rest" } };
  for (let times = 0; times < 2; times++)
    expect((await host.applying(next)).stdout).toMatch(new RegExp(`Restart pid ${old.pid}.*squeezed`, "s"));
  old.killAll();
  await until(async () => expect(await host.leases()).toHaveLength(3));
  expect(changesOf(await host.applying(next, "--json"))).toEqual({
    a: "unchanged",
    b: "unchanged",
    c: "changed",
  });
  expect((await host.byName()).c.effectiveUnits).toBeGreaterThan(200);
});

test("a new request for the same slice restarts nothing, and a waiter does not keep a plan from shrinking", async (context) => {
  const host = planned(context);
  await host.applying({ a: { share: "100%" } });
  const program = await host.startIn("a");
  expect(changesOf(await host.applying({ a: { share: "100%", gpu: 0 } }, "--json"))).toEqual({
    a: "unchanged",
  });
  const waiter = host.run("--units 32 --wait", ["true"]);
  await until(() => expect(waiter.printed.stderr).toContain("waiting"));
  program.killAll();
  await until(async () => expect((await host.applying({ a: { share: "50%" } })).status).toBe(0));
  expect((await waiter.ended).status).toBe(0);
});

test("the commands of a plan beside leases count the visible GPUs, as run does", async (context) => {
  const words = `plan -d mi300x -g 4 a=32 -f run --state-dir ${hostWith(context).stateDir}`;
  expect((await coremask(words, { env: { ROCR_VISIBLE_DEVICES: "3" } })).stdout).toContain("--gpu 0 ");
});

test("a program keeps its memory and its released lease until it ends, and a lease outlasts its program", async (context) => {
  const host = planned(context);
  await host.applying({ a: { units: 32, memory: "150GiB" } });
  const first = await host.startIn("a");
  first.child.kill();
  await first.ended;
  expect(await host.leases()).toMatchObject([{ name: "a", pids: [] }]);
  await host.startIn("a");
  const smaller = { a: { units: 32, memory: "50GiB" } };
  expect((await host.applying({ ...smaller, b: { units: 8, memory: "100GiB" } })).status).toBe(1);
  expect((await host.applying(smaller)).stdout).toMatch(/ 50 GiB.*150 GiB.*Restart/s);
  expect((await host.command("run", "--lease", "a", "-n", "--json")).json().memoryBytes).toBe(50 * 2 ** 30);
  expect(await release("a", { stateDir: host.stateDir })).toBe(true);
  expect(await host.leases()).toMatchObject([{ name: null, units: 32, memoryBytes: 150 * 2 ** 30 }]);
});

test("a container that was started with a lease's arguments counts as its program", async (context) => {
  const host = planned(context);
  await host.applying({ a: { share: "75%" } });
  const { stdout } = await host.command("acquire", "--name", "a", "--format", "args");
  const container = start([
    "prlimit",
    `--${/--ulimit=(.*)/.exec(stdout)[1]}`,
    "sh",
    "-c",
    "echo up; exec sleep 60",
  ]);
  await until(() => expect(container.printed.stdout).toBe("up\n"));
  expect(await host.applying({ b: { share: "75%" } })).toMatchObject(
    refusalWith(new RegExp(`${container.child.pid}`)),
  );
});

test("an idle rest makes way for a new tenant, and one in use does not", async (context) => {
  const host = planned(context, "ascend-910b2");
  const tenants = { a: { units: 4 }, z: { share: "rest" } };
  await host.applying(tenants);
  expect(changesOf(await host.applying({ ...tenants, b: { units: 4 } }, "--json"))).toEqual({
    a: "unchanged",
    z: "changed",
    b: "added",
  });
  await host.startIn("z");
  expect((await host.applying({ ...tenants, b: { units: 4 }, c: { units: 4 } })).status).toBe(1);
  expect((await host.leases()).map(({ units }) => units).sort()).toEqual([16, 4, 4]);
});

test("another file's leases stay, and hidden GPUs are left alone", async (context) => {
  const { stateDir } = hostWith(context);
  const book = (source, name, env = {}) =>
    apply({ device: "mi210", gpus: 2, tenants: [{ name, units: 8 }] }, { stateDir, source, env });
  await book("/one/plan.yaml", "a");
  await book("/two/plan.yaml", "b", { ROCR_VISIBLE_DEVICES: "1" });
  expect((await listLeases({ stateDir })).leases).toMatchObject([
    { name: "a", gpu: 0 },
    { name: "b", gpu: 1 },
  ]);
});

test("plans that are applied at once never overlap", async (context) => {
  const { stateDir } = hostWith(context);
  const book = (name) =>
    apply({ device: "mi300x", tenants: [{ name, share: "25%" }] }, { stateDir, env: {} });
  const outcomes = await Promise.allSettled(["a", "b", "c", "d", "e", "f"].map(book));
  const masks = (await listLeases({ stateDir })).leases.map(({ mask }) => Mask.parse(mask));
  expect(masks).toHaveLength(outcomes.filter(({ status }) => status === "fulfilled").length);
  expect([masks.length > 2, masks.reduce((all, mask) => all.or(mask)).count()]).toEqual([
    true,
    masks.reduce((total, mask) => total + mask.count(), 0),
  ]);
});

test("a missing lease is named, with the nearest name", async (context) => {
  const host = planned(context);
  await host.applying({ chat: { units: 8 } });
  expect(await host.command("run", "--lease", "chta", "--dry-run")).toMatchObject(
    refusalWith(/no-such-lease.*"chat"/s),
  );
});

test("the manual's recipe starts no container after a refusal, and an engine rejects what the old ones pass", async (context) => {
  const host = hostWith(context);
  const [recipe] = /^args=\$\(coremask acquire.*?IMAGE$/ms.exec(
    readFileSync(fromRoot("docs/run.md"), "utf8"),
  );
  const tools = scratchFolder();
  for (const [name, text] of Object.entries({
    coremask: `exec '${process.execPath}' '${CLI}' "$@" -d mi300x`,
    docker: 'echo "started $*"',
  })) {
    writeFileSync(join(tools, name), `#!/bin/sh\n${text}\n`);
    chmodSync(join(tools, name), 0o755);
  }
  const follow = () =>
    start(["bash", "-c", recipe], { PATH: `${tools}:${process.env.PATH}`, COREMASK_STATE_DIR: host.stateDir })
      .ended;
  expect((await follow()).stdout).toMatch(/^started run .*--env=HSA_CU_MASK=/);
  await release("chat", { stateDir: host.stateDir });
  await acquire({ ...host.options, share: 1 });
  expect(await follow()).toMatchObject({ status: 1, stdout: "" });
  const refused = async (format) =>
    (await coremask(host.words("acquire", `--name a --units 8 -f ${format}`).slice(2))).stdout;
  expect([await refused("args"), await refused("env")]).toEqual(["--coremask-failed\n", "coremask failed\n"]);
});

test("one release ends all of a plan's leases", async (context) => {
  const { applying, command, leases } = planned(context);
  await applying({ a: { units: 8 }, b: { units: 8 } });
  const { status, stdout } = await command("release", "a", "c", "b");
  expect([status, await leases()]).toEqual([0, []]);
  expect(stdout).toMatch(/Released "a".*no lease "c".*Released "b"/s);
});
