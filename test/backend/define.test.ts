import { describe, expect, test, vi } from "vitest";
import { CoremaskError } from "../../src/base/errors.ts";
import { defineBackend } from "../../src/driver/backend/define.ts";
import { checkLaunch } from "../../src/driver/backend/launch.ts";
import { Guard } from "../../src/driver/backend/resource.ts";
import { blockUntil, waitUntil } from "../../src/driver/backend/waiting.ts";
import { bundle, runChecksInChild } from "./child.ts";
import { conformanceChecks, runChecks } from "./conformance.ts";
import { type Fault, toySubject } from "./toy-driver.ts";
import { expectPassed, testChecks } from "./vitest.ts";
import { workerChecks } from "./workers.ts";

const coded = (code) => expect.objectContaining({ code });

describe("a sound driver", () => testChecks(conformanceChecks(toySubject())));
describe("a driver without module formats", () => testChecks(conformanceChecks(toySubject(undefined, []))));

describe("the suite", () => {
  /** Each fault, and the first words of checks that must catch it. */
  const CAUGHT: Record<Fault, string[]> = {
    listsNoUnits: ["lists its devices"],
    listsAnotherDeviceEachTime: ["opens a listed device"],
    grantsTooMuch: ["makes queues with and without"],
    ignoresUpdates: ["updates a control"],
    sharesHandles: ["gives each queue raw handles", "makes buffers"],
    ignoresOffsets: ["reads back", "copies between"],
    freesWithQueue: ["keeps a buffer after"],
    keepsCallersBytes: ["copies a write's data", "passes raw bytes"],
    readsLate: ["reads what was queued before"],
    swapsArguments: ["computes saxpy"],
    countsMilliseconds: ["times a kernel"],
    acceptsAnything: ["refuses a buffer larger", "refuses what is no module", "refuses a wrong launch"],
    returnsEarly: ["has ended the work"],
    blocks: ["leaves the event loop free", "gives up a wait", "fails a wait whose device"],
    freesEarly: ["keeps what abandoned work uses"],
    dropsWork: ["ends the work of a queue"],
    leaksHandles: ["disposes of all that a device made", "leaks nothing over cycles"],
    leaksMemory: ["leaks nothing over 10,000 cycles"],
    failsToLoad: ["loads a module", "takes launches"],
    failsToRecord: ["records events", "takes writes"],
    failsToMakeQueues: ["synchronises an idle queue"],
  };
  /** What the shared layer promises for every driver, broken by an object that stands in front of it. */
  const UNCHECKED = [
    ["refuses an unsupported control", "update", () => {}],
    ["reports an unsupported control as a downgrade", "update", () => {}],
    ["refuses to update a control", "update", () => {}],
    ["refuses wrong sizes", "write", () => {}],
    ["refuses arguments of the wrong kind", "copy", () => {}],
    ["refuses to wait under a signal", "synchronize", async () => {}],
    ["disposes of a queue and a device twice", "handles", () => ({})],
    ["refuses a buffer and an event", "write", () => {}],
    ["refuses a launch with a buffer", "launch", () => {}],
    ["only makes queues", "record", () => {}],
  ] as const;

  async function expectCaught(subject, words) {
    const checks = conformanceChecks(subject).filter(({ name }) => name.startsWith(words));
    expect(checks).not.toEqual([]);
    expect((await runChecks(checks)).filter(({ failure }) => failure === null)).toEqual([]);
  }

  test.each(Object.entries(CAUGHT))("catches a driver that %s", async (fault, beginnings) => {
    for (const words of beginnings) await expectCaught(toySubject(fault as Fault), words);
  });

  test.each(UNCHECKED)("fails %j where %s checks nothing", async (words, method, replacement) => {
    const subject = toySubject(undefined, method === "record" ? [] : undefined);
    const open = () => {
      const device = subject.backend.open();
      const createQueue = device.createQueue.bind(device);
      device.createQueue = (...args) => Object.assign(createQueue(...args), { [method]: replacement });
      return device;
    };
    await expectCaught({ ...subject, backend: { ...subject.backend, open } }, words);
  });

  test("has no check that is not shown to fail", () => {
    const shown = [...Object.values(CAUGHT).flat(), ...UNCHECKED.map(([words]) => words)];
    const names = [toySubject(), toySubject(undefined, [])]
      .flatMap(conformanceChecks)
      .map(({ name }) => name);
    expect(names.filter((name) => !shown.some((words) => name.startsWith(words)))).toEqual([]);
  });

  test("reports each check of a child process by name, and the one in which it died", async () => {
    const results = await runChecksInChild({
      module: "test/backend/toy-checks.ts",
      argument: "argument",
      env: { TOY_WORD: "variable" },
    });
    expect(results).toEqual([
      { name: "lists its devices, each with what it supports", failure: null },
      { name: "fails", failure: expect.stringContaining("argument variable") },
      { name: "exits", failure: "The process ended during this check." },
      { name: "exits cleanly", failure: expect.stringContaining("status 7") },
    ]);
  });

  test("passes a sound driver in workers, and catches a broken one", async () => {
    const factory = `${await bundle("test/backend/toy-driver.ts")}#toyBackend`;
    const run = (options) =>
      runChecks(workerChecks({ factory, options, kernels: { source: "toy" }, runsKernels: true }));
    const [sound, broken] = await Promise.all([run(undefined), run("swapsArguments")]);
    expectPassed(sound);
    expect(broken.map(({ failure }) => failure)).toEqual(Array(2).fill(expect.stringContaining("Assertion")));
  });
});

describe("a launch", () => {
  const checked = (launch) => checkLaunch({ blocks: 1, ...launch }, new Guard("device", { dispose() {} }));
  const hexOf = (argument) => Buffer.from(checked({ args: [argument] }).args[0]).toString("hex");

  test.each([
    ["i8", -128, "80", 127, "7f"],
    ["u8", 0, "00", 255, "ff"],
    ["i16", -32768, "0080", 32767, "ff7f"],
    ["u16", 0, "0000", 65535, "ffff"],
    ["i32", -(2 ** 31), "00000080", 2 ** 31 - 1, "ffffff7f"],
    ["u32", 0, "00000000", 2 ** 32 - 1, "ffffffff"],
    ["i64", -(2n ** 63n), "0000000000000080", 2n ** 63n - 1n, "ffffffffffffff7f"],
    ["u64", 0n, "0000000000000000", 2n ** 64n - 1n, "ffffffffffffffff"],
  ])(
    "packs an %s in little-endian order, and refuses one past either end",
    (type, least, low, most, high) => {
      expect([hexOf({ [type]: least }), hexOf({ [type]: most })]).toEqual([low, high]);
      const one = typeof least === "bigint" ? 1n : 1;
      for (const value of [least - one, most + one, 0.5, "1", null])
        expect(() => hexOf({ [type]: value })).toThrow(coded("invalid-argument"));
    },
  );

  test("packs floats, and a 64-bit integer from a number only while that is exact", () => {
    expect([{ f32: 1.5 }, { f64: -2 }, { i64: -2 }].map(hexOf)).toEqual([
      "0000c03f",
      "00000000000000c0",
      "feffffffffffffff",
    ]);
    for (const scalar of [{ u64: 2 ** 53 }, { f32: 1n }, { f16: 1 }, {}, 7])
      expect(() => hexOf(scalar)).toThrow(/args\[0\]/);
  });

  test("passes just the bytes of a view, from 1 to 32,764 of them", () => {
    expect(hexOf(new Uint16Array([1, 0x0302, 4]).subarray(1, 2))).toBe("0203");
    expect(hexOf(new Uint8Array(32_764))).toHaveLength(2 * 32_764);
    for (const length of [0, 32_765])
      expect(() => hexOf(new Uint8Array(length))).toThrow(coded("invalid-argument"));
  });

  test("fills extents up to three dimensions", () => {
    expect(checked({ blocks: [2, 3] })).toMatchObject({
      blocks: [2, 3, 1],
      threads: [1, 1, 1],
      sharedBytes: 0,
    });
  });
});

describe("a wait", () => {
  test("asks once even with no time, and stops asking when it gives up", async () => {
    await waitUntil(() => true, { timeoutMs: 0 });
    blockUntil(() => true, { timeoutMs: 0 });
    const isDone = vi.fn(() => false);
    await expect(waitUntil(isDone, { timeoutMs: 0 })).rejects.toEqual(coded("timeout"));
    await new Promise((resolve) => setTimeout(resolve, 10));
    expect(isDone).toHaveBeenCalledTimes(1);
  });

  test("lasts until its deadline, and sleeps between questions", async () => {
    for (const wait of [waitUntil, blockUntil]) {
      const [startMs, times] = [performance.now(), [] as number[]];
      const isDone = () => times.push(performance.now() - startMs) < 0;
      await expect(async () => wait(isDone, { timeoutMs: 40 })).rejects.toEqual(coded("timeout"));
      expect(performance.now() - startMs).toBeGreaterThanOrEqual(40);
      expect(times.filter((ms) => ms > (times[0] as number) + 20).length).toBeLessThan(100);
    }
  });

  test("gives the signal's reason as its cause", async () => {
    const waiting = waitUntil(() => true, { signal: AbortSignal.abort("enough") });
    await expect(waiting).rejects.toMatchObject({ code: "cancelled", cause: "enough" });
  });

  test("is not prolonged by work that is queued after it began", async () => {
    const queue = toySubject().backend.open().createQueue();
    const [spin, out] = [queue.loadModule("toy").kernel("spin"), queue.createBuffer(4)];
    queue.launch(spin, { blocks: 1, args: [out, { u32: 20 }] });
    const waiting = queue.synchronize({ timeoutMs: 10_000 });
    queue.launch(spin, { blocks: 1, args: [out, { u32: 60_000 }] });
    await expect(waiting).resolves.toBeUndefined();
  });
});

describe("disposal", () => {
  test("goes from the newest to the oldest, ends with the device, and reaches the driver once for each", () => {
    const { backend, disposed } = toySubject();
    const device = backend.open();
    const queue = device.createQueue();
    const [, , event] = [queue.createBuffer(4), queue.loadModule("toy"), queue.record()];
    queue.createBuffer(4).dispose();
    for (const resource of [device, device, event, queue]) resource.dispose();
    expect(disposed).toEqual(["buffer", "event", "module", "buffer", "queue", "device"]);
  });

  test("reaches the rest even if one thing fails to go", () => {
    const [owner, first] = [{ dispose: vi.fn() }, { dispose: vi.fn() }];
    const device = new Guard("device", owner);
    new Guard("queue", first, device);
    const dispose = () => {
      throw new Error("stuck");
    };
    new Guard("buffer", { dispose }, device);
    expect(() => device.dispose()).toThrow("stuck");
    expect([first.dispose.mock.calls.length, owner.dispose.mock.calls.length]).toEqual([1, 1]);
  });
});

test("a driver with no device, or that cannot list any, is an ordinary answer with its reason", () => {
  const missing = () => {
    throw new CoremaskError("backend-unavailable", "No library.");
  };
  for (const [devices, reason] of [
    [() => [], "It found no device."],
    [missing, "No library."],
  ]) {
    const backend = defineBackend({ name: "absent", devices, open: missing });
    expect([backend.availability(), backend.devices()]).toEqual([{ available: false, reason }, []]);
    expect(() => backend.open()).toThrow(coded("backend-unavailable"));
    expect(() => backend.open()).toThrow(reason);
  }
});
