import { expect, test } from "vitest";
import { findDevice, simulate } from "../../src/index.ts";
import { shortName } from "../../src/input/profile/recording.ts";
import { call, finding, H100, importEvents, kernel } from "./support.ts";

const MI300X = {
  id: 0,
  name: "AMD Instinct MI300X",
  computeMajor: 9,
  computeMinor: 4,
  warpSize: 64,
  numSms: 304,
};

test.each([
  ["threads", { block: [32, 32, 1] }, 2, undefined],
  ["whole warps", { block: [65, 1, 1] }, 21, undefined],
  ["the most blocks", { block: [32, 1, 1] }, 32, undefined],
  ["shared memory and the system's 1 KiB", { "shared memory": 58368 }, 3, undefined],
  ["registers", { "registers per thread": 34 }, 12, 12],
  ["registers in each quarter", { block: [64, 1, 1], "registers per thread": 112 }, 8, 8],
  ["threads and registers alike", { "registers per thread": 32 }, 16, undefined],
])("a wave on an H100 is limited by %s", async (_, args, fit, blocksPerUnit) => {
  const { tenant } = await importEvents([
    kernel("full", 10, 60, { ...args, grid: [fit, 132, 1] }),
    kernel("one more", 80, 60, { ...args, grid: [fit * 132 + 1, 1, 1] }),
  ]);
  expect(tenant.kernels.map((found) => [found.blockUs, found.blocksPerUnit])).toEqual([
    [60, blocksPerUnit],
    [30, blocksPerUnit],
  ]);
});

test("ROCm's figures come from the launch call, where an extended launch counts threads", async () => {
  const bare = { grid: undefined, block: undefined };
  const { tenant, device } = await importEvents(
    [
      call("hipLaunchKernel", 5, {
        correlation: 1,
        grid: [609, 1, 1],
        block: [64, 1, 1],
        "shared memory": 32768,
      }),
      call("hipExtModuleLaunchKernel", 8, { correlation: 2, grid: [1024, 3, 1], block: [256, 1, 1] }),
      kernel("a", 10, 60, { ...bare, correlation: 1 }),
      kernel("b", 80, 60, { correlation: 2, grid: [1024, 3, 1], block: [256, 1, 1] }),
    ],
    {},
    [MI300X],
  );
  expect([device, tenant.kernels]).toEqual([
    "mi300x",
    [
      { name: "a", blocks: 609, threads: 64, sharedBytes: 32768, blockUs: 30, tracedUs: [60] },
      { name: "b", blocks: 12, threads: 256, blockUs: 60, tracedUs: [60], atUs: 3 },
    ],
  ]);
});

test.each([
  [{ ...H100, name: "NVIDIA H200" }, "h200", undefined],
  [{ ...H100, name: "NVIDIA H800" }, "h800", undefined],
  [{ ...H100, name: "NVIDIA Next" }, "h100", "similar-gpu"],
  [
    { ...H100, name: "NVIDIA H100 80GB HBM3 MIG 1g.10gb", numSms: 16 },
    expect.objectContaining({ units: 16 }),
    "unknown-gpu",
  ],
  [{ ...MI300X, numSms: 38, totalGlobalMem: 24 * 2 ** 30 }, "mi300x-cpx", "similar-gpu"],
  [
    { name: "Radeon RX 7900 XTX", computeMajor: 11, computeMinor: 0, warpSize: 32, numSms: 48 },
    "rx7900xtx",
    undefined,
  ],
])("$name with $numSms processors is matched by name and figures", async (properties, name, code) => {
  const { device, diagnostics } = await importEvents([kernel("a", 1, 1)], {}, [properties]);
  expect([device, diagnostics.find((found) => found.code.endsWith("-gpu"))?.code]).toEqual([name, code]);
});

test("a GPU outside the catalogue is counted by its own figures", async () => {
  const turing = {
    name: "Quadro RTX 5000",
    computeMajor: 7,
    computeMinor: 5,
    numSms: 48,
    maxThreadsPerMultiprocessor: 1024,
  };
  const { tenant } = await importEvents([kernel("a", 1, 90, { grid: [1537], block: [32] })], {}, [turing]);
  expect(tenant.kernels[0].blockUs).toBe(30);
});

test("older traces have capital categories, ids as text and whole microseconds", async () => {
  const old = { ...kernel("a", 1623142623636500, 0), cat: "Kernel", pid: 0, tid: "stream 9" };
  const result = await importEvents([
    { ...old, args: { grid: [2, 1, 1], block: [32, 1, 1], correlation: 4 } },
    { ...call("cudaLaunchKernel", 1623142623636400, { correlation: 4 }), cat: "Runtime" },
    kernel("b", 1623142623636600, 5, { stream: 9 }),
  ]);
  expect(result.tenant.kernels.map(({ blockUs, atUs = 0 }) => [blockUs, atUs])).toEqual([
    [0.001, 0],
    [5, 100],
  ]);
});

test("submissions follow launch calls, but never against the order of running", async () => {
  const result = await importEvents([
    call("cudaGraphLaunch", 100, { correlation: 1 }),
    call("cuGraphLaunch", 101, { correlation: 1 }),
    call("cudaLaunchKernel", 90, { correlation: 2 }),
    call("cudaLaunchKernel", 500, { correlation: 3 }),
    ...[1, 1, 2, 3, 4].map((correlation, at) => kernel(`k${at}`, 110 + 10 * at, 5, { correlation })),
  ]);
  expect(result.tenant.kernels.map(({ atUs = 0 }) => atUs)).toEqual([0, 0, 0, 30, 40]);
});

test("ROCm's node numbers name no entry of its list, so the largest card is taken", async () => {
  const onNode = (devices) => importEvents([kernel("a", 1, 1, { device: 1 })], {}, devices);
  expect((await onNode([MI300X])).device).toBe("mi300x");
  const mixed = await onNode([MI300X, { id: 1, name: "AMD Radeon Graphics", warpSize: 32, numSms: 1 }]);
  expect([mixed.device, finding(mixed, "gpu-assumed")]).toEqual([
    "mi300x",
    expect.stringContaining("MI300X"),
  ]);
});

test.each([
  [{ name: "AMD Instinct Next", computeMajor: 9, computeMinor: 4, warpSize: 64, numSms: 160 }, 160],
  [{ name: "Radeon Next", computeMajor: 13, computeMinor: 0, warpSize: 32, numSms: 27 }, 54],
  [{ name: "Tesla P100", computeMajor: 6, computeMinor: 0, numSms: 56 }, 56],
  [{ name: "", computeMajor: 14, computeMinor: 0, numSms: 5 }, 4],
])("$name, which the catalogue lacks, can be simulated", async (properties, units) => {
  const { tenant, device } = await importEvents([kernel("a", 1, 100)], {}, [properties]);
  expect(simulate({ device, tenants: [tenant] }).tenants[0]).toMatchObject({
    units,
    p50Us: expect.closeTo(103, 0),
  });
});

test("every stream and GPU is taken, unless one is asked for", async () => {
  const events = [
    kernel("nccl", 1, 900, { stream: 20 }),
    kernel("a", 2, 5),
    kernel("b", 9, 5),
    kernel("far", 3, 5, { device: 1 }),
  ];
  const devices = [H100, { ...H100, id: 1, name: "NVIDIA H200" }];
  const taken = async (options) => {
    const { device, tenant } = await importEvents(events, options, devices);
    return [device, ...tenant.kernels.map(({ name }) => name)];
  };
  expect(await taken({})).toEqual([Array(2).fill(findDevice("h100")), "nccl", "a", "far", "b"]);
  expect(await taken({ stream: 20 })).toEqual(["h100", "nccl"]);
  expect(await taken({ gpu: 1 })).toEqual(["h200", "far"]);
  await expect(taken({ gpu: 1, stream: 20 })).rejects.toThrow("GPU 0 stream 7 (2 kernels, 10 us)");
  expect(finding(await importEvents(events, { gpu: 0, stream: 7 }), "other-streams")).toContain(
    "GPU 0 stream 20 (1 kernel, 900 us) and GPU 1 stream 7",
  );
});

test("a kernel stays behind those of other streams that had ended, and beside those that had not", async () => {
  const side = { stream: 20 };
  const events = [
    kernel("a", 100, 100),
    kernel("b", 201, 300, side),
    kernel("c", 202, 50),
    kernel("d", 502, 100),
  ];
  const { tenant, device } = await importEvents(events, { graph: true });
  expect(tenant.kernels.map(({ stream, after }) => [stream, after])).toEqual([
    [undefined, undefined],
    [1, [0]],
    [undefined, undefined],
    [undefined, [1]],
  ]);
  expect(simulate({ device, tenants: [tenant] }).tenants[0].p50Us).toBeCloseTo(503.7, 0);
});

test("copies, and kernels without a grid or room, keep their time", async () => {
  const copy = (name, ts, dur, cat) => ({ ...kernel(name, ts, dur, { bytes: 1e6 }), cat });
  const result = await importEvents(
    [
      copy("Memcpy HtoD (Pinned -> Device)", 10, 70, "gpu_memcpy"),
      kernel("gridless", 100, 40, { grid: undefined }),
      kernel("huge", 150, 30, { "shared memory": 300_000 }),
      kernel("early", 170, 20),
      kernel("lost", 0, 0),
      copy("Memcpy DtoD (Device -> Device)", 200, 5, "gpu_memcpy"),
      copy("Memset (Device)", 210, 4, "gpu_memset"),
    ],
    { graph: true },
  );
  expect(result.tenant.kernels.map(({ tracedUs: [us], kind, bytes }) => [us, kind, bytes])).toEqual([
    [70, "transfer", undefined],
    [40, undefined, undefined],
    [30, undefined, undefined],
    [10, undefined, undefined],
    [5, "copy", 2e6],
    [4, "copy", 1e6],
  ]);
  expect(result.tenant.traced.guessedGrids).toBe(true);
  expect(finding(result, "no-times")).toContain("1 kernel");
  const [{ kernels, copies }] = simulate({
    device: "h100",
    tenants: [{ ...result.tenant, units: 8 }],
  }).tenants;
  expect(kernels.map(({ kernel }) => kernel)).toEqual([1, 2, 3]);
  expect(copies[0].endUs - copies[0].startUs).toBeCloseTo(70);
});

test.each([
  [
    "aten::mm",
    [
      [8, 100],
      [100, 50],
    ],
    [],
    2 * (800 + 5000 + 400),
  ],
  ["aten::addmm", [[50], [8, 100], [100, 50]], [], 2 * (50 + 800 + 5000 + 400)],
  [
    "aten::add",
    [
      [8, 100],
      [8, 100],
    ],
    [],
    2 * 2400,
  ],
  [
    "aten::copy_",
    [
      [8, 100],
      [8, 100],
    ],
    [],
    2 * 1600,
  ],
  ["aten::embedding", [[1000, 64], [10]], [], 2 * 2 * 640],
  [
    "aten::cudnn_convolution",
    [
      [1, 4, 8, 8],
      [16, 4, 1, 1],
    ],
    ["", "", "[0, 0]", "[2, 2]"],
    2 * (256 + 64 + 256),
  ],
  ["aten::index", [[1000, 64], [10]], [], undefined],
  ["aten::add", [[1e6, 1e6]], [], undefined],
])("%s of %j gives its kernels their bytes", async (name, dims, concrete, bytes) => {
  const args = {
    "External id": 5,
    "Input Dims": dims,
    "Input type": dims.map(() => "c10::Half"),
    "Concrete Inputs": concrete,
  };
  const { tenant } = await importEvents([
    { cat: "cpu_op", name, ts: 1, dur: 5, args },
    kernel("a", 10, 3, { "External id": 5 }),
    kernel("b", 20, 1, { "External id": 5 }),
  ]);
  expect(tenant.kernels.map((found) => found.bytes)).toEqual(
    bytes ? [0.75 * bytes, 0.25 * bytes] : [undefined, undefined],
  );
});

test.each([
  ["void at::native::(anonymous namespace)::norm<float, false>(int, float*)", "norm"],
  ["void at::k<4, at::AUnaryFunctor<float, at::MulFunctor<float> > >(int)", "k<MulFunctor>"],
  [
    "void at::k<4, at::gpu_kernel_impl<at::direct_copy_kernel_cuda(T&)::{lambda()#3}> >(int)",
    "k<direct_copy_kernel_cuda>",
  ],
  [
    "void cutlass::Kernel2<cutlass_80_gemm_64x64>(cutlass_80_gemm_64x64::Params)",
    "Kernel2<cutlass_80_gemm_64x64>",
  ],
  ["std::enable_if<!(false), void>::type internal::gemv<int>(Params<int>)", "gemv"],
  ["ncclDevKernel_AllReduce(ncclDevComm*, unsigned long)", "ncclDevKernel_AllReduce"],
  ["triton_poi_fused_add_0", "triton_poi_fused_add_0"],
  ["my kernel (v2) <fast>", "my kernel (v2) <fast>"],
  ["😀".repeat(200), `${"😀".repeat(117)}...`],
])("the name %s is shortened", (name, short) => {
  expect(shortName(name)).toBe(short);
});
