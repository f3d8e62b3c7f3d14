// A program cannot tell that it runs under `coremask run`, nor can whoever started it.
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { scratchFolder } from "../support/files.ts";
import { CLI, hostWith, start, until } from "./support.ts";

const COUNTER = `const seen = [];
  for (const name of ["SIGTERM", "SIGINT", "SIGHUP", "SIGUSR1", "SIGWINCH"]) process.on(name, () => seen.push(name));
  process.on("SIGUSR2", () => setTimeout(() => { console.log(seen.join(" ")); process.exit(3) }, 100));
  console.log(process.pid); setInterval(() => {}, 1000)`;
const LIMITED = ["sh", "-c", 'ulimit -v 8388608; exec "$@"', "sh"];
const NODE = [process.execPath, "--disable-wasm-trap-handler"];

test.for([
  ["", []],
  [" under ulimit -v", LIMITED],
])("each signal arrives once, whoever it was sent to%s", async ([, prefix], context) => {
  const run = start([...prefix, ...hostWith(context).words("run", "--units 8 --"), ...NODE, "-e", COUNTER]);
  await until(() => expect(run.printed.stdout, run.printed.stderr).toMatch(/\n/));
  const { pid } = run.child;
  const sent = [
    [-pid, "SIGTERM"],
    [pid, "SIGTERM"],
    [-pid, "SIGUSR1"],
    [pid, "SIGINT"],
    [-pid, "SIGHUP"],
    [pid, "SIGWINCH"],
  ];
  for (const [target, signal] of [...sent, [pid, "SIGUSR2"]]) {
    process.kill(target, signal);
    await sleep(150);
  }
  const { status, stdout, stderr } = await run.ended;
  expect([status, stdout.split("\n")[1].split(" ").sort()]).toEqual([
    3,
    sent.map(([, signal]) => signal).sort(),
  ]);
  expect(stderr).not.toContain("Debugger");
});

test("a program that has left the process group still gets the group's signal", async (context) => {
  const script = "trap 'exit 9' TERM; echo ready; for i in $(seq 600); do sleep 0.05; done";
  const run = hostWith(context).run("--units 8", ["setsid", "sh", "-c", script]);
  await until(() => expect(run.printed.stdout).toBe("ready\n"));
  process.kill(-run.child.pid, "SIGTERM");
  expect((await run.ended).status).toBe(9);
});

test("SIGTSTP stops the program too, and SIGCONT lets both go on", async (context) => {
  // A process group stops only if its parent is in another group of the same session.
  const words = hostWith(context).words("run", "--units 8 -- sh -c");
  const script = 'set -m; "$@" & set +m; read _; kill -9 -$!';
  const run = start(["bash", "-c", script, "bash", ...words, "echo $PPID $$; exec sleep 60"]);
  await until(() => expect(run.printed.stdout).toMatch(/\n/));
  const pids = run.printed.stdout.split(" ").map(Number);
  const stopped = () => pids.map((pid) => /^State:\s+T/m.test(readFileSync(`/proc/${pid}/status`, "utf8")));
  for (const signal of ["SIGTSTP", "SIGCONT"]) {
    process.kill(pids[0], signal);
    await until(() => expect(stopped()).toEqual(Array(2).fill(signal === "SIGTSTP")));
  }
  run.child.stdin.end();
  await run.ended;
});

test("SIGUSR1 ends a waiting request, and opens no debugger", async (context) => {
  const host = hostWith(context);
  await start(host.words("acquire", "--name all --share 100%")).ended;
  const waiter = host.run("--units 8 --wait", ["true"]);
  await until(() => expect(waiter.printed.stderr).toContain("waiting"));
  waiter.child.kill("SIGUSR1");
  expect(await waiter.ended).toMatchObject({
    signal: "SIGUSR1",
    stderr: expect.not.stringContaining("Debugger"),
  });
});

test.for([
  ["kill -34 $$", { status: 162 }],
  ["kill -WINCH $PPID; sleep 0.1; kill -64 $$", { status: 192 }],
  ["kill -USR1 $$", { signal: "SIGUSR1" }],
  ["exit 130", { status: 130 }],
  ["exit 0", { status: 0 }],
])("the end of `%s` is passed on", async ([script, ending], context) => {
  expect(await hostWith(context).run("--units 8", ["sh", "-c", script]).ended).toMatchObject(ending);
});

test("the environment arrives as it is, with the lease's variables added", async (context) => {
  const odd = { "BASH_FUNC_module%%": "() { :; }", "a.b": "1", IFS: "x", PWD: "/stale" };
  const { stdout } = await hostWith(context).run("--units 32", ["env", "-0"], odd).ended;
  const { PATH, COREMASK_LEASE, ...rest } = Object.fromEntries(
    stdout
      .split("\0")
      .slice(0, -1)
      .map((line) => line.split(/=(.*)/s)),
  );
  expect([PATH, COREMASK_LEASE.length, rest]).toEqual([
    process.env.PATH,
    12,
    { ...odd, HSA_CU_MASK: "0:0-31" },
  ]);
});

test.for([
  "explain -d mi300x HSA_CU_MASK=0:0-31",
  "simulate examples/noisy-neighbour.yaml --compare --json",
  "devices",
])("%s gives the same under ulimit -v", async (line, context) => {
  hostWith(context);
  const words = [process.execPath, CLI, ...line.split(" ")];
  const [free, limited] = await Promise.all([start(words).ended, start([...LIMITED, ...words]).ended]);
  expect([limited.status, limited.stdout.length > 0, limited.stderr]).toEqual([
    free.status,
    true,
    free.stderr,
  ]);
});

test("the library names the cure for ulimit -v", async (context) => {
  hostWith(context);
  const script =
    'import("./dist/index.js").then(({ Mask }) => Mask.parse("0-3")).catch(({ message }) => console.log(message))';
  expect((await start([...LIMITED, process.execPath, "-e", script]).ended).stdout).toContain(
    "--disable-wasm-trap-handler",
  );
});

test("in a deleted working directory, a program runs, and a relative path is a clear error", async (context) => {
  const inVoid = (words) =>
    start(["sh", "-c", 'cd "$0" && rmdir "$0" && exec "$@"', scratchFolder(), ...words]).ended;
  const { words } = hostWith(context);
  expect(await inVoid(words("run", "--units 8 echo ran"))).toMatchObject({ status: 0, stdout: "ran\n" });
  expect(await inVoid(words("run", "--state-dir here --units 8 true"))).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("[no-working-folder]"),
  });
});

test("under ulimit -v, a waiting request that is killed leaves the queue", async (context) => {
  const host = hostWith(context);
  await start(host.words("acquire", "--name all --share 100%")).ended;
  const waiter = start([...LIMITED, ...host.words("run", "--units 8 --wait -- echo ran")]);
  await until(() => expect(waiter.printed.stderr).toContain("waiting"));
  waiter.child.kill("SIGKILL");
  expect((await waiter.ended).stdout).toBe("");
});
