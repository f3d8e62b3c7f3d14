import { hasErrors } from "../../base/diagnostic.ts";
import type { Device } from "../../model/device.ts";
import { codeOf } from "../../verbs/explain/code.ts";
import type { ExplainResult } from "../../verbs/explain/explain.ts";
import type { Terminal } from "../io.ts";
import { renderDiagnostics } from "./diagnostics.ts";

/** Standard output gets nothing but the code, and none for settings with an error. */
export function printCode(terminal: Terminal, devices: readonly Device[], result: ExplainResult): void {
  if (!hasErrors(result.diagnostics)) terminal.io.out(codeOf(devices, result));
  terminal.printToError(renderDiagnostics(terminal, result.diagnostics, result.settings));
}
