import { expect, test } from "vitest";
import { Mask, opencl } from "../../src/index.ts";
import { cudaDouble } from "../backend/cuda/double.ts";
import { conformancePtx } from "../backend/cuda/subject.ts";
import { failureOf, poolOf } from "./support.ts";

test("a native backend lives in a worker, and is driven from this thread", async (context) => {
  const { library, calls, liveHandles } = cudaDouble(context);
  const { pool } = poolOf();
  const backend = await pool.backend("cuda", { library });
  expect(await backend.availability()).toMatchObject({ available: true });
  const queue = await (await backend.open()).createQueue({ mask: Mask.full(16) });
  expect((await queue.granted()).units).toBe(16);
  const buffer = await queue.createBuffer(4);
  await queue.write(buffer, Uint8Array.of(1, 2, 3, 4));
  expect(await queue.read(buffer, { offset: 1 })).toEqual(Uint8Array.of(2, 3, 4));

  const spin = await (await queue.loadModule(conformancePtx())).kernel("spin");
  await queue.launch(spin, { blocks: 1, args: [buffer, { u32: 1000 }] });
  const abort = new AbortController();
  const waiting = failureOf(queue.synchronize({ signal: abort.signal }));
  abort.abort();
  expect((await waiting).code).toBe("cancelled");
  await queue.synchronize();
  expect(calls(/cuLaunchKernel/)).toHaveLength(1);

  expect(liveHandles()).toBeGreaterThan(0);
  await pool.close();
  await expect.poll(liveHandles, { timeout: 10_000 }).toBe(0);
});

test("the addon's path can be given, and an unknown backend is named", async () => {
  const { pool } = poolOf();
  const backend = await pool.backend("cuda", { addon: "moved/coremask.node" });
  expect((await backend.availability()).reason).toMatch(/no native addon at .*moved.coremask\.node/);
  expect((await failureOf(pool.backend("cudda"))).message).toMatch(/no backend "cudda".*cuda/);
});

test("updates, downgrades and a vendor's own errors cross", async () => {
  const { pool } = poolOf();
  const backend = await pool.backend("simulated", { device: "adreno-740" });
  const device = await backend.open();
  const queue = await device.createQueue({ perfHint: "low", mask: "0x1" }, { bestEffort: true });
  expect([queue.device, queue.downgrades.length]).toEqual([device, 1]);
  await queue.update({ perfHint: "high" });
  expect((await queue.granted()).perfHint).toBe("high");
  await backend.failNext("CL_OUT_OF_RESOURCES");
  const failure = await failureOf(queue.createBuffer(4));
  expect([failure instanceof opencl.OpenClError, failure.status]).toEqual([true, -5]);
});

test("a backend's objects end with their worker, and mean nothing to its replacement", async () => {
  const { pool, started } = poolOf();
  const openQueue = async () =>
    (await (await pool.backend("simulated", { device: "h100" })).open()).createQueue();
  const queue = await openQueue();
  const buffer = await queue.createBuffer(4);
  await started[0].terminate();
  expect((await failureOf(queue.read(buffer))).code).toBe("worker-died");
  await queue.dispose();
  expect((await failureOf((await openQueue()).read(buffer))).message).toMatch(/another worker/);
});
