// What each process has of a GPU's memory, as KFD shows it (kfd_process.c in Linux).
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { attempt } from "../../base/system.node.ts";
import type { Device } from "../../model/device.ts";
import type { AmdDevice } from "./device.ts";

export function amdMemoryInUse(device: Device, kfd = "/sys/class/kfd/kfd"): Map<number, number> | undefined {
  const list = (folder: string) => attempt(() => readdirSync(join(kfd, folder)));
  const read = (...path: string[]) => attempt(() => readFileSync(join(kfd, ...path), "utf8").trim());
  const line = `drm_render_minor ${(device as AmdDevice).renderMinor}`;
  const node = list("topology/nodes")?.find((name) =>
    read("topology/nodes", name, "properties")?.split("\n").includes(line),
  );
  const id = node && read("topology/nodes", node, "gpu_id");
  const used =
    id && list("proc")?.map((pid) => [Number(pid), Number(read("proc", pid, `vram_${id}`) ?? 0)] as const);
  return used ? new Map(used.filter(([, bytes]) => bytes > 0)) : undefined;
}
