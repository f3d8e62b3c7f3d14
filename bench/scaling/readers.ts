// Every kind of text that coremask reads, growing tenfold.
import {
  explain,
  findDevice,
  InputError,
  importDevices,
  importProfile,
  Mask,
  plan,
  saveDevices,
} from "coremask";
import { readScenarioText } from "../../src/input/scenario/read.ts";
import { DEVICE_QUERY, tableRow } from "../../test/cuda/listings.ts";
import { gpuAgent, kfdGpu, rocminfo } from "../../test/device/listings.ts";
import { seededRandom } from "../measure.ts";
import { times } from "../workloads.ts";
import type { Job } from "./jobs.ts";

const repeated = (count: number, piece: (index: number) => string): string => times(count, piece).join("");

const reading =
  (read: (text: string) => unknown, size: number) =>
  ([what, write]: readonly [string, (size: number) => string]): Job => ({
    name: `read ${what}`,
    size,
    prepare(size) {
      const text = write(size);
      return () => read(text);
    },
  });

const kernel = (index: number) => ({
  name: `k${index % 50}`,
  blocks: 1 + index,
  threads: 256,
  blockUs: 5.5,
  atUs: index,
});
const scenario = (kernels: number) => ({
  device: "h100",
  tenants: [{ name: "a", kernels: times(kernels, kernel) }],
});
const readAndPlan = (text: string) => plan(readScenarioText(text).scenario);

const scenarioJobs = [
  reading(
    readAndPlan,
    9000,
  )(["and plan a scenario in JSON: kernels", (kernels) => JSON.stringify(scenario(kernels))]),
  reading(
    readAndPlan,
    1000,
  )([
    "and plan a scenario in YAML: kernels",
    (kernels) =>
      `device: h100\ntenants:\n  - name: a\n    kernels:\n${repeated(kernels, (at) => `      - ${JSON.stringify(kernel(at))}\n`)}`,
  ]),
].map((job) => ({ ...job, isLarge: true }));

const mask = (index: number): string => `0:0-${index % 300}`;

/** By the file's name. One entry in ten sets a mask. */
const SETTINGS: Record<string, (entries: number) => string> = {
  "job.sh": (lines) =>
    repeated(lines, (at) => (at % 10 ? `export NAME_${at}=value\n` : `HSA_CU_MASK=${mask(at)} ./serve\n`)),
  "job.env": (lines) =>
    repeated(lines, (at) => (at % 10 ? `NAME_${at}=value\n` : `HSA_CU_MASK=${mask(at)}\n`)),
  Dockerfile: (lines) =>
    `FROM rocm/pytorch\n${repeated(lines, (at) => (at % 10 ? `ENV NAME_${at}=value\n` : `RUN HSA_CU_MASK=${mask(at)} ./serve\n`))}`,
  "job.service": (lines) =>
    `[Service]\n${repeated(lines, (at) => `Environment=${at % 10 ? `NAME_${at}=value` : `HSA_CU_MASK=${mask(at)}`}\n`)}ExecStart=/bin/serve\n`,
  "compose.yaml": (lines) =>
    `services:\n${repeated(lines, (at) => (at % 10 ? `      NAME_${at}: value\n` : `  s${at}:\n    image: serve\n    environment:\n      HSA_CU_MASK: "${mask(at)}"\n`))}`,
  "pods.yaml": (lines) =>
    repeated(lines, (at) =>
      at % 10
        ? `        - { name: NAME_${at}, value: a }\n`
        : `---\napiVersion: v1\nkind: Pod\nspec:\n  containers:\n    - name: s${at}\n      env:\n        - { name: HSA_CU_MASK, value: "${mask(at)}" }\n`,
    ),
};

const settingsJobs = Object.entries(SETTINGS).map(([file, write]) =>
  reading(
    (settings) => explain({ device: "mi300x", settings, file }),
    500,
  )([`and explain ${file}: lines`, write]),
);

/** Each could make a parser look ahead to the end of the text, again and again. */
// biome-ignore format: a table.
const AWKWARD = [
  "A=1 ", "A='", 'A="\\', "A=“", "$(", "{{", "`", " ", "\n", "\\\n", "a: ", "- ", ";1", "A=1;", "set A=1&", "$env:A='",
  "$env:A=1;", "a@", "HSA_CU_MASK ", "'A=1'", "name: A ", "-e ", "(;", "env: ", "value: a ", "--export=A=1,", "HSA_CU_MASK=1 ./a\n",
];

function explainOrRefuse(text: string): void {
  for (const settings of [text, `B=${text}x`]) {
    try {
      explain({ device: "mi300x", settings });
    } catch (cause) {
      if (!(cause instanceof InputError)) throw cause;
    }
  }
}

const awkwardJobs = AWKWARD.map((piece) =>
  reading(
    explainOrRefuse,
    1000,
  )([`and explain \`\` ${JSON.stringify(piece)} \`\`: repeats`, (repeats) => piece.repeat(repeats)]),
);

const uuid = (index: number): string =>
  `GPU-${index.toString(16).padStart(8, "0")}-0000-4000-8000-000000000000`;

const DEVICE_FILES: Record<string, (gpus: number) => string> = {
  rocminfo: (gpus) =>
    rocminfo(...times(gpus, (at) => gpuAgent({ Uuid: `GPU-${at.toString(16).padStart(16, "a")}` }))),
  "KFD's properties": (gpus) => repeated(gpus, (at) => kfdGpu({ unique_id: at + 1 })),
  "nvidia-smi": (gpus) =>
    `| NVIDIA-SMI 580.65.06 |\n| GPU  Name  Persistence-M| Bus-Id  Disp.A |${repeated(gpus, (at) => tableRow(at % 9, "NVIDIA H100 80GB HBM3", 81559).replace(/\d/, String(at)))}`,
  "nvidia-smi -L": (gpus) => repeated(gpus, (at) => `GPU ${at}: NVIDIA H100 80GB HBM3 (UUID: ${uuid(at)})\n`),
  deviceQuery: (gpus) => repeated(gpus, (at) => DEVICE_QUERY.replace("Device 0", `Device ${at}`)),
  clinfo: (gpus) =>
    `#PLATFORMS  1\n[QCOM/*]  CL_PLATFORM_NAME  QUALCOMM\n${repeated(gpus, (at) =>
      [
        "NAME  FD630",
        "VERSION  OpenCL 1.2",
        "TYPE  CL_DEVICE_TYPE_GPU",
        "MAX_COMPUTE_UNITS  2",
        "EXTENSIONS  cl_qcom_perf_hint",
      ]
        .map((line) => `[QCOM/${at}]  CL_DEVICE_${line}\n`)
        .join(""),
    )}`,
  "saved devices": (gpus) => saveDevices(times(gpus, () => findDevice("mi300x"))),
};

function importAll(text: string): void {
  if (importDevices(text).devices.length < 25) throw new Error("Devices are missing.");
}

const deviceJobs = Object.entries(DEVICE_FILES).map(([name, write]) =>
  reading(importAll, 25)([`${name}: GPUs`, write]),
);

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

const importing = (text: string) => importProfile([Buffer.from(text)], { device: "h100" });

const traceJobs: Job[] = [
  ...Object.entries<(kernels: number) => string>({
    "a trace of PyTorch: kernels": (kernels) => Buffer.concat([...trace(kernels, 1)]).toString(),
    "a trace of Nsight Systems: kernels": (kernels) =>
      `Start (ns),Duration (ns),GrdX,GrdY,GrdZ,BlkX,BlkY,BlkZ,Strm,Name\n${repeated(kernels, (at) => `${20_000 * at},9000,64,1,1,128,1,1,7,op${at % 50}\n`)}`,
    "a trace of rocprofv3: kernels": (kernels) =>
      `Queue_Id,Kernel_Name,Start_Timestamp,End_Timestamp\n${repeated(kernels, (at) => `1,op${at % 50},${20_000 * at},${20_000 * at + 9000}\n`)}`,
  }).map(reading(importing, 5000)),
  {
    name: "read a trace of PyTorch: host events beside 100 kernels",
    size: 100_000,
    isFlat: true,
    prepare: (events) => () => importProfile(trace(events, events / 100), { device: "h100" }),
  },
];

export const readerJobs: readonly Job[] = [
  {
    name: "explain: GPUs, each with a mask",
    size: 25,
    prepare(gpus) {
      const settings = { HSA_CU_MASK: times(gpus, (gpu) => `${gpu}:0-${15 + gpu}`).join(";") };
      return () => explain({ device: "mi300x", gpus, settings });
    },
  },
  reading(
    Mask.parse,
    1300,
  )(["a mask: ranges", (ranges) => times(ranges, (at) => `${at % 4000}-${(at % 4000) + 7}`).join()]),
  ...scenarioJobs,
  ...settingsJobs,
  ...awkwardJobs,
  ...deviceJobs,
  ...traceJobs,
];
