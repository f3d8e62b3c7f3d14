import { type Diagnostic, info } from "../../../base/diagnostic.ts";
import type { PlacedTenant } from "../../../model/tenant.ts";
import type { AmdDevice } from "../device.ts";

export function review(
  devices: readonly AmdDevice[],
  tenants: readonly PlacedTenant<AmdDevice>[],
): Diagnostic[] {
  if (tenants.length === 0) return [];
  const harvest = devices.every(({ cusPerArray }) => cusPerArray)
    ? "this chip's own CU counts"
    : "the worst way the chip may be harvested";
  const hipBits =
    "HIP's word arrays count WGPs, as ROCm does from 5.7 on in its default mode. Otherwise give HIP the HSA words.";
  return [
    ...(devices.some(({ wgp }) => wgp) ? [info("hip-counts-wgps", hipBits)] : []),
    info(
      "plan-assumptions",
      `Effective CUs are what a large compute-bound kernel gets, on ${harvest}. ` +
        "Masks are cooperative, and divide neither memory nor bandwidth.",
    ),
  ];
}
