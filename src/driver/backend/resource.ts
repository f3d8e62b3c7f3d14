import { CoremaskError, invalidArgument } from "../../base/errors.ts";
import { show } from "../../base/text.ts";
import type { DriverResource } from "./driver.ts";
import type { Resource } from "./types.ts";

/** Where the runtime has no `Symbol.dispose`, compilers that support `using` agree on this one. */
const DISPOSE: typeof Symbol.dispose =
  Symbol.dispose ?? (Symbol.for("Symbol.dispose") as typeof Symbol.dispose);

/** Guards one of a driver's resources, and disposes of it once: when asked, or with its owner. */
export class Guard<Raw extends DriverResource> implements Resource {
  readonly #noun: string;
  readonly #owner: Guard<DriverResource> | undefined;
  #owned: Set<Guard<DriverResource>> | undefined;
  #raw: Raw | undefined;

  constructor(noun: string, raw: Raw, owner?: Guard<DriverResource>) {
    this.#noun = noun;
    this.#raw = raw;
    this.#owner = owner;
    if (owner === undefined) return;
    owner.#owned ??= new Set();
    owner.#owned.add(this);
  }

  /** @internal */
  get raw(): Raw {
    if (this.#raw === undefined) throw new CoremaskError("disposed", `The ${this.#noun} was disposed of.`);
    return this.#raw;
  }

  /** @internal The driver's resource behind an argument, which must be a live one of this kind and owner. */
  static rawOf<Raw extends DriverResource>(value: unknown, noun: string, owner: Guard<DriverResource>): Raw {
    const isGuard = typeof value === "object" && value !== null && #raw in value;
    if (!isGuard || value.#noun !== noun)
      throw invalidArgument(`Expected a device's ${noun}, not ${show(value)}.`);
    if (value.#owner !== owner) throw invalidArgument(`The ${noun} belongs to another opened device.`);
    return value.raw as unknown as Raw;
  }

  dispose(): void {
    const raw = this.#raw;
    if (raw === undefined) return;
    this.#raw = undefined;
    if (this.#owner !== undefined) this.#owner.#owned?.delete(this);
    const failures: unknown[] = [];
    for (const resource of [raw, ...(this.#owned ?? [])].reverse()) {
      try {
        resource.dispose();
      } catch (failure) {
        failures.push(failure);
      }
    }
    if (failures.length > 0) throw failures[0];
  }

  [DISPOSE](): void {
    this.dispose();
  }
}
