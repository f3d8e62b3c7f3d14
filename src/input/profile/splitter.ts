// Finds the extent of each event in a stream of JSON, so that only events of interest need parsing.
import { type InputError, inputError } from "../../base/errors.ts";
import { limits } from "../../base/limits.ts";
import { inBytes, quote } from "../../base/text.ts";

export interface TraceParts {
  event(json: string, line: number): void;
  /** A member beside `traceEvents`. */
  member(name: string, json: string, line: number): void;
}

const HOW_TO_RECORD =
  "Expected what torch.profiler's export_chrome_trace writes, or the CSV of nsys stats -r cuda_gpu_trace or rocprofv3 --kernel-trace.";

const [NEWLINE, SPACE, QUOTE, COMMA, COLON, BACKSLASH] = [0x0a, 0x20, 0x22, 0x2c, 0x3a, 0x5c];
const [OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = [0x5b, 0x5d, 0x7b, 0x7d];
const INCOMPLETE = -1;
/** How PyTorch ends an event. */
const EVENT_END = "\n  }";
/** A prompt or a title may come first, and may itself start with a bracket. */
export const JSON_START = /^[ \t]*(?=\{\s*["}]|\[\s*[{\]])/m;
export const LONGEST_PREAMBLE = 64 * 1024;

type Expecting = "start" | "name" | "colon" | "value" | "event" | "nothing";

export class TraceSplitter {
  private readonly parts: TraceParts;
  private expecting: Expecting = "start";
  /** What has not been handed on yet starts at `at`, on `line`. */
  private text = "";
  private at = 0;
  private line = 1;
  /** An incomplete value is scanned again only once the text has doubled, which keeps the work linear. */
  private wantedLength = 0;
  private name = "";
  private isBareList = false;
  private hasEvents = false;

  constructor(parts: TraceParts) {
    this.parts = parts;
  }

  push(text: string): void {
    this.text += text;
    if (this.text.length < this.wantedLength) return;
    this.split();
    if (this.text.length > limits.fileBytes) {
      const message = `The value that starts here is not closed within the limit of ${inBytes(limits.fileBytes)} for one event.`;
      throw inputError("limit-exceeded", message, { line: this.line });
    }
    this.wantedLength = Math.min(2 * this.text.length, limits.fileBytes);
  }

  end(): void {
    this.split();
    if (this.expecting === "start") throw this.notJson();
    if (this.expecting !== "nothing") {
      const where = this.text === "" ? "here, before its last bracket" : "inside the value that starts here";
      const message = `The trace ends ${where}. It was cut short, or is still being written.`;
      throw inputError("truncated", message, { line: this.line });
    }
    if (!this.hasEvents) throw inputError("not-a-trace", `This JSON has no "traceEvents". ${HOW_TO_RECORD}`);
  }

  private notJson(): InputError {
    const start = this.text.trim();
    if (start === "") return inputError("empty-file", `The file is empty. ${HOW_TO_RECORD}`);
    const found = start.includes("\0")
      ? "it is binary data, such as a zip archive that is still to be unpacked"
      : `it starts with ${quote(start)}`;
    return inputError("not-a-trace", `This is not a trace: ${found}. ${HOW_TO_RECORD}`);
  }

  private unexpected(wanted: string): InputError {
    const [found = ""] = this.text.slice(this.at, this.at + 80).split(/[\r\n]/);
    return inputError("invalid-trace", `Expected ${wanted}, not ${quote(found)}.`, { line: this.line });
  }

  private split(): void {
    if (this.expecting === "start" && !this.findStart()) return;
    while (this.skipSeparators() && this.step());
    this.text = this.text.slice(this.at);
    this.at = 0;
  }

  private findStart(): boolean {
    const match = JSON_START.exec(this.text);
    if (match === null) {
      if (this.text.length > LONGEST_PREAMBLE) throw this.notJson();
      return false;
    }
    this.at = match.index + match[0].length;
    this.line = this.text.slice(0, this.at).split("\n").length;
    this.hasEvents = this.isBareList = this.text.charCodeAt(this.at) === OPEN_LIST;
    return this.pass(this.isBareList ? "event" : "name");
  }

  /** False at the end of the text. */
  private skipSeparators(): boolean {
    for (; this.at < this.text.length; this.at++) {
      const code = this.text.charCodeAt(this.at);
      if (code === NEWLINE) this.line++;
      else if (code !== COMMA && (code > SPACE || code === 0)) return true;
    }
    return false;
  }

  private pass(next: Expecting): true {
    this.at++;
    this.expecting = next;
    return true;
  }

  /** False if more text is needed. */
  private step(): boolean {
    const code = this.text.charCodeAt(this.at);
    const { line } = this;
    switch (this.expecting) {
      case "event": {
        if (code === CLOSE_LIST) return this.pass(this.isBareList ? "nothing" : "name");
        if (code !== OPEN_OBJECT) throw this.unexpected("an event in braces");
        const json = this.takeValue();
        if (json !== undefined) this.parts.event(json, line);
        return json !== undefined;
      }
      case "name": {
        if (code === CLOSE_OBJECT) return this.pass("nothing");
        if (code !== QUOTE) throw this.unexpected("a member's name in quotes");
        const json = this.takeValue();
        if (json === undefined) return false;
        this.name = json.slice(1, -1);
        this.expecting = "colon";
        return true;
      }
      case "colon":
        if (code !== COLON) throw this.unexpected("a colon");
        return this.pass("value");
      case "value": {
        if (this.name === "traceEvents") {
          if (code !== OPEN_LIST) throw this.unexpected("a list of events");
          this.hasEvents = true;
          return this.pass("event");
        }
        const json = this.takeValue();
        if (json === undefined) return false;
        this.parts.member(this.name, json, line);
        this.expecting = "name";
        return true;
      }
      default:
        // A prompt or a Markdown fence may follow, but more JSON would be lost.
        if (code === OPEN_OBJECT) throw this.unexpected("the end of the file after one trace");
        return this.pass("nothing");
    }
  }

  private takeValue(): string | undefined {
    const start = this.at;
    const end = this.endOfValue();
    if (end === INCOMPLETE) return undefined;
    this.at = end;
    return this.text.slice(start, end);
  }

  /** Counts the value's lines if it is complete. */
  private endOfValue(): number {
    const { text } = this;
    const { length } = text;
    let { line } = this;
    let depth = 0;
    for (let at = this.at; at < length; at++) {
      const code = text.charCodeAt(at);
      if (code === QUOTE) {
        for (at++; at < length; at++) {
          const inner = text.charCodeAt(at);
          if (inner === QUOTE) break;
          if (inner === BACKSLASH) at++;
          else if (inner === NEWLINE) {
            line++;
            // PyTorch leaves quotes in names unescaped. After an odd one, only its layout shows the event's end.
            if (this.expecting === "event" && text.startsWith(EVENT_END, at))
              return this.ended(at + EVENT_END.length, line);
          }
        }
        if (depth === 0 && at < length) return this.ended(at + 1, line);
      } else if (code === OPEN_OBJECT || code === OPEN_LIST) depth++;
      else if (code === CLOSE_OBJECT || code === CLOSE_LIST) {
        if (depth === 0) return this.ended(at, line);
        if (--depth === 0) return this.ended(at + 1, line);
      } else if (code === NEWLINE) line++;
      else if (code === COMMA && depth === 0) return this.ended(at, line);
    }
    return INCOMPLETE;
  }

  private ended(end: number, line: number): number {
    this.line = line;
    return end;
  }
}
