import { checkChoice, checkMembers } from "../../base/arguments.ts";
import { DriverError, invalidArgument } from "../../base/errors.ts";
import { checkInteger } from "../../base/limits.ts";
import { didYouMean } from "../../base/suggest.ts";
import { show } from "../../base/text.ts";
import {
  type DeviceModel,
  OPERATIONS,
  type RuntimeModel,
  type SimulatedOperation,
} from "../../driver/runtime-model.ts";

export interface FailOptions {
  /** By default, whichever operation comes next. */
  readonly on?: SimulatedOperation;
  /** Matching operations to let through first. */
  readonly after?: number;
}

interface Injection extends FailOptions {
  readonly status: number;
  after: number;
}

/** Makes a vendor's errors, and holds those that are yet to be injected. */
export class Failures {
  readonly #runtime: RuntimeModel;
  readonly #waiting: Injection[] = [];

  constructor(runtime: RuntimeModel) {
    this.#runtime = runtime;
  }

  error(operation: SimulatedOperation, status: number, detail: string): DriverError {
    const { calls, errorFor, statuses } = this.#runtime;
    const name = Object.entries(statuses()).find(([, number]) => number === status)?.[0] ?? null;
    const call = calls[operation];
    return errorFor?.(call, status, detail) ?? new DriverError(call, status, name, detail);
  }

  inject(given: number | string, options: FailOptions): void {
    checkMembers("The options", options, ["on", "after"]);
    const { on, after = 0 } = options;
    if (on !== undefined) checkChoice('"on"', on, OPERATIONS);
    checkInteger("after", after, 0, Number.MAX_SAFE_INTEGER);
    const statuses = Object.entries(this.#runtime.statuses());
    const found = statuses.find(([name, status]) => name === given || status === given);
    if (found === undefined) {
      const names = statuses.map(([name]) => name);
      const hint = didYouMean(String(given), names) || " The backend's statuses lists those that it has.";
      throw invalidArgument(`This vendor has no documented failure ${show(given)}.${hint}`);
    }
    this.#waiting.push({ status: found[1], on, after });
  }

  /** Called as an operation begins, so that one that fails changes nothing. */
  check(operation: SimulatedOperation, model?: DeviceModel): void {
    if (this.#waiting.length === 0) return;
    const matching = this.#waiting.filter(({ on = operation }) => on === operation);
    const due = matching.find(({ after }) => after === 0);
    for (const injection of matching) injection.after = Math.max(0, injection.after - 1);
    if (due === undefined) return;
    this.#waiting.splice(this.#waiting.indexOf(due), 1);
    if (model?.takesFailure?.(operation, due.status)) return;
    throw this.error(operation, due.status, "The failure was injected.");
  }
}
