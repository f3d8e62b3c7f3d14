import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { cudaDouble } from "../backend/cuda/double.ts";
import { fromRoot, scratchFolder } from "../support/files.ts";
import { CLI, hostWith, start, until } from "./support.ts";

const SHOW = ["sh", "-c", 'echo "$CUDA_MPS_ACTIVE_THREAD_PERCENTAGE $CUDA_MPS_PIPE_DIRECTORY"; cat'];

/** The card is found through the double of the driver. */
function cudaHost(context, definitions?) {
  const host = hostWith(context, null);
  const env = {
    PATH: `${fromRoot("test/fixtures/launch")}:${process.env.PATH}`,
    COREMASK_CUDA_LIBRARY: cudaDouble(context, definitions).library,
  };
  const run = (flags, more) => host.run(flags, SHOW, { ...env, ...more });
  const started = async (flags, more) => {
    const running = run(flags, more);
    await until(() => expect(running.printed.stdout, running.printed.stderr).toMatch(/\n/));
    const [percentage, folder] = running.printed.stdout.trimEnd().split(" ");
    return { ...running, percentage, folder, end: () => running.child.stdin.end() && running.ended };
  };
  return { ...host, env, run, started };
}

function runningDaemon(files = {}) {
  const folder = scratchFolder();
  for (const [name, text] of Object.entries({ running: "", "takes-clients": "", ...files }))
    writeFileSync(join(folder, name), text);
  return { CUDA_MPS_PIPE_DIRECTORY: folder };
}

const refusalWith = (code) => ({ status: 1, stdout: "", stderr: expect.stringContaining(`error [${code}]`) });

test("a running daemon is used and left running, and the lease has no mask", async (context) => {
  const host = cudaHost(context);
  const daemon = runningDaemon();
  const program = await host.started("--units 16 --start-mps --verbose", daemon);
  expect(program).toMatchObject({ percentage: "13", folder: daemon.CUDA_MPS_PIPE_DIRECTORY });
  expect(await host.leases()).toMatchObject([{ mask: null, units: 16, pci: "0000:c1:00.0" }]);
  expect(await host.run("--units 16", runningDaemon()).ended).toMatchObject(refusalWith("other-daemon"));
  expect((await program.end()).stderr).toContain("ceiling-only");
  expect(existsSync(join(program.folder, "running"))).toBe(true);
});

test("a percentage works under a driver that has no green contexts, and cannot say who is a client", async (context) => {
  const host = cudaHost(context, { VERSION: 12020 });
  const program = await host.started("--share 50%", runningDaemon());
  expect(await host.leases()).toMatchObject([{ units: 66 }]);
  await program.end();
  const deaf = runningDaemon();
  rmSync(join(deaf.CUDA_MPS_PIPE_DIRECTORY, "takes-clients"));
  expect(await host.run("--share 50%", deaf).ended).toMatchObject(refusalWith("mps-not-obeyed"));
});

test("a private daemon serves later leases, and stops with the last", async (context) => {
  const host = cudaHost(context);
  const first = await host.started("--share 25% --start-mps");
  const second = await host.started("--share rest");
  expect([first.percentage, second.percentage, second.folder]).toEqual(["25", "75", first.folder]);
  await first.end();
  expect(existsSync(join(first.folder, "running"))).toBe(true);
  await second.end();
  expect(existsSync(first.folder)).toBe(false);
});

test("the daemon of a killed launcher is stopped by the next command", async (context) => {
  const host = cudaHost(context);
  const program = await host.started("--share 25% --start-mps");
  program.killAll();
  await program.ended;
  await start([process.execPath, CLI, "ps", "--state-dir", host.stateDir], host.env).ended;
  expect(existsSync(program.folder)).toBe(false);
});

test("without a daemon that takes clients, only the whole card is granted", async (context) => {
  const host = cudaHost(context);
  expect(await host.run("--share 25%", { CUDA_MPS_PIPE_DIRECTORY: scratchFolder() }).ended).toMatchObject(
    refusalWith("needs-mps"),
  );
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
  const { env } = cudaHost(context);
  const { mpsService } = await import("../../src/vendors/cuda/mps.node.ts");
  const { CUDA_MPS_PIPE_DIRECTORY: folder } = runningDaemon({ servers: String(process.pid), clients: "1" });
  vi.stubEnv("PATH", env.PATH);
  const uid = vi.spyOn(process, "getuid").mockReturnValue(process.getuid() + 1);
  onTestFinished(() => uid.mockRestore() ?? vi.unstubAllEnvs());
  await expect(mpsService.confirm(folder, [], vi.fn())).rejects.toMatchObject({ code: "mps-other-user" });
});
