import { type Diagnostic, info, warning } from "../../base/diagnostic.ts";

/** Where a line stands. `data` is what no shell runs: a list's item, a here-document or a command's output. */
export type LineKind = "script" | "prompted" | "data" | "unknown";

/** A finding and its offset in the text. */
export interface Placed {
  readonly finding: Diagnostic;
  readonly at: number;
}

interface Bare {
  readonly at: number;
  readonly isQuoted: boolean;
  readonly kind: LineKind;
  isBeforeCommand: boolean;
}

function findingFor(variable: string, { kind, isQuoted, isBeforeCommand }: Bare): Diagnostic | undefined {
  if (kind === "script" || (isBeforeCommand && kind !== "data")) {
    const message =
      `${variable} is never exported, so programs get it only if it was in the environment already. ` +
      "It is read here as if it were exported; put export in front.";
    return warning("not-exported", message, { variable });
  }
  if (!isQuoted || kind === "prompted") return undefined;
  const message =
    `The quotes around ${variable} are removed here, as a shell does. ` +
    "docker --env-file, and a list under Compose's environment, keep them as part of the value.";
  return info("quotes-may-stay", message, { variable });
}

/** Watches each `NAME=value` that has no `export` and no command, which means one thing to a shell and another to docker. */
export class BareAssignments {
  /** Of the line that is being read. */
  lineKind: LineKind = "unknown";
  /** `set -a` is in force. */
  exportsAll = false;
  readonly #exported = new Set<string>();
  readonly #bare = new Map<string, Bare>();

  assigned(name: string, at: number, isQuoted: boolean): void {
    if (this.exportsAll || this.#exported.has(name)) return;
    this.#bare.set(name, { at, isQuoted, kind: this.lineKind, isBeforeCommand: false });
  }

  exported(name: string): void {
    this.#exported.add(name);
    this.#bare.delete(name);
  }

  sawCommand(): void {
    if (this.lineKind === "data") return;
    for (const bare of this.#bare.values()) bare.isBeforeCommand = true;
  }

  findings(): Placed[] {
    return [...this.#bare].flatMap(([name, bare]) => {
      const finding = findingFor(name, bare);
      return finding === undefined ? [] : [{ finding, at: bare.at }];
    });
  }
}
