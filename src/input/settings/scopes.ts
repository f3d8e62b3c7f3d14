import type { Diagnostic } from "../../base/diagnostic.ts";
import { checkLimit, limits } from "../../base/limits.ts";

export interface Setting {
  /** Undefined once it has been unset, or if only running the text would tell. */
  readonly value: string | undefined;
  /** Its offset in the text. */
  readonly at: number;
  /** About how it was written. */
  readonly findings: readonly Diagnostic[];
}

export type Environment = ReadonlyMap<string, Setting>;

/** A command, service or container, and the settings that it runs with. */
export interface Launch {
  readonly at: number;
  readonly environment: Environment;
}

const says = ({ value, findings }: Setting): boolean => value !== undefined || findings.length > 0;

/** Follows which settings each command of a text gets. A scope is a command's prefix, a subshell or a service. */
export class Scopes {
  #current = new Map<string, Setting>();
  readonly #outer: { at: number; environment: Map<string, Setting> }[] = [];
  readonly #launches: Launch[] = [];
  /** Set since the last launch. */
  readonly #waiting = new Set<Setting>();

  has(name: string): boolean {
    return this.#current.has(name);
  }

  /** Returns the setting that this one replaces before any command could get it. */
  set(name: string, setting: Setting): Setting | undefined {
    const earlier = this.#current.get(name);
    this.#current.set(name, setting);
    this.#waiting.add(setting);
    return earlier !== undefined && this.#isOwn(name, earlier) && this.#waiting.delete(earlier)
      ? earlier
      : undefined;
  }

  enter(at: number): void {
    this.#outer.push({ at, environment: this.#current });
    this.#current = new Map(this.#current);
  }

  /** A scope whose settings no command has got counts as one itself, and then this returns true. */
  leave(): boolean {
    const outer = this.#outer.at(-1);
    if (outer === undefined) return false;
    const isLaunch = this.#hasWaiting();
    if (isLaunch) this.launch(outer.at);
    this.#current = outer.environment;
    this.#outer.pop();
    return isLaunch;
  }

  launch(at: number): void {
    const isOwn = this.#outer.length > 0 && this.#hasWaiting();
    if (!isOwn && ![...this.#current.values()].some(says)) return;
    // Steps on the way to a full set of exports, and commands that change nothing, are not worth telling apart.
    const base = isOwn ? undefined : this.#current;
    const last = this.#launches.at(-1)?.environment;
    if (last && [...last].every(([name, setting]) => base?.get(name) === setting)) this.#launches.pop();
    this.#launches.push({ at, environment: new Map(this.#current) });
    checkLimit("commands with settings of their own", this.#launches.length, limits.tenants);
    this.#waiting.clear();
  }

  /** In order, and at least one. What is set after the last command counts as for one more. */
  finish(): Launch[] {
    while (this.#outer.length > 0) this.leave();
    const last = [...this.#waiting].findLast(says);
    if (last !== undefined) this.launch(last.at);
    return this.#launches.length > 0 ? this.#launches : [{ at: 0, environment: this.#current }];
  }

  #isOwn(name: string, setting: Setting): boolean {
    return this.#outer.at(-1)?.environment.get(name) !== setting;
  }

  #hasWaiting(): boolean {
    return [...this.#current].some(
      ([name, setting]) => this.#waiting.has(setting) && this.#isOwn(name, setting),
    );
  }
}
