import { type Diagnostic, error } from "../../../base/diagnostic.ts";
import { counted, inMicroseconds, listed, namesOf, quote } from "../../../base/text.ts";
import type { AscendDevice } from "../device.ts";
import { attributeSupport, CORE_NOUNS, coresOf, type Engine } from "../rules/families.ts";
import { NO_BATCH_MODE } from "../rules/findings.ts";
import { durationText, type EffectiveTimeout } from "../rules/timeout.ts";
import type { SimulatedKernel } from "./simulated-kernel.ts";

const MOST_DESCRIBED = 4;

const TIMEOUT_STATUSES: Readonly<Record<Engine, string>> = {
  aic: "507014 (ACL_ERROR_RT_AICORE_TIMEOUT)",
  aiv: "507034 (ACL_ERROR_RT_VECTOR_CORE_TIMEOUT)",
  aicpu: "507017 (ACL_ERROR_RT_AICPU_TIMEOUT)",
};

const TIMEOUT_ORIGINS: Partial<Record<EffectiveTimeout["outcome"], string>> = {
  default: ", the product's default",
  ignored: ", the default that this product applies whatever is asked",
  clamped: ", the longest that the product allows",
};

interface FailedLaunch {
  /** Its tenant's. */
  readonly name: string;
  readonly kernel: SimulatedKernel;
  readonly atUs: number;
}

interface Waiter extends FailedLaunch {
  readonly heldBlocks: number;
}

function describeWaiter({ name, kernel, heldBlocks }: Waiter): string {
  const { engine, partners, blocks } = kernel;
  const also = partners > 0 ? ` (with ${counted(heldBlocks * partners, CORE_NOUNS.aiv)})` : "";
  return `${quote(name)} holds ${counted(heldBlocks, CORE_NOUNS[engine])}${also} and waits for ${blocks - heldBlocks} more`;
}

function cures(device: AscendDevice, waiters: readonly Waiter[]): string[] {
  const tooLarge = waiters.filter(({ kernel }) => kernel.blocks > coresOf(device, kernel.engine));
  const shrink = tooLarge
    .slice(0, MOST_DESCRIBED)
    .map(({ name, kernel }) => `${quote(name)} at most ${counted(coresOf(device, kernel.engine), "block")}`);
  const sentences =
    shrink.length > 0 ? [`No mode helps a kernel with more blocks than cores: give ${listed(shrink)}.`] : [];
  const common = waiters.filter(({ kernel }) => !kernel.isBatch);
  if (tooLarge.length === waiters.length || common.length === 0) return sentences;
  return [
    ...sentences,
    attributeSupport(device.family, "schemMode") === "supported"
      ? `Set schemMode: 1 on ${namesOf(common)}: in batch mode a kernel takes all its cores at once, or none.`
      : NO_BATCH_MODE,
  ];
}

/** A digest of a run's deadlocks and timeouts: the first deadlock, and each tenant's first timeout. */
export class Failures {
  readonly #firstDeadlock = new Map<string, Waiter>();
  readonly #caughtLater = new Set<string>();
  #laterLaunches = 0;
  readonly #timeouts = new Map<string, FailedLaunch & { readonly engine: Engine; count: number }>();

  addDeadlocked(launch: FailedLaunch, heldBlocks: number): void {
    const [first = launch] = this.#firstDeadlock.values();
    if (launch.atUs === first.atUs && !this.#firstDeadlock.has(launch.name)) {
      this.#firstDeadlock.set(launch.name, { ...launch, heldBlocks });
      return;
    }
    this.#caughtLater.add(launch.name);
    this.#laterLaunches++;
  }

  addTimeout(launch: FailedLaunch, engine: Engine): void {
    const known = this.#timeouts.get(launch.name);
    if (known === undefined) this.#timeouts.set(launch.name, { ...launch, engine, count: 1 });
    else known.count++;
  }

  diagnostics(device: AscendDevice): Diagnostic[] {
    return [...this.#deadlockFindings(device), ...this.#timeoutFindings()];
  }

  #deadlockFindings(device: AscendDevice): Diagnostic[] {
    const waiters = [...this.#firstDeadlock.values()];
    const [first] = waiters;
    if (first === undefined) return [];
    const described = waiters.slice(0, MOST_DESCRIBED).map(describeWaiter);
    if (waiters.length > MOST_DESCRIBED)
      described.push(`and so on for ${waiters.length - MOST_DESCRIBED} more`);
    const isEndless = waiters.every(({ kernel }) => kernel.timeout.us === null);
    const later = namesOf(Array.from(this.#caughtLater, (name) => ({ name })));
    const launches = this.#laterLaunches === 1 ? "1 more launch" : `${this.#laterLaunches} more launches`;
    const sentences = [
      `Deadlock at ${inMicroseconds(first.atUs)}: ${described.join("; ")}.`,
      "Blocks keep their cores at the barrier, so the rest can never all start.",
      ...(isEndless ? ["With a timeout of 0, nothing ends the wait."] : []),
      ...cures(device, waiters),
      ...(later ? [`${launches} of ${later} deadlocked later.`] : []),
    ];
    return [error("deadlock", sentences.join(" "), { tenant: first.name, path: first.kernel.path })];
  }

  #timeoutFindings(): Diagnostic[] {
    return Array.from(this.#timeouts.values(), ({ name, kernel: { timeout, path }, atUs, engine, count }) => {
      const which =
        count === 1
          ? `A launch of ${quote(name)} timed out`
          : `${count} launches of ${quote(name)} timed out, the first`;
      const message =
        `${which} at ${inMicroseconds(atUs)}. The timeout in force is ${durationText(timeout.us ?? 0)}${TIMEOUT_ORIGINS[timeout.outcome] ?? ""}. ` +
        `The stream's next synchronise returns ${TIMEOUT_STATUSES[engine]}.`;
      return error("launch-timeout", message, { tenant: name, path });
    });
  }
}
