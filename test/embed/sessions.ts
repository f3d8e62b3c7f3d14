// Valid runs of calls, which between them reach every export. The fuzzer damages them.
import { AskKind } from "../../assembly/abi/plan.ts";
import { bytesOf } from "./host.ts";
import {
  entryOf,
  floatWords,
  planCalls,
  planInput,
  simulationCalls,
  simulationRecords,
  sizedInput,
} from "./inputs.ts";

const withWords = (job, words, ...args) => [{ job, args, input: bytesOf(words) }];
const withText = (job, text, ...args) => [{ job, args: [text.length, ...args], input: Buffer.from(text) }];
const withArgs = (job, ...args) => [{ job, args }];
const onBatch = (job, args, pointers) => [
  { job, args, pointers, input: bytesOf(Array.from({ length: 160 }, (_, at) => at * 0x1010101)) },
];

const MASK = [2, 0xffff, 0x0f0f];
const MI300X = [304, 8, 4, 1, 0, 0];
const RDNA = [60, 1, 4, 2, 1, 0];
const COUNTED = [22, 2, 2, 2, 0, 1, 3, 3, 3, 2, 3, 3, 2, 3];
const UUIDS = ["GPU-0123456789abcdef", "GPU-XX", "?"].map((uuid) => uuid.padEnd(20, "\0")).join("");
const CUDA_UUIDS = "01234567-89ab-cdef-0123-456789abcdef".padEnd(72, "\0");
const CUDA_LIST = "GPU-0123,GPU-9,1";

const ASKS = [
  { kind: AskKind.Share, amount: 0.25 },
  { kind: AskKind.Units, amount: 8 },
  { kind: AskKind.Rest },
];
const SPREAD_ASKS = [
  { kind: AskKind.Share, amount: 0.4, span: 2, memory: 4e8 },
  { kind: AskKind.Units, amount: 6, pin: 1 },
  { kind: AskKind.Whole, memory: 5e8 },
  { kind: AskKind.Share, amount: 0.7 },
  { kind: AskKind.Rest },
];
const plan = (name, ...rest) => planCalls(planInput(entryOf(name).plan.model, ...rest));

function simulation(name, words, kernelWords = []) {
  const kernels = [
    { blocks: 3, blockUs: 30, count: 2, everyUs: 2000, poisson: true, blockJitter: 0.1, jitterUs: 5 },
    { blocks: 9, threads: 1024, blockUs: 3000, count: 2, pauseUs: 7 },
  ].map((kernel, at) => ({ ...kernel, words: kernelWords[at] }));
  const streams = [
    { seed: 5, priority: 1, deadlineUs: 100, kernels },
    { words, kernels },
  ];
  return simulationRecords(entryOf(name).simulate, streams, 3);
}

export const workloads = {
  "simulate AMD": simulation("mi210", [1, 1, 0xff]),
  "simulate two NVIDIA processes": simulation("l4", [1, 1, 0xff]),
  "simulate an Ascend deadlock": simulation(
    "ascend-310p3",
    [4, 3, 0],
    [
      [0, 2, 0, 1, 0, ...floatWords(Number.POSITIVE_INFINITY)],
      [0, 9, 0, 0, 1, ...floatWords(500)],
    ],
  ),
  "simulate an Adreno": simulation("adreno-740", [0, 1, ...floatWords(40), 1, 0]),
};

export const publicSessions = {
  "parse ranges": withText("maskParse", "0-15, 32-47,4095"),
  "parse hex": withText("maskParse", "0xffff0000ffff"),
  "print hex": withWords("maskToHex", MASK),
  "print ranges": withWords("maskToRanges", MASK),
  "list bits": withWords("maskToIndexes", MASK),
  ...Object.fromEntries(
    ["and", "or", "xor", "difference"].map((name, operation) => [
      name,
      withWords("maskCombine", [...MASK, 1, 0xff00ff], operation),
    ]),
  ),
  "HSA_CU_MASK with findings": withText("amdReadHsaCuMask", "0,2-3:0-15,3 2;1:0xff00;4:+1-;5:1,1", 8, 304),
  ROC_GLOBAL_CU_MASK: withText("amdReadGlobalCuMask", "0xff00ff00ff", 80, 1),
  "ROC_GLOBAL_CU_MASK with findings": withText("amdReadGlobalCuMask", "1:0xff", 104, 0),
  "layout on eight dies": withWords("amdLayout", [...MI300X, 1, 1, 0xf]),
  "layout of WGPs": withWords("amdLayout", [...RDNA, 1, ...MASK]),
  "layout with exact counts": withWords("amdLayout", [...COUNTED, 0]),
  "Ascend attributes": withWords("ascendPackAttrs", [2, 1, 1, 0, 8, 5, 1, 0, 1, 7, 60, 0], 3, 3),
  "Ascend config": withArgs("ascendPackConfig", 0x1000, 0x7f, 2),
  "engine split": withArgs("ascendSplitBlocks", 100, 8, 7),
  "OpenCL context": withWords("openclPack", [1, 0x40c2, 0, 0x40c5, 0], 0, 8),
  "OpenCL queue": withWords("openclPack", [1, 0x1096, 0, 1, 0], 1, 4),
  "OpenCL partition": withWords("openclPack", [2, 0x4052, 0, 0, 0, 0x4052, 0, 3, 0], 2, 4),
  "plan an MI300X": plan("mi300x", ASKS),
  "plan an H100": plan("h100", ASKS),
  "plan three Radeons": plan("rx7900xtx", SPREAD_ASKS, 3),
  "plan around a taken mask": planCalls(planInput([1, ...COUNTED, 1, 3], SPREAD_ASKS, 3)),
  "plan with no room": plan("ascend-310p3", ASKS),
  ...Object.fromEntries(
    Object.entries(workloads).flatMap(([name, records]) => [
      [name, simulationCalls(bytesOf(records.flat()))],
      [`${name}, sized`, simulationCalls(sizedInput(records), "simulateBeginSized")],
    ]),
  ),
};

const CARD = [132, ...floatWords(4.8e6), 132, ...floatWords(3.3e6), ...floatWords(1, 0.3, 0.007), 1];
const TIMES = [2, 132, ...floatWords(90), 8, ...floatWords(700)];
const LAUNCHES = [
  ...[2, 132, 32, 3],
  ...[1, 5000, 8, 1, 0, ...floatWords(2, -1, 0, -1, 40, 70), 0],
  ...[0, 132, 1, 2, 1, ...floatWords(9, 1e6, 5, 3, 0, 0), 1, 0],
  ...[2, 1, 1, 1, 0, ...floatWords(4, -1, 9, -1, 4, 4), 1, 1],
];
const COST = floatWords(100, 125, 150, 200, 300, 500, 0.4, 0.5, 0.14, 0.25, 1, 10, 5);
const server = (process, arrivals, ...timesUs) => [
  ...[3, ...COST, 7, process, 1, 2, 1],
  ...[...floatWords(150, 1, 20, 2), 1, 1 << arrivals, 1, process, arrivals, ...floatWords(...timesUs)],
];
const SERVICE = [
  2,
  1,
  0,
  ...floatWords(1, 1, 60, 9),
  3,
  ...server(0, 2, 90),
  ...server(0, 3, 0, 5, 900),
  ...server(1, 0, 0),
];

/** AMD, groups, MPS percentages and joined groups, each with a part taken. */
const LEASE_MODELS = [
  [1, ...MI300X, 1, 0xffff],
  [2, 15, 8, 12, 1, 0xffff],
  [3, 132, 8, 1300],
  [4, 15, 8, 12, 1, 0xffff],
];

/** Nine servers, of which several are alike, and two that share no units. */
const services = [
  [9, ...Array.from({ length: 9 }, (_, at) => server(0, 2, 90 + at)).flat()],
  [2, ...server(0, 1, 90), ...server(0, 3, 0, 5, 900)],
].map((servers) => [1, 0, 0, ...floatWords(1, 1, 60, 9), ...servers]);

/** More streams than the core looks at one by one, read in parts. */
function crowd(name, wordsOf, kernelWords) {
  const kernels = [{ blocks: 30, threads: 1024, blockUs: 30, count: 3, words: kernelWords }];
  const streams = Array.from({ length: 9 }, (_, at) => ({ words: wordsOf(at), kernels }));
  return [
    ...withWords("_simulateOpen", simulationRecords(entryOf(name).simulate, streams, 0).flat()),
    ...withArgs("_simulateRead", 5),
    ...withArgs("_simulateRead", 100_000),
    ...withArgs("simulateStep", 5000),
    ...withArgs("simulateFinish"),
  ];
}

export const otherSessions = [
  crowd("mi210", (at) => [1, 1, 0xff << at]),
  crowd("l4", (at) => [at % 2, 1, 0xff << at]),
  crowd("l4", () => [0, 1, 0xffff]),
  crowd("ascend-310p3", () => [4, 3, 0], [0, 20, 0, 0, 0, ...floatWords(500)]),
  ...services.map((words) => [
    ...withWords("_requestsBegin", words),
    ...withArgs("_requestsStep", 500),
    ...withArgs("_requestsSummary", 1, 1),
  ]),
  ...LEASE_MODELS.flatMap((model) => ASKS.map((ask) => planCalls(planInput(model, [ask, ask], 2, [16])))),
  withWords("_stepCost", [16, ...floatWords(0.5), 1, ...CARD, ...TIMES, ...LAUNCHES], 3),
  [
    ...withWords("_stepCost", [16, ...floatWords(1), 0, ...CARD, ...TIMES, ...LAUNCHES], 2),
    ...Array(12).fill({ job: "_stepResume" }),
  ],
  withWords("_stepCost", [48, ...floatWords(0), 0, ...CARD, ...TIMES, 1, 132, 0], 1),
  [
    ...withWords("_requestsBegin", SERVICE),
    ...withArgs("_requestsStep", 5),
    ...withArgs("_requestsProgress", 1),
    ...withArgs("_requestsStep", 500),
    ...withArgs("_requestsSummary", 2, 1),
  ],
  // One damaged argument can make this address null. Few do, so it comes several times.
  ...Array(6).fill(withArgs("ascendPackConfig", 1, 0, 2)),
  withWords("_amdBitMap", RDNA),
  withWords("_amdFastestSubset", [...MI300X, ...MASK]),
  withWords("_amdFastestSubset", [...RDNA, ...MASK]),
  withWords("_amdFastestSubset", [...COUNTED, ...MASK]),
  withText("_amdReadRocrDevices", `${UUIDS}GPU-0123,1,GPU-ff`, 3),
  withText("_amdReadHipDevices", `${UUIDS}1,GPU-0123456789abcdef,2`, 3, 1),
  withWords("_ascendUnpackAttrs", [1, 1, 0, 0, 0, 8, 5, 0, 0, 0], 2),
  withWords("_ascendUnpackConfig", [16, 0, 2, 0]),
  withArgs("_ascendVectorLimit", 2, 4, 8, 7),
  withText("_ascendReadDevices", "0,2,3", 8),
  withArgs("_blocksThatFit", 256, 4096, 0, 2048, 32, 32, 233_472, 1024, 128),
  withArgs("_cudaPercentageFor", 132, 16),
  withText("_cudaReadPercentage", " 1.25e1", 132, 8),
  withText("_cudaReadPercentage", "0x1.8p3", 132, 8),
  withWords("_cudaCoverMask", [15, 8, 12, ...MASK]),
  withWords("_cudaSplitByCount", [132, 8, 8, 15, 16, 0]),
  [
    {
      job: "_cudaReadVisibleDevices",
      args: [CUDA_LIST.length, 2],
      input: Buffer.from(CUDA_UUIDS + CUDA_LIST),
    },
  ],
  withWords("_openclUnpack", [0x40c2, 0, 0x40c5, 0, 0, 0], 0, 8, 24),
  withWords("_openclUnpack", [0x4052, 1, 2, -1, 0], 2, 4, 20),
  onBatch("_batchCounts", [0, 3, 2, 592], [0, 3]),
  onBatch("_batchOverlaps", [0, 3, 3, 592, 616], [0, 3, 4]),
  onBatch("_batchCountShared", [0, 3, 2, 576, 592], [0, 3, 4]),
  onBatch("_batchCombine", [1, 0, 2, 2, 256, 384], [1, 4, 5]),
];
