import picocolors from "picocolors";

/** The outside world as a command sees it, so that tests can run one in-process. */
export interface Io {
  readonly env: Readonly<Record<string, string | undefined>>;
  /** The terminal's width in characters. */
  readonly columns: number;
  readonly isTerminal: boolean;
  /** Whether standard error is a terminal, on which a line can be redrawn. */
  readonly showsProgress?: boolean;
  /** Calls `listener` on Ctrl-C, in place of ending the process, until the function that it returns is called. */
  onInterrupt?(listener: () => void): () => void;
  /** Whether `ulimit -v` is set, and this Node was not started to work under it. */
  readonly lacksAddresses?: boolean;
  /** Ends this process as that signal would. */
  raise?(signal: string): void;
  /** Whether the reader of standard output has gone. */
  isOutputClosed?(): boolean;
  out(text: string): void;
  err(text: string): void;
}

export const ExitStatus = { Fine: 0, Finding: 1, BadUsage: 2, Unproven: 3, Interrupted: 130 } as const;

type Colors = ReturnType<typeof picocolors.createColors>;

/** What a verb prints with and reports to. */
export class Terminal {
  readonly io: Io;
  readonly colors: Colors;
  status: number = ExitStatus.Fine;
  /** Only a verb that has --verbose turns this off. */
  showsBackground = true;

  constructor(io: Io) {
    const { NO_COLOR, FORCE_COLOR, TERM } = io.env;
    const wanted = FORCE_COLOR ? FORCE_COLOR !== "0" : io.isTerminal && TERM !== "dumb";
    this.io = io;
    this.colors = picocolors.createColors(wanted && !NO_COLOR);
  }

  /** Prints blocks of lines, with an empty line between those that have any. */
  print(...blocks: readonly (readonly string[])[]): void {
    const text = joinBlocks(blocks);
    if (text !== "") this.io.out(text);
  }

  printToError(...blocks: readonly (readonly string[])[]): void {
    const text = joinBlocks(blocks);
    if (text !== "") this.io.err(text);
  }

  /** Makes a shell or a container engine that reads the output fail, where an empty one would let it carry on unconfined. */
  failShell(format: unknown): void {
    if (format === "sh") this.print(["false"]);
    if (format === "powershell") this.print(["throw 'coremask failed'"]);
    if (format === "args") this.print(["--coremask-failed"]);
    if (format === "env") this.print(["coremask failed"]);
  }

  printJson(value: unknown): void {
    this.io.out(`${JSON.stringify(value, null, 2)}\n`);
  }
}

function joinBlocks(blocks: readonly (readonly string[])[]): string {
  return blocks
    .filter((lines) => lines.length > 0)
    .map((lines) => `${lines.join("\n")}\n`)
    .join("\n");
}
