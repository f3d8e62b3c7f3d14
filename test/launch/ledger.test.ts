import {
  chmodSync,
  chownSync,
  copyFileSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { lockLedger } from "../../src/host/ledger/lock.node.ts";
import { thisProcess } from "../../src/host/programs/holder.node.ts";
import { findDevice } from "../../src/index.ts";
import { acquire, listLeases, release } from "../../src/node.ts";
import { coremask } from "../support/cli.ts";
import { fromRoot, scratchFolder } from "../support/files.ts";
import { hostWith, needLinux, start } from "./support.ts";

function editLedger({ stateDir }, edit) {
  const path = join(stateDir, "ledger.json");
  const ledger = JSON.parse(readFileSync(path, "utf8"));
  edit(ledger);
  writeFileSync(path, JSON.stringify(ledger));
}

const editLease = (host, edit) => editLedger(host, ({ leases }) => edit(leases[0]));

test.for([
  ["a reused process id", { startTicks: 1 }, []],
  ["a reboot", { bootId: "earlier" }, []],
  ["another pid namespace", { namespace: "1-1", startTicks: 1 }, ["unchecked"]],
  ["another machine", { bootId: "other", host: "elsewhere" }, ["unchecked"]],
])("a holder after %s", async ([, change, states], context) => {
  const host = hostWith(context);
  const { id } = await acquire({ ...host.options, share: 1 });
  await expect(release(id, { stateDir: host.stateDir })).rejects.toMatchObject({ code: "still-running" });
  editLease(host, ({ holder }) => Object.assign(holder, change));
  expect((await host.leases()).map(({ state }) => state)).toEqual(states);
  expect(await release(id, { stateDir: host.stateDir })).toBe(states.length > 0);
  expect((await acquire({ ...host.options, share: 1 })).pid).toBe(process.pid);
});

test("a lease can be handed to a process, and ends with it", async (context) => {
  const host = hostWith(context);
  const lease = await acquire({ ...host.options, units: 32 });
  const program = start(["sleep", "60"], lease.env);
  await lease.handTo(program.child.pid);
  expect(await host.leases()).toMatchObject([{ pid: program.child.pid, gpu: 0, mask: "0xffffffff" }]);
  program.killAll();
  await program.ended;
  expect(await host.leases()).toEqual([]);
  await expect(lease.handTo(process.pid)).rejects.toMatchObject({ code: "lease-ended" });
});

test("callers that number the GPUs differently meet on the PCI address and partition", async (context) => {
  const { stateDir } = hostWith(context);
  const [a, b] = ["0000:c1:00.0", "0000:c2:00.0"].map((pci) => ({ ...findDevice("mi210"), pci }));
  const take = (device, gpu) => acquire({ stateDir, env: {}, device, gpu, share: 1 });
  await take([a, b], "c2:00.0");
  await expect(take([b], 0)).rejects.toMatchObject({ code: "full" });
  await expect(
    take(
      ["mi210", "mi210"].map((name) => findDevice(name)),
      1,
    ),
  ).rejects.toMatchObject({ code: "full" });
  await expect(take([{ ...findDevice("mi300x"), pci: b.pci }], 0)).rejects.toThrow(
    'took this GPU for a "mi210"',
  );
  expect(await take([b, b], 1)).toMatchObject({ pci: b.pci, partition: 1 });
  expect(await take([b, a])).toMatchObject({ pci: a.pci });
});

test("a caller that sees only one of a card's partitions meets its lease on the render node", async (context) => {
  const { stateDir } = hostWith(context);
  const partitions = [128, 129, 130].map((renderMinor) => ({
    ...findDevice("mi300x-cpx"),
    pci: "0000:05:00.0",
    renderMinor,
  }));
  const take = (device, gpu, name) => acquire({ stateDir, env: {}, device, gpu, name, share: 1 });
  await take(partitions, 2);
  await expect(take(partitions.slice(2), 0)).rejects.toMatchObject({ code: "full" });
  await take(partitions.slice(1), undefined, "a");
  expect((await take(partitions, undefined, "a")).container.args).toContain("--device=/dev/dri/renderD129");
});

test("containers on Ascend get idle NPUs first, and each is told that an NPU is not shared", async (context) => {
  const host = hostWith(context, "ascend-910b4", 2);
  const take = (name, share = 0.25) => acquire({ ...host.options, name, share });
  const codes = ({ diagnostics }) => diagnostics.map(({ code }) => code);
  expect(codes((await take("whole", 1)).container)).not.toContain("device-not-shareable");
  await release("whole", { stateDir: host.stateDir });
  const leases = [await take("a"), await take("b"), await take("c"), await take("b")];
  expect(leases.map(({ gpu }) => gpu)).toEqual([0, 1, 0, 1]);
  for (const lease of leases) {
    expect(codes(lease)).toContain("needs-library");
    expect(codes(lease.container)).toContain("device-not-shareable");
  }
});

test.for(["/", "/tmp/a\n--privileged"])(
  "the pipe folder %j is not given to a container",
  async (folder, context) => {
    const { options } = hostWith(context, "h100");
    const env = { CUDA_MPS_PIPE_DIRECTORY: folder };
    await expect(acquire({ ...options, env, name: "a", share: 0.25, dryRun: true })).rejects.toThrow(
      "MPS pipe directory",
    );
  },
);

test("a waiter that cannot be checked is named with the command that removes it", async (context) => {
  const host = hostWith(context);
  await acquire({ ...host.options, share: 0.5 });
  editLedger(host, ({ leases: [{ id, uid, user, since, command, holder, slices }], waiting }) =>
    waiting.push({
      id: "a".repeat(id.length),
      uid,
      user,
      since,
      command,
      holder: { ...holder, namespace: "1-1" },
      gpus: slices,
    }),
  );
  const take = () => acquire({ ...host.options, units: 8 });
  await expect(take()).rejects.toThrow("coremask release aaaaaaaaaaaa");
  await release("aaaaaaaaaaaa", { stateDir: host.stateDir });
  expect((await take()).units).toBe(8);
});

test("requests wait in order, and none passes one that waits for its GPU", async (context) => {
  const host = hostWith(context, "mi300x", 2);
  const take = (options) => acquire({ ...host.options, gpu: 0, ...options });
  const first = await take({ share: 0.75 });
  const served = [];
  const queued = [];
  for (const share of [1, 0.25]) {
    await new Promise((onWait) =>
      queued.push(take({ share, waitMs: Infinity, onWait }).then((lease) => served.push(share) && lease)),
    );
  }
  await expect(take({ share: 0.25 })).rejects.toMatchObject({ code: "queued" });
  await expect(take({ share: 0.25, waitMs: 150 })).rejects.toMatchObject({ code: "wait-timeout" });
  await expect(
    take({ share: 0.25, waitMs: Infinity, signal: AbortSignal.timeout(150) }),
  ).rejects.toMatchObject({ code: "cancelled" });
  await expect(take({ units: 999, waitMs: Infinity })).rejects.toMatchObject({ code: "too-many-units" });
  expect(await take({ share: 0.25, gpu: undefined })).toMatchObject({ gpu: 1 });
  const { waiting } = await listLeases({ stateDir: host.stateDir });
  expect(waiting).toHaveLength(2);
  await expect(release(waiting[0].id, { stateDir: host.stateDir })).rejects.toMatchObject({
    code: "still-running",
  });
  await first.release();
  await (await queued[0])[Symbol.asyncDispose]();
  await queued[1];
  expect(served).toEqual([1, 0.25]);
});

test("a name gives the same lease again, in the container's numbering, until it is released", async (context) => {
  const host = hostWith(context);
  const device = [128, 136].map((renderMinor) => ({ ...findDevice("mi300x"), renderMinor }));
  const request = { ...host.options, device, gpus: 2, gpu: 1, name: 'a "$(b)"', units: 32 };
  const lease = await acquire(request);
  expect(lease).toMatchObject({ pid: null, env: { ROCR_VISIBLE_DEVICES: "1" } });
  expect(lease.container).toMatchObject({
    env: { HSA_CU_MASK: "0:0-31" },
    args: ["--device=/dev/kfd", "--device=/dev/dri/renderD136"],
  });
  expect(JSON.stringify(await acquire(request))).toBe(JSON.stringify(lease));
  await expect(acquire({ ...request, units: 64 })).rejects.toMatchObject({ code: "name-in-use" });
  await expect(acquire({ ...request, device: "mi210" })).rejects.toThrow('for a "mi300x", not a "mi210"');
  const releaseIt = () => release(request.name, { stateDir: host.stateDir });
  expect([await releaseIt(), await releaseIt(), await host.leases()]).toEqual([true, false, []]);
});

test.for([
  "",
  "{",
  "[]",
  "null",
  '{"version":1,"leases":[{}],"waiting":[],"daemons":[]}',
  "\0\0\0",
  '{"version":2}',
])("the ledger %j is reported and kept", async (text, context) => {
  const { stateDir, words } = hostWith(context);
  const path = join(stateDir, "ledger.json");
  writeFileSync(path, text);
  for (const args of [
    words("run", "--units 8 -- true").slice(2),
    ["ps", "--state-dir", stateDir],
    ["release", "a", "--state-dir", stateDir],
  ]) {
    const { status, stderr } = await coremask(args);
    expect([status, stderr]).toEqual([
      2,
      expect.stringMatching(/(?:damaged-ledger|unsupported-version).*ledger\.json/s),
    ]);
  }
  expect([readFileSync(path, "utf8"), readdirSync(stateDir)]).toEqual([text, ["ledger.json"]]);
});

test("a ledger of version 1 opens whole, and keeps members that it does not know", async (context) => {
  const host = hostWith(context, "mi300x", 2);
  copyFileSync(fromRoot("test/fixtures/launch/ledger-version-1.json"), join(host.stateDir, "ledger.json"));
  editLease(host, (lease) => Object.assign(lease, { later: 1 }));
  await acquire({ ...host.options, name: "new", units: 32, gpu: 1 });
  expect((await host.leases()).map(({ name, state, gpu, mask }) => [name, state, gpu, mask])).toEqual([
    ["chat", "named", 1, "0xffffffff"],
    [null, "unchecked", 0, null],
    ["new", "named", 1, "0xffffffff00000000"],
  ]);
  editLease(host, ({ later }) => expect(later).toBe(1));
});

test("a GPU is the same with or without its bandwidth, which release 0.1.0 did not record", async (context) => {
  const host = hostWith(context, "mi300x");
  const { memoryBytesPerSecond: _bandwidth, ...older } = findDevice("mi300x");
  const take = (device, name) => acquire({ ...host.options, device, name, units: 32 });
  const first = await take(older, "a");
  expect((await take(findDevice("mi300x"), "a")).id).toBe(first.id);
  await expect(acquire({ ...host.options, share: 1 })).rejects.toMatchObject({ code: "full" });
});

test("a write that runs out of room leaves the ledger whole, and starts no program", async (context) => {
  const host = hostWith(context);
  await acquire({ ...host.options, name: "kept", units: 32 });
  const before = readFileSync(join(host.stateDir, "ledger.json"), "utf8");
  // The limit, of one block, cuts a write short as a full disk does.
  const limited = ["sh", "-c", 'ulimit -f 1; exec "$@"', "sh", ...host.words("run", "--units 8 -- echo ran")];
  expect(await start(limited).ended).toMatchObject({
    status: 2,
    stdout: "",
    stderr: expect.stringContaining("unwritable-ledger"),
  });
  expect([readFileSync(join(host.stateDir, "ledger.json"), "utf8"), readdirSync(host.stateDir)]).toEqual([
    before,
    ["ledger.json"],
  ]);
});

test("the lock of a dead holder is taken at once, and a holder that lost it cannot commit", async (context) => {
  const path = join(hostWith(context).stateDir, "ledger.json");
  const stale = await lockLedger({ path }, { ...thisProcess(), startTicks: 1 });
  const live = await lockLedger({ path }, thisProcess());
  expect(stale.commit("stale")).toBe(false);
  stale.unlock();
  expect([live.commit("live"), readFileSync(path, "utf8")]).toEqual([true, "live"]);
  live.unlock();
});

test("the lock of a holder that cannot be checked is broken in the end", async (context) => {
  const host = hostWith(context);
  const stuck = await lockLedger(
    { path: join(host.stateDir, "ledger.json") },
    { ...thisProcess(), namespace: "1-1" },
  );
  await acquire({ ...host.options, units: 8 });
  expect([stuck.commit(""), (await host.leases()).length]).toEqual([false, 1]);
  stuck.unlock();
});

test("in a sticky folder the ledger goes one further down, where all can replace it", async (context) => {
  needLinux(context);
  const shared = scratchFolder();
  chmodSync(shared, 0o1777);
  const { ledger } = await acquire({ stateDir: shared, device: "mi210", units: 8, env: {} });
  expect([join(ledger.path, ".."), ledger.path].map((path) => statSync(path).mode & 0o7777)).toEqual([
    0o777, 0o644,
  ]);
});

test("the folders inside a group's sticky folder are that group's, whoever makes them", async (context) => {
  const { stateDir, options } = hostWith(context);
  // A user with no second group can check only the mode.
  const gid =
    process.getuid() === 0
      ? 61000
      : (process.getgroups().find((id) => id !== process.getgid()) ?? process.getgid());
  chownSync(stateDir, -1, gid);
  chmodSync(stateDir, 0o1770);
  const { ledger } = await acquire({ ...options, units: 8 });
  const lock = await lockLedger(ledger, thisProcess());
  for (const folder of ["coremask-leases", "coremask-leases/lock"])
    expect(statSync(join(stateDir, folder))).toMatchObject({ gid, mode: 0o40770 });
  lock.unlock();
  expect(readdirSync(stateDir)).toEqual(["coremask-leases"]);
});

test.for([
  ["lock", "folder"],
  ["lock.999999999_1_NAMESPACE_BOOT_0", "folder"],
  ["ledger.json", "file"],
  [".", "folder"],
])("a link planted at %s leads no write to the %s that it names", async ([name, kind], context) => {
  const { stateDir, options } = hostWith(context);
  const victim = scratchFolder();
  const { namespace, bootId } = thisProcess();
  // A name that looks like a dead holder's ticket.
  const file = `999999999_1_${namespace}_${bootId}_0`;
  writeFileSync(join(victim, file), "kept");
  chmodSync(stateDir, 0o1777);
  const inner = join(stateDir, "coremask-leases");
  if (name !== ".") mkdirSync(inner);
  const link = join(inner, name.replace("NAMESPACE", namespace).replace("BOOT", bootId));
  symlinkSync(kind === "file" ? join(victim, file) : victim, link);
  const outcome = await acquire({ ...options, units: 8 }).catch((cause) => cause);
  expect(outcome.code).toBe({ ".": "planted-link", "ledger.json": "damaged-ledger" }[name]);
  expect([readdirSync(victim), readFileSync(join(victim, file), "utf8")]).toEqual([[file], "kept"]);
});

test("a daemon's folder that somebody wrote into the ledger is given to no program", async (context) => {
  const host = hostWith(context, "mi300x");
  await acquire({ ...host.options, name: "a", units: 8 });
  const device = findDevice("h100");
  editLease(host, (lease) => {
    const slices = [{ ...lease.slices[0], device, mask: null, percentage: 25 }];
    Object.assign(lease, { daemon: host.stateDir, slices });
  });
  const ask = (request) => acquire({ ...host.options, device, dryRun: true, ...request });
  await expect(ask({ name: "a" })).rejects.toMatchObject({ code: "other-daemon" });
  expect(Object.values((await ask({ share: 0.25 })).env)).not.toContain(host.stateDir);
});

test("memory is booked against the card, and a request that does not fit waits or is refused", async (context) => {
  const host = hostWith(context, "mi300x", 2);
  const take = (memory, more) => acquire({ ...host.options, units: 8, memory, ...more });
  const first = await take("150GiB");
  expect([first.gpu, (await take("100GiB")).gpu, (await take("42GiB")).gpu]).toEqual([0, 1, 0]);
  await expect(take("93GiB")).rejects.toMatchObject({
    code: "memory-full",
    message: expect.stringContaining("92 GiB"),
  });
  await expect(take("193GiB", { waitMs: Infinity })).rejects.toMatchObject({ code: "not-enough-memory" });
  await expect(take("lots")).rejects.toMatchObject({ code: "invalid-memory" });
  const { stdout } = await coremask(host.words("ps", "--gpus 2").slice(2));
  expect((await host.leases()).map(({ memoryBytes }) => memoryBytes / 2 ** 30)).toEqual([150, 100, 42]);
  expect(stdout).toMatch(/150 GiB.*92 GiB of 192 GiB not booked/s);
  expect((await take("93GiB", { waitMs: Infinity, onWait: () => first.release() })).gpu).toBe(0);
});
