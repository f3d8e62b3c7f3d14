// Qualcomm's kernel driver lets a low submission take over the top clock and renew it, so that can outlive its hint.
import { type Diagnostic, warning } from "../../../base/diagnostic.ts";
import { inMicroseconds, namesOf } from "../../../base/text.ts";
import type { Level } from "../hints.ts";

/** Longer than the 80 ms after which a level lapses by itself, and the evaluation that follows. */
const LAPSE_US = 100_000;

/** Watches a run for a top clock that stays after the last hint of high has gone. */
export class InheritedClock {
  readonly #contexts: { readonly name: string; level: Level }[];
  #highs: number;
  #isTop = false;
  #suspect: { readonly sinceUs: number; readonly keepers: string } | undefined;
  #isConfirmed = false;

  constructor(contexts: { readonly name: string; level: Level }[]) {
    this.#contexts = contexts;
    this.#highs = contexts.filter(({ level }) => level === "high").length;
  }

  onHint(stream: number, level: Level, atUs: number): void {
    const own = this.#contexts[stream];
    if (own === undefined || this.#isConfirmed) return;
    const leavesHigh = own.level === "high" && level !== "high";
    this.#highs += Number(level === "high") - Number(own.level === "high");
    own.level = level;
    if (level === "high") this.#end(atUs);
    if (!leavesHigh || !this.#isTop || this.#highs > 0) return;
    const keepers = this.#contexts.filter((context) => context !== own && context.level === "low");
    if (keepers.length > 0) this.#suspect = { sinceUs: atUs, keepers: namesOf(keepers) };
  }

  onClock(isTop: boolean, atUs: number): void {
    this.#isTop = isTop;
    if (!isTop) this.#end(atUs);
  }

  findings(): Diagnostic[] {
    if (this.#suspect === undefined) return [];
    const { sinceUs, keepers } = this.#suspect;
    const message =
      `No context is at high from ${inMicroseconds(sinceUs)} on, yet the clock stays at the top. In Qualcomm's kernel driver, ` +
      `work at low never replaces the top clock, and renews it. So ${keepers} keeps it until no work at low comes for 80 ms.`;
    return [warning("low-keeps-top-clock", message)];
  }

  #end(atUs: number): void {
    this.#isConfirmed ||= this.#suspect !== undefined && atUs - this.#suspect.sinceUs > LAPSE_US;
    if (!this.#isConfirmed) this.#suspect = undefined;
  }
}
