import { describe } from "vitest";
import { plan } from "../../../src/verbs/plan/plan.ts";
import { simulatedBackend } from "../../../src/verbs/simulated-backend/backend.ts";
import { conformanceChecks } from "../conformance.ts";
import { testChecks } from "../vitest.ts";
import { DEVICES, KERNELS } from "./support.ts";

const UPDATES = { mi300x: { mask: "0-31" }, "ascend-910b3": { units: 8 }, "adreno-740": { perfHint: "low" } };

describe.each(DEVICES)("the simulated %s", (device) =>
  testChecks(
    conformanceChecks({
      backend: simulatedBackend({ device }),
      controls: plan({ device, tenants: [{ name: "a", share: "25%" }] }).tenants[0].controls,
      update: UPDATES[device],
      kernels: { source: KERNELS },
      runsKernels: true,
      virtualTime: true,
    }),
  ),
);
