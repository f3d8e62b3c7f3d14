// bench/slices/check.py runs the same programs on a card.
import { expect, type TestContext, test } from "vitest";
import { findDevice, Mask } from "../../src/index.ts";
import type { CudaDevice } from "../../src/vendors/cuda/device.ts";
import { cudaPreload } from "../../src/vendors/cuda/preload.ts";
import { cudaProcesses } from "../../src/vendors/cuda/processes.node.ts";
import { needAddon } from "../backend/amd/stand-in.ts";
import { compileC } from "../support/c.ts";
import { scratchFolder } from "../support/files.ts";
import { CAP, newLease, nvidiaDoubles, passes, run, type Variables } from "./support.ts";

const WAYS = ["linked", "dlsym", "address-11", "address-12", "per-thread"];
const SM_CHECKS = [
  "every-card",
  "threads",
  "created",
  "reset",
  "graph-node",
  "own-green",
  "children",
  "order",
];
const ALLOCATORS = [
  "plain",
  "pitched",
  "managed",
  "array",
  "array-3d",
  "mipmap",
  "virtual",
  "async",
  "pool",
  "graph",
];

const uuidOf = (index: number) => `GPU-0${index}112233-4455-6677-8899-aabbccddeeff`;
const card = (index: number) => ({ ...findDevice("h100"), uuid: uuidOf(index) }) as CudaDevice;
const slice = (mask: string | null, memoryBytes?: number, index = 0) => ({
  device: card(index),
  mask: mask === null ? null : Mask.parse(mask).toHex(),
  units: Mask.parse(mask ?? "0-131").count(),
  memoryBytes,
});

/** Returns a function that runs the program in a new lease. */
function leased(context: TestContext, name: string, ...definitions: string[]) {
  const { linked, env } = nvidiaDoubles(context, ...definitions);
  const source = `test/fixtures/leased/${name}.c`;
  const programs = new Map<boolean, string>();
  return (slices: ReturnType<typeof slice>[], args: (string | number)[], more: Variables = {}) => {
    const isLinked = args[0] === "linked";
    if (!programs.has(isLinked))
      programs.set(
        isLinked,
        compileC(context, source, ["-pthread", ...(isLinked ? ["-DLINKED", ...linked] : [])]),
      );
    const variables = { ...env, ...cudaPreload(slices, newLease(context)), ...more };
    return run(variables, String(programs.get(isLinked)), ...args);
  };
}

test("every context and stream is on the lease's SMs of each card, however the driver is reached", (context) => {
  const sms = leased(context, "sms", "-DCARDS=2");
  // Not in the driver's order, and one with the remainder.
  const slices = [slice("96-131", undefined, 1), slice("8-31,120-131", CAP)];
  for (const way of WAYS)
    for (const check of SM_CHECKS)
      expect(sms(slices, [way, check, "-", 36]), `${way} ${check}`).toMatchObject(passes);
});

test("a program that cannot be confined is stopped, with the reason", (context) => {
  const sms = leased(context, "sms", "-DCARDS=2");
  const both = [slice("0-31", CAP), slice("0-31", CAP, 1)];
  const slices = (text: string) => ({ COREMASK_CUDA_SLICES: `card=${uuidOf(0)},${text}` });
  const cases: [Variables, string][] = [
    [{ CUDA_MPS_ACTIVE_THREAD_PERCENTAGE: "50" }, 'CUDA_MPS_ACTIVE_THREAD_PERCENTAGE is "50"'],
    [{ LD_PRELOAD: "" }, "A script that sets LD_PRELOAD must keep"],
    [{ COREMASK_ACCOUNT: "/absent/account" }, '"/absent/account", which cannot be used'],
    [
      slices("split=8:0,shape=15:8:12,groups=0:1:2:3"),
      `It uses the card ${uuidOf(1)}, but the lease is on ${uuidOf(0)}`,
    ],
    [
      slices("split=8:0,shape=16:8:4,groups=0:1:2:3"),
      "but the driver made 15 groups of 8 SMs and a remainder of 12",
    ],
    [slices("split=8:0,shape=18:8:0,groups=0:1:2:3"), "offers 132 of the card's 144 SMs"],
    [slices("split=8:0,shape=15:8:12,groups=15"), "groups must be rising parts"],
    [slices("groups=1"), "go together"],
    [slices("memory=8GiB"), "memory must be a number of bytes"],
    [slices("memroy=1"), '"memroy=1" is unknown'],
  ];
  for (const [variables, reason] of cases)
    expect(sms(both, ["address-12", "every-card", "-", 32], variables)).toMatchObject({
      status: 125,
      stderr: expect.stringContaining(reason),
    });
});

test("a form of a function that is newer than the library stops the program when it is called", (context) => {
  expect(leased(context, "bystander")([slice(null, CAP)], ["future"])).toEqual({
    status: 125,
    stdout: "found\n",
    stderr: expect.stringContaining("newer than this build"),
  });
});

test("programs that never touch a GPU run as ever, also with no driver and a broken lease", (context) => {
  const env = {
    ...cudaPreload([slice("0-7", CAP)], newLease(context)),
    COREMASK_ACCOUNT: "/absent/account",
  };
  const bystander = compileC(context, "test/fixtures/leased/bystander.c");
  const script = '"$0" && "$1" -p "1 + 1" | cat';
  expect(run(env, "sh", "-c", script, bystander, process.execPath)).toEqual({ ...passes, stdout: "2\n" });
});

test("two processes share one cap by every allocator, and a killed one's memory comes back", (context) => {
  const memory = leased(context, "cuda-memory");
  for (const allocator of ALLOCATORS) {
    const share = (way: string, mask: string | null, more?: Variables) =>
      memory([slice(mask, CAP)], [way, "share", allocator, CAP], more);
    expect(share("per-thread", "0-31"), allocator).toMatchObject(passes);
    expect(share("linked", null, { CUDA_MPS_ACTIVE_THREAD_PERCENTAGE: "25" }), allocator).toMatchObject(
      passes,
    );
    expect(share("dlsym", "0-31", { NVML_SANDBOXED: "1" }), allocator).toMatchObject({
      status: 0,
      stderr: expect.stringContaining("NVML does not show this process's memory"),
    });
  }
  for (const mask of ["0-31", null])
    for (const check of ["sizes", "stacks"])
      expect(memory([slice(mask, CAP)], ["address-12", check, "-", CAP]), check).toMatchObject(passes);
});

test("a cap for a card that is not known by name holds too, in an account that the first process makes", (context) => {
  const anonymous = { ...slice(null, CAP), device: findDevice("h100") };
  const COREMASK_ACCOUNT = `${scratchFolder()}/account`;
  expect(
    leased(context, "cuda-memory")([anonymous], ["dlsym", "share", "plain", CAP], { COREMASK_ACCOUNT }),
  ).toMatchObject(passes);
});

test("a cap holds across PID namespaces", (context) => {
  const PEER_PREFIX = "unshare --map-root-user --pid --kill-child";
  context.skip(run({}, "sh", "-c", `${PEER_PREFIX} true`).status !== 0, "needs user namespaces");
  const memory = leased(context, "cuda-memory");
  expect(memory([slice("0-31", CAP)], ["dlsym", "share", "plain", CAP], { PEER_PREFIX })).toMatchObject(
    passes,
  );
});

test("the variables are those of the manual, and keep the user's own libraries", () => {
  const library = "/opt/libcoremask-preload.so";
  const env = { LD_PRELOAD: "/a.so /outer/libcoremask-preload.so:b.so" };
  expect(
    cudaPreload([slice("112-131", CAP), slice(null, undefined, 1)], {
      library,
      account: "/account",
      env,
    }),
  ).toEqual({
    LD_PRELOAD: `/a.so:b.so:${library}`,
    COREMASK_CUDA_SLICES: `card=${uuidOf(0)},split=8:0,shape=15:8:12,groups=14:remainder,memory=536870912;card=${uuidOf(1)}`,
    COREMASK_ACCOUNT: "/account",
    CUDA_INJECTION64_PATH: library,
    CUDA_MPS_PINNED_DEVICE_MEM_LIMIT: `${uuidOf(0)}=512M`,
  });
  expect(() => cudaPreload([slice(null, CAP)], { library })).toThrow("needs an account file");
  expect(() => cudaPreload([slice("0-7")], { library: "/my files/a.so" })).toThrow("no space");
  expect(cudaPreload([slice("0-131")], { library })).toEqual({});
});

test("the addon lists each process on a card once, with its memory", (context) => {
  needAddon(context);
  const { nvml } = nvidiaDoubles(context);
  expect(cudaProcesses(uuidOf(0), nvml)).toEqual([
    { pid: 7, memoryBytes: 100 << 20 },
    { pid: 8, memoryBytes: 50 << 20 },
  ]);
  expect(() => cudaProcesses(uuidOf(5), nvml)).toThrow("nvmlDeviceGetHandleByUUID");
  expect(() => cudaProcesses(uuidOf(0), "/absent.so")).toThrow(
    expect.objectContaining({ code: "backend-unavailable" }),
  );
});
