import * as v from "valibot";
import { inputError } from "../../../base/errors.ts";
import { counted, listed } from "../../../base/text.ts";
import { validate } from "../../../base/validate.ts";
import type { DriverModule, Refuse } from "../../../driver/backend/driver.ts";
import type { Granted, ModuleSource, QueueControls } from "../../../driver/backend/types.ts";
import { NativeQueue } from "../../../driver/native/queue.node.ts";
import type { Link } from "../../../driver/native/runtime.node.ts";
import { SCHEMES } from "../device.ts";
import { DEFAULT_PERF_HINT, hintValue } from "../hints.ts";
import { packContextProperties, unpackContextProperties } from "../rules/context-properties.ts";
import { packPartitionProperties } from "../rules/partition-properties.ts";
import { packQueueProperties, unpackQueueProperties } from "../rules/queue-properties.ts";
import { type CheckedControls, checkControls, checkPlannedLists, type OpenClPartition } from "./controls.ts";
import { controlsOf, hintsOf, type OpenClFacts, schemesOf } from "./describe.node.ts";

// Turns a queue's controls into the property lists that the addon hands to the driver.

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

interface ReadBack {
  readonly units: number;
  readonly contextProperties: readonly number[];
  /** Null where the driver cannot say, as before OpenCL 3.0. */
  readonly queueProperties: readonly number[] | null;
}

export class OpenClQueue extends NativeQueue<OpenClFacts> {
  readonly #askedOfQueue: readonly number[];
  readonly #partition: object | null;
  readonly #finishes: boolean;

  constructor(link: Link<OpenClFacts>, controls: QueueControls, refuse: Refuse) {
    const checked = checkControls(controls);
    const request = queueRequest(link.facts, checked, refuse);
    super(link, request);
    this.#askedOfQueue = request.queueProperties;
    this.#partition = request.partition && structuredClone(checked.partition ?? null);
    this.#finishes = checked.finish ?? false;
  }

  granted(): Granted {
    const { facts } = this.link;
    const { units, contextProperties, queueProperties } = this.ask<ReadBack>("granted");
    const options = { pointerBytes: facts.pointerBytes };
    const context = unpackContextProperties(Uint8Array.from(contextProperties), options).properties;
    const queue = unpackQueueProperties(Uint8Array.from(queueProperties ?? this.#askedOfQueue)).properties;
    return {
      units,
      perfHint: hintsOf(facts).includes("perfHint") ? (context.perfHint ?? DEFAULT_PERF_HINT) : null,
      priority: context.priority ?? queue.priority ?? null,
      throttle: queue.throttle ?? null,
      partition: this.#partition,
    };
  }

  override update(controls: QueueControls): void {
    const { perfHint, finish = this.#finishes } = checkControls(controls);
    if (perfHint === undefined) return;
    if (finish) this.wait();
    this.ask("setPerfHint", { hint: hintValue("perfHint", perfHint) });
  }

  override loadModule(source: ModuleSource, options: Readonly<Record<string, unknown>>): DriverModule {
    const checked = validate(
      v.strictObject({ buildOptions: v.optional(v.string(), "") }),
      options,
      "options",
    );
    // A driver may put text of its own first, and a byte order mark is then no longer at the start.
    return super.loadModule(typeof source === "string" ? source.replace(/^\uFEFF/, "") : source, checked);
  }
}
