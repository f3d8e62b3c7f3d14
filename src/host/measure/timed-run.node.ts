// One run of a benchmark in a lease, and the time of its step.
import type { ChildProcess } from "node:child_process";
import { addAbortListener } from "node:events";
import type { Readable } from "node:stream";
import { refusal } from "../../base/errors.ts";
import { withoutColours } from "../../base/file-text.ts";
import { limits } from "../../base/limits.ts";
import { toNanosecond } from "../../base/numbers.ts";
import { counted, quote } from "../../base/text.ts";
import type { Environment } from "../../driver/launcher.ts";
import type { Lease } from "../leases/lease.node.ts";
import { runInLease, type Tenancy } from "../leases/tenancy.node.ts";
import { readDescriptors } from "../programs/descriptors.node.ts";
import { printedTime, type TimeUnit } from "./printed-time.ts";

// What is kept of a benchmark's output, however long it is: its last lines, and a pattern's last match.

const TAIL_LINES = 20;
/** A longer line is searched in pieces that overlap. */
const LONGEST_LINE = 65_536;
const OVERLAP = 4096;

export class Output {
  readonly tail: string[] = [];
  match: RegExpExecArray | undefined;
  readonly #pattern: RegExp | undefined;
  readonly #onLine: ((line: string) => void) | undefined;
  #chunks = 0;
  #matchedChunk = 0;

  /** @param pattern It has the flag `g`. */
  constructor(pattern: RegExp | undefined, onLine: ((line: string) => void) | undefined) {
    this.#pattern = pattern;
    this.#onLine = onLine;
  }

  /** Resolves when the stream has closed. A progress bar's `\r` ends a line too. */
  read(stream: Readable): Promise<void> {
    let [open, chunk] = ["", 0];
    stream.setEncoding("utf8").on("data", (text: string) => {
      chunk = ++this.#chunks;
      const lines = (open + text).split(/[\r\n]/);
      open = lines.pop() as string;
      if (open.length > LONGEST_LINE) {
        lines.push(open);
        open = open.slice(-OVERLAP).replace(/^[\d.,e+-]+/i, "");
      }
      for (const line of lines) this.#take(line, chunk);
    });
    return new Promise((resolve) => stream.once("close", () => resolve(this.#take(open, chunk))));
  }

  /** @param chunk When it was printed. A bar that was left unfinished is older than the other stream's result. */
  #take(printed: string, chunk: number): void {
    const line = withoutColours(printed);
    if (line.trim() === "") return;
    this.#onLine?.(line);
    if (this.tail.push(line) > TAIL_LINES) this.tail.shift();
    if (this.#pattern === undefined || chunk < this.#matchedChunk) return;
    for (const match of line.matchAll(this.#pattern))
      if (match[0] !== "") [this.match, this.#matchedChunk] = [match, chunk];
  }
}

/** A server that the program started may keep its pipes open for ever. */
const DRAIN_MS = 1000;
/** How long an interrupted program has to clean up. */
const GRACE_MS = 5000;

export interface Benchmark {
  readonly words: readonly string[];
  readonly env: Environment;
  /** With the flags `d` and `g`. Without one, the wall time counts. */
  readonly pattern?: RegExp | undefined;
  readonly unit?: TimeUnit | undefined;
  /** How many steps the time covers. */
  readonly steps?: number | undefined;
  /** Aborted by a process signal, which the program gets too. */
  readonly signal: AbortSignal;
}

async function runCaptured(
  lease: Lease,
  { words, env, signal, mark, onWarning }: Benchmark & Tenancy,
  output: Output,
) {
  let wallUs = 0;
  let read: Promise<unknown> | undefined;
  const onStart = (child: ChildProcess, kill: (signal: NodeJS.Signals) => void): void => {
    const startMs = performance.now();
    const pipes = [child.stdout, child.stderr] as Readable[];
    const stop = addAbortListener(signal, () => setTimeout(() => kill("SIGKILL"), GRACE_MS).unref());
    read = Promise.all(pipes.map((pipe) => output.read(pipe)));
    child.once("exit", () => {
      wallUs = (performance.now() - startMs) * 1e3;
      stop[Symbol.dispose]();
      // What is in a pipe is read before an immediate, even if this process was held up for all that time.
      for (const pipe of pipes) setTimeout(() => setImmediate(() => pipe.destroy()), DRAIN_MS).unref();
    });
  };
  const descriptors = { ...readDescriptors(), inherited: [] };
  const ending = await runInLease(lease, words, {
    env,
    descriptors,
    isCaptured: true,
    mark,
    onWarning,
    onStart,
  });
  await read;
  return { ending, wallUs };
}

/**
 * Releases the lease, whatever happens.
 * @returns A step's microseconds.
 * @throws RefusalError if the program fails or gives no time.
 */
export async function timedRun(
  lease: Lease,
  benchmark: Benchmark & Tenancy,
  output: Output,
): Promise<number> {
  const { words, pattern, unit, steps = 1 } = benchmark;
  const { ending, wallUs } = await runCaptured(lease, benchmark, output);
  const subject = `On ${counted(lease.effectiveUnits, lease.unit)}, ${quote(words[0] ?? "")}`;
  if ("signal" in ending) throw refusal("program-failed", `${subject} was ended by ${ending.signal}.`);
  if (ending.status !== 0) throw refusal("program-failed", `${subject} exited with status ${ending.status}.`);
  const { match } = output;
  if (pattern && !match)
    throw refusal("no-time", `${subject} printed no line that matches /${pattern.source}/.`);
  const us = toNanosecond((pattern && match ? printedTime(pattern, match, unit) : wallUs) / steps);
  if (us > 0 && us <= limits.timeUs) return us;
  const source = match ? ` in ${quote(match[0])}` : "";
  throw refusal(
    "no-time",
    `${subject} gave ${us} us for a step${source}. That must be from 0.001 to ${limits.timeUs} us.`,
  );
}
