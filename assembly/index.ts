// The core's ABI. It imports nothing from its host. An export is public unless it starts with an underscore:
// docs/embedding.md describes those, and test/vectors/abi freezes them. Any release may change the others.
// The library embeds the two halves apart, so that a page which simulates nothing need not load the simulations.
import { ABI_VERSION } from "./abi/status";

export function abiVersion(): i32 {
  return ABI_VERSION;
}

export * from "./entries/calculator";
export * from "./entries/simulator";
