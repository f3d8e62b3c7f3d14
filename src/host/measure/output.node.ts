// What is kept of a benchmark's output, however long it is: its last lines, and a pattern's last match.
import type { Readable } from "node:stream";
import { withoutColours } from "../../base/file-text.ts";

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
