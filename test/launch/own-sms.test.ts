// NVIDIA leases that have SMs of their own and a memory cap, from the command to the double of the driver.
import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { localAddonPath } from "../../src/driver/native/addon.node.ts";
import { preloadablePath } from "../../src/driver/native/preload.node.ts";
import { PRELOAD_FILE } from "../../src/driver/preload.ts";
import { groundOf } from "../../src/host/leases/ground.node.ts";
import { COMMON_FOLDER } from "../../src/host/ledger/state-folder.node.ts";
import { findDevice, Mask } from "../../src/index.ts";
import { acquire } from "../../src/node.ts";
import { amdMemoryInUse } from "../../src/vendors/amd/processes.node.ts";
import { amdHost } from "../../src/vendors/amd/vendor.node.ts";
import { cudaHost as cudaHostPart } from "../../src/vendors/cuda/vendor.node.ts";
import { needAddon } from "../backend/amd/stand-in.ts";
import { CAP, newLease, nvidiaDoubles, passes } from "../preload/support.ts";
import { compileC } from "../support/c.ts";
import { coremask } from "../support/cli.ts";
import { fromRoot, scratchFolder } from "../support/files.ts";
import { cudaHost, refusalWith, runningDaemon } from "./cuda-host.ts";
import { hostWith, start, until } from "./support.ts";

const programOf = (context, name) => compileC(context, `test/fixtures/leased/${name}.c`, ["-pthread"]);

test("by default a program and its children run on the lease's SMs, under its cap", async (context) => {
  const host = cudaHost(context);
  const sms = await host.run("--share 25%", {}, [programOf(context, "sms"), "dlsym", "children", "-", "32"])
    .ended;
  expect(sms).toMatchObject({
    status: 0,
    stderr: expect.stringContaining("takes 32 SMs (its own) of GPU 0"),
  });
  const memory = [programOf(context, "cuda-memory"), "dlsym", "share", "pool", String(CAP)];
  for (const flags of ["--units 32", "--units 32 --ceiling", "--share 100%"])
    expect(await host.run(`${flags} --memory ${CAP} --quiet`, {}, memory).ended).toMatchObject(passes);
  expect(readdirSync(host.stateDir)).toEqual(["ledger.json"]);
});

test("a package whose path has a space still confines a program", async (context) => {
  const host = cudaHost(context);
  const folder = join(scratchFolder(), "my files: coremask");
  symlinkSync(fromRoot("native"), folder);
  const env = { COREMASK_ADDON: join(folder, basename(localAddonPath())) };
  onTestFinished(() => {
    const link = preloadablePath(join(folder, PRELOAD_FILE), COMMON_FOLDER);
    if (link.startsWith(`${COMMON_FOLDER}/coremask-`)) rmSync(dirname(link), { recursive: true });
  });
  const program = [programOf(context, "sms"), "dlsym", "children", "-", "32"];
  expect(await host.run("--units 32 --quiet", env, program).ended).toMatchObject(passes);
  expect(await host.command("plan --device h100 a=32:memory=1GiB --format compose", env)).toMatchObject({
    status: 2,
    stdout: "",
    stderr: expect.stringContaining("--preload"),
  });
  expect(await host.command("plan --device h100 a=32 --format compose", env)).toMatchObject({ status: 0 });
});

test("the folder of the library's link has a sticky file, which keeps it from being cleaned away", () => {
  const link = preloadablePath(`/my files/${PRELOAD_FILE}`, scratchFolder());
  expect(statSync(join(dirname(link), "keep")).mode & 0o1000).toBe(0o1000);
});

test("a lease gets the remainder alone only when nothing else is free, and is then warned", async (context) => {
  const { options } = hostWith(context, "h200");
  needAddon(context);
  const taken = [];
  for (const ask of [{ share: 0.1 }, { mask: "8-119" }, { units: 8 }]) {
    const { units, diagnostics } = await acquire({ ...options, ...ask, name: `a${taken.length}` });
    taken.push([units, diagnostics.some(({ code }) => code === "remainder-only")]);
  }
  expect(taken).toEqual([
    [8, false],
    [112, false],
    [12, true],
  ]);
});

test("the two kinds of slice never meet on a card", async (context) => {
  const host = cudaHost(context, "", "-DCARDS=2");
  const daemon = runningDaemon();
  await host.started("--units 16 --gpu 0", daemon);
  expect((await host.run("--units 16 --gpu 0 --ceiling", daemon).ended).stderr).toMatch(
    /no\s+room\s+for\s+a\s+ceiling/,
  );
  expect((await host.run("--units 16 --span 2 --ceiling", daemon).ended).stderr).toMatch(
    /no\s+room\s+for\s+a\s+ceiling/,
  );
  for (const flags of ["--share 50% --ceiling", "--units 16", "--units 16 --gpu 1"])
    await host.started(flags, daemon);
  expect((await host.leases()).map(({ gpu, mask, percentage }) => [gpu, mask ?? percentage])).toEqual([
    [0, "0xffff"],
    [1, 50],
    [0, "0xffff0000"],
    [1, 13],
  ]);
  expect(await host.run("--mask 64-71 --gpu 0,1", daemon).ended).toMatchObject(refusalWith("mixed-slices"));
});

test("on a card that refuses green contexts, the slice is a ceiling, and the first line says so", async (context) => {
  const { printed, percentage } = await cudaHost(context, "", "-DNO_GREEN").started("--share 25%");
  expect([percentage, printed.stderr]).toEqual([
    "25",
    expect.stringMatching(/^coremask: takes 32 SMs \(an MPS ceiling of 25%\)/),
  ]);
});

test("on a host with no card, a catalogue device is booked and printed the same, with a warning", async (context) => {
  const { library } = newLease(context);
  const { options } = hostWith(context, "h200");
  const take = (name) =>
    acquire({ ...options, name, share: "25%", memory: "20GiB", env: { LD_PRELOAD: "libm.so.6" } });
  const [a, b] = [await take("a"), await take("b")];
  expect([a, b].map(({ mask }) => Mask.parse(mask).count())).toEqual([32, 32]);
  expect(Mask.parse(a.mask).overlaps(Mask.parse(b.mask))).toBe(false);
  expect(a.env).toMatchObject({
    LD_PRELOAD: `libm.so.6:${library}`,
    COREMASK_CUDA_SLICES: expect.stringMatching(/groups=.*memory=21474836480$/),
  });
  expect([a.env, a.container.env].map((env) => env.CUDA_MPS_ACTIVE_THREAD_PERCENTAGE)).toEqual([
    undefined,
    undefined,
  ]);
  for (const path of [library, a.env.COREMASK_ACCOUNT])
    expect(a.container.args.join(" ")).toContain(`source=${path}`);
  expect([a.container.env.LD_PRELOAD, a.diagnostics.map(({ code }) => code)]).toEqual([
    library,
    expect.arrayContaining(["no-card"]),
  ]);
});

test("the first lines name each size of an uneven span, and a limit of the user's that is replaced", async (context) => {
  newLease(context);
  const flags = "--mask 0-7;0-31 --gpu 0,1 --memory 4GiB --dry-run";
  const { stderr } = await hostWith(context, "h200", 2).run(flags, [], {
    CUDA_MPS_PINNED_DEVICE_MEM_LIMIT: "0=1G",
  }).ended;
  expect(stderr).toContain("8 SMs (its own) and 4 GiB of GPU 0 and 32 SMs (its own) and 4 GiB of GPU 1");
  expect(stderr).toMatch(/replaces-setting.*"0=1G"/s);
});

test("a card is not taken for a model because the host also has another vendor's", async (context) => {
  const { env } = cudaHost(context);
  const amd = vi
    .spyOn(amdHost.source, "discover")
    .mockReturnValue({ devices: [findDevice("mi210")], diagnostics: [] });
  onTestFinished(() => amd.mockRestore());
  expect(await groundOf({ device: "h100", env })).toMatchObject({
    isModelled: false,
    devices: [{ uuid: expect.stringMatching(/^GPU-/) }],
  });
});

test("verify proves by timing that leases are apart, and catches two on the same groups", async (context) => {
  const host = cudaHost(context);
  const daemon = runningDaemon();
  expect((await host.command("verify", daemon)).status).toBe(3);
  expect((await host.command("apply -d h100 a=32 b=16 c=8", daemon)).status).toBe(0);
  const apart = await host.command("verify --json", {
    ...daemon,
    // As in a shell that has chosen other GPUs, or has taken a lease's exports.
    ...{ CUDA_VISIBLE_DEVICES: "", COREMASK_CUDA_SLICES: "card=any" },
  });
  expect(JSON.parse(apart.stdout), apart.stderr).toMatchObject({
    verdict: "held",
    tenants: [32, 16, 8].map((units) => ({ granted: { units } })),
  });

  const path = join(host.stateDir, "ledger.json");
  const ledger = JSON.parse(readFileSync(path, "utf8"));
  ledger.leases[2].slices[0].mask = "0xff";
  writeFileSync(path, JSON.stringify(ledger));
  const together = await host.command("verify", daemon);
  expect([together.status, together.stdout]).toEqual([
    1,
    expect.stringMatching(/slices-overlap.*"a"\s+and\s+"c".*about\s+8\s+SMs/s),
  ]);
});

test("ps shows the memory that a lease's processes use beside its cap, also for Prometheus", async (context) => {
  const host = cudaHost(context);
  const run = host.run("--units 16 --memory 1GiB", {}, [
    "sh",
    "-c",
    "setsid env -i sleep 60 >&- 2>&- & echo $!; cat",
  ]);
  await until(() => expect(run.printed.stdout, run.printed.stderr).toMatch(/\n/));
  const NVML_CLIENT = run.printed.stdout.trim();
  const [table, metrics] = await Promise.all(
    ["ps", "ps --format prometheus"].map((line) => host.command(line, { NVML_CLIENT })),
  );
  process.kill(Number(NVML_CLIENT));
  expect(table.stdout).toMatch(/Memory +In use.*1 GiB +50 MiB/s);
  expect(metrics.stdout).toMatch(
    /^coremask_lease_memory_used_bytes\{id="\w+",name="",user="[^"]+",gpu="0",device="h100"\} 52428800$/m,
  );
  expect(
    JSON.parse((await host.command("ps --json", { NVML_SANDBOXED: "1" })).stdout).leases[0].usedMemoryBytes,
  ).toBe(null);
});

test("memory goes to the lease that its process names, and is unknown where that could be several", async (context) => {
  newLease(context);
  const { options, leases } = hostWith(context, "h200");
  const take = (more = {}) => acquire({ ...options, units: 16, memory: "1GiB", ...more });
  const [first] = [await take(), await take(), await take({ name: "container" })];
  const listed = vi.spyOn(cudaHostPart, "memoryInUse");
  onTestFinished(() => listed.mockRestore());
  const usedWith = async (pid) => {
    listed.mockReturnValue(new Map([[pid, 4096]]));
    return (await leases()).map(({ usedMemoryBytes }) => usedMemoryBytes);
  };
  const childWith = async (env) => {
    const { child, printed } = start(["sh", "-c", "echo; read line"], env);
    // Until it runs, /proc shows no environment.
    await until(() => expect(printed.stdout).toBe("\n"));
    return child.pid;
  };
  expect(await usedWith(await childWith(first.env))).toEqual([4096, 0, 0]);
  expect(await usedWith(await childWith({}))).toEqual([null, null, 0]);
  expect(await usedWith(process.ppid)).toEqual([0, 0, null]);
});

test("the MPS server is not taken for a program that might be in a lease", (context) => {
  needAddon(context);
  const server = join(scratchFolder(), "nvidia-cuda-mps-server");
  symlinkSync("/bin/sh", server);
  vi.stubEnv("COREMASK_NVML_LIBRARY", nvidiaDoubles(context).nvml);
  onTestFinished(() => void vi.unstubAllEnvs());
  const isListed = (pid) => {
    vi.stubEnv("NVML_CLIENT", String(pid));
    return cudaHostPart.memoryInUse({ ...findDevice("h100"), uuid: "GPU-00" }).has(pid);
  };
  expect([start([server]).child.pid, process.pid].map(isListed)).toEqual([false, true]);
});

test("a name stays text in the metrics", async (context) => {
  const { options, stateDir } = hostWith(context);
  await acquire({ ...options, name: 'a"} 1\\', units: 8 });
  expect((await coremask(["ps", "-f", "prometheus", "--state-dir", stateDir])).stdout).toContain(
    'name="a\\"} 1\\\\",user=',
  );
});

test("ps --watch shows changes, until it is interrupted or its reader goes", async (context) => {
  const host = hostWith(context);
  const watching = start(host.words("ps", "--watch 100ms"));
  await until(() => expect(watching.printed.stdout).toContain("No leases."));
  await acquire({ ...host.options, name: "newcomer", units: 8 });
  await until(() => expect(watching.printed.stdout).toContain("newcomer"));
  watching.child.kill("SIGINT");
  expect((await watching.ended).status).toBe(0);
  expect(
    (await start(["sh", "-c", '"$@" | head -n 1', "sh", ...host.words("ps", "--watch 100ms")]).ended).status,
  ).toBe(0);
});

test("KFD gives each process's memory on the GPU with that render node", () => {
  const kfd = scratchFolder();
  const files = {
    "topology/nodes/1/properties": "drm_render_minor 1280\n",
    "topology/nodes/2/properties": "simd_count 4\ndrm_render_minor 128\n",
    "topology/nodes/2/gpu_id": "4242\n",
    "proc/10/vram_4242": "4096\n",
    "proc/11/vram_7": "1\n",
  };
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(kfd, path)), { recursive: true });
    writeFileSync(join(kfd, path), text);
  }
  const on = (renderMinor) => amdMemoryInUse({ ...findDevice("mi210"), renderMinor }, kfd);
  expect([on(128), on(129)]).toEqual([new Map([[10, 4096]]), undefined]);
});
