// Calls whose answers must be the same text in every runtime. `api` is the library, or a worker's twin of it.

const VARIABLE_TEXTS = [
  "0:0-15,32-47",
  "0:0-3;0:4-7",
  "0,,1:1",
  "1:0x337F",
  "0:0-14",
  " 0 : 4294967297",
  "0:é😀",
  "",
];
const DEVICES = [
  "radeon-vii",
  "mi210",
  "mi300x",
  "rx7900xtx",
  "h100",
  "ascend-310p3",
  "ascend-910b2",
  "adreno-740",
];

const random = { arrivals: "poisson", jitterUs: 7, blockJitter: 0.3 };
const workload = (device, ask) => ({
  device,
  seed: 11,
  tenants: [
    {
      name: "chat",
      ...ask,
      kernels: [{ blocks: 7, threads: 256, blockUs: 50.1, everyUs: 333.3, count: 40, ...random }],
    },
    { name: "bätch", share: "rest", kernels: [{ blocks: 300, threads: 512, blockUs: 210, count: 6 }] },
  ],
});

const CALLS = [
  ...VARIABLE_TEXTS.flatMap((text) => [
    ["amd.readHsaCuMask", text, { gpus: 2, cus: 304 }],
    ["amd.readGlobalCuMask", text, { cus: 80, wgp: true }],
    ["explain", { device: "mi300x", gpus: 2, settings: { HSA_CU_MASK: text } }],
  ]),
  ["explain", { device: "h100", settings: { CUDA_MPS_ACTIVE_THREAD_PERCENTAGE: "0x1.8p3" } }],
  ["ascend.packAttrs", { schemMode: 1, timeoutUs: 2n ** 63n + 5n }],
  ["ascend.packAttrs", { schemMode: 2 }],
  ["ascend.splitBlocks", 100, { aiCores: 8, vectorCores: 7 }],
  ...[4, 8].map((pointerBytes) => ["opencl.packContextProperties", { perfHint: "low" }, { pointerBytes }]),
  ...DEVICES.flatMap((device) => [
    [
      "plan",
      { device, gpus: 2, tenants: ["1/3", "45%", "0.6", "rest"].map((share) => ({ name: share, share })) },
    ],
    ["simulate", workload(device, { share: "25%" }), { timeline: true }],
  ]),
  ["plan", workload("mi300x", { targetP99Us: 200 })],
  ["plan", { device: "mi30x", tenants: [] }],
  ["compare", workload("h100", { units: 16 })],
  ["sweep", workload("ascend-310p3", {}), "chat"],
  ["allocateSlices", { device: "mi300x", gpus: 8, share: "10%", span: 2 }],
];

function plain(_, value) {
  if (typeof value === "bigint") return `${value}n`;
  if (value instanceof Map || ArrayBuffer.isView(value)) return [value.constructor.name, ...value];
  return value;
}

/** One line of JSON for each call: its result, or its error. */
export async function runCorpus(api) {
  const lines = [];
  for (const [path, ...args] of CALLS) {
    const call = path.split(".").reduce((owner, name) => owner[name], api);
    try {
      lines.push(JSON.stringify({ path, result: await call(...args) }, plain));
    } catch ({ name, code, message, diagnostics }) {
      lines.push(JSON.stringify({ path, error: { name, code, message, diagnostics } }));
    }
  }
  return lines.join("\n");
}

export async function runCorpusIn(worker) {
  try {
    return await runCorpus(worker);
  } finally {
    await worker.close();
  }
}
