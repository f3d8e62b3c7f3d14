import { type Diagnostic, error } from "../../base/diagnostic.ts";
import { quote } from "../../base/text.ts";

export interface SlurmExport {
  readonly name: string;
  /** Undefined if the variable is only passed on. */
  readonly value?: string;
  readonly findings: readonly Diagnostic[];
}

/** An item, and the pieces after it that cannot be names, so that they were meant as more of its value. */
const ITEM = /(?:^|,)([A-Za-z_][\w.-]*)(?:=(?:'([^']*)'|"([^"]*)"|([^,]*)((?:,(?:\d|GPU-)[^,]*)*)))?/g;

/** The items of `--export=ALL,NAME=value`, which Slurm separates at every comma outside quotes. */
export function readSlurmExports(list: string): SlurmExport[] {
  return Array.from(list.matchAll(ITEM), ([, name = "", single, double, plain, lost]) => {
    const value = single ?? double ?? plain;
    if (!lost) return { name, value, findings: [] };
    const message =
      `Slurm splits --export at commas, so the runtime receives only ${quote(value ?? "")}. ` +
      `Export ${name} beforehand, and leave it out of the list.`;
    return {
      name,
      value,
      findings: [error("comma-cuts-value", message, { variable: name, fix: value + lost })],
    };
  });
}
