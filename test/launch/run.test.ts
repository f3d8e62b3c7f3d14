import { spawnSync } from "node:child_process";
import { chmodSync, readdirSync, readFileSync } from "node:fs";
import { dirname } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { findOverlaps, stressLeases } from "../../bench/lease-stress.ts";
import { amd, Mask } from "../../src/index.ts";
import { acquire } from "../../src/node.ts";
import { driverLog, newestMask } from "../backend/amd/driver-log.ts";
import { buildClient, buildStandIn } from "../backend/amd/stand-in.ts";
import { coremask } from "../support/cli.ts";
import { fromRoot, scratchFile, scratchFolder } from "../support/files.ts";
import { hostWith, needLinux, start, until } from "./support.ts";

const sh = (script) => ["sh", "-c", script];
const needs = (context, program) =>
  context.skip(spawnSync("which", [program]).status !== 0, `needs ${program}`);

test("the program gets its arguments, input, descriptors and mask, and its status comes back", async (context) => {
  const host = hostWith(context);
  const script = 'cat; echo "$HSA_CU_MASK $1"; echo fourth >&4; exit 7';
  const run = host.run(
    "--units 32",
    [...sh(script), "sh", "$(a) --json"],
    {},
    { stdio: ["pipe", "pipe", "pipe", "ignore", "pipe"] },
  );
  let fourth = "";
  run.child.stdio[4].on("data", (text) => {
    fourth += text;
  });
  run.child.stdin.end("input ");
  expect(await run.ended).toMatchObject({
    status: 7,
    stdout: "input 0:0-31 $(a) --json\n",
    stderr: expect.stringContaining(host.stateDir),
  });
  expect([fourth, await host.leases()]).toEqual(["fourth\n", []]);
});

test("two copies of one end of a pipe both reach the program", async (context) => {
  const words = hostWith(context).words("run", "--units 8 --");
  const run = start([...sh('"$@" 5>&1 6>&1 | cat'), "sh", ...words, ...sh("echo a >&5; echo b >&6")]);
  expect((await run.ended).stdout).toBe("a\nb\n");
});

test("a full disk under standard error does not stop the program, but lost output is a failure", async (context) => {
  const { words } = hostWith(context);
  const through = (script, flags) => start([...sh(script), "sh", ...words("run", flags)]).ended;
  expect(await through('"$@" 2>/dev/full', "--units 8 echo ran")).toMatchObject({
    status: 0,
    stdout: "ran\n",
  });
  expect(await through('"$@" >/dev/full', "--units 8 --dry-run")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("the disk is full"),
  });
});

test("bytes that are not UTF-8 are refused in an argument, and reported in a variable", async (context) => {
  const words = hostWith(context).words("run", "--units 8 -- echo");
  const through = (script) => start([...sh(script), "sh", ...words]).ended;
  const stderr = expect.stringContaining("[not-utf-8]");
  expect(await through(`"$@" "$(printf 'caf\\351')"`)).toMatchObject({ status: 2, stdout: "", stderr });
  expect(await through(`PLACE="$(printf 'caf\\351')" "$@"`)).toMatchObject({ status: 0, stderr });
  expect(await through('"$@" \ufffd')).toMatchObject({ status: 0, stdout: "\ufffd\n" });
});

test.for(["SIGTERM", "SIGINT", "SIGHUP"])(
  "a waiter that %s ends leaves the queue itself",
  async (signal, context) => {
    const host = hostWith(context);
    await acquire({ ...host.options, share: 1 });
    const waiter = host.run("--units 64 --wait", ["echo", "ran"]);
    await until(() => expect(waiter.printed.stderr).toContain("waiting"));
    waiter.child.kill(signal);
    expect(await waiter.ended).toMatchObject({ signal, stdout: "" });
    expect(JSON.parse(readFileSync(`${host.stateDir}/ledger.json`, "utf8")).waiting).toEqual([]);
  },
);

test.for(["SIGTERM", "SIGINT", "SIGHUP", "SIGUSR1"])("%s reaches the program", async (signal, context) => {
  const run = hostWith(context).run(
    "--units 8",
    sh(`trap 'exit 9' ${signal.slice(3)}; echo ready; while :; do sleep 0.05; done`),
  );
  await until(() => expect(run.printed.stdout).toBe("ready\n"));
  run.child.kill(signal);
  expect((await run.ended).status).toBe(9);
});

test("Ctrl-C at a terminal reaches the program once", async (context) => {
  needs(context, "script");
  const counter = `let count = 0; process.on("SIGINT", () => { count++; setTimeout(() => { console.log("count", count); process.exit() }, 500) });
    console.log("tty", process.stdin.isTTY); setInterval(() => {}, 1000)`;
  const words = [...hostWith(context).words("run", "--units 8 --"), process.execPath, "-e", counter];
  const run = start(["script", "-qec", `exec ${words.map((word) => `'${word}'`).join(" ")}`, "/dev/null"], {
    NO_COLOR: "1",
  });
  await until(() => expect(run.printed.stdout).toContain("tty true"));
  run.child.stdin.write("\x03");
  expect((await run.ended).stdout).toContain("count 1");
});

test("a program's death by a signal is passed on", async (context) => {
  const host = hostWith(context);
  expect((await host.run("--units 8", sh("kill -TERM $$")).ended).signal).toBe("SIGTERM");
  expect((await host.run("--units 8", sh("kill -PIPE $$")).ended).status).toBe(141);
});

test("the lease outlives a killed launcher, and ends with the program", async (context) => {
  const host = hostWith(context);
  const run = host.run("--share 100%", sh("echo $$; exec sleep 60"));
  await until(() => expect(run.printed.stdout).toMatch(/\n/));
  run.child.kill("SIGKILL");
  await until(async () => expect(await host.leases()).toMatchObject([{ pid: Number(run.printed.stdout) }]));
  const refused = await host.run("--units 64", ["echo", "ran"]).ended;
  expect(refused).toMatchObject({
    status: 1,
    stdout: "",
    stderr: expect.stringMatching(/\[full\].*Held\s+by\s+pid/s),
  });
  const waiter = host.run("--units 64 --wait", ["echo", "ran"]);
  await until(() => expect(waiter.printed.stderr).toContain("waiting"));
  run.killAll();
  expect(await waiter.ended).toMatchObject({ status: 0, stdout: "ran\n" });
});

test.for([
  ["--units 8 -- no-such-program", 127, "no program"],
  ["--units 8 -- A=1 true", 127, 'put "env" before'],
  ["--share 150% -- true", 2, 'add "span"'],
  ["--units 8 --wait 5min -- true", 0, "takes 8 CUs"],
  ["--units 8 -- /", 126, "not executable"],
  ["--units 8", 2, "Name a program"],
  ["-- true", 2, "Say how much"],
  ["--share 25 -- true", 2, "ambiguous"],
  ["--units 8 --wait true", 2, "must be a time"],
  ["--units 8 --json -- true", 2, "needs --dry-run"],
  ["--per-rank -- true", 2, "no rank of a job"],
  ["--units 8 --dry-run -- sudo /usr/bin/podman run", 0, "container-client"],
])("run %s exits with %i", async ([flags, status, cause], context) => {
  const host = hostWith(context);
  expect(await coremask(host.words("run", flags).slice(2))).toMatchObject({
    status,
    stderr: expect.stringContaining(cause),
  });
  expect(await host.leases()).toEqual([]);
});

test("a script whose interpreter is missing is not called missing itself", async (context) => {
  const script = scratchFile("job.sh", "#!/bin/sh\r\necho ran\r\n");
  chmodSync(script, 0o755);
  for (const program of [script, "job.sh"]) {
    const { status, stderr } = await hostWith(context).run("--units 8", [program], { PATH: dirname(script) })
      .ended;
    expect([status, stderr]).toEqual([127, expect.stringMatching(/interpreter.*CRLF/s)]);
  }
});

test.for([
  ["run --units 8 no-such-program --json", ""],
  ["run --units x --dry-run", "false\n"],
  ["run --unit 8 -qn", "false\n"],
  ["run --unit 8 -- true -n", ""],
  ["acquire --units 8 --format=sh", "false\n"],
  ["acquire --units x --name a -n", ""],
  ["acquire --units x --name a -f json", expect.stringContaining('"code": "bad-usage"')],
])("the failure of %s prints what its reader expects", async ([line, stdout], context) => {
  const [verb, ...flags] = line.split(" ");
  const run = await coremask(hostWith(context).words(verb, flags.join(" ")).slice(2));
  expect([run.status > 1, run.stdout]).toEqual([true, stdout]);
});

test("a name's GPUs can be listed in any order, or as a range", async (context) => {
  const host = hostWith(context, "mi210", 4);
  for (const list of ["3,1,2", "1-3", "3,1-2"]) {
    const run = await coremask(host.words("acquire", `--name a --units 8 --gpu ${list} --json`).slice(2));
    expect(run.json().slices.map(({ gpu }) => gpu)).toEqual([1, 2, 3]);
  }
});

test("a dry run prints the settings and writes nothing", async (context) => {
  const host = hostWith(context, "mi300x", 4);
  const { stdout } = await coremask(
    host.words("run", "--units 32 --gpu 2 --select-by hip --dry-run").slice(2),
  );
  expect(stdout).toBe(
    "export HIP_VISIBLE_DEVICES='2'\nexport GPU_DEVICE_ORDINAL='2'\nexport HSA_CU_MASK='2:0-31'\n",
  );
  expect(readdirSync(host.stateDir)).toEqual([]);
});

test("another system is refused", async (context) => {
  const host = hostWith(context);
  const { platform } = process;
  onTestFinished(() => Object.defineProperty(process, "platform", { value: platform }));
  Object.defineProperty(process, "platform", { value: "win32" });
  expect(await coremask(host.words("run", "--units 8 -- true").slice(2))).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("need Linux"),
  });
});

test("acquire prints an env file, and ps draws it", async (context) => {
  const host = hostWith(context, "radeon-vii", 3);
  const { stdout } = await coremask(host.words("acquire", "--name chat --units 8").slice(2));
  expect(stdout).toMatch(/^# docker run .*\/dev\/kfd.*\nROCR_VISIBLE_DEVICES=0\nHSA_CU_MASK=0:0-7\n$/);
  const picture = (await coremask(host.words("ps", "--gpus 3").slice(2))).stdout;
  for (const part of ["52 of 60 CUs free", "engine 3  AA.............", "GPUs 1-2", host.stateDir])
    expect(picture).toContain(part);
  expect((await coremask(["ps", "--json", "--state-dir", host.stateDir])).json().leases).toMatchObject([
    { pid: null, gpu: 0, mask: "0xff" },
  ]);
});

test.for(["--gpus 999", "--json --device nonsense"])("ps %s is not ignored", async (flags, context) => {
  const { status } = await coremask(["ps", "--state-dir", hostWith(context).stateDir, ...flags.split(" ")]);
  expect(status).toBe(2);
});

test("the overlap finder finds an overlap", () => {
  const holders = ["a 0,1 0:0-7;1:8-15", "b 1 0:15", "c 0 0:8-15", "a 0,1 0:0-7;1:8-15"];
  expect(findOverlaps(holders.map((holder) => holder.split(" ")))).toEqual([
    [0, 1],
    [1, 3],
  ]);
});

test("launchers that are killed at random never overlap, and leak nothing", {
  timeout: 240_000,
}, async (context) => {
  needLinux(context);
  const { killed, applied, mostAtOnce, overlaps, leaks } = await stressLeases(100);
  expect({ overlaps, leaks }).toEqual({ overlaps: [], leaks: [] });
  expect(Math.min(killed, applied, mostAtOnce)).toBeGreaterThan(1);
});

function expectDisjointAndSafe(masks, count) {
  expect(
    masks.flatMap((mask) => amd.checkMask("mi300x", mask)).filter(({ severity }) => severity === "error"),
  ).toEqual([]);
  expect([masks.length, masks.reduce((all, mask) => all.or(mask)).count()]).toEqual([
    count,
    masks.reduce((total, mask) => total + mask.count(), 0),
  ]);
}

test("under Open MPI, eight ranks on the real ROCr get disjoint masks beside an older lease", async (context) => {
  needs(context, "mpirun.openmpi");
  const host = hostWith(context);
  const older = await acquire({ ...host.options, units: 32 });
  const { LD_PRELOAD, STAND_IN_LOG, ...env } = buildStandIn(context)(["mi300x"]);
  const client = sh(
    `LD_PRELOAD='${LD_PRELOAD}' STAND_IN_LOG='${STAND_IN_LOG}'$OMPI_COMM_WORLD_RANK exec '${buildClient(context)}'`,
  );
  const mpirun = ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "-n", "8"];
  const { status, stderr } = await start([...mpirun, ...host.words("run", "--per-rank --"), ...client], {
    ...env,
    HOME: host.stateDir,
  }).ended;
  expect(status, stderr).toBe(0);
  const masks = Array.from({ length: 8 }, (_, rank) =>
    Mask.parse(newestMask(driverLog(STAND_IN_LOG + rank), 0)),
  );
  expectDisjointAndSafe([Mask.parse(older.mask), ...masks], 9);
  expect(masks.map((mask) => amd.layOutMask("mi300x", mask).effectiveUnits)).toEqual(Array(8).fill(32));
});

test("under MPICH, ranks still reach their launcher, and each other", async (context) => {
  needs(context, "mpicc.mpich");
  const program = `${scratchFolder()}/rank`;
  spawnSync("mpicc.mpich", ["-o", program, fromRoot("test/fixtures/launch/mpi-rank.c")]);
  const { status, stdout, stderr } = await start([
    "mpirun.mpich",
    "-n",
    "3",
    ...hostWith(context).words("run", "--per-rank --"),
    program,
  ]).ended;
  expect(status, stderr).toBe(0);
  expectDisjointAndSafe(
    Array.from(stdout.matchAll(/^3 0:(.*)$/gm), ([, ranges]) => Mask.parse(ranges)),
    3,
  );
});

test("a typographic dash is named in an option, and passed on in a program's arguments", async (context) => {
  const host = hostWith(context);
  const passed = await start(host.words("run", "--share 25% echo –verbose")).ended;
  expect([passed.status, passed.stdout]).toEqual([0, "–verbose\n"]);
  const refused = await start(host.words("run", "–share 25% -- true")).ended;
  expect([refused.status, refused.stderr]).toEqual([2, expect.stringContaining("typographic dash")]);
});

test("a percentage given as units is pointed to --share", async () => {
  const run = await coremask("run --device mi300x --units 25% --dry-run");
  expect([run.status, run.stderr]).toEqual([2, expect.stringContaining("use --share")]);
});
