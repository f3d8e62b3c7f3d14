// Turns a queue's controls into the property lists that the addon hands to the driver.
import { inputError } from "../../../base/errors.ts";
import { counted, listed } from "../../../base/text.ts";
import type { Refuse } from "../../../driver/backend/driver.ts";
import { SCHEMES } from "../device.ts";
import { packContextProperties } from "../rules/context-properties.ts";
import { packPartitionProperties } from "../rules/partition-properties.ts";
import { packQueueProperties } from "../rules/queue-properties.ts";
import { type CheckedControls, checkPlannedLists, type OpenClPartition } from "./controls.ts";
import { controlsOf, hintsOf, type OpenClFacts, schemesOf } from "./describe.node.ts";

function partitionRequest(facts: OpenClFacts, { index, ...split }: OpenClPartition, refuse: Refuse) {
  const properties = [...packPartitionProperties(split, { pointerBytes: facts.pointerBytes })];
  const schemes = schemesOf(facts);
  const needed =
    split.equally ?? split.names?.length ?? split.counts?.reduce((sum, count) => sum + count) ?? 1;
  if (!SCHEMES.some((scheme) => split[scheme] !== undefined && schemes.includes(scheme))) {
    refuse("partition", `Its only schemes are ${listed(schemes)}.`);
  } else if (needed > facts.units) {
    refuse("partition", `That takes ${counted(needed, "CU")}, and it has ${facts.units}.`);
  } else return { properties, index, isByNames: split.names !== undefined };
  return null;
}

/** What `create_queue` in `native/src/opencl/mod.rs` takes. */
export function queueRequest(facts: OpenClFacts, controls: CheckedControls, refuse: Refuse) {
  checkPlannedLists(controls, controlsOf(facts).controls);
  const { perfHint, priority, throttle, contextFrom } = controls;
  const { pointerBytes } = facts;
  const isFromType = contextFrom === "type";
  if (isFromType && controls.partition !== undefined) {
    throw inputError(
      "invalid-argument",
      "A context from a type holds whole devices, so it cannot have a partition.",
    );
  }
  // Qualcomm's priority belongs to the context, and Khronos's to the queue.
  const isInContext = hintsOf(facts).includes("priority");
  const context = { platform: BigInt(facts.platform), perfHint, ...(isInContext && { priority }) };
  const queue = { flags: ["profiling"] as const, throttle, ...(!isInContext && { priority }) };
  return {
    contextProperties: [...packContextProperties(context, { pointerBytes })],
    queueProperties: [...packQueueProperties(queue)],
    isFromType,
    partition: controls.partition
      ? partitionRequest(facts, controls.partition as OpenClPartition, refuse)
      : null,
  };
}
