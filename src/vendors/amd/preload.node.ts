// The variables by which the preloaded library keeps a program under a lease's memory cap.
import { invalidArgument } from "../../base/errors.ts";
import { type Preload, preloadEnvironment } from "../../driver/native/preload.node.ts";
import type { AmdDevice } from "./device.ts";

export interface AmdPreloadSlice {
  readonly device: AmdDevice;
  readonly memoryBytes?: number | null | undefined;
}

/** `slices` must have every card of the lease, since a program that uses any other is stopped. */
export function amdPreloadEnvironment(
  slices: readonly AmdPreloadSlice[],
  preload: Preload,
): Record<string, string> {
  const cards = slices.map(({ device, memoryBytes }) => {
    // Consumer cards have no UUID.
    if (device.pci === undefined)
      throw invalidArgument(
        `The preloaded library knows AMD cards by PCI address, and this ${device.name} has none.`,
      );
    return { card: device.pci, memory: memoryBytes ?? undefined };
  });
  return preloadEnvironment("COREMASK_AMD_SLICES", cards, preload);
}
