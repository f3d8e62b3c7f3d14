import { writeFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { hostWith, start, until } from "./support.ts";

const WORKER = "sh -c 'echo $$; exec sleep 60 >&- 2>&-'";

async function workerOf(run) {
  await until(() => expect(run.printed.stdout, run.printed.stderr).toMatch(/\n/));
  const pid = Number(run.printed.stdout);
  const kill = () => {
    try {
      process.kill(pid, "SIGKILL");
    } catch {
      // It has ended.
    }
  };
  onTestFinished(kill);
  return { pid, kill };
}

test.for([
  ["is left in the background", `${WORKER} &`],
  ["has a new session and no environment", `setsid env -i ${WORKER} &`],
  ["raises its limits", `(for flag in n s w; do ulimit -S -$flag unlimited; done 2>&-; ${WORKER} &) &`],
  ["has lost the mark", `prlimit --locks=1024 ${WORKER} &`],
  ["outlives a killed launcher", `(sleep 0.1; ${WORKER} &) & kill -KILL $PPID`],
])("the lease lasts while a worker that %s lives", async ([, script], context) => {
  const host = hostWith(context);
  const run = host.run("--share 100%", ["sh", "-c", script]);
  const worker = await workerOf(run);
  await run.ended;
  expect(await host.leases()).toMatchObject([{ pid: worker.pid, state: "running" }]);
  expect((await host.run("--units 8", ["true"]).ended).status).toBe(1);
  worker.kill();
  await until(async () => expect(await host.leases()).toEqual([]));
});

test("a chain of short processes, each of which starts the next, keeps the lease throughout", async (context) => {
  const host = hostWith(context);
  const script = 'if [ -e "$0/stop" ]; then echo done; else sh -c "$1" "$0" "$1" & fi';
  const run = host.run("--units 8", ["sh", "-c", script, host.stateDir, script]);
  await until(() => expect(run.child.exitCode).toBe(0));
  for (let look = 0; look < 30; look++) expect(await host.leases()).toHaveLength(1);
  writeFileSync(`${host.stateDir}/stop`, "");
  await run.ended;
  await until(async () => expect(await host.leases()).toEqual([]));
});

test("a worker of a lease inside a lease holds both", async (context) => {
  const host = hostWith(context);
  const inner = [
    "env",
    "-u",
    "HSA_CU_MASK",
    ...host.words("run", "--units 16 --"),
    "sh",
    "-c",
    `${WORKER} &`,
  ];
  const run = host.run("--units 8", inner);
  const { pid } = await workerOf(run);
  await run.ended;
  expect(await host.leases()).toMatchObject([
    { units: 8, pid },
    { units: 16, pid },
  ]);
});

test("under a limit that leaves no room for a mark, the program runs with a warning", async (context) => {
  const host = hostWith(context);
  const limited = ["setpriv", "--bounding-set=-sys_resource", "prlimit", "--locks=0"].slice(
    process.getuid() === 0 ? 0 : 2,
  );
  const run = await start([...limited, ...host.words("run", "--units 8 true")]).ended;
  expect([run.status, run.stderr, await host.leases()]).toEqual([
    0,
    expect.stringContaining("[workers-untracked]"),
    [],
  ]);
});
