// PoCL as it is installed, with four CUs.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import type { OpenDevice, Queue } from "../../../src/driver/backend/types.ts";
import { openclBackend } from "../../../src/vendors/opencl/backend/backend.node.ts";
import { OpenClError } from "../../../src/vendors/opencl/rules/status.ts";
import { plan } from "../../../src/verbs/plan/plan.ts";
import type { Check } from "../conformance.ts";
import { readKernels } from "./kernels.ts";
import { checkLaunches } from "./launch-checks.ts";

/** Each thread's time on a CPU so far, in clock ticks. */
function threadTimes(): Map<string, number> {
  const ticks = (id: string) =>
    Number(readFileSync(`/proc/self/task/${id}/stat`, "utf8").split(") ")[1]?.split(" ")[11]);
  return new Map(readdirSync("/proc/self/task").map((id) => [id, ticks(id)]));
}

/** The threads that ran the blocks of a long kernel, which on PoCL are its CUs. */
function busyThreads(queue: Queue): string[] {
  const [spin, out] = [queue.loadModule(readKernels().source).kernel("spin"), queue.createBuffer(4)];
  const run = (milliseconds: number) => {
    queue.launch(spin, { blocks: 64, args: [out, { u32: milliseconds }] });
    queue.synchronizeSync();
  };
  // The first launch compiles.
  run(0);
  const before = threadTimes();
  run(8);
  const used = [...threadTimes()].map(([id, ticks]) => [id, ticks - (before.get(id) ?? 0)] as const);
  const most = Math.max(...used.map(([, ticks]) => ticks));
  return used.filter(([id, ticks]) => id !== `${process.pid}` && ticks > most / 4).map(([id]) => id);
}

const CHECKS: Record<string, (device: OpenDevice) => void> = {
  "refuses the hint, or reports it as a downgrade"(device) {
    assert.throws(() => device.createQueue({ perfHint: "low" }), { code: "unsupported-control" });
    const queue = device.createQueue({ perfHint: "low" }, { bestEffort: true });
    assert.deepEqual(queue.granted(), {
      units: 4,
      perfHint: null,
      priority: null,
      throttle: null,
      partition: null,
    });
    assert.deepEqual(
      queue.downgrades.map(({ path }) => path),
      ["perfHint"],
    );
    assert.throws(() => queue.update({ perfHint: "low" }), { code: "unsupported-control" });
  },

  "takes the controls of a plan for its own description"(device) {
    const { tenants } = plan({
      version: 1,
      device: device.info.description,
      tenants: [{ name: "a", share: "rest" }],
    });
    assert.deepEqual(device.createQueue(tenants[0]?.controls).downgrades, []);
  },

  "confines the work of two sub-devices to different CUs"(device) {
    const queues = [0, 1].map((index) => device.createQueue({ partition: { counts: [1, 3], index } }));
    assert.deepEqual(
      queues.map((queue) => queue.granted().units),
      [1, 3],
    );
    const [first = [], second = []] = queues.map(busyThreads);
    assert.equal(first.length, 1);
    assert.ok(second.length >= 1 && second.length <= 3, `${second}`);
    assert.ok(!second.includes(first[0] as string));
  },

  "refuses a second split while a queue is on the first"(device) {
    const queue = device.createQueue({ partition: { equally: 2, index: 1 } });
    assert.deepEqual(queue.granted().partition, { equally: 2, index: 1 });
    assert.throws(() => device.createQueue({ partition: { counts: [1] } }), { code: "partition-conflict" });
    queue.dispose();
    assert.equal(device.createQueue({ partition: { counts: [1] } }).granted().units, 1);
  },

  "explains a partition that it cannot make"(device) {
    const make =
      (partition: unknown, rest = {}) =>
      () =>
        device.createQueue({ partition, ...rest });
    assert.throws(make({ counts: [3, 2] }), { code: "unsupported-control", message: /5 CUs, and it has 4/ });
    assert.throws(make({ names: [0] }), { code: "unsupported-control", message: /equally and counts/ });
    assert.throws(make({ equally: 2, index: 2 }), /below 2/);
    assert.throws(make({ index: 0 }), { code: "not-one-scheme" });
    assert.throws(make({ equally: 1 }, { contextFrom: "type" }), /whole devices/);
    const { units, partition } = device
      .createQueue({ partition: { equally: 5 } }, { bestEffort: true })
      .granted();
    assert.deepEqual([units, partition], [4, null]);
  },

  "keeps buffers to the queue that made them"(device) {
    const buffer = device.createQueue().createBuffer(4);
    assert.throws(() => device.createQueue().readSync(buffer), /only with the queue that made it/);
  },

  "gives the build log, and takes build options"(device) {
    const queue = device.createQueue();
    const source = "\uFEFF__kernel void k(__global int *out) {\r\n  *out = ANSWER;\r\n}";
    assert.throws(() => queue.loadModule(source), OpenClError);
    assert.throws(() => queue.loadModule(source), {
      statusName: "CL_BUILD_PROGRAM_FAILURE",
      message: /ANSWER/,
    });
    assert.throws(() => queue.loadModule(Buffer.from(source)), /Give source as a string/);
    assert.throws(() => queue.loadModule(source, { buildOption: "" }), /buildOptions/);
    const { facts } = queue.loadModule(source, { buildOptions: "-DANSWER=42" }).kernel("k");
    assert.deepEqual(facts.parameters, [{ kind: "buffer", declaration: "int* out" }]);
  },

  "refuses a struct of the wrong size, which PoCL would take"(device) {
    const queue = device.createQueue();
    const store = queue.loadModule(readKernels().source).kernel("store");
    for (const bytes of [15, 17]) {
      const args = [queue.createBuffer(16), new Uint8Array(bytes)];
      assert.throws(
        () => queue.launch(store, { blocks: 1, args }),
        /\(Sixteen value\) of store has 16 bytes/,
      );
    }
  },

  "refuses a kernel that needs more local memory than there is"(device) {
    const source =
      "kernel void k(global int *o) { local int a[1 << 27]; a[*o] = 1; barrier(1); *o = a[o[1]]; }";
    assert.throws(() => device.createQueue().loadModule(source).kernel("k"), /bytes of local memory/);
  },

  "refuses a kernel that takes an image"(device) {
    const queue = device.createQueue();
    const picture = queue.loadModule(readKernels().source).kernel("picture");
    assert.throws(() => queue.launch(picture, { blocks: 1, args: [queue.createBuffer(4)] }), {
      code: "unsupported",
    });
  },

  "refuses arguments that do not fit the kernel": () => checkLaunches(openclBackend()),
};

export default (): Check[] =>
  Object.entries(CHECKS).map(([name, check]) => ({
    name,
    async run() {
      const device = openclBackend().open();
      try {
        check(device);
      } finally {
        device.dispose();
      }
    },
  }));
