// What holds of workers in Node and in a browser alike. Each check gives a pair: what it found, and what it expected.
// Its rig has the `library`, a `poolOf(size)` that notes the workers it has `started`, and a way to `kill` one of those.
import { endless, manyLaunches, service } from "./workloads.js";

const failureOf = async (call) => {
  try {
    await call();
  } catch (failure) {
    return failure;
  }
  throw new Error("It did not fail.");
};
const codeOf = async (promise) => (await failureOf(() => promise)).code;

/** JSON that also tells apart what a plain clone would lose: classes, freezing, a JSON form, and an error's members. */
function portrait(library, value) {
  if (typeof value !== "object" || value === null) return `${typeof value} ${value}`;
  const exported = Object.entries({ ...library, ...library.opencl });
  const kind = exported.find(([, type]) => type === value.constructor)?.[0] ?? `${value.constructor.name}!`;
  const members =
    Symbol.iterator in value
      ? [...value]
      : Object.entries(value instanceof Error ? { ...value, message: value.message } : value).sort();
  return [
    kind,
    Object.isFrozen(value),
    "toJSON" in value,
    ...members.map((member) => portrait(library, member)),
  ];
}

/** The same calls' outcomes, in the pool and on this thread. */
async function bothWays(library, pool, calls) {
  const outcomes = (api) => Promise.all(calls.map(async (call) => portrait(library, await call(api))));
  return [await outcomes(pool), await outcomes(library)];
}

/** An endless job, once it is under way. */
function begin(start) {
  return new Promise((resolve, reject) => {
    const ended = start({ onProgress: (fraction) => fraction > 0 && resolve({ ended }) });
    ended.catch(reject);
  });
}
const beginSimulation = (pool, more) =>
  begin((options) => pool.simulate(endless, { kernels: false, ...options, ...more }));
const split = (api) => api.ascend.splitBlocks(100, { aiCores: 8, vectorCores: 7 });
const SPLIT = { aic: 54, aiv: 46, offset: 54 };

export const CHECKS = {
  "masks, maps, bytes and diagnostics arrive as themselves, both ways": ({ library, poolOf }) =>
    bothWays(library, poolOf(1), [
      (api) => api.amd.readHsaCuMask("0:0-7;0:8-15", { gpus: 2, cus: 304 }),
      (api) => api.amd.checkMask("mi300x", library.Mask.parse("0-3")),
      (api) => api.amd.formatHsaCuMask(new Map([[1, library.Mask.range(3, 300)]])),
      (api) => api.ascend.packAttrs({ timeoutUs: 2n ** 63n }),
      (api) => api.ascend.unpackAttrs(library.ascend.packAttrs({ schemMode: 1, timeoutUs: 5n }).subarray(20)),
      (api) => api.explain({ device: "mi300x", settings: { HSA_CU_MASK: "0:0-3" } }),
      (api) => api.findDevice("h100"),
      (api) => api.simulate(manyLaunches(200), { timeline: true }),
    ]),

  "errors arrive with their class, code and diagnostics": ({ library, poolOf }) =>
    bothWays(
      library,
      poolOf(2),
      [
        (api) => api.plan({ device: "mi30x", tenants: [{ name: "a", share: "x" }] }),
        (api) => api.plan(service({}), { signl: 1 }),
        (api) => api.sweep(service({}), "chit"),
        (api) => api.simulate(service({}), null),
        (api) => api.simulate(service({}), { trace: false }),
        (api) => api.compare(service({}), { onProgress: 1 }),
        (api) => api.plan(service({}), { signal: new AbortController() }),
        (api) => api.ascend.packAttrs({ schemMode: 2 }),
        (api) => api.importProfile(new Uint8Array(1)),
        (api) => api.importProfile(["text"]),
      ].map((call) => (api) => failureOf(() => call(api))),
    ),

  async "a batch's jobs run there"({ library, poolOf }) {
    const batch = library.MaskBatch.from(["0-9", "5-99"].map((text) => library.Mask.parse(text)));
    const jobs = poolOf(1).batch;
    const counts = [
      jobs.counts(batch),
      jobs.overlapCounts(batch, library.Mask.full(8)),
      jobs.overlapMatrix(batch),
    ];
    return [(await Promise.all(counts)).map(String), ["10,95", "8,3", "10,5,5,95"]];
  },

  async "progress rises, and a signal stops a simulation in its middle"({ poolOf }) {
    const [pool, abort, fractions] = [poolOf(1), new AbortController(), []];
    const onProgress = (fraction) => fraction > 0 && fractions.push(fraction) === 3 && abort.abort("enough");
    const { code, cause } = await failureOf(() =>
      pool.simulate(endless, { kernels: false, signal: abort.signal, onProgress }),
    );
    const [first, second, third] = fractions;
    // The same worker answers, so it has left the simulation.
    return [
      [
        code,
        cause,
        first <= second && second <= third && third < 1,
        await split(pool),
        pool.started.length,
        fractions.length,
      ],
      ["cancelled", "enough", true, SPLIT, 1, 3],
    ];
  },

  async "a call that is cancelled before its turn never runs"({ poolOf }) {
    const [pool, abort] = [poolOf(1), new AbortController()];
    const early = await codeOf(pool.simulate(endless, { signal: AbortSignal.abort() }));
    const startedByIt = pool.started.length;
    const calls = [0, 1].map(() => codeOf(pool.simulate(endless, { kernels: false, signal: abort.signal })));
    abort.abort();
    return [
      [early, startedByIt, ...(await Promise.all(calls)), await split(pool)],
      ["cancelled", 0, "cancelled", "cancelled", SPLIT],
    ];
  },

  async "what a callback throws ends the call"({ poolOf }) {
    const [pool, thrown] = [poolOf(1), new Error("mine")];
    const onProgress = () => {
      throw thrown;
    };
    const failure = await failureOf(() => pool.simulate(endless, { kernels: false, onProgress }));
    return [
      [failure === thrown, await split(pool)],
      [true, SPLIT],
    ];
  },

  "a trace arrives whole and in order, before the result": ({ library, poolOf }) =>
    bothWays(library, poolOf(1), [
      async (api) => {
        const pieces = [];
        await api.simulate(service({ units: 64 }, 4), { trace: (piece) => pieces.push(piece) });
        return pieces.join("");
      },
    ]),

  "a pool's sweeps, comparisons and target searches equal the library's": ({ library, poolOf }) =>
    bothWays(library, poolOf(3), [
      (api) => api.sweep(service({}, 10), "chat"),
      (api) => api.compare(service({ units: 64 })),
      (api) => api.plan(service({ targetP99Us: 150 })),
      (api) => api.plan(service({ targetP99Us: 1 }, 10)),
      (api) => api.simulate(service({ targetP99Us: 150 }, 10, "h100")),
    ]),

  async "a signal frees every worker of a sweep"({ poolOf }) {
    const [pool, abort] = [poolOf(2), new AbortController()];
    const { ended } = await begin((options) =>
      pool.sweep(endless, "a", { ...options, signal: abort.signal }),
    );
    abort.abort();
    const code = await codeOf(ended);
    await Promise.all([beginSimulation(pool), beginSimulation(pool)]);
    return [
      [code, pool.started.length],
      ["cancelled", 2],
    ];
  },

  async "a call need not wait for a part that a spare worker has taken"({ poolOf }) {
    const pool = poolOf(2);
    await Promise.all([split(pool), split(pool)]);
    let reports = 0;
    await begin(({ onProgress }) =>
      pool.sweep(endless, "a", { onProgress: (fraction) => ++reports > 30 && onProgress(fraction) }),
    );
    return [await split(pool), SPLIT];
  },

  async "a dead worker rejects its call, and another takes the calls behind it"({ poolOf, kill }) {
    const pool = poolOf(1);
    const { ended } = await beginSimulation(pool);
    const queued = split(pool);
    kill(pool.started[0]);
    return [
      [await codeOf(ended), await queued, pool.started.length],
      ["worker-died", SPLIT, 2],
    ];
  },

  async "closing rejects running, queued and later calls"({ poolOf }) {
    const pool = poolOf(1);
    const { ended } = await beginSimulation(pool);
    const pending = [ended, split(pool)].map(codeOf);
    await pool.close();
    const later = [split(pool), pool.backend("simulated", { device: "h100" })].map(codeOf);
    return [await Promise.all([...pending, ...later]), Array(4).fill("worker-closed")];
  },

  async "a script that is not there is named as such"({ createWorker }) {
    return [await codeOf(split(createWorker({ url: "./no-such-script.js" }))), "worker-unavailable"];
  },

  async "a backend in a worker is driven from here, beside a simulation"({ library, poolOf }) {
    const pool = poolOf(1);
    await beginSimulation(pool);
    const backend = await pool.backend("simulated", { device: "mi300x" });
    const device = await backend.open();
    const queue = await device.createQueue({ mask: library.Mask.full(32) });
    const kernel = await (await queue.loadModule({ work: { blockUs: 50 } })).kernel("work");
    const [buffer, data] = [await queue.createBuffer(4), Uint8Array.of(1, 2, 3, 4)];
    const start = await queue.record();
    void queue.write(buffer, data);
    data.fill(9);
    void queue.launch(kernel, { blocks: 1, threads: 64, args: [buffer, { u8: 7 }] });
    const end = await queue.record();
    const found = [
      String(await queue.read(buffer)),
      Math.round(await end.elapsedUs(start)),
      (await queue.granted()).units,
    ];
    await backend.failNext("hipErrorOutOfMemory");
    const failure = await failureOf(() => queue.createBuffer(4));
    await device.dispose();
    return [
      [
        ...found,
        failure instanceof library.DriverError,
        failure.statusName,
        await codeOf(queue.read(buffer)),
      ],
      ["1,2,3,4", 50, 32, true, "hipErrorOutOfMemory", "disposed"],
    ];
  },
};

export async function runCheck(name, { library, createPool, createWorker, spawn, kill }) {
  const pools = [];
  function poolOf(size) {
    const started = [];
    pools.push(createPool({ size, spawn: () => started[started.push(spawn()) - 1] }));
    return { ...pools.at(-1), started };
  }
  try {
    return await CHECKS[name]({ library, poolOf, createWorker, kill });
  } finally {
    await Promise.all(pools.map((pool) => pool.close()));
  }
}
