// Several threads run the same job from its start. Jobs are deterministic, so all of them reach the same sets of parts
// (rounds) in the same order. The board deals each part to one thread, and gives every result to all.
import type { Packed } from "./wire.ts";

export type Outcome = { readonly index: number; readonly isLast: boolean } & (
  | { readonly result: unknown }
  | { readonly failure: Packed }
);

export interface TurnRequest {
  readonly round: number;
  readonly count: number;
  /** How many of the round's outcomes this member has. */
  readonly seen: number;
  /** Of the part that it was dealt, unless it dropped that. */
  readonly outcome: Outcome | undefined;
}

export interface Turn {
  readonly news: readonly Outcome[];
  /** The index of the part to run. */
  readonly next: number | "done";
}

export interface Member {
  drop(round: number): void;
}

interface Round {
  readonly outcomes: Outcome[];
  readonly parts: (Member | "open" | "done")[];
  /** The parts from here on are needless. */
  end: number;
}

export class Board {
  readonly #rounds: Round[] = [];
  readonly #waiting = new Map<Member, { readonly request: TurnRequest; answer(turn: Turn): void }>();

  /** Waits while the round's last parts are with others. */
  turn(member: Member, request: TurnRequest): Promise<Turn> {
    const { count, outcome } = request;
    const round: Round = this.#rounds[request.round] ?? {
      outcomes: [],
      parts: Array(count).fill("open"),
      end: count,
    };
    this.#rounds[request.round] = round;
    reopen(round, member);
    if (outcome !== undefined) {
      round.outcomes.push(outcome);
      round.parts[outcome.index] = "done";
      if (outcome.isLast && outcome.index < round.end) {
        for (const part of round.parts.slice(outcome.index, round.end))
          if (typeof part === "object") part.drop(request.round);
        round.end = outcome.index + 1;
      }
    }
    return new Promise((answer) => {
      this.#waiting.set(member, { request, answer });
      this.#deal();
    });
  }

  /** For a member whose job has ended. Its unfinished part goes to another. */
  remove(member: Member): void {
    this.#waiting.get(member)?.answer({ news: [], next: "done" });
    this.#waiting.delete(member);
    for (const round of this.#rounds) reopen(round, member);
    this.#deal();
  }

  #deal(): void {
    for (const [member, { request, answer }] of this.#waiting) {
      const round = this.#rounds[request.round] as Round;
      const next = nextOf(round);
      if (next === undefined) continue;
      if (typeof next === "number") round.parts[next] = member;
      this.#waiting.delete(member);
      answer({ news: round.outcomes.slice(request.seen), next });
    }
  }
}

function reopen({ parts }: Round, member: Member): void {
  if (parts.includes(member)) parts[parts.indexOf(member)] = "open";
}

function nextOf({ parts, end }: Round): Turn["next"] | undefined {
  const needed = parts.slice(0, end);
  if (needed.every((part) => part === "done")) return "done";
  return needed.includes("open") ? needed.indexOf("open") : undefined;
}
