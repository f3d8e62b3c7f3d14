import { expect, test } from "vitest";
import { sharedCore } from "../../src/core/instance.ts";
import { maskCore } from "../../src/core/mask.ts";
import { amd, ascend, explain, InputError, Mask, opencl, plan, simulate } from "../../src/index.ts";

const KERNELS = [{ blocks: 16, threads: 256, blockUs: 50 }];
const SCENARIO = { device: "mi300x", tenants: [{ name: "a", share: "25%", kernels: KERNELS }] };

const smallCalls = (round) => {
  const mask = Mask.parse(`${round % 4000}-4095`);
  mask.xor(Mask.range(0, round % 300)).toRanges();
  amd.readHsaCuMask(`0:0-${round % 400};1:1,1`, { gpus: 8, cus: 304 });
  ascend.packAttrs({ timeout: round % 1000 });
  ascend.splitBlocks(1 + (round % 1000), { aiCores: 8, vectorCores: 7 });
  opencl.packContextProperties({ perfHint: "low" });
  mask.count();
  mask.toHex();
};

function largeCalls() {
  expect(() => Mask.parse("0-15,x")).toThrow(InputError);
  explain({ device: "mi300x", settings: { HSA_CU_MASK: "0:0-3" } });
  plan(SCENARIO);
  simulate(SCENARIO);
}

test("a million calls do not grow the core's memory", () => {
  const bytesAfter = (rounds) => {
    for (let round = 0; round < rounds; round++) {
      smallCalls(round);
      if (round % 1000 === 0) largeCalls();
    }
    return [sharedCore(), maskCore()].map(({ exports }) => exports.memory.buffer.byteLength);
  };
  const warm = bytesAfter(1);
  expect(bytesAfter(100_000)).toEqual(warm);
});
