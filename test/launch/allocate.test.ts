import fc from "fast-check";
import { expect, test } from "vitest";
import {
  allocateSlices,
  amd,
  catalogue,
  explain,
  findDevice,
  Mask,
  plan,
  readRank,
} from "../../src/index.ts";

const AMD = ["radeon-vii", "mi210", "mi300x", "mi300a", "rx6900xt", "rx7900xtx"];
const codes = ({ diagnostics }) => diagnostics.map(({ code }) => code);

/** Grants the requests in turn. */
function inTurn(host, requests, held = []) {
  return requests.map((request) => {
    const result = allocateSlices({ ...host, ...request, held });
    held = [...held, ...result.slices];
    return result;
  });
}

const overlapping = (slices) =>
  slices.filter((a, index) =>
    slices.slice(0, index).some((b) => a.gpu === b.gpu && Mask.parse(a.mask).overlaps(Mask.parse(b.mask))),
  );

test.each(["ascend-910b2", "mi210"])("a held mask that is wider than the %s leaves no room", (device) => {
  const held = [{ gpu: 0, mask: Mask.full(304).toHex(), units: 304, effectiveUnits: 304 }];
  const result = allocateSlices({ device, share: "rest", held });
  expect([result.slices, codes(result)]).toEqual([[], ["full"]]);
});

test("slices are disjoint, safe and worth what they say, however leases come and go", () => {
  const ask = fc.oneof(
    fc.record({ units: fc.integer({ min: 1, max: 60 }) }),
    fc.record({ share: fc.constantFrom("10%", "25%", "1/3", "50%", "rest") }),
  );
  const step = fc.record({ ask, span: fc.constantFrom(1, 1, 2), ends: fc.option(fc.nat(5)) });
  fc.assert(
    fc.property(fc.constantFrom(...AMD), fc.array(step, { minLength: 4, maxLength: 12 }), (device, steps) => {
      const leases = [];
      for (const { ask, span, ends } of steps) {
        if (ends !== null) leases.splice(ends, 1);
        const { slices, env } = allocateSlices({ device, gpus: 2, held: leases.flat(), span, ...ask });
        if (slices.length === 0) continue;
        leases.push(slices);
        expect([slices.length, overlapping(leases.flat())]).toEqual([span, []]);
        const seen = explain({ device, gpus: 2, settings: env });
        expect(seen.diagnostics.filter(({ severity }) => severity === "error")).toEqual([]);
        expect(
          seen.gpus.map((gpu) => [gpu.physicalIndex, gpu.mask, gpu.reachedUnits, gpu.effectiveUnits]),
        ).toEqual(slices.map((slice) => [slice.gpu, slice.mask, slice.units, slice.effectiveUnits]));
        for (const { effectiveUnits } of slices)
          expect(effectiveUnits).toBeGreaterThanOrEqual(ask.units ?? 1);
      }
    }),
    { numRuns: 60 },
  );
});

test.each([...AMD, "ascend-910b2"])(
  "equal shares fit one by one on %s, as well as if planned together",
  (device) => {
    for (const count of [2, 3, 4, 5, 6, 7, 8, 10]) {
      const share = `1/${count}`;
      const least = (slices) => Math.min(...slices.map((slice) => slice?.effectiveUnits ?? 0));
      const together = plan({
        device,
        tenants: Array.from({ length: count }, (_, index) => ({ name: `t${index}`, share })),
      });
      const granted = inTurn({ device }, Array(count).fill({ share })).map(({ slices }) => slices[0]);
      expect([count, least(granted)]).toEqual([count, least(together.tenants)]);
    }
  },
);

test.each([
  ["mi300x", [60, 40], [160, 96]],
  ["mi300x", [10, 50, 40], [24, 128, 96]],
  ["mi210", [65, 35], [65, 36]],
  ["radeon-vii", [10, 75, 15], [6, 44, 8]],
])("on %s, none of the shares %j takes another's part", (device, shares, worth) => {
  const results = inTurn(
    { device },
    shares.map((share) => ({ share: `${share}%` })),
  );
  expect(results.map(({ slices }) => slices[0]?.effectiveUnits)).toEqual(worth);
});

test.each(AMD)("on %s, any two shares that add up to 100 %% fit one by one", (device) => {
  for (let first = 5; first < 100; first += 5) {
    const [, second] = inTurn({ device }, [{ share: `${first}%` }, { share: `${100 - first}%` }]);
    expect([first, second.slices.length]).toEqual([first, 1]);
  }
});

test.each([
  [{ share: "25%" }, 216],
  [{ units: 32 }, 256],
  [{ units: 48 }, 224],
])("%o leaves a rest of %i", (ask, rest) => {
  expect(inTurn({ device: "mi300x" }, [ask, { share: "rest" }])[1].slices[0].effectiveUnits).toBe(rest);
});

test("a share is rounded down, and the loss is reported", () => {
  const result = allocateSlices({ device: "mi300x", share: "12.5%" });
  expect([result.slices[0].effectiveUnits, result.diagnostics[0].message]).toEqual([
    32,
    expect.stringContaining("36 effective"),
  ]);
});

test("GPUs are filled in turn, and a span is all or nothing", () => {
  const results = inTurn({ device: "mi300x", gpus: 2 }, [
    { share: 0.5 },
    { share: 0.25 },
    { share: 0.5, span: 2 },
    { share: 1 },
  ]);
  expect(results.map(({ slices }) => slices.map(({ gpu }) => gpu))).toEqual([[0], [0], [], [1]]);
});

test("a span takes GPUs of one model", () => {
  const device = ["mi210", "mi300x", "mi210"].map((name) => findDevice(name));
  expect(allocateSlices({ device, units: 8, span: 2 }).slices.map(({ gpu }) => gpu)).toEqual([0, 2]);
  expect(codes(allocateSlices({ device, units: 8, span: 3 }))).toEqual(["too-few-gpus"]);
});

test("a refusal tells full from fragmented from impossible, and names the holders", () => {
  const holding = (mask, effectiveUnits) => [
    { gpu: 0, mask: mask.toHex(), units: mask.count(), effectiveUnits, holder: "job 7" },
  ];
  const refusal = (units, held) => allocateSlices({ device: "radeon-vii", units, held }).diagnostics[0];
  expect(refusal(8, holding(Mask.full(56), 56))).toMatchObject({
    code: "full",
    message: expect.stringContaining("job 7 with 56 CUs"),
  });
  // Seven CUs of one engine leave 15, 15, 15 and 8, of which 45 can work evenly.
  const oneEngine = Mask.fromIndexes([0, 4, 8, 12, 16, 20, 24]);
  expect(refusal(48, holding(oneEngine, 7))).toMatchObject({
    code: "fragmented",
    message: expect.stringMatching(/53 CUs are free.*worth 45/),
  });
  expect(refusal(61, []).code).toBe("too-many-units");
});

test("the program sees only its slices, among the GPUs that it inherited, under either list", () => {
  const list = (most) =>
    fc.option(fc.shuffledSubarray([...Array(most).keys()], { minLength: 2 }).map(String), { nil: undefined });
  const env = fc.record({
    ROCR_VISIBLE_DEVICES: list(6),
    HIP_VISIBLE_DEVICES: list(2),
    CUDA_VISIBLE_DEVICES: list(2),
  });
  const forHip = (settings) =>
    explain({ device: "mi210", gpus: 6, settings })
      .gpus.filter(({ hipIndex }) => hipIndex !== null)
      .sort((a, b) => a.hipIndex - b.hipIndex);
  fc.assert(
    fc.property(
      env,
      fc.constantFrom("rocr", "hip", undefined),
      fc.constantFrom([0], [1], [1, 0]),
      (env, selectBy, gpu) => {
        const result = allocateSlices({ device: "mi210", gpus: 6, units: 16, env, selectBy, gpu });
        const wanted = gpu.map((index) => forHip(env)[index].physicalIndex).sort();
        expect(
          forHip({ ...env, ...result.env }).map(({ physicalIndex, mask }) => [physicalIndex, mask]),
        ).toEqual(wanted.map((index, at) => [index, result.slices[at].mask]));
        if (selectBy === "hip") expect(result.env.ROCR_VISIBLE_DEVICES).toBeUndefined();
        const changed = Object.keys(result.env).filter(
          (name) => (env[name] ?? result.env[name]) !== result.env[name],
        );
        expect(codes(result).filter((code) => code === "list-narrowed")).toHaveLength(changed.length);
      },
    ),
  );
});

test.each([
  ["mi300x", { HSA_CU_MASK: "0:0-7" }, "inherited-setting"],
  ["mi300x", { ROC_GLOBAL_CU_MASK: "0xff" }, "inherited-setting"],
  ["mi300x", { HSA_CU_MASK_SKIP_INIT: "1" }, "inherited-setting"],
  ["mi300x", { HIP_VISIBLE_DEVICES: "" }, "no-visible-gpu"],
  ["mi300x", { HIP_VISIBLE_DEVICES: "0", GPU_DEVICE_ORDINAL: "1" }, "no-visible-gpu"],
  ["mi300x", { ROCR_VISIBLE_DEVICES: "0,,1" }, "runtime-crash"],
  ["h100", { CUDA_MPS_ACTIVE_THREAD_PERCENTAGE: "50" }, "inherited-setting"],
  ["h100", { CUDA_VISIBLE_DEVICES: "MIG-1234" }, "mig-instance"],
  ["ascend-910b2", { ASCEND_RT_VISIBLE_DEVICES: "1,0" }, "devices-out-of-order"],
])("%s refuses %o", (device, env, code) => {
  const result = allocateSlices({ device, gpus: 2, units: 8, env });
  expect([result.slices, codes(result)[0]]).toEqual([[], code]);
});

test("percentages never add up to more than the card, and give the SMs that they say", () => {
  const ask = fc.oneof(
    fc.record({ units: fc.integer({ min: 1, max: 70 }) }),
    fc.record({ share: fc.constantFrom("1%", "1/3", "25%", "rest") }),
  );
  fc.assert(
    fc.property(fc.array(ask, { minLength: 3, maxLength: 16 }), (asks) => {
      const granted = inTurn({ device: "h100" }, asks).filter(({ slices }) => slices.length > 0);
      const total = (pick) => granted.reduce((sum, result) => sum + pick(result), 0);
      expect(total(({ env }) => Number(env.CUDA_MPS_ACTIVE_THREAD_PERCENTAGE ?? 100))).toBeLessThan(
        100.000001,
      );
      expect(total(({ slices }) => slices[0].units)).toBeLessThanOrEqual(132);
      for (const { slices, env } of granted)
        expect(slices[0]).toMatchObject({
          mask: null,
          units: explain({ device: "h100", settings: env }).gpus[0].reachedUnits,
        });
    }),
    { numRuns: 40 },
  );
});

test("Ascend books counts and Adreno shares, and both say that the rest needs the library", () => {
  const results = inTurn({ device: "ascend-910b2", gpus: 2 }, [
    { units: 20 },
    { units: 5 },
    { share: "rest", gpu: 0 },
  ]);
  expect(
    results.map(({ slices: [{ units, mask }], env }) => [units, mask, env.ASCEND_RT_VISIBLE_DEVICES]),
  ).toEqual([
    [20, null, "0"],
    [5, null, "1"],
    [4, null, "0"],
  ]);
  const [, adreno] = inTurn({ device: "adreno-740" }, [{ share: 1 }, { share: 1 }]);
  expect([adreno.env, codes(adreno), codes(results[0])]).toEqual([{}, ["needs-library"], ["needs-library"]]);
});

test("ranks get disjoint slices in any order, beside an older lease, even if none overlap in time", () => {
  const order = fc
    .integer({ min: 1, max: 12 })
    .chain((size) => fc.shuffledSubarray([...Array(size).keys()], { minLength: size }));
  fc.assert(
    fc.property(
      fc.constantFrom(...AMD),
      fc.constantFrom(1, 2, 3),
      order,
      fc.constantFrom({}, { units: 2 }),
      fc.boolean(),
      (device, gpus, indexes, ask, stay) => {
        const older = allocateSlices({ device, gpus, share: "25%" }).slices;
        const granted = [];
        for (const index of indexes) {
          const rank = { index, size: indexes.length, job: "a" };
          const [slice] = allocateSlices({
            device,
            gpus,
            ...ask,
            rank,
            held: [...older, ...(stay ? granted : [])],
          }).slices;
          expect(
            amd.checkMask(device, Mask.parse(slice.mask)).filter(({ severity }) => severity === "error"),
          ).toEqual([]);
          granted.push({ ...slice, job: "a" });
        }
        expect(overlapping([...older, ...granted])).toEqual([]);
        expect(new Set(granted.map(({ gpu }) => gpu)).size).toBe(Math.min(gpus, indexes.length));
      },
    ),
    { numRuns: 40 },
  );
});

test("a rank whose part was taken meanwhile gets what is free", () => {
  const rank = (index) => ({ rank: { index, size: 2, job: "a" } });
  const first = allocateSlices({ device: "mi300x", ...rank(0) }).slices.map((slice) => ({
    ...slice,
    job: "a",
  }));
  const [intruder, second] = inTurn({ device: "mi300x" }, [{ units: 32 }, rank(1)], first);
  expect([second.slices.length, overlapping([...first, ...intruder.slices, ...second.slices])]).toEqual([
    1,
    [],
  ]);
});

test.each([
  [{ OMPI_COMM_WORLD_LOCAL_RANK: "3", OMPI_COMM_WORLD_LOCAL_SIZE: "4", SLURM_LOCALID: "0" }, 3, 4],
  [{ MPI_LOCALRANKID: "1", MPI_LOCALNRANKS: "2", LOCAL_RANK: "1" }, 1, 2],
  [{ LOCAL_RANK: "5", LOCAL_WORLD_SIZE: "8", SLURM_LOCALID: "0", SLURM_STEP_TASKS_PER_NODE: "1" }, 5, 8],
  [{ SLURM_LOCALID: "1", SLURM_NODEID: "2", SLURM_STEP_TASKS_PER_NODE: "4(x3),2" }, 1, 4],
  [{ SLURM_LOCALID: "1", SLURM_NODEID: "3", SLURM_TASKS_PER_NODE: "4(x3),2" }, 1, 2],
  [{ PALS_LOCAL_RANKID: "3", PALS_LOCAL_SIZE: "12" }, 3, 12],
  [
    {
      FLUX_TASK_LOCAL_ID: "2",
      FLUX_JOB_SIZE: "7",
      FLUX_JOB_NNODES: "2",
      SLURM_LOCALID: "0",
      SLURM_STEP_TASKS_PER_NODE: "1",
    },
    2,
    4,
  ],
])("%o is rank %i of %i", (env, index, size) => {
  expect(readRank(env)).toMatchObject({ index, size });
});

test.each([
  [{}, "no rank of a job"],
  [{ LOCAL_RANK: "0" }, "LOCAL_WORLD_SIZE is not set"],
  [{ MPI_LOCALRANKID: "2", MPI_LOCALNRANKS: "2" }, "MPI_LOCALRANKID is 2"],
  [{ SLURM_LOCALID: "0", SLURM_NODEID: "2\r", SLURM_STEP_TASKS_PER_NODE: "1(x2)" }, "no entry for node 2."],
  [{ FLUX_TASK_LOCAL_ID: "0" }, "FLUX_JOB_SIZE is not set"],
])("%o is no rank", (env, cause) => {
  expect(() => readRank(env)).toThrow(cause);
});

test.each([
  [{}, "Say how much"],
  [{ units: 8, share: 0.5 }, "not both"],
  [{ unit: 8 }, 'Did you mean "units"'],
  [{ units: 8, gpu: 1 }, "There is no GPU 1"],
  [{ units: 8, gpu: [0, "0"] }, "named twice"],
  [{ units: 8, held: [{ gpu: 0, mask: "0-7", units: 8, effectiveUnits: 8 }] }, "held[0].mask"],
  [{ units: 8, held: [{ gpu: 1, mask: "0xff", units: 8, effectiveUnits: 8 }] }, "held[0].gpu"],
])("the options %o are refused", (options, cause) => {
  expect(() => allocateSlices({ device: "mi300x", ...options })).toThrow(cause);
});

test.each(catalogue().map(({ device }) => device))(
  "on $name, equal shares that make 100 % all get leases",
  (device) => {
    for (const ceiling of device.vendor === "cuda" ? [false, true] : [false]) {
      const smallest = inTurn({ device, ceiling }, Array(16).fill({ share: 0.001 }));
      const most = smallest.filter(({ slices }) => slices.length > 0).length;
      expect(most).toBeGreaterThanOrEqual(Math.min(device.units, 2));
      const finest = ceiling ? [Math.min(48, Math.floor(device.units / device.alignment))] : [];
      for (const count of [...Array.from({ length: most }, (_, at) => at + 1), ...finest]) {
        const granted = inTurn({ device, ceiling }, Array(count).fill({ share: `1/${count}` })).flatMap(
          ({ slices }) => slices,
        );
        expect([count, granted.length, overlapping(granted.filter(({ mask }) => mask))]).toEqual([
          count,
          count,
          [],
        ]);
      }
    }
  },
);

test.each([{ share: "100%" }, { share: "rest" }, { units: 288 }])(
  "%o of an idle card leaves nothing for a neighbour",
  (whole) => {
    const results = inTurn({ device: "mi300x", gpus: 8 }, [whole, { units: 8 }, { share: 1 }]);
    expect(results.map(({ slices: [{ gpu, units }] }) => [gpu, units])).toEqual([
      [0, 304],
      [1, 8],
      [2, 304],
    ]);
  },
);

test("100 % is not had beside a slice on the CUs that add no speed", () => {
  const held = [{ gpu: 0, mask: Mask.range(296, 303).toHex(), units: 8, effectiveUnits: 8 }];
  expect(allocateSlices({ device: "mi300x", share: 1, held }).slices).toEqual([]);
});

test("a lone lease rounds down where a plan rounds up", () => {
  const [planned] = plan({ device: "mi300x", tenants: [{ name: "a", share: "10%" }] }).tenants;
  expect([planned.units, allocateSlices({ device: "mi300x", share: "10%" }).slices[0].units]).toEqual([
    32, 24,
  ]);
});

test("a mask is granted as it is, if it is safe and free", () => {
  const results = inTurn({ device: "mi300x" }, [{ mask: "32-63" }, { mask: "56-71" }, { mask: "0-3" }]);
  expect(results.map((result) => result.env.HSA_CU_MASK ?? result.diagnostics[0].severity)).toEqual([
    "0:32-63",
    "error",
    "error",
  ]);
  expect(codes(results[1])).toEqual(["full"]);
});

test("an integrated GPU beside a card is used only when it is named", () => {
  const device = ["radeon-8060s", "rx7900xtx"].map((name) => findDevice(name));
  const results = inTurn({ device }, [
    { share: "75%" },
    { share: "50%" },
    { share: "50%", gpu: 0 },
    { units: 2, env: { ROCR_VISIBLE_DEVICES: "0" } },
  ]);
  expect(results.map(({ slices }) => slices[0]?.gpu)).toEqual([1, undefined, 0, 0]);
  const tenants = [
    { name: "a", share: "50%" },
    { name: "b", mask: "0-11" },
    { name: "c", units: 2, gpu: 0 },
    { name: "d" },
  ];
  expect(plan({ device, tenants }).tenants.map(({ gpu }) => gpu)).toEqual([1, 1, 0, 1]);
  expect(codes(plan({ device, tenants: [tenants[0], { name: "b", share: "75%" }] }))[0]).toBe(
    "oversubscribed",
  );
});
