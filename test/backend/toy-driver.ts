// The least driver that conforms, in real time, with switches that each break one promise.

import { CoremaskError } from "../../src/base/errors.ts";
import { defineBackend } from "../../src/driver/backend/define.ts";
import type { Subject } from "./conformance.ts";

export type Fault =
  | "listsNoUnits"
  | "listsAnotherDeviceEachTime"
  | "grantsTooMuch"
  | "ignoresUpdates"
  | "sharesHandles"
  | "ignoresOffsets"
  | "keepsCallersBytes"
  | "readsLate"
  | "swapsArguments"
  | "countsMilliseconds"
  | "acceptsAnything"
  | "returnsEarly"
  | "blocks"
  | "freesEarly"
  | "freesWithQueue"
  | "dropsWork"
  | "leaksHandles"
  | "leaksMemory"
  | "failsToLoad"
  | "failsToRecord"
  | "failsToMakeQueues";

const floats = (bytes) => new Float32Array(bytes.buffer);
const view = (bytes) => new DataView(bytes.buffer, bytes.byteOffset);

const KERNELS = {
  saxpy([y, x, a, n]) {
    for (let at = 0; at < view(n).getInt32(0, true); at++)
      floats(y)[at] += view(a).getFloat32(0, true) * floats(x)[at];
  },
  store: ([out, value]) => out.set(value),
  spin: ([out]) => out.set([1, 0, 0, 0]),
};

function fail(): never {
  throw new CoremaskError("driver-error", "The toy refuses.");
}

export function toySubject(fault?: Fault, moduleFormats = ["toy"]): Subject & { disposed: string[] } {
  const disposed: string[] = [];
  const hoard: unknown[] = [];
  let [live, lastHandle, listings] = [0, 0n, 0];
  const refuseIf = (isWrong) => isWrong && fault !== "acceptsAnything" && fail();
  const keep = (bytes) => (fault === "keepsCallersBytes" ? bytes : bytes.slice());
  const resource = (kind, members, release = () => {}) => {
    live++;
    const dispose = () => {
      if (fault !== "leaksHandles") live--;
      if (fault === "leaksMemory") hoard.push(new Uint8Array(256));
      if (disposed.length < 16) disposed.push(kind);
      release();
    };
    return { ...members, dispose };
  };

  function createQueue({ units = 4, level = 0 }) {
    if (fault === "failsToMakeQueues") fail();
    const steps: { atMs: number; run(): void }[] = [];
    const stream = fault === "sharesHandles" ? 1n : ++lastHandle;
    const made: Uint8Array[] = [];
    let endMs = 0;
    const enqueue = (run, ms = 0) => {
      endMs = Math.max(endMs, performance.now()) + ms;
      steps.push({ atMs: endMs, run });
    };
    const hasReached = (atMs) => {
      while (fault === "blocks" && performance.now() < atMs);
      const now = performance.now();
      while (steps[0] && steps[0].atMs <= now) steps.shift()?.run();
      return atMs <= now;
    };
    const waitFor = (atMs) => {
      while (fault !== "returnsEarly" && !hasReached(atMs));
    };
    const event = (members = {}) => {
      if (fault === "failsToRecord") fail();
      const atMs = endMs || performance.now();
      return resource("event", {
        atMs,
        isDone: () => hasReached(atMs),
        wait: () => waitFor(atMs),
        elapsedUs: (since) => (atMs - since.atMs) * (fault === "countsMilliseconds" ? 1 : 1000),
        ...members,
      });
    };
    const at = (offset) => (fault === "ignoresOffsets" ? 0 : offset);
    const queue = {
      granted: () => ({ units: fault === "grantsTooMuch" ? 5 : units, level }),
      update(controls) {
        if (fault !== "ignoresUpdates") level = controls.level;
      },
      handles: () => ({ stream }),
      createBuffer(length) {
        refuseIf(length > 2 ** 30);
        const bytes = new Uint8Array(length % 2 ** 30);
        if (fault === "freesWithQueue") made.push(bytes);
        const handle = fault === "sharesHandles" ? 1n : ++lastHandle;
        return resource("buffer", { bytes, handle }, () => void (fault === "freesEarly" && bytes.fill(0)));
      },
      loadModule(source) {
        refuseIf(source !== "toy" || fault === "failsToLoad");
        return resource("module", {
          kernel: (name) => refuseIf(!Object.hasOwn(KERNELS, name)) || { name, facts: {} },
        });
      },
      write({ bytes }, offset, data) {
        const kept = keep(data);
        enqueue(() => bytes.set(kept, at(offset)));
      },
      read({ bytes }, offset, length) {
        const slice = () => bytes.slice(offset, offset + length);
        let seen = slice();
        enqueue(() => {
          seen = slice();
        });
        return event({ take: (target) => target.set(fault === "readsLate" ? slice() : seen) });
      },
      copy: (from, fromOffset, to, toOffset, length) =>
        enqueue(() => to.bytes.set(from.bytes.subarray(fromOffset, fromOffset + length), at(toOffset))),
      launch({ name }, { args, attrs = {} }) {
        refuseIf(Object.keys(attrs).length > 0);
        const given = args.map((argument) => argument.bytes ?? keep(argument));
        if (fault === "swapsArguments" && name === "saxpy") given.unshift(...given.splice(1, 1));
        enqueue(() => KERNELS[name](given), name === "spin" ? view(given[1]).getUint32(0, true) : 0);
      },
      record() {
        enqueue(() => {});
        return event();
      },
      isIdle: () => hasReached(endMs),
      wait: () => waitFor(endMs),
    };
    return resource("queue", queue, () => {
      if (fault === "dropsWork") steps.length = 0;
      for (const bytes of made) bytes.fill(0);
    });
  }

  const backend = defineBackend({
    name: "toy",
    devices: () => [
      {
        name: fault === "listsAnotherDeviceEachTime" ? `toy ${listings++}` : "toy",
        units: fault === "listsNoUnits" ? 0 : 4,
        description: null,
        isSimulated: true,
        controls: ["units", "level"],
        changeableControls: ["level"],
        moduleFormats,
      },
    ],
    open: () => resource("device", { createQueue }),
  });
  return {
    backend,
    controls: { units: 2 },
    update: { level: 1 },
    kernels: { source: "toy" },
    runsKernels: true,
    liveHandles: () => live,
    disposed,
  };
}

export const toyBackend = (fault?: Fault) => toySubject(fault).backend;
