// A real Slurm controller and node, with four modelled MI300X cards of eight shards each.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import {
  chmodSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmdirSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { homedir, tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { vi } from "vitest";
import { kfdCpu, kfdGpu } from "../device/listings.ts";
import { fromRoot } from "../support/files.ts";

const PACKAGES = process.env.COREMASK_SLURM ?? join(homedir(), ".cache/coremask/slurm");
const DEVICE_GROUPS = "/sys/fs/cgroup/devices";
const NAMESPACES = ["--mount", "--net", "--uts", "--pid"];
export const USERS = { root: 0, ann: 61001, bob: 61002 };
export const GPUS = [0, 1, 2, 3];

/** What this machine lacks, if anything. */
export function missingFor(isConstrained: boolean): string | undefined {
  if (!existsSync(PACKAGES)) return "needs Slurm, which .ci/install-slurm.sh unpacks";
  if (spawnSync("unshare", [...NAMESPACES, "--fork", "true"]).status !== 0)
    return "needs root, and namespaces";
  return isConstrained && !existsSync(DEVICE_GROUPS)
    ? "needs the devices controller of cgroup v1"
    : undefined;
}

const slurmConf = (isConstrained: boolean) => `ClusterName=test
SlurmctldHost=node(127.0.0.1)
SlurmUser=root
StateSaveLocation=/run
SlurmdSpoolDir=/run/spool
SlurmctldLogFile=/run/slurmctld.log
SlurmdLogFile=/run/slurmd.log
MailProg=/bin/true
MpiDefault=none
ProctrackType=proctrack/linuxproc
TaskPlugin=task/${isConstrained ? "cgroup" : "none"}
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_min_interval=0
SlurmdParameters=config_overrides
GresTypes=gpu,shard
NodeName=node NodeAddr=127.0.0.1 Sockets=1 CoresPerSocket=32 Gres=gpu:4,shard:32
PartitionName=all Nodes=node Default=YES
`;

function filesOf(folder: string, isConstrained: boolean): Record<string, string> {
  const nodes = [
    kfdCpu(),
    ...GPUS.map((gpu) =>
      kfdGpu({ domain: 0, location_id: (gpu + 1) << 8, drm_render_minor: 128 + gpu, unique_id: gpu + 1 }),
    ),
  ];
  const users = Object.entries(USERS);
  return {
    "etc/slurm/slurm.conf": slurmConf(isConstrained),
    // Without AutoDetect or Flags, Slurm sets every vendor's list of visible devices.
    "etc/slurm/gres.conf": "Name=gpu File=/dev/dri/renderD[128-131]\nName=shard Count=32\n",
    "etc/slurm/cgroup.conf": `CgroupPlugin=cgroup/v1\nCgroupMountpoint=${folder}/cgroup\nConstrainDevices=yes\n`,
    "etc/hosts": "127.0.0.1 localhost node\n",
    "etc/passwd": users.map(([name, id]) => `${name}:x:${id}:${id}::/:/bin/sh\n`).join(""),
    "etc/group": users.map(([name, id]) => `${name}:x:${id}:\n`).join(""),
    ...Object.fromEntries(nodes.map((text, at) => [`class/kfd/kfd/topology/nodes/${at}/properties`, text])),
  };
}

function removeGroup(path: string): void {
  for (const entry of readdirSync(path, { withFileTypes: true }))
    if (entry.isDirectory()) removeGroup(join(path, entry.name));
  rmdirSync(path);
}

/** @param isConstrained Whether a job can reach only its own GPUs' device files. */
export async function startSlurm(isConstrained: boolean) {
  const folder = mkdtempSync(join(tmpdir(), "coremask-slurm-"));
  chmodSync(folder, 0o755);
  for (const path of ["dev/dri", "cgroup/devices"]) mkdirSync(join(folder, path), { recursive: true });
  for (const [path, text] of Object.entries(filesOf(folder, isConstrained))) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
  const groups = isConstrained ? [mkdtempSync(join(DEVICE_GROUPS, "coremask-"))] : [];
  const script = ["sh", fromRoot("test/cluster/slurm-node.sh"), folder, PACKAGES, ...groups];
  const node = spawn("unshare", [...NAMESPACES, "--mount-proc", "--kill-child", ...script], {
    env: { PATH: "/usr/sbin:/usr/bin:/sbin:/bin" },
    stdio: ["pipe", "pipe", "inherit"],
  });
  const ended = once(node, "exit");
  const stop = async (): Promise<void> => {
    node.stdin.end();
    await ended;
    for (const group of groups) await vi.waitFor(() => removeGroup(group), 30_000);
    rmSync(folder, { recursive: true });
  };
  await Promise.race([once(node.stdout, "data"), ended]);
  if (node.exitCode !== null) {
    await stop();
    throw new Error("The node did not start.");
  }
  const first = readFileSync(`/proc/${node.pid}/task/${node.pid}/children`, "utf8").trim();
  /** The words that run a command on the node. */
  const as = (user: keyof typeof USERS, words: readonly string[]): string[] => [
    ...["nsenter", "--target", first, ...NAMESPACES, `--setuid=${USERS[user]}`, `--setgid=${USERS[user]}`],
    ...words,
  ];
  return { as, stop };
}
