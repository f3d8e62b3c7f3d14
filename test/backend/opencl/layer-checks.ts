// PoCL under test/fixtures/opencl/layer.c.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import type { OpenDevice, Queue } from "../../../src/driver/backend/types.ts";
import { openclBackend } from "../../../src/vendors/opencl/backend/backend.node.ts";
import { plan } from "../../../src/verbs/plan/plan.ts";
import type { Check } from "../conformance.ts";
import { readKernels } from "./kernels.ts";
import { checkLaunches } from "./launch-checks.ts";

export const liveHandles = (): number => readFileSync(process.env.LAYER_COUNT as string).readInt32LE();

/** The calls that reach the driver meanwhile. */
function callsOf(action: () => unknown): string[] {
  const log = process.env.LAYER_LOG as string;
  writeFileSync(log, "");
  action();
  return readFileSync(log, "utf8").split("\n").filter(Boolean);
}

function failing(call: string, status: number, action: () => unknown): () => void {
  return () => {
    process.env.LAYER_FAIL = `${call}=${status}`;
    try {
      action();
    } finally {
      delete process.env.LAYER_FAIL;
    }
  };
}

function spin(queue: Queue, milliseconds: number): void {
  const kernel = queue.loadModule(readKernels().source).kernel("spin");
  queue.launch(kernel, { blocks: 1, args: [queue.createBuffer(4), { u32: milliseconds }] });
}

function refusesHint(device: OpenDevice): void {
  assert.ok(!device.info.controls.includes("perfHint"));
  assert.throws(() => device.createQueue({ perfHint: "low" }), { code: "unsupported-control" });
  assert.equal(device.createQueue().granted().perfHint, null);
}

/** By the layer's pose, then by name. */
const CHECKS: Record<string, Record<string, (device: OpenDevice) => void>> = {
  adreno: {
    "makes a context with each hint, from a device or a type"(device) {
      const calls = { device: "clCreateContext", type: "clCreateContextFromType" };
      for (const [contextFrom, call] of Object.entries(calls)) {
        for (const [perfHint, value] of Object.entries({ high: "40c3", normal: "40c4", low: "40c5" })) {
          const make = () =>
            assert.equal(device.createQueue({ perfHint, contextFrom }).granted().perfHint, perfHint);
          assert.deepEqual(callsOf(make), [`${call} 40c2=${value}`]);
        }
      }
      assert.throws(() => device.createQueue({ perfHint: "fast" }), { code: "invalid-value" });
    },

    "sets a hint that creation did not, on that queue alone"(device) {
      const [queue, other] = [device.createQueue(), device.createQueue()];
      assert.deepEqual(
        callsOf(() => queue.update({ perfHint: "low" })),
        ["clSetPerfHintQCOM 40c5"],
      );
      assert.deepEqual([queue.granted().perfHint, other.granted().perfHint], ["low", "high"]);
    },

    "finishes pending work before a change only if asked"(device) {
      const queue = device.createQueue();
      spin(queue, 500);
      const event = queue.record();
      queue.update({ perfHint: "low" });
      assert.equal(event.isDone(), false);
      const calls = callsOf(() => queue.update({ perfHint: "normal", finish: true }));
      assert.deepEqual(calls, ["clFinish", "clSetPerfHintQCOM 40c4"]);
      assert.equal(event.isDone(), true);
      const careful = device.createQueue({ finish: true });
      assert.equal(callsOf(() => careful.update({ perfHint: "low" }))[0], "clFinish");
      assert.equal(callsOf(() => careful.update({ perfHint: "low", finish: false })).length, 1);
    },

    "reports each error of the setter, and keeps the old hint"(device) {
      const queue = device.createQueue({ perfHint: "normal" });
      const statuses = {
        CL_INVALID_CONTEXT: -34,
        CL_INVALID_PROPERTY: -64,
        CL_INVALID_VALUE: -30,
        CL_OUT_OF_RESOURCES: -5,
        CL_OUT_OF_HOST_MEMORY: -6,
      };
      const call = "clSetPerfHintQCOM";
      for (const [statusName, status] of Object.entries(statuses)) {
        const update = failing(call, status, () => queue.update({ perfHint: "low" }));
        assert.throws(update, { name: "OpenClError", call, status, statusName });
      }
      assert.equal(queue.granted().perfHint, "normal");
    },

    "leaves nothing behind when creation fails"(device) {
      const before = liveHandles();
      const make = () => device.createQueue({ perfHint: "low", partition: { equally: 1 } });
      assert.throws(failing("clCreateContext", -64, make), { statusName: "CL_INVALID_PROPERTY" });
      assert.throws(failing("clCreateCommandQueueWithProperties", -6, make), { status: -6 });
      assert.equal(liveHandles(), before);
    },

    "takes a planned tenant's controls as they are"(device) {
      const { tenants } = plan({
        version: 1,
        device: "adreno-740",
        tenants: [{ name: "batch", share: "rest" }],
      });
      const controls = tenants[0]?.controls;
      assert.deepEqual(
        callsOf(() => device.createQueue(controls)),
        ["clCreateContext 40c2=40c4 40c9=40cc"],
      );
      const { perfHint, priority } = device.createQueue({ ...controls, perfHint: "low" }).granted();
      assert.deepEqual([perfHint, priority], ["low", "low"]);
      assert.throws(() => device.createQueue({ ...controls, priority: undefined }), /sets priority/);
    },

    "makes all sub-devices in one call"(device) {
      const calls = callsOf(() =>
        [0, 1].map((index) => device.createQueue({ partition: { counts: [2, 2], index } })),
      );
      assert.deepEqual(calls, ["clCreateSubDevices 2", "clCreateContext", "clCreateContext"]);
    },

    "keeps a sub-device after its last queue, since PoCL may still be using it"(device) {
      const cycle = () => device.createQueue({ partition: { counts: [3] } }).dispose();
      cycle();
      assert.deepEqual(callsOf(cycle), ["clCreateContext"]);
    },

    "flushes each command, and reports work that failed"(device) {
      const queue = device.createQueue();
      assert.deepEqual(
        callsOf(() => spin(queue, 0)),
        ["clEnqueueNDRangeKernel", "clFlush"],
      );
      assert.throws(
        failing("work", -5, () => queue.synchronizeSync()),
        { statusName: "CL_OUT_OF_RESOURCES" },
      );
      assert.throws(
        failing("work", -5, () => queue.record().waitSync()),
        { statusName: "CL_OUT_OF_RESOURCES" },
      );
    },
  },

  "1.1": {
    "uses the older entry points"(device) {
      assert.ok(!device.info.controls.includes("partition"));
      const calls = callsOf(() => {
        const queue = device.createQueue({ perfHint: "low" });
        queue.update({ perfHint: "high" });
        queue.record().waitSync();
        assert.equal(queue.granted().perfHint, "high");
      });
      const start = ["clCreateContext 40c2=40c5", "clCreateCommandQueue"];
      assert.deepEqual(calls, [...start, "clSetPerfHintQCOM 40c3", "clEnqueueMarker", "clFlush"]);
    },
    "refuses arguments that do not fit the kernel": () => checkLaunches(openclBackend()),
  },

  "no-function": { "refuses the hint": refusesHint },
  "no-string": { "refuses the hint": refusesHint },

  khr: {
    "puts the priority and throttle on the queue"(device) {
      const calls = callsOf(() => {
        const { priority, throttle } = device.createQueue({ priority: "low", throttle: "normal" }).granted();
        assert.deepEqual([priority, throttle], ["low", "normal"]);
      });
      assert.deepEqual(calls, ["clCreateContext", "queue hint 1097=2", "queue hint 1096=4"]);
    },
  },
};

export default (): Check[] =>
  Object.entries(CHECKS).flatMap(([pose, checks]) =>
    Object.entries(checks).map(([name, check]) => ({
      name: `${pose}: ${name}`,
      async run() {
        process.env.LAYER_POSE = pose;
        const device = openclBackend().open();
        try {
          check(device);
        } finally {
          device.dispose();
        }
        assert.equal(liveHandles(), 0);
      },
    })),
  );
