import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, describe, expect, test, vi } from "vitest";
import { readKfdHost, readKfdTree } from "../../src/vendors/amd/devices/kfd-tree.node.ts";
import { readDevices } from "../../src/vendors/devices.node.ts";
import { codes, refusal } from "../support/findings.ts";
import { gpuAgent, KFD_NAVI21, kfdCpu, kfdGpu, rocminfo } from "./listings.ts";

// File modes do not bind root, so a container's refusals are played here.
const forbidden = vi.hoisted(() => new Set());
vi.mock("node:fs", async (original) => {
  const fs = await original();
  const guarded =
    (call) =>
    (path, ...rest) => {
      if (forbidden.has(path)) throw Object.assign(new Error("refused"), { code: "EPERM" });
      return call(path, ...rest);
    };
  return { ...fs, openSync: guarded(fs.openSync), accessSync: guarded(fs.accessSync) };
});

const scratch = mkdtempSync(join(tmpdir(), "coremask-devices-"));
afterAll(() => rmSync(scratch, { recursive: true }));

function folderWith(files) {
  const root = mkdtempSync(join(scratch, "root-"));
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content);
  }
  return root;
}

const NODES = "sys/devices/virtual/kfd/kfd/topology/nodes";
const host = (changes = {}) =>
  folderWith({
    [`${NODES}/0/properties`]: kfdCpu(),
    [`${NODES}/2/properties`]: kfdGpu(),
    [`${NODES}/2/mem_banks/0/properties`]: "heap_type 1\nsize_in_bytes 3000\n",
    [`${NODES}/2/mem_banks/1/properties`]: "heap_type 2\nsize_in_bytes 400\n",
    [`${NODES}/2/mem_banks/2/properties`]: "heap_type 0\nsize_in_bytes 50\n",
    [`${NODES}/10/properties`]: kfdGpu({ ...KFD_NAVI21, drm_render_minor: 129 }),
    "dev/dri/renderD129": "",
    ...changes,
  });
const names = ({ devices }) => devices.map(({ name }) => name);

describe("a copied KFD tree", () => {
  test.each(["", "sys", dirname(NODES), NODES])("is read from %j in numeric order", (folder) => {
    expect(readKfdTree(join(host(), folder))).toMatchObject({
      devices: [{ name: "mi300x", memoryBytes: 3400 }, { name: "rx6900xt" }],
      diagnostics: [],
    });
  });

  test("may be one node, or nodes under any name", () => {
    expect(names(readKfdTree(join(host(), NODES, "10")))).toEqual(["rx6900xt"]);
    expect(codes(readKfdTree(join(host(), NODES, "0")))).toEqual(["no-gpu"]);
    expect(names(readKfdTree(folderWith({ "1/properties": kfdGpu() })))).toEqual(["mi300x"]);
  });

  test.each([
    ["", "node-skipped"],
    [kfdGpu({ max_engine_clk_ccompute: undefined }), "possibly-truncated"],
  ])("warns of an empty or unfinished node", (text, code) => {
    expect(readKfdTree(host({ [`${NODES}/2/properties`]: text })).diagnostics).toMatchObject([
      { code, severity: "warning" },
    ]);
  });

  test.each(["junk\n", kfdGpu({ simd_count: 1220 }), kfdGpu().repeat(2)])("names a damaged file", (text) => {
    expect(() => readKfdTree(host({ [`${NODES}/2/properties`]: text }))).toThrow(join("2", "properties"));
  });

  test("must exist", () => {
    expect(refusal(() => readKfdTree(join(scratch, "absent"))).code).toBe("file-not-found");
    expect(refusal(() => readKfdTree(folderWith({ "1/other": "" }))).code).toBe("unknown-format");
  });
});

describe("a live KFD tree", () => {
  test.each([
    [{}, undefined, /renderD128" is missing/],
    [{ "dev/dri/renderD128": "" }, "dev/dri/renderD128", /may not open/],
    [{ "dev/dri/renderD128": "" }, `${NODES}/2/properties`, /may not read/],
  ])("skips a GPU that the runtime would skip: %#", (files, path, reason) => {
    const root = host(files);
    if (path) forbidden.add(join(root, path));
    expect(readKfdHost(root)).toMatchObject({
      devices: [{ name: "rx6900xt" }],
      diagnostics: [{ code: "node-skipped", severity: "info", message: expect.stringMatching(reason) }],
    });
  });

  test("says so if /dev/kfd may not be opened", () => {
    const root = host({ "dev/kfd": "" });
    forbidden.add(join(root, "dev/kfd"));
    expect(readKfdHost(root)).toMatchObject({
      devices: [],
      diagnostics: [
        { code: "driver-forbidden", message: expect.stringMatching(/kfd.*may not open.*render/) },
      ],
    });
  });

  test("gives the reason when there is none", () => {
    expect(readKfdHost(folderWith({}))).toMatchObject({ devices: [], diagnostics: [{ code: "no-driver" }] });
  });
});

describe("readDevices", () => {
  test("takes a name, a folder, or a file from PowerShell", () => {
    const root = folderWith({ mi210: Buffer.from(`\ufeff${rocminfo(gpuAgent())}`, "utf16le") });
    expect(names(readDevices("MI 210"))).toEqual(["mi210"]);
    expect(names(readDevices(join(root, "mi210")))).toEqual(["mi300x"]);
    expect(names(readDevices(host()))).toEqual(["mi300x", "rx6900xt"]);
  });

  test("tells a misspelt name from a missing file", () => {
    expect(refusal(() => readDevices("mi300z"))).toMatchObject({
      code: "unknown-device",
      fix: expect.any(String),
    });
    expect(refusal(() => readDevices("./mi300x")).code).toBe("file-not-found");
  });

  test("names the file and the line", () => {
    const root = folderWith({ "gpu.txt": kfdGpu({ simd_count: "x" }) });
    expect(() => readDevices(join(root, "gpu.txt"))).toThrow(/^line 2: .*gpu\.txt/);
    expect(() => readDevices(root)).toThrow(/holds no KFD topology/);
  });
});
