import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { loadAddon } from "../../../src/driver/native/addon.node.ts";
import { ascendBackend } from "../../../src/vendors/ascend/backend/backend.node.ts";
import { compileC } from "../../support/c.ts";
import { fromRoot, scratchFolder } from "../../support/files.ts";

const TYPES = { aicore: 0, cube: 1, vector: 2, mix: 3 };

/** Each kernel's type and, for a mix kernel, the AI cores and vector cores of one block. */
const KERNELS = {
  saxpy: ["vector"],
  store: ["aicore"],
  spin: ["aicore"],
  fault: ["aicore"],
  onCube: ["cube"],
  onVector: ["vector"],
  mark: ["mix", 1, 2],
  vectorFault: ["mix", 1, 2],
  oneToOne: ["mix", 1, 1],
};

export const IMAGE = new TextEncoder().encode(
  `\x7fELF${Object.entries(KERNELS)
    .map(([name, [type, aic = 0, aiv = 0]]) => `${name} ${TYPES[type]} ${(+aic << 16) | +aiv}\n`)
    .join("")}\0`,
);

export const ATLAS_INFERENCE = { soc: "Ascend310P3", cores: [8, 7] };

export function skipWithoutAddon(context) {
  let isBuilt = true;
  try {
    loadAddon();
  } catch {
    isBuilt = false;
  }
  context.skip(!isBuilt, "needs the native addon");
}

const builds = new Map();

function compiled(context, flags) {
  if (!builds.has(`${flags}`)) {
    // Several copies share a process, and each must use its own symbols.
    const all = [
      "-shared",
      "-fPIC",
      "-pthread",
      "-Wl,-Bsymbolic",
      ...flags,
      fromRoot("test/fixtures/ascend/double/runtime.c"),
    ];
    builds.set(`${flags}`, readFileSync(compileC(context, "test/fixtures/ascend/double/streams.c", all)));
  }
  return builds.get(`${flags}`);
}

/** A backend on a copy of the double with its own state. The test fails if the double sees a violation. */
export function onDouble(context, settings = {}) {
  context.skip(process.platform !== "linux", "needs Linux");
  skipWithoutAddon(context);
  const { soc = "Ascend910B2", cores = [24, 48], devices = 1, processLimits = cores, flags = [] } = settings;
  const {
    queriesNeedContext = false,
    isInitialised = false,
    fail: { call = "none", status = 0, after = 0 } = {},
  } = settings;
  const folder = scratchFolder();
  const library = join(folder, "libacl_rt.so");
  writeFileSync(library, compiled(context, flags));
  const words = [
    soc,
    devices,
    ...cores,
    ...processLimits,
    +queriesNeedContext,
    +isInitialised,
    call,
    status,
    after,
  ];
  writeFileSync(join(folder, "settings"), words.join(" "));
  const read = (name) => (existsSync(join(folder, name)) ? readFileSync(join(folder, name), "utf8") : "");
  const calls = (pattern = /./) =>
    read("calls")
      .split("\n")
      .filter((line) => pattern.test(line));
  const backend = ascendBackend({ library });
  const opened = [];
  onTestFinished(() => {
    for (const device of opened) device.dispose();
    expect(calls(/^VIOLATION/)).toEqual([]);
  });
  return {
    backend,
    library,
    calls,
    liveHandles: () => Number(read("live")),
    /** The members of each launch so far. */
    launches: () =>
      calls(/^aclrtLaunch/).map((line) => {
        const [, kernel, stream, blocks, attrs, args] = line.split(/ (?:\w+=)?/);
        return { kernel, stream, blocks: Number(blocks), attrs, args };
      }),
    open(controls = {}, index = 0) {
      const device = backend.open(index);
      opened.push(device);
      const queue = device.createQueue(controls);
      const module = queue.loadModule(IMAGE);
      const launch = (name, blocks, attrs?, args = []) =>
        queue.launch(module.kernel(name), { blocks, attrs, args });
      return { device, queue, module, launch };
    },
  };
}
