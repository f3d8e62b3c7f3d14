// The tables of Nsight Systems (`cuda_gpu_trace`) and of rocprofv3 (its kernel trace). Neither has the host's calls.
import { dsvFormat } from "d3-dsv";
import { inputError } from "../../base/errors.ts";
import { limits } from "../../base/limits.ts";
import { inBytes, quote } from "../../base/text.ts";
import { copySignature, type Recording, wholeNumber } from "./recording.ts";

/** `nsys stats` prints what it is doing before the table. */
export const CSV_HEADER = /\bGrdX\b|\bKernel_Name\b/i;

const AXES = ["x", "y", "z"];
/** In microseconds or bytes. */
const UNITS: Readonly<Record<string, number>> = {
  ...{ ns: 1e-3, nsec: 1e-3, us: 1, µs: 1, μs: 1, usec: 1, ms: 1e3, msec: 1e3, s: 1e6, sec: 1e6 },
  ...{ b: 1, kb: 1e3, mb: 1e6, gb: 1e9, kib: 2 ** 10, mib: 2 ** 20, gib: 2 ** 30 },
};
const NANOSECOND = 1e-3;

interface Column {
  readonly index: number;
  readonly title: string;
  readonly unit: string | undefined;
}

export class CsvTrace {
  readonly #recording: Recording;
  readonly #columns = new Map<string, Column>();
  #header = "";
  #delimiter = ",";
  #parser = dsvFormat(",");
  #cells: readonly string[] = [];
  #pending = "";
  #line = 0;

  constructor(recording: Recording) {
    this.#recording = recording;
  }

  push(text: string): void {
    // A carriage return at the end may be half of a line's ending.
    const lines = (this.#pending + text).split(/\r\n|\n|\r(?!$)/);
    this.#pending = lines.pop() ?? "";
    for (const line of lines) this.#read(/^\s*(?:```\w*)?$/.test(line) ? "" : line);
    if (this.#pending.length > limits.fileBytes)
      throw inputError(
        "limit-exceeded",
        `This line is longer than the limit of ${inBytes(limits.fileBytes)}.`,
        { line: this.#line + 1 },
      );
  }

  end(): void {
    this.push("\n");
  }

  #reject(message: string): never {
    throw inputError("invalid-trace", message, { line: this.#line });
  }

  #read(line: string): void {
    this.#line++;
    if (this.#header === "") {
      if (CSV_HEADER.test(line)) this.#readHeader(line);
      return;
    }
    this.#cells = (this.#parser.parseRows(line)[0] ?? []).map((cell) => cell.replace(/\s/g, " ").trim());
    if (line === this.#header || this.#cells.every((cell) => cell === "")) return;
    if (this.#cells.length < this.#columns.size)
      this.#reject(
        `This row has ${this.#cells.length} cells, and the header ${this.#columns.size}. Was the file cut short?`,
      );
    this.#recording.events++;
    if (this.#columns.has("grdx")) this.#addNsightRow();
    else this.#addRocprofRow();
  }

  #readHeader(line: string): void {
    this.#header = line;
    this.#delimiter =
      /[,;\t]/.exec(line)?.[0] ?? this.#reject("This table is not CSV. Write it with --format csv.");
    this.#parser = dsvFormat(this.#delimiter);
    for (const [index, title] of (this.#parser.parseRows(line)[0] ?? []).entries()) {
      const [, name = "", unit] = /^(.*?)\s*(?:\((.*)\))?$/s.exec(title.trim().toLowerCase()) ?? [];
      if (name !== "") this.#columns.set(name, { index, title, unit });
    }
  }

  #text(name: string): string {
    return this.#cells[this.#columns.get(name)?.index ?? -1] ?? "";
  }

  /** In microseconds or bytes, where its header names a unit. Undefined for an empty cell, or without the column. */
  #number(name: string, defaultScale = 1): number | undefined {
    const [column, text] = [this.#columns.get(name), this.#text(name)];
    if (column === undefined || text === "") return undefined;
    // Spreadsheets that part cells by semicolons write a decimal comma.
    const plain = this.#delimiter === ";" ? text.replace(",", ".") : text;
    const [isNumber, decimals = "", exponent = 0] = /^\d+(?:\.(\d+))?(?:e([+-]?\d+))?$/i.exec(plain) ?? [];
    // An exponent can stand for digits that were rounded away, which a start cannot spare.
    if (
      !isNumber ||
      Number(plain) >= 2 ** 64 ||
      (/start|end/.test(name) && Number(exponent) > decimals.length + 2)
    )
      this.#reject(
        `Expected a number in full under ${quote(column.title)}, not ${quote(text)}. A spreadsheet may have rounded it: use the profiler's own file.`,
      );
    if (column.unit !== undefined && !Object.hasOwn(UNITS, column.unit))
      this.#reject(`The unit of the column ${quote(column.title)} is not known.`);
    return Number(plain) * (UNITS[column.unit ?? ""] ?? defaultScale);
  }

  #time(name: string, defaultScale = NANOSECOND): number {
    if (!this.#columns.has(name))
      this.#reject(`The table has no column ${quote(name)}, so its kernels have no times.`);
    return this.#number(name, defaultScale) ?? Number.NaN;
  }

  #extent(prefix: string): number[] | undefined {
    const sizes = AXES.map((axis) => this.#number(prefix + axis) ?? 0);
    return sizes.every((size) => Number.isSafeInteger(size) && size > 0) ? sizes : undefined;
  }

  #id(name: string): number | undefined {
    const digits = /(\d{1,15})(?:\)|[.,]0+)?$/.exec(this.#text(name))?.[1];
    return digits === undefined ? undefined : Number(digits);
  }

  #addNsightRow(): void {
    const recording = this.#recording;
    if (!this.#columns.has("name"))
      this.#reject('The table has no column "name", which tells kernels from copies.');
    const [name, gpu] = [this.#text("name"), this.#id("device") ?? 0];
    if (!recording.devices.some(({ id }) => id === gpu) && recording.devices.length < limits.devices)
      recording.devices.push({ id: gpu, name: this.#text("device").replace(/\s*\(\d+\)$/, "") });
    const [startUs, durationUs] = [this.#time("start"), this.#time("duration")];
    const signature = /^\[CUDA .*mem(?:cpy|set)/i.test(name)
      ? copySignature(name, Math.round(this.#number("bytes") ?? 0))
      : {
          name,
          grid: this.#extent("grd"),
          block: this.#extent("blk"),
          sharedBytes: Math.round((this.#number("stcsmem") ?? 0) + (this.#number("dymsmem") ?? 0)),
          registers: wholeNumber(this.#number("reg/trd")),
        };
    const stream = recording.streamOf(gpu, this.#id("strm") ?? 0);
    recording.add({
      signature: recording.shared(signature),
      stream,
      startUs,
      durationUs,
      correlation: this.#id("corrid"),
    });
    // The host asks for a result in order to use it.
    if (signature.kind && /DtoH|Device-to-Host/i.test(name)) recording.mark("waits", startUs + durationUs);
  }

  #addRocprofRow(): void {
    const recording = this.#recording;
    const block = this.#extent("workgroup_size_");
    // Its grid counts threads.
    const grid =
      block && this.#extent("grid_size_")?.map((threads, axis) => Math.ceil(threads / (block[axis] ?? 1)));
    const sharedBytes = Math.round(this.#number("lds_block_size") ?? this.#number("group_segment_size") ?? 0);
    const [startNs, endNs] = [this.#time("start_timestamp", 1), this.#time("end_timestamp", 1)];
    recording.add({
      signature: recording.shared({ name: this.#text("kernel_name"), grid, block, sharedBytes }),
      stream: recording.streamOf(
        this.#id("agent_id") ?? 0,
        this.#id("stream_id") || (this.#id("queue_id") ?? 0),
      ),
      startUs: startNs * NANOSECOND,
      durationUs: (endNs - startNs) * NANOSECOND,
      correlation: this.#id("correlation_id"),
    });
  }
}
