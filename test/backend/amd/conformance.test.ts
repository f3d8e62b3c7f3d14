import { test } from "vitest";
import { bundle, runChecksInChild } from "../child.ts";
import { expectPassed } from "../vitest.ts";
import { buildKernels, buildStandIn, needAddon } from "./stand-in.ts";

const module = "test/backend/amd/conformance-checks.ts";
// 10,000 real queues take about ten seconds, and many times that on a busy host.
const timeoutMs = 170_000;
const SLOW = { timeout: 180_000 };

test("the hsa backend conforms on the real ROCr", SLOW, async (context) => {
  needAddon(context);
  expectPassed(
    await runChecksInChild({ module, timeoutMs, argument: {}, env: buildStandIn(context)(["mi210"]) }),
  );
});

test("the hip backend conforms on the real HIP, in workers too", SLOW, async (context) => {
  needAddon(context);
  const env = buildStandIn(context)(["mi210"]);
  const factory = `${await bundle("src/vendors/amd/backend/backend.node.ts")}#hipBackend`;
  const argument = { kernelFile: buildKernels(context, "gfx90a"), factory };
  expectPassed(await runChecksInChild({ module, timeoutMs, argument, env }));
});
