import { test } from "vitest";
import { bundle } from "../child.ts";
import { conformanceChecks, runChecks } from "../conformance.ts";
import { expectPassed } from "../vitest.ts";
import { workerChecks } from "../workers.ts";
import { IMAGE, onDouble } from "./double.ts";

const kernels = { source: IMAGE };

test("conforms on the double", async (context) => {
  const { backend, liveHandles } = onDouble(context);
  const controls = { units: 6, attrs: { schemMode: 1 } };
  const subject = { backend, controls, update: { cubeCores: 4 }, kernels, runsKernels: true, liveHandles };
  expectPassed(await runChecks(conformanceChecks(subject)));
});

test("works in worker threads", async (context) => {
  const { library } = onDouble(context);
  const factory = `${await bundle("src/vendors/ascend/backend/backend.node.ts")}#ascendBackend`;
  expectPassed(await runChecks(workerChecks({ factory, options: { library }, kernels, runsKernels: true })));
});
