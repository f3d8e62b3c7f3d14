// What happens to one queue: ROCr applies HSA_CU_MASK when it is created, and HIP may then ask for a mask of its own.
import { type Diagnostic, error, warning } from "../../../base/diagnostic.ts";
import { named } from "../../../driver/wording.ts";
import { Mask } from "../../../model/mask.ts";
import type { AmdDevice } from "../device.ts";
import { layoutFindings, splitWgpError } from "./check-mask.ts";
import type { Runtime } from "./runtime.ts";
import { splitsWgp } from "./wgp.ts";

export interface Queue {
  /** The last mask that reached the driver. */
  readonly sent: Mask | null;
  /** `refused`: a mask was asked for, and the queue runs without one. `fails`: HIP gives the queue up. */
  readonly state: "works" | "refused" | "fails";
  readonly diagnostics: readonly Diagnostic[];
}

export const UNMASKED: Queue = { sent: null, state: "works", diagnostics: [] };

const OUT_OF_MEMORY = "HIP cannot create its queue, and reports hipErrorOutOfMemory.";

/**
 * A new queue under the GPU's entry in `HSA_CU_MASK`. ROCr drops the status of this step.
 * @param entry As stored, so with any CUs that the GPU lacks.
 */
export function createQueue(device: AmdDevice, entry: Mask, runtime: Runtime): Queue {
  const cus = entry.and(Mask.full(device.units));
  if (!splitsWgp(device, cus)) return { sent: cus, state: "works", diagnostics: layoutFindings(device, cus) };
  const refuser = runtime.checksPairs
    ? "The runtime silently drops the whole mask"
    : `ROCm ${runtime.rocm} passes it on, and a current kernel silently refuses it`;
  return {
    sent: runtime.checksPairs ? null : cus,
    state: "refused",
    diagnostics: [splitWgpError(cus, `${refuser}: work runs on all ${device.units} CUs.`)],
  };
}

/**
 * HIP's call of `hsa_amd_queue_cu_set_mask` on a new queue. ROCr ANDs the request with the entry,
 * and HIP takes every status but success as a failure, even the one that only says that bits were removed.
 */
export function maskQueue(
  device: AmdDevice,
  created: Queue,
  entry: Mask | undefined,
  request: Mask,
  runtime: Runtime,
): Queue {
  const allowed = entry?.and(Mask.full(32 * Math.ceil(device.units / 32)));
  const removed = allowed === undefined ? Mask.empty : request.difference(allowed);
  const cus = request.difference(removed).and(Mask.full(device.units));
  if (splitsWgp(device, cus)) {
    return {
      sent: runtime.checksPairs ? created.sent : cus,
      state: "fails",
      diagnostics: [splitWgpError(cus, OUT_OF_MEMORY)],
    };
  }
  if (removed.isEmpty()) return { sent: cus, state: "works", diagnostics: layoutFindings(device, cus) };

  const conflict = `The mask asks for ${named("CU", removed)}, which HSA_CU_MASK does not allow.`;
  if (!runtime.isSevenOrLater) {
    return {
      sent: cus,
      state: "fails",
      diagnostics: [error("outside-hsa-mask", `${conflict} ${OUT_OF_MEMORY}`)],
    };
  }
  const message = `${conflict} From ROCm 7 on, the queue should get the CUs that the two share (unverified). Before that, ${OUT_OF_MEMORY}`;
  return {
    sent: cus,
    state: "works",
    diagnostics: [warning("outside-hsa-mask", message), ...layoutFindings(device, cus)],
  };
}

/** The bits that HIP asks for when a stream has a mask of its own. */
export function streamRequest(stream: Mask, global: Mask | null): { bits: Mask; diagnostics: Diagnostic[] } {
  if (global === null || (stream.isSubsetOf(global) && !stream.isEmpty()))
    return { bits: stream, diagnostics: [] };
  const shared = stream.and(global);
  if (shared.isEmpty()) {
    const message =
      "The stream's mask shares no bit with ROC_GLOBAL_CU_MASK, so HIP silently uses the global mask instead.";
    return { bits: global, diagnostics: [error("outside-global-mask", message)] };
  }
  const message = `ROC_GLOBAL_CU_MASK silently removes ${named("bit", stream.difference(global))} from the stream's mask.`;
  return { bits: shared, diagnostics: [error("outside-global-mask", message)] };
}
