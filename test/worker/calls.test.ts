import { getEventListeners } from "node:events";
import { createReadStream } from "node:fs";
import { MessageChannel } from "node:worker_threads";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import * as library from "../../src/index.ts";
import { createPool, createWorker } from "../../src/worker/index.node.ts";
import { pause } from "../../src/worker/platform.node.ts";
import { serve } from "../../src/worker/service.ts";
import { endpointOf } from "../../src/worker/thread.ts";
import { pack, unpack } from "../../src/worker/wire.ts";
import { inPieces, realPacked } from "../profile/support.ts";
import { fromRoot } from "../support/files.ts";
import { failureOf, poolOf } from "./support.ts";
import { manyLaunches, service } from "./workloads.js";

/** A worker's side on this thread. `onSent` sees each of its messages just after it is posted. */
const servedHere = (onSent) => () => {
  const { port1, port2 } = new MessageChannel();
  const postMessage = (message, transfers) => {
    port2.postMessage(message, transfers);
    onSent(message, transfers ?? []);
  };
  serve({ ...endpointOf(port2), postMessage }, { pause });
  return Object.assign(port1, { terminate: () => port1.close() });
};

const functionsOf = (api, prefix = "") =>
  Object.entries(api).flatMap(([name, member]) => {
    if (typeof member === "function") return /^[a-z]/.test(name) ? [prefix + name] : [];
    return prefix === "" && typeof member === "object" ? functionsOf(member, `${name}.`) : [];
  });

test("a worker has every function of the library, but for those whose values cannot cross", () => {
  const offered = functionsOf(createWorker());
  expect(
    functionsOf(library)
      .filter((name) => !offered.includes(name))
      .sort(),
  ).toEqual([
    "compareInSteps",
    "defineBackend",
    "hasErrors",
    "planInSteps",
    "simulateInSteps",
    "simulatedBackend",
    "sweepInSteps",
    "useCore",
  ]);
});

test("a large result is transferred, and little is left to copy", async () => {
  const sent = [];
  const { pool } = poolOf(
    1,
    servedHere((message, transfers) => sent.push({ message, transfers })),
  );
  const scenario = manyLaunches(10_000);
  expect(await pool.simulate(scenario)).toEqual(library.simulate(scenario));
  await pool.batch.overlapMatrix(library.MaskBatch.from(Array(200).fill(library.Mask.full(8))));
  const replies = sent.filter(({ transfers }) => transfers.length > 0);
  // A buffer that was transferred is left empty.
  expect(replies.map(({ transfers }) => transfers.map(({ byteLength }) => byteLength))).toEqual([[0], [0]]);
  const spelled = (_, value) => (value instanceof Map ? [...value] : ArrayBuffer.isView(value) ? "" : value);
  for (const { message } of replies) expect(JSON.stringify(message, spelled).length).toBeLessThan(3000);
});

test("any plain value crosses unchanged, and no data passes for a mask", () => {
  const anything = fc.anything({
    withMap: true,
    withSet: true,
    withBigInt: true,
    withTypedArray: true,
    withDate: true,
  });
  const cross = (value) => unpack(structuredClone(pack(value).content));
  fc.assert(fc.property(anything, (value) => void expect(cross(value)).toEqual(value)));
  for (const value of [new Map([["mask", [1]]]), JSON.parse('{ "__proto__": { "a": 1 } }')])
    expect(cross(value)).toStrictEqual(value);
});

test("a part of a large buffer crosses without the rest, and stays usable", () => {
  const view = new Uint8Array(1 << 20).subarray(8, 16);
  const { content, buffers } = pack(view, { isResult: true });
  expect(structuredClone(content, { transfer: buffers }).attachments[0].buffer.byteLength).toBe(8);
  expect(view.length).toBe(8);
});

test("a profile streams to the worker, and its stream is closed after any end", async () => {
  const { pool } = poolOf();
  expect(await pool.importProfile(inPieces(realPacked, 50_000), { name: "a" })).toEqual(
    await library.importProfile([realPacked], { name: "a" }),
  );
  const broken = new Error("The disk failed.");
  function* failing() {
    yield Buffer.from('{ "traceEvents": [');
    throw broken;
  }
  expect(await failureOf(pool.importProfile(failing()))).toBe(broken);
  let isClosed = false;
  function* rubbish() {
    try {
      for (;;) yield Buffer.from("rubbish");
    } finally {
      isClosed = true;
    }
  }
  expect(await failureOf(pool.importProfile(rubbish()))).toBeInstanceOf(library.InputError);
  await expect.poll(() => isClosed).toBe(true);
});

test("a stream that fails, or is not needed, before its call's turn is dealt with", async () => {
  const { pool } = poolOf();
  expect((await failureOf(pool.importProfile(createReadStream("no-such-trace.json")))).code).toBe("ENOENT");
  const stream = createReadStream(fromRoot("package.json"));
  const waiting = failureOf(pool.importProfile(stream));
  await pool.close();
  expect((await waiting).code).toBe("worker-closed");
  await expect.poll(() => stream.destroyed).toBe(true);
});

test("many calls under one signal add one listener, and leave none", async () => {
  const [{ pool }, abort] = [poolOf(), new AbortController()];
  const { signal } = abort;
  const listeners = () => getEventListeners(signal, "abort").length;
  await pool.plan(service({}), { signal });
  expect(listeners()).toBe(0);
  const calls = Array.from({ length: 20 }, () => failureOf(pool.plan(service({}), { signal })));
  expect(listeners()).toBe(1);
  abort.abort();
  expect((await Promise.all(calls)).map(({ code }) => code)).toEqual(Array(20).fill("cancelled"));
  expect(listeners()).toBe(0);
});

test("a silent script is given up after 30 s", async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const terminate = vi.fn();
  const failure = failureOf(
    createWorker({ spawn: () => ({ on() {}, postMessage() {}, terminate }) }).catalogue(),
  );
  vi.advanceTimersByTime(29_999);
  expect(terminate).not.toHaveBeenCalled();
  vi.advanceTimersByTime(1);
  expect((await failure).code).toBe("worker-unavailable");
});

test("time in which the caller was blocked does not count against a worker's start", async () => {
  // After a long block, each timer is due once, and fires before any message is read.
  const timers = [vi.spyOn(globalThis, "setTimeout"), vi.spyOn(globalThis, "setInterval")];
  onTestFinished(() => void vi.restoreAllMocks());
  const found = poolOf().pool.findDevice("h100");
  const due = timers.flatMap(({ mock }) => mock.calls);
  for (const [fire] of due) fire();
  expect([due.length, (await found).units]).toEqual([1, 132]);
});

test("the web's script under Node says which one to use", async () => {
  expect(await failureOf(createWorker({ url: fromRoot("dist/worker-thread.js") }).catalogue())).toMatchObject(
    {
      code: "worker-unavailable",
      message: expect.stringContaining("worker-thread.node.js"),
    },
  );
});

test("an instance of a class crosses as its own members", () => {
  class Tenant {
    name = "a";
    describe() {}
  }
  expect(unpack(pack([new Tenant(), { ...process.env }]).content)).toEqual([
    { name: "a" },
    unpack(pack(process.env).content),
  ]);
});

test("`await using` closes a worker", async () => {
  const { pool } = poolOf();
  await pool[Symbol.asyncDispose]();
  expect((await failureOf(pool.catalogue())).code).toBe("worker-closed");
});

test.for([false, true])(
  "a value that contains itself is refused as by the library; frozen: %s",
  async (isFrozen) => {
    const circular = { device: "h100", tenants: [] };
    circular.tenants.push(circular);
    if (isFrozen) Object.freeze(circular);
    const { code, message } = await failureOf((async () => library.plan(circular))());
    expect(await failureOf(poolOf().pool.plan(circular))).toMatchObject({
      name: "InputError",
      code,
      message,
    });
  },
);

const deep = Array.from({ length: 100_000 }).reduce((inner) => [inner], []);

class Quarter {
  name = "a";
  get share() {
    return "25%";
  }
}

test.for([
  [
    (pool) => pool.plan({ tenants: [{ name: () => "a" }] }),
    /^arguments\[0\]\.tenants\[0\]\.name: A function cannot/,
  ],
  [(pool) => pool.plan({ tenants: [new Quarter()] }), /tenants\[0\]: An object that inherits "share"/],
  [(pool) => pool.plan(Object.create(service({}))), /inherits "device"/],
  [(pool) => pool.plan(deep), /^arguments: A value so deep/],
  [(pool) => pool.explain({ device: Promise.resolve() }), /device: An instance of Promise/],
  [(pool) => pool.plan(service({}), { signal: true }), /signal must be an AbortSignal/],
  [(pool) => pool.simulate(service({}), { onProgress: 1 }), /onProgress must be a function/],
  [(pool) => pool.backend("simulated", { device() {} }), /A function cannot/],
])(
  "an argument that cannot be sent is refused by a rejection, and starts no worker: %#",
  async ([call, message]) => {
    const { pool, started } = poolOf();
    expect(await failureOf(call(pool))).toMatchObject({
      name: "InputError",
      message: expect.stringMatching(message),
    });
    expect(started).toEqual([]);
  },
);

test.for([
  [() => createPool({ size: 0 }), /size/],
  [() => createPool({ sise: 2 }), /size/],
  [() => createWorker({ size: 2 }), /createPool/],
  [() => createWorker({ url: 1 }), /url must be/],
  [() => createWorker({ spawn: "a" }), /spawn must be/],
  [() => createWorker({ url: "a", spawn() {} }), /not both/],
])("bad options are named: %#", ([open, message]) => {
  expect(open).toThrow(message);
});

test.for([
  [() => undefined, /spawn must return a worker/],
  [() => ({}), /spawn must return a worker/],
  [() => JSON.parse("{"), /JSON/],
])("a spawn that gives no worker fails the call: %#", async ([spawn, message]) => {
  expect(await failureOf(createWorker({ spawn }).catalogue())).toMatchObject({
    code: "worker-unavailable",
    message: expect.stringMatching(message),
  });
});
