import { type Diagnostic, type DiagnosticDetails, error, placeOf } from "./diagnostic.ts";

/** The base of everything that coremask throws. */
export class CoremaskError extends Error {
  override readonly name: string = "CoremaskError";
  /** Stable across releases, unlike the message. */
  readonly code: string;

  constructor(code: string, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

/** An argument, text or file that cannot be used. The command exits with status 2. */
export class InputError extends CoremaskError {
  override readonly name: string = "InputError";
  /** Every problem found, each with its place. The first gives `code`. */
  readonly diagnostics: readonly Diagnostic[];

  constructor(diagnostics: readonly [Diagnostic, ...Diagnostic[]], options?: ErrorOptions) {
    super(diagnostics[0].code, diagnostics.map(withPlace).join("\n"), options);
    this.diagnostics = diagnostics;
  }
}

function withPlace({ tenant: _tenant, gpu: _gpu, ...problem }: Diagnostic): string {
  const place = placeOf(problem);
  return place ? `${place}: ${problem.message}` : problem.message;
}

/** An `InputError` with one problem. */
export function inputError(code: string, message: string, details?: DiagnosticDetails): InputError {
  return new InputError([error(code, message, details)]);
}

export const invalidArgument = (message: string): InputError => inputError("invalid-argument", message);

/** The same failure with its problems rewritten, if it is an `InputError`. Any other is returned as it is. */
export function revised(cause: unknown, revise: (problems: readonly Diagnostic[]) => Diagnostic[]): unknown {
  if (!(cause instanceof InputError)) return cause;
  return new InputError(revise(cause.diagnostics) as [Diagnostic, ...Diagnostic[]], { cause });
}

/** A vendor's function returned a failure. */
export class DriverError extends CoremaskError {
  override readonly name: string = "DriverError";
  /** The C function, such as `cuLaunchKernel`. */
  readonly call: string;
  readonly status: number;
  /** Null for a number that has no known name. */
  readonly statusName: string | null;

  /** @param detail The runtime's own text, or a reason in whole sentences. */
  constructor(call: string, status: number, statusName: string | null, detail = "", code = "driver-error") {
    super(
      code,
      `${call} failed with ${statusName ?? "an unknown status"} (${status}).${detail && ` ${detail}`}`,
    );
    this.call = call;
    this.status = status;
    this.statusName = statusName;
  }
}

/** A sound request that cannot be met. The command exits with status 1. */
export class RefusalError extends CoremaskError {
  override readonly name: string = "RefusalError";
  /** The first error among them gives `code`. */
  readonly diagnostics: readonly Diagnostic[];

  constructor(diagnostics: readonly Diagnostic[]) {
    const { code, message } = diagnostics.find(({ severity }) => severity === "error") as Diagnostic;
    super(code, message);
    this.diagnostics = diagnostics;
  }
}

export function refusal(code: string, message: string): RefusalError {
  return new RefusalError([error(code, message)]);
}
