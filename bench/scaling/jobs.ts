import {
  explain,
  findDevice,
  importDevices,
  importProfile,
  Mask,
  plan,
  type Scenario,
  saveDevices,
  simulate,
} from "coremask";
import { readScenarioText } from "../../src/input/scenario/read.ts";
import { seededRandom } from "../measure.ts";
import { randomShares, sharingTenants } from "../workloads.ts";

export interface Job {
  readonly name: string;
  /** The smaller of the two that are run. */
  readonly size: number;
  /** Whether it records nothing, so that its memory should not grow. */
  readonly isFlat?: boolean;
  /** Makes the input, and returns the work that is timed. */
  prepare(size: number): () => unknown;
}

const SIMULATED = ["h100", "mi300x", "ascend-910b2", "adreno-740"];
const TENANTS_PER_GPU = 4;

const times = <Item>(length: number, make: (index: number) => Item): Item[] =>
  Array.from({ length }, (_, index) => make(index));

const simulating = (scenario: Scenario) => () => simulate(scenario, { kernels: false });

function planning(device: string, gpus: number, shares: readonly (number | string)[]) {
  const tenants = shares.map((share, index) => ({ name: `t${index}`, share }));
  return () => {
    if (plan({ device, gpus, tenants }).tenants.length !== tenants.length)
      throw new Error("There is no plan.");
  };
}

/** A trace that is made as it is read. One event in `kernelEvery` is a kernel, and the others are the host's. */
function* trace(events: number, kernelEvery: number): Generator<Uint8Array> {
  const random = seededRandom(1);
  const event = (index: number): string =>
    `{"ph":"X","cat":"${index % kernelEvery === 0 ? "kernel" : "cpu_op"}","name":"op${index % 50}","ts":${20 * index},` +
    `"dur":${5 + Math.floor(10 * random())},"args":{"device":0,"stream":7,"grid":[64,1,1],"block":[128,1,1]}},\n`;
  yield Buffer.from('{"traceEvents":[');
  for (let first = 0; first < events; first += 500)
    yield Buffer.from(times(500, (at) => event(first + at)).join(""));
  yield Buffer.from("{}]}");
}

const rocminfoAgent = (index: number): string => `*******
Agent ${index + 1}
*******
  Name:                    gfx942
  Uuid:                    GPU-${index.toString(16).padStart(16, "a")}
  Marketing Name:          AMD Instinct MI300X
  Device Type:             GPU
  Chip ID:                 29857(0x74a1)
  Compute Unit:            304
  SIMDs per CU:            4
  Shader Engines:          32
  Shader Arrs. per Eng.:   1
  Wavefront Size:          64(0x40)
  Max Waves Per CU:        32(0x20)
`;

const blockJobs = SIMULATED.map<Job>((device) => ({
  name: `simulate ${device}: blocks`,
  size: 200_000,
  isFlat: true,
  prepare: (blocks) => simulating({ device, tenants: sharingTenants(4, blocks) }),
}));

// On Ascend the time grows with the square of the tenants, and a thousand would take minutes.
const tenantJobs = SIMULATED.flatMap<Job>((device) =>
  (device.startsWith("ascend") ? [4] : [4, 100]).map((size) => ({
    name: `simulate ${device}: tenants that share it, 2,000 blocks each`,
    size,
    prepare: (tenants) => simulating({ device, tenants: sharingTenants(tenants, 2000 * tenants) }),
  })),
);

const planJobs = ["mi300x", "h100"].flatMap<Job>((device) =>
  [0.8, 1].map((load) => ({
    name: `plan ${device}: GPUs, each ${100 * load} % full with four random shares`,
    size: 25,
    prepare: (gpus) => planning(device, gpus, randomShares(gpus, TENANTS_PER_GPU, load)),
  })),
);

export const jobs: readonly Job[] = [
  ...blockJobs,
  {
    name: "simulate h100: launches of one block",
    size: 20_000,
    isFlat: true,
    prepare: (count) =>
      simulating({
        device: "h100",
        tenants: [{ name: "a", kernels: [{ blocks: 1, threads: 64, blockUs: 5, count }] }],
      }),
  },
  ...tenantJobs,
  {
    name: "simulate radeon-vii: tenants with a CU each",
    size: 6,
    prepare(length) {
      const tenants = sharingTenants(length, 4000 * length).map((tenant, cu) => ({
        ...tenant,
        mask: `${cu}-${cu}`,
      }));
      return simulating({ device: "radeon-vii", tenants });
    },
  },
  {
    name: "simulate mi300x: GPUs, each with a tenant",
    size: 25,
    prepare: (gpus) => simulating({ device: "mi300x", gpus, tenants: sharingTenants(gpus, 4000 * gpus) }),
  },
  ...planJobs,
  {
    name: "plan mi300x: GPUs, each with four equal shares",
    size: 25,
    prepare: (gpus) =>
      planning(
        "mi300x",
        gpus,
        times(gpus * TENANTS_PER_GPU, () => "25%"),
      ),
  },
  {
    name: "plan mi300x: GPUs, each with a share and two that take the rest",
    size: 25,
    prepare: (gpus) =>
      planning(
        "mi300x",
        gpus,
        times(gpus * 3, (index) => (index % 3 ? "rest" : "30%")),
      ),
  },
  {
    name: "plan rx7900xtx: GPUs, each asked for twice its CUs",
    size: 25,
    prepare(gpus) {
      const shares = randomShares(gpus, TENANTS_PER_GPU, 2);
      const tenants = shares.map((share, index) => ({ name: `t${index}`, units: Math.ceil(96 * share) }));
      return () => plan({ device: "rx7900xtx", gpus, tenants });
    },
  },
  {
    name: "plan mi300x: tenants on 256 GPUs",
    size: 100,
    prepare: (tenants) =>
      planning("mi300x", 256, randomShares(tenants / TENANTS_PER_GPU, TENANTS_PER_GPU, 0.8)),
  },
  {
    name: "explain: GPUs, each with a mask",
    size: 25,
    prepare(gpus) {
      const settings = { HSA_CU_MASK: times(gpus, (gpu) => `${gpu}:0-${15 + gpu}`).join(";") };
      return () => explain({ device: "mi300x", gpus, settings });
    },
  },
  {
    name: "explain: lines of a script",
    size: 300,
    prepare(lines) {
      const settings = times(lines, (line) =>
        line % 10 ? `export NAME_${line}=value` : `HSA_CU_MASK=0:0-${line % 300} ./serve`,
      ).join("\n");
      return () => explain({ device: "mi300x", settings });
    },
  },
  {
    name: "Mask.parse: ranges",
    size: 1300,
    prepare(ranges) {
      const text = times(ranges, (index) => `${index % 4000}-${(index % 4000) + 7}`).join();
      return () => Mask.parse(text);
    },
  },
  {
    name: "scenario file, read and planned: kernels",
    size: 1000,
    prepare(kernels) {
      const lines = times(
        kernels,
        (index) => `      - { blocks: ${1 + index}, threads: 256, blockUs: 50 }\n`,
      );
      const text = `device: h100\ntenants:\n  - name: a\n    kernels:\n${lines.join("")}`;
      return () => plan(readScenarioText(text).scenario);
    },
  },
  {
    name: "rocminfo: GPUs",
    size: 25,
    prepare(gpus) {
      const text = `HSA Agents\n${times(gpus, rocminfoAgent).join("")}*** Done ***\n`;
      return () => importDevices(text);
    },
  },
  {
    name: "saved device file: GPUs",
    size: 25,
    prepare(gpus) {
      const text = saveDevices(times(gpus, () => findDevice("mi300x")));
      return () => importDevices(text);
    },
  },
  {
    name: "profiler trace: kernels",
    size: 5000,
    prepare(kernels) {
      const chunks = [...trace(kernels, 1)];
      return () => importProfile(chunks, { device: "h100" });
    },
  },
  {
    name: "profiler trace: host events beside 100 kernels",
    size: 100_000,
    isFlat: true,
    prepare: (events) => () => importProfile(trace(events, events / 100), { device: "h100" }),
  },
];
