// A node with a real kubelet, containerd and runc, and one image that is laid out as deploy/Containerfile's.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { copyFileSync, cpSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fromRoot } from "../support/root.ts";
import { type ControlPlane, Daemon, PREFIX } from "./control-plane.ts";

export const IMAGE = "localhost/coremask:test";
const DEBIAN = join(PREFIX, "debian/usr/bin");

function writeImage(folder: string, devices: object[]): void {
  const root = join(folder, "root");
  const put = (from: string, to = from) => {
    mkdirSync(dirname(join(root, to)), { recursive: true });
    cpSync(from, join(root, to), { dereference: true });
  };
  const library = "native/libcoremask-preload.so";
  for (const path of ["package.json", "dist/cli.cjs", "dist/kubernetes.cjs", "dist/coremask.wasm", library])
    put(fromRoot(path), `opt/coremask/${path}`);
  const needed = execFileSync("ldd", [process.execPath, fromRoot(library)], { encoding: "utf8" });
  for (const path of new Set(needed.match(/\/\S+(?= \(0x)/g))) put(path);
  put(process.execPath, "usr/bin/node");
  put(join(DEBIAN, "busybox"), "usr/bin/busybox");
  for (const name of ["env", "find", "chmod", "sleep"]) symlinkSync("busybox", join(root, "usr/bin", name));
  symlinkSync("/opt/coremask/dist/cli.cjs", join(root, "usr/bin/coremask"));
  writeFileSync(
    join(root, "devices.json"),
    JSON.stringify({ format: "coremask-devices", version: 1, devices }),
  );

  const tar = (...args: string[]) => execFileSync("tar", args, { cwd: folder });
  tar("-cf", "layer.tar", "-C", root, ".");
  const layer = createHash("sha256")
    .update(readFileSync(join(folder, "layer.tar")))
    .digest("hex");
  const rootfs = { type: "layers", diff_ids: [`sha256:${layer}`] };
  const architecture = process.arch === "x64" ? "amd64" : process.arch;
  const entries = { [IMAGE]: ["coremask"], "localhost/pause:test": ["sleep", "inf"] };
  const manifest = Object.entries(entries).map(([tag, Entrypoint], at) => {
    const config = { architecture, os: "linux", rootfs, config: { Entrypoint, Env: ["PATH=/usr/bin"] } };
    writeFileSync(join(folder, `${at}.json`), JSON.stringify(config));
    return { Config: `${at}.json`, RepoTags: [tag], Layers: ["layer.tar"] };
  });
  writeFileSync(join(folder, "manifest.json"), JSON.stringify(manifest));
  tar("-cf", "image.tar", "manifest.json", "0.json", "1.json", "layer.tar");
  for (const name of ["root", "layer.tar"]) rmSync(join(folder, name), { recursive: true });
}

const CONTAINERD = `version = 2
[plugins."io.containerd.internal.v1.opt"]
  path = "/run/opt"
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "localhost/pause:test"
  enable_cdi = true
  restrict_oom_score_adj = true
  disable_apparmor = true
[plugins."io.containerd.grpc.v1.cri".cni]
  conf_dir = "/run/cni"
`;

export function startRealNode(plane: ControlPlane, devices: object[]) {
  const folder = join(plane.folder, "real");
  mkdirSync(folder);
  writeImage(folder, devices);
  const kubelet = {
    apiVersion: "kubelet.config.k8s.io/v1beta1",
    kind: "KubeletConfiguration",
    enableServer: false,
    healthzPort: 0,
    authentication: { webhook: { enabled: false } },
    authorization: { mode: "AlwaysAllow" },
    cgroupsPerQOS: false,
    enforceNodeAllocatable: [],
    failSwapOn: false,
    makeIPTablesUtilChains: false,
    localStorageCapacityIsolation: false,
    evictionHard: { "memory.available": "0%" },
    podLogsDir: join(folder, "logs"),
    volumePluginDir: "/run/volume-plugins",
    featureGates: { DRAConsumableCapacity: true },
  };
  writeFileSync(join(folder, "kubelet.json"), JSON.stringify(kubelet));
  writeFileSync(join(folder, "containerd.toml"), CONTAINERD);
  copyFileSync(plane.kubeconfig(), join(folder, "kubeconfig"));
  const isolated = ["unshare", "--mount", "--pid", "--kill-child", "--mount-proc", `--wd=${folder}`];
  const daemon = new Daemon([...isolated, "sh", fromRoot("test/cluster/real-node.sh")], {
    PATH: `${DEBIAN}:${join(PREFIX, "bin")}:${process.env.PATH}`,
  });
  return {
    daemon,
    restartKubelet: () => writeFileSync(join(folder, "restart"), ""),
    /** What a container has printed. */
    logOf: ({ namespace, name, uid }: Record<string, string>, container: string): string =>
      readFileSync(
        join(kubelet.podLogsDir, `${namespace}_${name}_${uid}`, container, "0.log"),
        "utf8",
      ).replace(/^\S+ std\w+ F /gm, ""),
  };
}
