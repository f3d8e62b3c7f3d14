// Tells commands from the titles, prose and env-file values that also turn up in pasted text.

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
