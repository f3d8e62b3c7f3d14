// Many launchers of three users on one ledger, killed at random. Live processes, not the ledger, show who holds what.
import { strict as assert } from "node:assert";
import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import {
  chmodSync,
  cpSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { amd, Mask } from "coremask";
import { printTable, seededRandom } from "./measure.ts";

const AT_ONCE = 16;
const HOST = ["--device", "mi300x", "--gpus", "8"];
const ASKS = [
  ...["--share 25%", "--share 50%", "--share 10%", "--share 100%", "--units 32"],
  ...["--units 32 --memory 100GiB", "--units 96 --span 2", "--share 1/3 --wait 5"],
];
const TENANTS = ["chat", "embed", "batch"];

/** A holder shows its lease in its arguments, which every user can read, and which outlast a cleared environment. */
const HOLD = `sh -c 'sleep $4; :' "$0" "$COREMASK_LEASE" "$ROCR_VISIBLE_DEVICES" "$HSA_CU_MASK" "$1"`;
const PROGRAMS = [HOLD, `${HOLD} &`, `setsid env -i PATH="$PATH" ${HOLD} </dev/null >/dev/null 2>&1 &`];

export interface StressResult {
  readonly users: number;
  readonly acquired: number;
  readonly applied: number;
  readonly killed: number;
  /** The most leases that had a live process at one time. */
  readonly mostAtOnce: number;
  readonly overlaps: readonly string[];
  /** What was left in the ledger and its folder. */
  readonly leaks: readonly string[];
}

/** @param holders Each one's lease, list of GPUs and `HSA_CU_MASK`. */
export function findOverlaps(holders: readonly (readonly string[])[]): [first: number, second: number][] {
  const held = holders.map(([, list = "", masks = ""]) => {
    const byPosition = amd.readHsaCuMask(masks, { gpus: 8, cus: 304 }).masks;
    return new Map(list.split(",").map((gpu, position) => [gpu, byPosition.get(position) ?? Mask.full(304)]));
  });
  return held.flatMap((slices, second) =>
    held.slice(0, second).flatMap((others, first): [number, number][] => {
      const meet = [...slices].some(([gpu, mask]) => others.get(gpu)?.overlaps(mask));
      return meet && holders[first]?.[0] !== holders[second]?.[0] ? [[first, second]] : [];
    }),
  );
}

function holdingOf(pid: string, tag: string): string[] | undefined {
  try {
    const [, , , name, ...holding] = readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0");
    return name === tag && holding.length === 5 ? holding.slice(0, 3) : undefined;
  } catch {
    return undefined;
  }
}

/** Two processes ran together only if the one that was seen first is still there afterwards. */
function inspect(tag: string): { readonly leases: number; readonly overlaps: string[] } {
  const live = readdirSync("/proc").flatMap((pid) => {
    const holding = /^\d/.test(pid) && holdingOf(pid, tag);
    return holding ? [{ pid, holding }] : [];
  });
  const overlaps = findOverlaps(live.map(({ holding }) => holding))
    .filter(([first]) => holdingOf(live[first]?.pid ?? "", tag))
    .map((pair) => pair.map((at) => live[at]?.holding.join(" ")).join(" and "));
  return { leases: new Set(live.map(({ holding }) => holding[0])).size, overlaps };
}

/** Other users may not be able to reach Node or the checkout, so both are copied. */
export function installForAll(): { readonly folder: string; readonly command: readonly [string, string] } {
  const folder = mkdtempSync(join(tmpdir(), "coremask-"));
  chmodSync(folder, 0o755);
  for (const part of ["dist", "package.json", "node_modules/yaml"])
    cpSync(part, join(folder, part), { recursive: true });
  cpSync(process.execPath, join(folder, "node"));
  return { folder, command: [join(folder, "node"), join(folder, "dist/cli.cjs")] };
}

/** It takes root to be three users. */
export async function stressLeases(acquisitions: number): Promise<StressResult> {
  const { folder, command } = installForAll();
  const stateDir = join(folder, "state");
  mkdirSync(stateDir);
  chmodSync(stateDir, 0o1777);
  const users = process.getuid?.() === 0 ? [61001, 61002, 61003] : [undefined];
  const random = seededRandom(6);
  const pick = <Item>(items: readonly Item[]): Item => items[Math.floor(random() * items.length)] as Item;
  const counts = { acquired: 0, applied: 0, killed: 0, mostAtOnce: 0 };
  const overlaps = new Set<string>();
  let typicalStartMs = 500;

  const start = (uid: number | undefined, ...args: string[]): ChildProcess =>
    spawn(command[0], [command[1], ...args], {
      ...{ uid, gid: uid, cwd: "/", detached: true, stdio: ["ignore", "ignore", "pipe"] },
      env: { PATH: process.env.PATH, COREMASK_STATE_DIR: stateDir },
    });
  const look = (): void => {
    const seen = inspect(folder);
    counts.mostAtOnce = Math.max(counts.mostAtOnce, seen.leases);
    for (const overlap of seen.overlaps) overlaps.add(overlap);
  };
  const nextCommand = (uid: number | undefined): string[] => {
    const kind = random();
    if (kind < 0.1) {
      const path = join(folder, `plan-${uid}.json`);
      const tenants = TENANTS.filter((_, at) => at === 0 || random() < 0.7);
      const asks = tenants.map((name) => ({ name, share: pick(["10%", "10%", "25%"]) }));
      writeFileSync(`${path}.new`, JSON.stringify({ device: "mi300x", gpus: 8, tenants: asks }));
      renameSync(`${path}.new`, path);
      return ["apply", path];
    }
    if (kind < 0.12) return ["release", pick(TENANTS)];
    const ask = kind < 0.3 ? ["--lease", pick(TENANTS)] : pick(ASKS).split(" ");
    return ["run", ...HOST, ...ask, "--", "sh", "-c", pick(PROGRAMS), folder, (0.2 + random()).toFixed(2)];
  };
  const launchOne = async (): Promise<void> => {
    const uid = pick(users);
    const args = nextCommand(uid);
    const child = start(uid, ...args);
    const startMs = performance.now();
    const [fate, takesGroupAlong] = [random(), random() < 0.5];
    let timer: NodeJS.Timeout | undefined;
    const kill = (): void => {
      counts.killed++;
      process.kill(takesGroupAlong ? -Number(child.pid) : Number(child.pid), "SIGKILL");
    };
    // A third die around the time of their turn at the ledger, and a third as they start their program.
    if (fate < 1 / 3) timer = setTimeout(kill, typicalStartMs * (0.7 + 0.6 * random()));
    child.stderr?.on("data", (text: Buffer) => {
      assert(!text.includes("    at "), text.toString());
      if (!/coremask: (?:takes|runs in)/.test(String(text))) return;
      counts.acquired++;
      if (!args.includes("--wait")) typicalStartMs += (performance.now() - startMs - typicalStartMs) / 8;
      if (fate > 2 / 3 && (child.exitCode ?? child.signalCode) === null)
        timer = setTimeout(kill, 400 * random() ** 3);
    });
    const [status] = await once(child, "exit");
    clearTimeout(timer);
    if (args[0] === "apply" && status === 0) counts.applied++;
  };
  const looking = setInterval(look, 50);
  await Promise.all(
    Array.from({ length: AT_ONCE }, async () => {
      while (counts.acquired < acquisitions) await launchOne();
    }),
  );
  while (inspect(folder).leases > 0) await sleep(50);
  clearInterval(looking);

  for (const uid of users)
    await Promise.all(TENANTS.map((name) => once(start(uid, "release", name), "exit")));
  // It is granted only if every CU of every GPU is free again.
  const everything = [...HOST, "--share", "100%", "--span", "8", "--wait", "10", "--", "true"];
  const [status] = await once(start(users[0], "run", ...everything), "exit");
  const inner = join(stateDir, "coremask-leases");
  const { leases, waiting } = JSON.parse(readFileSync(join(inner, "ledger.json"), "utf8"));
  const leaks = [
    ...(status === 0 ? [] : ["The host is not idle."]),
    ...[...leases, ...waiting].map(({ id }) => id),
    ...readdirSync(inner).filter((name) => name !== "ledger.json" && name !== ".keep"),
  ];
  rmSync(folder, { recursive: true });
  return { users: users.length, ...counts, overlaps: [...overlaps], leaks };
}

export async function leaseStress(): Promise<void> {
  const { users, acquired, applied, killed, mostAtOnce, overlaps, leaks } = await stressLeases(2000);
  printTable(
    [
      "Users",
      "Acquisitions",
      "Plans applied",
      "Launchers killed",
      "Most leases at once",
      "Overlaps",
      "Leaks",
    ],
    [[users, acquired, applied, killed, mostAtOnce, overlaps.length, leaks.length]],
  );
  assert.deepEqual([...overlaps, ...leaks], []);
}
