import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { plan } from "../../../src/verbs/plan/plan.ts";
import { simulate } from "../../../src/verbs/simulate/simulate.ts";
import { simulatedBackend } from "../../../src/verbs/simulated-backend/backend.ts";
import { memoryInUse } from "../checks/lifetimes.ts";
import { DEVICES, failure, kernelOf, latencyUs, open } from "./support.ts";

const SMALL = { blocks: 2, threads: 1024 };

/** The victim's latencies, launch after launch, while a hog has work queued. */
function victimBesideHog(name, [victimControls, hogControls], rounds = 5) {
  const device = open(name);
  const [victim, hog] = [device.createQueue(victimControls), device.createQueue(hogControls)];
  const [quick, slow] = [kernelOf(victim, { blockUs: 50 }), kernelOf(hog, { blockUs: 1000 })];
  const attrs = name.startsWith("ascend") ? { clamp: true } : undefined;
  for (let count = 0; count < 2 * rounds; count++)
    hog.launch(slow, { blocks: 8 * device.info.units, threads: 1024, attrs });
  return Array.from({ length: rounds }, () => latencyUs(victim, quick, SMALL));
}

const mean = (values) => values.reduce((sum, value) => sum + value) / values.length;

test.each(["mi300x", "h100", "ascend-910b3"])(
  "on %s a victim beside a hog is slow on shared queues, and fast on planned ones",
  (device) => {
    const tenants = [
      { name: "victim", share: "25%" },
      { name: "hog", share: "rest" },
    ];
    const planned = plan({ device, tenants }).tenants.map(({ controls }) => controls);
    expect(mean(victimBesideHog(device, [{}, {}]))).toBeGreaterThan(150);
    expect(Math.max(...victimBesideHog(device, planned))).toBeLessThan(70);
  },
);

test("on an H100 priority shortens the wait, and ends no block early", () => {
  const [normal, high] = ["normal", "high"].map((priority) =>
    mean(victimBesideHog("h100", [{ priority }, {}])),
  );
  expect(high).toBeLessThan(normal / 2);
  expect(high).toBeGreaterThan(400);
});

test("on an Adreno priority passes waiting kernels, and a low hint slows the clock", () => {
  const behindTwoHogs = (priority) => {
    const device = open("adreno-740");
    const [victim, ...hogs] = [device.createQueue({ priority }), device.createQueue(), device.createQueue()];
    for (const hog of hogs) hog.launch(kernelOf(hog, { blockUs: 1000 }), SMALL);
    return latencyUs(victim, kernelOf(victim, { blockUs: 50 }), SMALL);
  };
  expect(behindTwoHogs("high")).toBeLessThan(behindTwoHogs("low") - 900);

  const queue = open("adreno-740").createQueue();
  const kernel = kernelOf(queue, { blockUs: 100 });
  const start = queue.record();
  queue.launch(kernel, SMALL);
  const end = queue.record();
  queue.update({ perfHint: "low" });
  expect(latencyUs(queue, kernel, SMALL)).toBeGreaterThan(200);
  expect(end.elapsedUs(start)).toBeCloseTo(100);
});

test.each(["h100", "ascend-910b3", "adreno-740"])("on %s events tell what simulate predicts", (name) => {
  const kernel = fc.record({
    blocks: fc.integer({ min: 1, max: 300 }),
    blockUs: fc.integer({ min: 1, max: 500 }),
  });
  const workloads = fc.array(fc.array(kernel, { minLength: 1, maxLength: 4 }), {
    minLength: 1,
    maxLength: 3,
  });
  fc.assert(
    fc.property(workloads, (streams) => {
      const tenants = streams.map((kernels, index) => ({
        name: `queue ${index + 1}`,
        kernels: kernels.map((own) => ({ ...own, threads: 1024 })),
      }));
      const device = open(name);
      const queues = streams.map(() => device.createQueue());
      const start = queues[0].record();
      const ends = queues.map((queue, index) =>
        streams[index].map(({ blocks, blockUs }) => {
          queue.launch(kernelOf(queue, { blockUs }), { blocks, threads: 1024 });
          return queue.record();
        }),
      );
      expect(ends.map((own) => own.map((end) => end.elapsedUs(start)))).toEqual(
        simulate({ device: name, tenants }).tenants.map(({ kernels }) =>
          kernels.map(({ endUs }) => expect.closeTo(endUs, 2)),
        ),
      );
    }),
    { numRuns: 25 },
  );
});

test("a hog keeps its pace while a victim is waited for a thousand times", () => {
  const device = open("h100");
  const [victim, hog] = [device.createQueue({ mask: "0-7" }), device.createQueue({ mask: "8-15" })];
  const [quick, slow] = [kernelOf(victim, { blockUs: 50 }), kernelOf(hog, { blockUs: 100 })];
  const start = hog.record();
  for (let count = 0; count < 700; count++) hog.launch(slow, SMALL);
  const end = hog.record();
  for (let count = 0; count < 1000; count++) expect(latencyUs(victim, quick, SMALL)).toBeLessThan(55);
  // Each launch has a gap of 2 us.
  expect(end.elapsedUs(start) / 700).toBeCloseTo(102, 0);
});

test("queues that wait their turn gain nothing when old work is forgotten", () => {
  const device = open("adreno-740");
  const queues = ["high", "normal", "low"].map((priority) => device.createQueue({ priority }));
  const [start, kernel] = [queues[0].record(), kernelOf(queues[0], { blockUs: 1 })];
  // Each launch fills the six CUs 100 times over.
  const launchOn = (queue) => {
    queue.launch(kernel, { blocks: 600, threads: 1024 });
    return queue.record();
  };
  const events = queues.flatMap((queue) => Array.from({ length: 300 }, () => launchOn(queue)));
  expect(events.map((event) => Math.round(event.elapsedUs(start) / 100))).toEqual(
    events.map((_, at) => at + 1),
  );
});

test("no wait sleeps for the simulated time", async () => {
  const queue = open("h100").createQueue();
  const start = queue.record();
  queue.launch(kernelOf(queue, { blockUs: 3600e6 }), SMALL);
  await queue.synchronize({ timeoutMs: 0 });
  expect(queue.record().elapsedUs(start) / 3600e6).toBeCloseTo(1);
});

test("two openings of one GPU contend, and two GPUs do not", () => {
  const beside = (index) => {
    const backend = simulatedBackend({ device: "adreno-740", gpus: 2 });
    const [hog, victim] = [backend.open(0).createQueue(), backend.open(index).createQueue()];
    hog.launch(kernelOf(hog, { blockUs: 1000 }), SMALL);
    hog.device.dispose();
    return latencyUs(victim, kernelOf(victim, { blockUs: 50 }), SMALL);
  };
  expect([beside(0), beside(1)]).toEqual([expect.closeTo(1050), expect.closeTo(50)]);
});

test("the seed fixes the jitter, which differs from launch to launch", () => {
  const draws = (seed) => {
    const queue = open("mi300x", { seed }).createQueue();
    const kernel = kernelOf(queue, { blockUs: 100, blockJitter: 0.5 });
    return [0, 1, 2].map(() => latencyUs(queue, kernel, SMALL));
  };
  expect(draws(7)).toEqual(draws(7));
  expect(new Set([...draws(7), ...draws(8)]).size).toBe(6);
});

test("more busy queues than the simulator has streams are all served", () => {
  const device = open("adreno-740");
  const first = device.createQueue();
  const [start, kernel] = [first.record(), kernelOf(first, { blockUs: 1 })];
  const queues = Array.from({ length: 1500 }, () => device.createQueue());
  for (const queue of queues) queue.launch(kernel, SMALL);
  for (const queue of queues) queue.synchronizeSync();
  expect(first.record().elapsedUs(start)).toBeCloseTo(1500);
});

describe("memory does not grow", () => {
  test.each(DEVICES)(
    "on %s with launches that were waited for, though the device is never idle",
    (device) => {
      const queue = open(device).createQueue();
      const kernel = kernelOf(queue, { blockUs: 1 });
      const heapAfter = (rounds) => {
        for (let round = 0; round < rounds; round++) {
          for (let count = 0; count < 500; count++) queue.launch(kernel, SMALL);
          const event = queue.record();
          queue.launch(kernel, SMALL);
          event.waitSync();
          event.dispose();
        }
        return memoryInUse().heap;
      };
      const before = heapAfter(4);
      expect(heapAfter(40) - before).toBeLessThan(1e6);
    },
  );

  test("past a bound with launches that never are", () => {
    const queue = open("adreno-740").createQueue();
    const [start, kernel] = [queue.record(), kernelOf(queue, { blockUs: 1 })];
    const heapAfter = (launches) => {
      for (let count = 0; count < launches; count++) queue.launch(kernel, SMALL);
      return memoryInUse().heap;
    };
    const before = heapAfter(70_000);
    expect(heapAfter(65_000) - before).toBeLessThan(5e6);
    expect(queue.record().elapsedUs(start)).toBeCloseTo(135_000);
  });
});

describe("on Ascend", () => {
  /** Two kernels whose blocks all wait for each other, and which do not fit side by side. */
  function launchBarriers(attrs) {
    const device = open("ascend-910b3");
    const queues = [device.createQueue(), device.createQueue()];
    for (const queue of queues)
      queue.launch(kernelOf(queue, { blockUs: 100, barrier: true, kernelType: "cube" }), {
        blocks: 16,
        attrs,
      });
    return queues;
  }

  test("a deadlock ends in the vendor's timeout at a wait, and batch mode cures it", async () => {
    const [first] = launchBarriers({});
    await expect(first.synchronize()).rejects.toMatchObject({
      name: "DriverError",
      status: 507014,
      statusName: "ACL_ERROR_RT_AICORE_TIMEOUT",
      message: expect.stringContaining("Deadlock"),
    });
    for (const queue of launchBarriers({ schemMode: 1 })) await queue.synchronize();
  });

  test("a deadlock without a timeout fails each wait in it, and leaves the device usable", () => {
    for (const queue of launchBarriers({ timeout: 0 })) {
      expect(() => queue.synchronizeSync()).toThrow(failure({ status: 507046 }));
      expect(latencyUs(queue, kernelOf(queue, { blockUs: 10 }), { blocks: 16 })).toBeCloseTo(10);
    }
  });

  test.each([
    ["cube", 507014],
    ["vector", 507034],
    ["aicpu", 507017],
  ])(
    "a %s kernel that outlasts its timeout gives %i, only at a wait that covers it",
    (kernelType, status) => {
      const queue = open("ascend-910b3").createQueue({ attrs: { timeoutUs: "1000" } });
      const kernel = kernelOf(queue, { blockUs: 60e6, kernelType });
      queue.launch(kernel, { blocks: 1, attrs: { timeout: 100 } });
      const before = queue.record();
      queue.launch(kernel, { blocks: 1 });
      const after = queue.record();
      before.waitSync();
      for (const wait of [() => after.waitSync(), () => after.isDone()])
        expect(wait).toThrow(failure({ status }));
      queue.synchronizeSync();
    },
  );
});
