// The default ledger, as several users meet it. Each test has a /var/tmp of its own.
import { spawnSync } from "node:child_process";
import {
  chmodSync,
  chownSync,
  existsSync,
  mkdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { hostname } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { installForAll } from "../../bench/lease-stress.ts";
import { fromRoot } from "../support/files.ts";
import { start, until } from "./support.ts";

const [ANN, BOB] = [61001, 61002];
let installed: ReturnType<typeof installForAll> | undefined;
afterAll(() => installed && rmSync(installed.folder, { recursive: true }));

function hostWithUsers(context, commonName = "") {
  context.skip(spawnSync("unshare", ["-mu", "true"]).status !== 0, "needs root, and mount namespaces");
  installed ??= installForAll();
  const common = join(installed.folder, context.task.id + commonName);
  mkdirSync(join(common, "lib"), { recursive: true });
  chmodSync(common, 0o1777);
  const script = `mount --bind "$0" /var/tmp; mount --bind "$0/lib" /var/lib; hostname "$1"; id=$2; shift 2; umask 077; exec setpriv --reuid $id --regid $id --clear-groups "$@"`;
  const launch = (uid, line, env = {}, name = hostname()) =>
    start(
      ["unshare", "-mu", "sh", "-c", script, common, name, uid, ...installed.command, ...line.split(" ")],
      { HOME: "/nonexistent", ...env },
      { cwd: "/" },
    );
  const as = (...args) => launch(...args).ended;
  const leases = async (uid, env) => JSON.parse((await as(uid, "ps --json", env)).stdout).leases;
  return { common, launch, as, leases };
}

const take = (name) => `acquire -d mi300x -g 2 --gpu 1 --units 32 --format sh --name ${name}`;

test("users, homes and host names all share one ledger, and each user has their own names", async (context) => {
  const { common, as, leases } = hostWithUsers(context);
  await as(ANN, take("chat"));
  await as(BOB, take("chat"));
  await as(ANN, take("embed"), { HOME: "/elsewhere", XDG_STATE_HOME: "/states" }, "renamed");
  expect((await leases(BOB)).map(({ name, mask }) => [name, BigInt(mask) / 0xffffffffn])).toEqual([
    ["chat", 1n],
    ["chat", 1n << 32n],
    ["embed", 1n << 64n],
  ]);
  expect(statSync(join(common, "coremask-leases/ledger.json")).mode & 0o7777).toBe(0o1644);
});

test("nobody releases, uses or replaces another user's lease, except root by its id", async (context) => {
  const { as, leases } = hostWithUsers(context);
  await as(ANN, take("chat"));
  const [{ id }] = await leases(ANN);
  for (const [uid, line] of [
    [BOB, "release chat"],
    [BOB, `release ${id}`],
    [BOB, "run --lease chat true"],
    [0, "release chat"],
  ])
    expect(await as(uid, line)).toMatchObject({ status: 1, stderr: expect.stringContaining("[not-yours]") });
  expect((await as(BOB, "apply -d mi300x -g 2 chat=8")).status).toBe(0);
  await as(BOB, "release chat");
  expect(await leases(BOB)).toMatchObject([{ id, units: 32 }]);
  await as(0, `release ${id}`);
  expect(await leases(ANN)).toEqual([]);
});

test("one user sees that another's detached worker still runs", async (context) => {
  const { launch, as, leases } = hostWithUsers(context);
  const run = launch(ANN, "run -d mi300x --share 100% -- setsid -f env -i sleep 60");
  await until(() => expect(run.child.exitCode).toBe(0));
  const [{ pid }] = await leases(BOB);
  const refused = await as(BOB, "run -d mi300x --units 8 -- true");
  process.kill(pid, "SIGKILL");
  expect(refused.status).toBe(1);
  await until(async () => expect(await leases(BOB)).toEqual([]));
});

test("named leases in private ledgers of release 0.1.0 carry over, once, and their overlap is shown", async (context) => {
  const { common, as, leases } = hostWithUsers(context);
  const released = JSON.parse(readFileSync(fromRoot("test/fixtures/launch/ledger-version-1.json"), "utf8"));
  const homes = [ANN, BOB].map((uid) => {
    const home = join(common, `home-${uid}`);
    const path = join(home, ".local/state/coremask", hostname(), "ledger.json");
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(
      path,
      JSON.stringify({ ...released, leases: [{ ...released.leases[0], uid, id: `0000000${uid}` }] }),
    );
    for (const own of [path, dirname(path)]) chownSync(own, uid, uid);
    return { HOME: `/var/tmp/home-${uid}`, path };
  });
  expect(await leases(ANN, homes[0])).toMatchObject([{ name: "chat", gpu: 1, mask: "0xffffffff" }]);
  expect((await as(BOB, "ps", homes[1])).stdout).toContain("Overlap: ");
  await as(ANN, "release chat", homes[0]);
  expect([(await leases(ANN, homes[0])).length, homes.some(({ path }) => existsSync(path))]).toEqual([
    1,
    false,
  ]);
});

test("a job with a /var/tmp of its own is refused, since it cannot see the others", async (context) => {
  const { as } = hostWithUsers(context, "-systemd-private-1");
  expect(await as(ANN, take("chat"))).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("[private-ledger]"),
  });
  expect((await as(ANN, take("chat"), { COREMASK_STATE_DIR: "/var/tmp" })).status).toBe(0);
});

test("leases move along when an administrator makes the host a folder", async (context) => {
  const { common, as, leases } = hostWithUsers(context);
  await as(ANN, take("chat"));
  mkdirSync(join(common, "lib/coremask"));
  chmodSync(join(common, "lib/coremask"), 0o777);
  expect((await as(BOB, take("embed"))).stdout).toContain("0:32-63");
  await as(ANN, "release chat");
  expect(await leases(ANN)).toMatchObject([{ name: "embed" }]);
});
