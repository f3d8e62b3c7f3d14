// Tells commands from the titles, prose and env-file values that also turn up in pasted text.
import { type Diagnostic, error } from "../../base/diagnostic.ts";
import { quote } from "../../base/text.ts";

const HOUSEKEEPING =
  /^(?:cd|echo|printf|printenv|wait|sleep|mkdir|rm|cp|mv|cat|tee|grep|ls|kill|trap|ulimit|module|source|\.|exit)$/;
const LAUNCHER =
  /^(?:\.\.?\/|(?:python[\d.]*|torchrun|accelerate|deepspeed|vllm|uv|srun|sbatch|mpirun|mpiexec|numactl|taskset|docker|podman|apptainer|singularity|bash|sh|make|node)$|(?:subprocess\.\w+|os\.system)\()/;
const PATH = /^(?:~?\/|\$\{?\w|\$\{?@)|\.(?:exe|sh|py|out)$/;
const ARGUMENT = /^--?[A-Za-z]|\w\.[a-z]+$|^\.*\//;

/**
 * What a command is, if it plainly is one: housekeeping, or a program that may use the GPU.
 * @param hasPrefix An env file's `CMD=python /app/serve.py` looks like a prefix, so more proof is needed.
 */
export function kindOfCommand(
  words: readonly string[],
  hasPrefix: boolean,
): "housekeeping" | "program" | undefined {
  const [name = "", ...rest] = words;
  if (HOUSEKEEPING.test(name)) return "housekeeping";
  if (LAUNCHER.test(name)) return "program";
  if (hasPrefix || name.endsWith(":")) return undefined;
  const hasArguments = /^[a-z][\w.+-]*$/.test(name) && rest.some((word) => ARGUMENT.test(word));
  return hasArguments || PATH.test(name) ? "program" : undefined;
}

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
    const cut = error("comma-cuts-value", message, { variable: name, fix: value + lost });
    return { name, value, findings: [cut] };
  });
}
