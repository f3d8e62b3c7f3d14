import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { groundFor } from "../../src/host/leases/named.node.ts";
import { settingsOf } from "../../src/host/leases/settings.node.ts";
import { openLedger, readLedger } from "../../src/host/ledger/ledger.node.ts";
import { siteOf } from "../../src/verbs/lease/demand.ts";
import { cudaDouble } from "../backend/cuda/double.ts";
import { scratchFolder } from "../support/files.ts";
import { cudaHost, refusalWith, runningDaemon } from "./cuda-host.ts";
import { CLI, start, until } from "./support.ts";

test("a running daemon is used and left running, and the lease has no mask", async (context) => {
  const host = cudaHost(context, "--ceiling");
  const daemon = runningDaemon();
  const program = await host.started("--units 16 --start-mps --verbose", daemon);
  expect(program).toMatchObject({ percentage: "13", folder: daemon.CUDA_MPS_PIPE_DIRECTORY });
  expect(await host.leases()).toMatchObject([{ mask: null, units: 16, pci: "0000:c1:00.0" }]);
  expect(await host.run("--units 16", runningDaemon()).ended).toMatchObject(refusalWith("other-daemon"));
  expect((await program.end()).stderr).toContain("ceiling-only");
  expect(existsSync(join(program.folder, "running"))).toBe(true);
});

test("a percentage works under a driver that has no green contexts, and cannot say who is a client", async (context) => {
  const host = cudaHost(context);
  const old = { COREMASK_CUDA_LIBRARY: cudaDouble(context, { VERSION: 12020 }).library };
  const program = await host.started("--share 50%", { ...old, ...runningDaemon() });
  expect(await host.leases()).toMatchObject([{ units: 66 }]);
  await program.end();
  const deaf = runningDaemon();
  rmSync(join(deaf.CUDA_MPS_PIPE_DIRECTORY, "takes-clients"));
  expect(await host.run("--share 50%", { ...old, ...deaf }).ended).toMatchObject(
    refusalWith("mps-not-obeyed"),
  );
});

test("a private daemon serves later leases, and stops with the last", async (context) => {
  const host = cudaHost(context, "--ceiling");
  const first = await host.started("--share 25%");
  const second = await host.started("--share rest");
  expect([first.percentage, second.percentage, second.folder]).toEqual(["25", "75", first.folder]);
  await first.end();
  expect(existsSync(join(first.folder, "running"))).toBe(true);
  await second.end();
  expect(existsSync(first.folder)).toBe(false);
});

test("the daemon of a killed launcher is stopped by the next command", async (context) => {
  const host = cudaHost(context, "--ceiling");
  const program = await host.started("--share 25% --start-mps");
  program.killAll();
  await program.ended;
  await start([process.execPath, CLI, "ps", "--state-dir", host.stateDir], host.env).ended;
  expect(existsSync(program.folder)).toBe(false);
});

test("without a daemon that takes clients, only the whole card is granted", async (context) => {
  const host = cudaHost(context, "--ceiling");
  expect(
    await host.run("--share 25% --no-start-mps", { CUDA_MPS_PIPE_DIRECTORY: scratchFolder() }).ended,
  ).toMatchObject(refusalWith("needs-mps"));
  const deaf = runningDaemon();
  rmSync(join(deaf.CUDA_MPS_PIPE_DIRECTORY, "takes-clients"));
  expect(await host.run("--share 25%", deaf).ended).toMatchObject(refusalWith("mps-not-attached"));
  expect(await host.run("--device a100 --share 25%", runningDaemon()).ended).toMatchObject(
    refusalWith("mps-not-obeyed"),
  );
  const noAddon = { ...runningDaemon(), COREMASK_ADDON: "/nonexistent.node" };
  expect(await host.run("--device h100 --share 25%", noAddon).ended).toMatchObject(
    refusalWith("mps-unconfirmed"),
  );
  expect(await host.leases()).toEqual([]);
  expect(await host.started("--share 100%")).toMatchObject({ percentage: "" });
});

test("a daemon whose server has another user's clients is a refusal", async (context) => {
  const { env } = cudaHost(context, "--ceiling");
  const { mpsService } = await import("../../src/vendors/cuda/mps/service.node.ts");
  const { CUDA_MPS_PIPE_DIRECTORY: folder } = runningDaemon({ servers: String(process.pid), clients: "1" });
  vi.stubEnv("PATH", env.PATH);
  const uid = vi.spyOn(process, "getuid").mockReturnValue(process.getuid() + 1);
  onTestFinished(() => uid.mockRestore() ?? vi.unstubAllEnvs());
  await expect(mpsService.confirm({ folder })).rejects.toMatchObject({ code: "mps-other-user" });
});

test("a whole card is checked against a daemon that its program would find", async (context) => {
  const host = cudaHost(context);
  const broken = runningDaemon({ fault: "", servers: "77" });
  expect(await host.run("--share 100%", broken).ended).toMatchObject(refusalWith("mps-broken"));
  expect((await host.started("--share 100%", runningDaemon())).printed.stderr).toContain("132 SMs");
});

test("a broken server is named, and replaced if it is coremask's own", async (context) => {
  const host = cudaHost(context);
  const refused = await host.run("--units 16", runningDaemon({ fault: "", servers: "77" })).ended;
  expect(refused.stderr).toMatch(/mps-broken.*pid\s+77/s);
  const { folder } = await host.started("--units 16");
  for (const [name, text] of Object.entries({ fault: "", servers: "77" }))
    writeFileSync(join(folder, name), text);
  await host.started("--units 16");
  expect(readFileSync(join(folder, "commands"), "utf8")).toContain("shutdown_server 77 -f");
});

test.for([
  ["-S", /static\s+partitions/],
  ["-p 3", /version\s+3/],
])("a daemon that was started with %s is refused", async ([flags, cause], context) => {
  const { child } = start(["sh", "-c", "sleep 60; :", "nvidia-cuda-mps-control", "-d", ...flags.split(" ")]);
  const daemon = runningDaemon({ "nvidia-cuda-mps-control.pid": String(child.pid) });
  const { status, stderr } = await cudaHost(context).run("--units 16", daemon).ended;
  expect([status, stderr]).toEqual([1, expect.stringMatching(cause)]);
});

test("a signal that will kill a client comes after terminate_client, and one that it handles does not", async (context) => {
  const host = cudaHost(context);
  const daemon = runningDaemon({ servers: "77" });
  const read = (name) => readFileSync(join(daemon.CUDA_MPS_PIPE_DIRECTORY, name), "utf8");
  const script =
    'trap "echo handled" USR1; echo $$ | tee "$CUDA_MPS_PIPE_DIRECTORY/clients"; while :; do sleep 0.05; done';
  const run = host.run("--units 16", daemon, ["sh", "-c", script]);
  await until(() => expect(run.printed.stdout).toMatch(/\n/));
  run.child.kill("SIGUSR1");
  await until(() => expect(run.printed.stdout).toContain("handled"));
  expect(read("commands")).not.toContain("terminate_client");
  run.child.kill("SIGTERM");
  expect((await run.ended).signal).toBe("SIGTERM");
  expect(read("commands")).toContain(`terminate_client 77 ${read("clients")}alive`);
});

test("a second user is refused on a daemon that serves one at a time, and taken by one for many", async (context) => {
  const host = cudaHost(context);
  const daemon = runningDaemon();
  await host.started("--units 16", daemon);
  const path = join(host.stateDir, "ledger.json");
  await until(async () => expect(await host.leases()).toMatchObject([{ state: "running" }]));
  writeFileSync(path, readFileSync(path, "utf8").replace(/"uid":\d+/, '"uid":61001'));
  expect((await host.run("--units 16", daemon).ended).stderr).toMatch(
    /mps-other-user.*one\s+user\s+at\s+a\s+time/s,
  );
  const { child } = start(["sh", "-c", "sleep 60; :", "nvidia-cuda-mps-control", "-d", "-M"]);
  writeFileSync(join(daemon.CUDA_MPS_PIPE_DIRECTORY, "nvidia-cuda-mps-control.pid"), String(child.pid));
  await host.started("--units 16", daemon);
});

test("a card is given by its index in the daemon's numbering", async (context) => {
  const host = cudaHost(context, "", "-DCARDS=2");
  const list = ["printenv", "CUDA_VISIBLE_DEVICES"];
  const [plain, reversed] = [runningDaemon(), runningDaemon({ reversed: "" })];
  expect(await host.run("--units 16 --gpu 1", plain, list).ended).toMatchObject({ stdout: "1\n" });
  expect(await host.run("--units 16 --gpu 1", reversed, list).ended).toMatchObject({ stdout: "0\n" });
});

test("the folder of a private daemon that has ended, left in a shell, starts no daemon that nothing stops", async (context) => {
  const host = cudaHost(context);
  const first = await host.started("--units 16");
  await first.end();
  const second = await host.started("--units 16", { CUDA_MPS_PIPE_DIRECTORY: first.folder });
  expect((await second.end()).stderr).toContain("replaces-setting");
  expect([first.folder, second.folder].filter(existsSync)).toEqual([]);
});

test("a private daemon does not take the first program's limits as everybody's", async (context) => {
  const mine = { CUDA_MPS_PINNED_DEVICE_MEM_LIMIT: "0=1G", CUDA_MPS_CLIENT_PRIORITY: "1" };
  const program = await cudaHost(context).started("--units 16", mine);
  const names = readFileSync(join(program.folder, "environment"), "utf8").match(/^CUDA_MPS_\w+/gm);
  await program.end();
  expect(names.sort()).toEqual(["CUDA_MPS_LOG_DIRECTORY", "CUDA_MPS_PIPE_DIRECTORY"]);
});

test("a daemon that a plan booked is not started against --no-start-mps, or once its lease has ended", async (context) => {
  const host = cudaHost(context);
  await host.command("apply -d h100 a=32");
  const place = await openLedger({ stateDir: host.stateDir });
  const [lease] = readLedger(place).leases;
  for (const flags of ["--lease a", "--units 16"])
    expect(await host.run(`${flags} --no-start-mps`, {}, ["true"]).ended).toMatchObject(
      refusalWith("needs-mps"),
    );
  const site = siteOf({ env: host.env }, await groundFor(lease, { env: host.env }));
  await host.command("release a");
  await expect(settingsOf(lease, site, place)).rejects.toMatchObject({ code: "lease-ended" });
  expect(existsSync(lease.daemon)).toBe(false);
});
