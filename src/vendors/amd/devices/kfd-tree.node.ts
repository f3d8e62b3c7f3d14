import { accessSync, constants, existsSync, readdirSync, realpathSync, statSync } from "node:fs";
import { join } from "node:path";
import { checkText } from "../../../base/arguments.ts";
import { type Diagnostic, info, warning } from "../../../base/diagnostic.ts";
import { InputError, inputError } from "../../../base/errors.ts";
import { fileError, fileLabel, namingFile, readTextFile, systemCode } from "../../../base/read-file.node.ts";
import { attempt } from "../../../base/system.node.ts";
import { deepFreeze } from "../../../base/values.ts";
import { type ImportedDevices, listingLines } from "../../../driver/devices/importer.ts";
import type { AmdDevice } from "../device.ts";
import { cutShortWarning, gpuOfNode, isWhole, type KfdNode, noGpuWarning, readNodes } from "./import-kfd.ts";
import { describeGpus, type ReportedGpu } from "./reported-gpu.ts";

/** Where the nodes are, from the root of a file system. The second is a link to the first. */
const NODE_FOLDERS = ["sys/devices/virtual/kfd/kfd/topology/nodes", "sys/class/kfd/kfd/topology/nodes"];
/** The public and private frame-buffer heaps of `mem_banks`. */
const VIDEO_MEMORY_HEAPS = ["1", "2"];

/**
 * The GPUs of a KFD topology, in the runtime's order.
 * @param root The root of a file system, any folder from there down to `nodes`, or one node's folder.
 *   Without it, this host's topology is read.
 */
export function readKfdTree(root?: string): ImportedDevices<AmdDevice> {
  if (root === undefined) return readKfdHost("/");
  checkText("A path", root);
  const imported = readKfdFolder(root);
  if (imported !== undefined) return imported;
  if (!existsSync(root)) throw inputError("file-not-found", `There is no folder ${fileLabel(root)}.`);
  throw inputError(
    "unknown-format",
    `${fileLabel(root)} holds no KFD topology: no nodes/0/properties or the like.`,
  );
}

/** A device cgroup also refuses `access`, so the driver need not be opened, which would start a context. */
const mayOpen = (node: string): boolean =>
  attempt(() => accessSync(node, constants.R_OK | constants.W_OK) ?? true) ?? false;

/** The GPUs that a process could open, were `root` the root of its file system. */
export function readKfdHost(root: string): ImportedDevices<AmdDevice> {
  const folder = NODE_FOLDERS.map((path) => join(root, path)).find((path) => existsSync(path));
  const kfd = join(root, "dev/kfd");
  if (existsSync(kfd) && !mayOpen(kfd)) {
    const message = `No AMD GPU can be used: ${fileLabel(kfd)} is there, but this process may not open it. That usually takes the group "render" or "video" (its gid is ${statSync(kfd).gid}) and a new login, or in a container, --device /dev/kfd.`;
    return deepFreeze({ devices: [], diagnostics: [warning("driver-forbidden", message)] });
  }
  if (folder !== undefined) return readNodeFolders(numberedFolders(folder), root);
  const reason =
    process.platform === "linux"
      ? `${fileLabel(join(root, "sys/class/kfd"))} is missing, so the amdgpu driver is not loaded or not visible here`
      : "only Linux has the KFD driver";
  return deepFreeze({ devices: [], diagnostics: [info("no-driver", `No AMD GPU was found: ${reason}.`)] });
}

/** Like `readKfdTree`, but undefined if the folder holds no topology. */
export function readKfdFolder(root: string): ImportedDevices<AmdDevice> | undefined {
  const folders = findNodeFolders(root);
  const [first] = folders;
  if (first === undefined) return undefined;
  // This host's render devices say nothing about a copy of another's topology.
  return readNodeFolders(folders, realpathSync(first).startsWith("/sys/") ? "/" : undefined);
}

function findNodeFolders(root: string): string[] {
  if (existsSync(join(root, "properties"))) return [root];
  const tails = NODE_FOLDERS.flatMap((path) => path.split("/").map((_, start, parts) => parts.slice(start)));
  for (const tail of [...tails, []]) {
    const folders = numberedFolders(join(root, ...tail));
    if (folders.some((folder) => tail.length > 0 || existsSync(join(folder, "properties")))) return folders;
  }
  return [];
}

/** The folders named by a number, in numeric order. */
function numberedFolders(parent: string): string[] {
  try {
    return readdirSync(parent)
      .filter((name) => /^\d+$/.test(name))
      .sort((left, right) => Number(left) - Number(right))
      .map((name) => join(parent, name))
      .filter((path) => statSync(path).isDirectory());
  } catch (cause) {
    if (["ENOENT", "ENOTDIR"].includes(systemCode(cause) ?? "")) return [];
    throw fileError(parent, cause);
  }
}

/** @param hostRoot Where to look for render devices, if the topology is a live one. */
function readNodeFolders(
  folders: readonly string[],
  hostRoot: string | undefined,
): ImportedDevices<AmdDevice> {
  const gpus: ReportedGpu[] = [];
  const cpus: KfdNode[] = [];
  const notes: Diagnostic[] = [];
  for (const folder of folders) {
    const file = join(folder, "properties");
    const skip = (reason: string) =>
      notes.push(
        info("node-skipped", `Skipping the node ${fileLabel(folder)}, as the runtime does: ${reason}.`),
      );
    const text = readUnlessForbidden(file);
    if (text === undefined) {
      skip("this process may not read it");
    } else if (text.trim() === "") {
      // Copying a forbidden node leaves an empty file.
      notes.push(
        warning(
          "node-skipped",
          `Skipping ${fileLabel(file)}, which is empty. If it is a GPU's, later GPUs move up.`,
        ),
      );
    } else {
      const { node, gpu } = namingFile(file, () => readNode(text));
      if (!isWhole(node)) notes.push(cutShortWarning(fileLabel(file)));
      const obstacle = gpu && hostRoot && renderDeviceObstacle(hostRoot, node);
      if (gpu === undefined) cpus.push(node);
      else if (obstacle) skip(obstacle);
      else gpus.push(withMemoryBanks(gpu, folder));
    }
  }
  if (gpus.length === 0) notes.push(noGpuWarning(cpus));
  return deepFreeze(describeGpus(gpus, notes));
}

function readNode(text: string): { node: KfdNode; gpu: ReportedGpu | undefined } {
  const [node, second] = readNodes(listingLines(text));
  if (node === undefined)
    throw inputError("unknown-format", "This is not the properties file of a KFD node.");
  if (second !== undefined)
    throw inputError("several-listings", "A second node starts here.", { line: second.line });
  const gpu = gpuOfNode(node);
  // Checked here too, so that an error names this file.
  if (gpu !== undefined) describeGpus([gpu], []);
  return { node, gpu: gpu && { ...gpu, line: undefined } };
}

function readUnlessForbidden(file: string): string | undefined {
  try {
    return readTextFile(file);
  } catch (cause) {
    if (cause instanceof InputError && cause.code === "file-forbidden") return undefined;
    throw cause;
  }
}

function renderDeviceObstacle(hostRoot: string, { values }: KfdNode): string | undefined {
  if (values.drm_render_minor === undefined) return undefined;
  const device = join(hostRoot, "dev/dri", `renderD${values.drm_render_minor}`);
  if (mayOpen(device)) return undefined;
  if (!existsSync(device)) return `${fileLabel(device)} is missing`;
  return `this process may not open ${fileLabel(device)}, which usually takes the group "render"`;
}

function withMemoryBanks(gpu: ReportedGpu, folder: string): ReportedGpu {
  let bytes = 0;
  for (const bank of numberedFolders(join(folder, "mem_banks"))) {
    const file = join(bank, "properties");
    const lines = listingLines((existsSync(file) && readUnlessForbidden(file)) || "");
    const value = (key: string) =>
      lines.find(({ text }) => text.startsWith(`${key} `))?.text.slice(key.length + 1);
    if (VIDEO_MEMORY_HEAPS.includes(value("heap_type") ?? "")) bytes += Number(value("size_in_bytes"));
  }
  return bytes > 0 ? { ...gpu, figures: { ...gpu.figures, memoryBytes: bytes } } : gpu;
}
