// What the two backends send to the driver. Each group needs a process with its own GPUs and variables.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { Mask } from "../../../src/model/mask.ts";
import { hipBackend, hsaBackend } from "../../../src/vendors/amd/backend/backend.node.ts";
import { plan } from "../../../src/verbs/plan/plan.ts";
import { driverLog, liveQueues, newestMask } from "./driver-log.ts";

const both = () => [hsaBackend(), hipBackend()];

/** Makes a queue, and holds both the driver's record and `granted()` to `mask`. `gpu` is the driver's number. */
function assertMasks(device, controls, mask, { gpu = device.info.index, options = {} } = {}) {
  const queue = device.createQueue(controls, options);
  assert.deepEqual([newestMask(driverLog(), gpu), queue.granted().mask], [mask, mask]);
  return queue;
}

function assertRefuses(device, controls, expected) {
  const before = driverLog().length;
  assert.throws(() => device.createQueue(controls), expected);
  assert.equal(driverLog().length, before, "It reached the driver.");
}

function bundleOf(entries) {
  const numbers = (...values) => Buffer.from(BigUint64Array.from(values, BigInt).buffer);
  const header = entries.flatMap(([target, code], index) => [
    numbers(8192 * (index + 1), code.length, target.length),
    Buffer.from(target),
  ]);
  const bundle = Buffer.alloc(8192 * entries.length + entries.at(-1)[1].length);
  Buffer.concat([Buffer.from("__CLANG_OFFLOAD_BUNDLE__"), numbers(entries.length), ...header]).copy(bundle);
  for (const [index, [, code]] of entries.entries()) bundle.set(code, 8192 * (index + 1));
  return bundle;
}

const GROUPS = {
  plain: {
    "describes each GPU from its agent"() {
      for (const backend of both()) {
        const figures = backend
          .devices()
          .map(({ description: d }) => [
            d.gfx,
            d.units,
            d.dies,
            d.enginesPerDie,
            d.arraysPerEngine,
            d.wgp,
            d.pci,
          ]);
        assert.deepEqual(figures, [
          ["gfx90a", 104, 1, 8, 1, false, "0000:01:00.0"],
          ["gfx942", 304, 8, 4, 1, false, "0000:02:00.0"],
          ["gfx1100", 96, 1, 6, 2, true, "0000:03:00.0"],
        ]);
      }
    },
    "applies a plan's controls"() {
      const tenants = [
        { name: "a", share: "25%" },
        { name: "b", units: 12 },
        { name: "c", share: "rest" },
      ];
      for (const backend of both())
        for (const { index, description } of backend.devices())
          for (const tenant of plan({ version: 1, device: description, tenants }).tenants) {
            const { units, effectiveUnits } = assertMasks(
              backend.open(index),
              tenant.controls,
              tenant.mask,
            ).granted();
            assert.deepEqual([units, effectiveUnits], [tenant.units, tenant.effectiveUnits]);
          }
    },
    "takes a mask in each form"() {
      for (const backend of both()) {
        const forms = [
          { mask: "32-35" },
          { mask: 0xf00000000n },
          { mask: Mask.range(32, 35) },
          { hsa: Uint32Array.of(0, 15) },
          { hip: [0x30000] },
        ];
        for (const controls of forms) assertMasks(backend.open(2), controls, "0xf00000000");
      }
    },
    "refuses a mask that would not confine"() {
      for (const backend of both()) {
        const [flat, dies, pairs] = [0, 1, 2].map((index) => backend.open(index));
        assertRefuses(flat, { hsa: [0] }, { code: "empty-mask" });
        assertRefuses(flat, { mask: "100-104" }, { code: "cu-out-of-range" });
        assertRefuses(dies, { mask: "0-3" }, { code: "unrestricted-die" });
        assertRefuses(pairs, { mask: "0-14" }, { code: "split-wgp" });
        assertRefuses(pairs, { hip: [3], hsa: [3] }, { code: "conflicting-masks" });
        for (const controls of [{ mask: 15 }, { hip: "0xf" }, { hsa: [0.5] }])
          assertRefuses(flat, controls, { code: "invalid-argument" });
      }
    },
    "reports wasted CUs"() {
      const { reachedUnits, effectiveUnits, diagnostics } = hsaBackend()
        .open(0)
        .createQueue({ mask: "0-16" })
        .granted();
      assert.deepEqual(
        [reachedUnits, effectiveUnits, diagnostics.map(({ code }) => code)],
        [17, 16, ["wasted-cus"]],
      );
    },
    "uses a masked stream again, since HIP never frees its hardware queue"() {
      const device = hipBackend().open(0);
      const first = assertMasks(device, { mask: "40-47" }, "0xff0000000000");
      const handles = first.handles();
      first.dispose();
      assertMasks(device, { mask: "48-55" }, "0xff000000000000");
      const before = liveQueues();
      assert.deepEqual(device.createQueue({ mask: "40-47" }).handles(), handles);
      assert.equal(liveQueues(), before);
    },
  },

  launches: {
    "dispatches a kernel on the masked queue, with its grid and argument bytes"(code) {
      const queue = hipBackend().open(1).createQueue({ mask: "8-15" });
      const masked = driverLog().findLast(({ call }) => call === "mask").queue;
      const [y, x] = [queue.createBuffer(64), queue.createBuffer(64)];
      const saxpy = queue.loadModule(code).kernel("saxpy");
      assert.deepEqual(saxpy.facts, { argumentBytes: [8, 8, 4, 4], maxThreads: 256, sharedBytes: 0 });
      queue.launch(saxpy, {
        blocks: [3, 5, 7],
        threads: [8, 4, 2],
        sharedBytes: 512,
        args: [y, x, { f32: 1.5 }, { i32: -2 }],
      });
      queue.synchronizeSync();
      const { args, ...packet } = driverLog().at(-1);
      assert.deepEqual(packet, {
        call: "dispatch",
        gpu: 1,
        queue: masked,
        grid: [24, 20, 14],
        group: [8, 4, 2],
        sharedBytes: 512,
      });
      const pointers = Buffer.from(BigUint64Array.of(y.handle, x.handle).buffer).toString("hex");
      assert.equal(args, `${pointers}0000c03ffeffffff`);
    },
    "refuses arguments that do not fit the kernel"(code) {
      const queue = hipBackend().open().createQueue();
      const [store, out] = [queue.loadModule(code).kernel("store"), queue.createBuffer(16)];
      const launch = (change) => () =>
        queue.launch(store, { blocks: 1, args: [out, new Uint8Array(16)], ...change });
      assert.throws(launch({ args: [out] }), /takes 2 arguments, not 1/);
      assert.throws(launch({ args: [out, out] }), /args\[1\] of store must have 16 bytes, not 8/);
      assert.throws(launch({ threads: [16, 17] }), /at most 256 threads/);
      assert.throws(launch({ blocks: 2 ** 30, threads: 4 }), /below 2\^32/);
    },
    "loads a bundle, and refuses a module that is cut short or for another GPU"(code) {
      const queue = hipBackend().open().createQueue();
      const bundle = bundleOf([
        ["host-x86_64-unknown-linux--", Buffer.alloc(0)],
        ["hipv4-amdgcn-amd-amdhsa--gfx90a", code],
      ]);
      assert.deepEqual(queue.loadModule(bundle).kernel("spin").facts.argumentBytes, [8, 4]);
      for (const whole of [code, bundle])
        for (let length = whole.length - 1; length > 0; length -= 97)
          assert.throws(() => queue.loadModule(whole.subarray(0, length)), /not a whole AMD GPU code object/);
      assert.throws(() => queue.loadModule(code).kernel("saxpi"), /no kernel saxpi.*saxpy/);
      assert.throws(() => hipBackend().open(2).createQueue().loadModule(code).kernel("spin"), {
        name: "DriverError",
      });
    },
  },

  underHsaMask: {
    "finds HIP's device among the agents, and grants the environment's mask"() {
      assert.deepEqual(
        hipBackend()
          .devices()
          .map(({ description }) => description.pci),
        ["0000:01:00.0"],
      );
      assertMasks(hipBackend().open(), {}, "0xffffffff", { gpu: 0 });
      assertMasks(hsaBackend().open(1), {}, "0xffffffff", { gpu: 0 });
    },
    "reports that a variable which splits a WGP is ignored"() {
      const { units, diagnostics } = assertMasks(hsaBackend().open(0), {}, null, { gpu: 1 }).granted();
      assert.deepEqual([units, diagnostics[0].code], [80, "split-wgp"]);
    },
    "takes a mask inside HSA_CU_MASK, and no other"() {
      for (const device of [hsaBackend().open(1), hipBackend().open()]) {
        assertRefuses(
          device,
          { mask: "24-39" },
          { code: "unsupported-control", message: /CUs 32-39.*HSA_CU_MASK/ },
        );
        const { downgrades } = assertMasks(device, { mask: "24-39" }, "0xffffffff", {
          gpu: 0,
          options: { bestEffort: true },
        });
        assert.deepEqual(
          downgrades.map(({ path }) => path),
          ["mask"],
        );
        assertMasks(device, { mask: "8-15" }, "0xff00", { gpu: 0 });
      }
    },
    "changes an HSA queue's mask, keeps it when refused, and takes it off"() {
      const queue = hsaBackend().open(1).createQueue({ mask: "0-7" });
      for (const [mask, expected] of [
        ["16-23", "0xff0000"],
        ["40-47", "0xff0000"],
        ["all", "0xffffffff"],
      ]) {
        queue.update({ mask }, { bestEffort: true });
        assert.deepEqual([newestMask(driverLog(), 0), queue.granted().mask], [expected, expected]);
      }
    },
  },

  underGlobalMask: {
    "counts its bits as WGPs, and takes only masks inside it"() {
      const device = hipBackend().open();
      assertMasks(device, {}, "0xffff");
      assertMasks(device, { mask: "4-11" }, "0xff0");
      assertRefuses(
        device,
        { mask: "16-23" },
        { code: "unsupported-control", message: /ROC_GLOBAL_CU_MASK/ },
      );
      assertMasks(hsaBackend().open(), { mask: "16-23" }, "0xff0000");
    },
  },

  withoutWgpMode: {
    "gives HIP a bit for each CU"() {
      assertMasks(hipBackend().open(), { hip: [0xf0, 0], hsa: [0xff00, 0, 0] }, "0xff00");
    },
  },

  unavailable: {
    "says why"(_code, reasons) {
      for (const [index, backend] of both().entries())
        assert.match(backend.availability().reason ?? "available", new RegExp(reasons[index]));
    },
  },
};

export default ({ group, kernelFile, reasons }) =>
  Object.entries(GROUPS[group]).map(([name, check]) => ({
    name,
    run: async () => check(kernelFile && readFileSync(kernelFile), reasons),
  }));
