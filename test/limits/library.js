// Runs as a program under a small heap. It makes each call, and prints its refusal and the peak of memory.
import {
  amd,
  ascend,
  calc,
  explain,
  findDevice,
  importDevices,
  importProfile,
  limits,
  Mask,
  plan,
  simulate,
} from "../../dist/index.js";

const KERNEL = { blocks: 1, threads: 64, blockUs: 1 };
const scenario = (tenant, top) => ({ device: "mi300x", tenants: [{ name: "a", ...tenant }], ...top });
const withKernel = (kernel) => scenario({ kernels: [{ ...KERNEL, ...kernel }] });
const nested = (depth) => Array.from({ length: depth }).reduce((inner) => [inner], []);
const circular = () => {
  const device = { ...findDevice("mi300x") };
  return Object.assign(device, { title: device });
};

/** Each has what its refusal must say. */
export const CALLS = {
  "a wide mask": [() => Mask.parse("0-99999999999"), /4096|4095/],
  "a wide hex mask": [() => Mask.parse(`0x${"f".repeat(1e7)}`), /4096|131072|128 KiB/],
  "a wide bigint": [() => Mask.fromBigInt(1n << 10_000_000n), /4096/],
  "a wide range": [() => Mask.range(0, 2 ** 40), /4095/],
  "a long variable": [
    () => explain({ device: "mi300x", settings: { HSA_CU_MASK: "0:1;".repeat(1e7) } }),
    /128 KiB|131072/,
  ],
  "many GPUs": [() => plan(scenario({}, { gpus: 1e9 })), /256/],
  "many GPUs to explain": [() => explain({ device: "mi300x", gpus: 1e9, settings: {} }), /256/],
  "many GPUs to read": [() => amd.readHsaCuMask("0:1", { gpus: 1e9, cus: 304 }), /256/],
  "many devices": [() => plan(scenario({}, { device: Array(1e7).fill(findDevice("mi300x")) })), /256/],
  "many tenants": [() => plan({ device: "mi300x", tenants: Array(1e9) }), /1024/],
  "a long list of faults": [() => simulate(scenario({ kernels: Array(1e9) })), /kernels\[0\]/],
  "a large device file": [() => importDevices(" ".repeat(limits.fileBytes + 1)), /16777216/],
  "a large trace": [() => importProfile([new Uint8Array(2 ** 31 + 1)]), /2 GiB/],
  "many blocks": [() => simulate(withKernel({ blocks: 1e9 + 1 })), /1000000000/],
  "many launches": [() => simulate(withKernel({ blocks: 2 ** 53 - 1, count: 2 ** 53 - 1 })), /1000000000/],
  "a deep scenario": [() => plan(scenario({ kernels: nested(1e5) })), /not a list/],
  "a deep expression": [() => calc(`${"(".repeat(1e5)}1`), /limit is 100/],
  "a circular device": [() => plan(scenario({}, { device: circular() })), /device.title/],
  ...Object.fromEntries(
    [Number.NaN, -1, 1e300, Number.POSITIVE_INFINITY].flatMap((number) =>
      Object.entries({
        units: () => plan(scenario({ units: number })),
        share: () => plan(scenario({ share: number })),
        memory: () => plan(scenario({ memory: number })),
        seed: () => simulate({ ...withKernel(), seed: number }),
        blockUs: () => simulate(withKernel({ blockUs: number })),
        count: () => simulate(withKernel({ count: number })),
        "a bit": () => Mask.fromIndexes([number]),
        "blocks to split": () => ascend.splitBlocks(number, { aiCores: 8, vectorCores: 7 }),
        "a timeout": () => ascend.packAttrs({ timeoutUs: number }),
      }).map(([name, call]) => [`${number} as ${name}`, [call, String(number)]]),
    ),
  ),
};

if (process.argv[2] === "run") {
  const refusals = {};
  for (const [name, [call]] of Object.entries(CALLS)) {
    try {
      await call();
    } catch (cause) {
      refusals[name] = `${cause.name}: ${cause.message}`;
    }
  }
  const next = plan(scenario({ share: "25%" })).tenants[0].effectiveUnits;
  console.log(JSON.stringify({ refusals, next, peakMib: process.resourceUsage().maxRSS / 1024 }));
}
