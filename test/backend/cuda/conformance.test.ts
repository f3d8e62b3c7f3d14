import { expect, type TestContext, test } from "vitest";
import { bundle } from "../child.ts";
import { conformanceChecks, runChecks } from "../conformance.ts";
import { expectPassed } from "../vitest.ts";
import { workerChecks } from "../workers.ts";
import { cudaDouble } from "./double.ts";
import { gpuChecks } from "./gpu-checks.ts";
import { conformancePtx, gpuSubject } from "./subject.ts";

const factory = async () => `${await bundle("src/vendors/cuda/backend/backend.node.ts")}#cudaBackend`;
const kernels = { source: conformancePtx() };

test("the CUDA backend conforms on a double, and leaves no handle behind", async (context) => {
  const { library, liveHandles } = cudaDouble(context);
  const subject = {
    ...gpuSubject({ library }),
    runsKernels: false,
    movesData: true,
    spins: true,
    liveHandles,
  };
  expectPassed(await runChecks(conformanceChecks(subject)));
  await expect.poll(liveHandles).toBe(0);
});

test("the CUDA backend works in workers on a double, and frees what a terminated one held", async (context) => {
  const { library, liveHandles } = cudaDouble(context);
  expectPassed(await runChecks(workerChecks({ factory: await factory(), options: { library }, kernels })));
  await expect.poll(liveHandles).toBe(0);
});

function realSubject(context: TestContext) {
  const subject = gpuSubject();
  const [info] = subject.backend.devices();
  context.skip(!info?.controls.includes("mask"), "needs a GPU from NVIDIA, with green contexts");
  return subject;
}

test("the CUDA backend conforms on a GPU", async (context) => {
  const subject = realSubject(context);
  const inWorkers = workerChecks({ factory: await factory(), kernels, runsKernels: true });
  expectPassed(await runChecks([...conformanceChecks(subject), ...inWorkers]));
});

test("green contexts hold on a GPU", async (context) => {
  expectPassed(await runChecks(gpuChecks(realSubject(context))));
});
