import * as v from "valibot";
import { validate } from "../../../base/validate.ts";
import type { DriverModule, Refuse } from "../../../driver/backend/driver.ts";
import type { Granted, ModuleSource, QueueControls } from "../../../driver/backend/types.ts";
import { NativeQueue } from "../../../driver/native/queue.node.ts";
import type { Link } from "../../../driver/native/runtime.node.ts";
import { DEFAULT_PERF_HINT, hintValue } from "../hints.ts";
import { unpackContextProperties } from "../rules/context-properties.ts";
import { unpackQueueProperties } from "../rules/queue-properties.ts";
import { checkControls } from "./controls.ts";
import { hintsOf, type OpenClFacts } from "./describe.node.ts";
import { queueRequest } from "./request.node.ts";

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
