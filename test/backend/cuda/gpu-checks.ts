// What only a real GPU can show of the CUDA backend. Like the conformance suite, it needs no test framework.
import assert from "node:assert/strict";
import type { DeviceKernel, Queue } from "../../../src/driver/backend/types.ts";
import { plan } from "../../../src/verbs/plan/plan.ts";
import { type Check, coded, type Definition, type Rig, SPIN_MS, type Subject } from "../checks/rig.ts";
import { checksOf } from "../conformance.ts";

/** The ids of the SMs on which a queue's blocks ran. */
function smsReached(mark: DeviceKernel, queue: Queue): number[] {
  const marks = queue.createBuffer(1024);
  queue.write(marks, new Uint8Array(marks.bytes));
  queue.launch(mark, { blocks: 2048, threads: 1024, args: [marks] });
  return [...queue.readSync(marks)].flatMap((isMarked, sm) => (isMarked ? [sm] : []));
}

function assertPlanHolds(rig: Rig, granularity: string): void {
  const tenants = [
    { name: "chat", units: 10, priority: "high" },
    { name: "embed", share: "25%" },
    { name: "batch", share: "rest" },
  ];
  const planned = plan({
    version: 1,
    device: rig.device.info.description,
    granularity,
    tenants,
  } as never).tenants;
  const mark = rig.load(rig.device.createQueue()).kernel("mark");
  const reached = planned.flatMap(({ controls, units, mask }) => {
    const queue = rig.device.createQueue(controls);
    const sms = smsReached(mark, queue);
    assert.deepEqual([queue.granted().units, queue.granted().mask, sms.length], [units, mask, units]);
    return sms;
  });
  assert.equal(new Set(reached).size, reached.length, "Two tenants share an SM.");
}

const DEFINITIONS: readonly Definition[] = [
  ...["normal", "fine"].map((granularity) => ({
    name: `gives each tenant of a ${granularity} plan exactly its SMs, and shares none`,
    run: (rig: Rig) => assertPlanHolds(rig, granularity),
  })),
  {
    name: "checks arguments against the kernel's parameters",
    run({ queue, module }) {
      const [saxpy, out] = [module.kernel("saxpy"), queue.createBuffer(16)];
      assert.deepEqual(saxpy.facts.parameterBytes, [8, 8, 4, 4]);
      for (const args of [[out], [out, out, { f64: 1 }, { i32: 1 }]])
        assert.throws(() => queue.launch(saxpy, { blocks: 1, args }), coded("invalid-argument"));
    },
  },
  {
    name: "gives a kernel all the shared memory that it can have",
    run({ queue, module }) {
      const [share, out] = [module.kernel("share"), queue.createBuffer(4)];
      const most = share.facts.maxSharedBytes as number;
      for (const sharedBytes of [4, 48 * 1024 + 4, most, 8]) {
        queue.launch(share, { blocks: 1, sharedBytes, args: [out] });
        assert.equal(new Uint32Array(queue.readSync(out).buffer)[0], sharedBytes);
      }
      const launch = { blocks: 1, sharedBytes: most + 4, args: [out] };
      assert.throws(() => queue.launch(share, launch), coded("invalid-argument"));
    },
  },
  {
    name: "reports the compiler's log for wrong PTX",
    run({ queue }) {
      const source = ".version 7.0\n.target sm_70\n.address_size 64\n.entry f() { frobnicate; }";
      assert.throws(() => queue.loadModule(source), /CUDA_ERROR_INVALID_PTX.*line 4/s);
    },
  },
  {
    name: "disposes of a queue, buffer and module, and goes on launching, while another queue is busy",
    async run(rig) {
      const { device } = rig;
      const [idle, other] = [device.createQueue({ groups: [2] }), device.createQueue({ groups: [3] })];
      const [spare, out, module] = [idle.createBuffer(64 << 20), other.createBuffer(4), rig.load(idle)];
      rig.spin();
      const end = rig.queue.record();
      for (const resource of [idle, spare, module]) resource.dispose();
      await new Promise((resolve) => setTimeout(resolve, SPIN_MS / 10));
      other.launch(rig.module.kernel("spin"), { blocks: 1, args: [out, { u32: 0 }] });
      other.synchronizeSync();
      assert.equal(end.isDone(), false, "It waited for the busy queue.");
      await end.wait();
    },
  },
];

export const gpuChecks = (subject: Subject): Check[] => checksOf(subject, DEFINITIONS);
