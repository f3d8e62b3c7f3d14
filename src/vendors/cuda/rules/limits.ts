// The limits that MPS and HAMi put on a process, beside its own percentage.
import { type Diagnostic, warning } from "../../../base/diagnostic.ts";
import { printable } from "../../../base/text.ts";
import type { Daemon, ExplainRequest, Fact } from "../../../driver/explainer.ts";
import { PERCENTAGE } from "../variables.ts";

type Settings = ExplainRequest["settings"];

const PARTITION = "CUDA_MPS_SM_PARTITION";
const MEMORY = "CUDA_MPS_PINNED_DEVICE_MEM_LIMIT";
const DEFAULT_PERCENTAGE = "set_default_active_thread_percentage";
const SERVER_PERCENTAGE = "set_active_thread_percentage";
const DEFAULT_MEMORY = "set_default_device_pinned_mem_limit";
const SERVER_MEMORY = "set_device_pinned_mem_limit";
/** HAMi reads a variable for all the GPUs of a container, and a numbered one for each. */
const numbered = (name: string): string[] => [name, ...Array.from("01234567", (gpu) => `${name}_${gpu}`)];
/** Volcano has HAMi behind resources of its own. */
const HAMI_CORES = ["nvidia.com/gpucores", "volcano.sh/vgpu-cores", ...numbered("CUDA_DEVICE_SM_LIMIT")];
/** With the unit of a bare number. */
const HAMI_MEMORY = new Map([
  ["nvidia.com/gpumem", " MiB"],
  ["nvidia.com/gpumem-percentage", "%"],
  ["volcano.sh/vgpu-memory", " MiB"],
  ...numbered("CUDA_DEVICE_MEMORY_LIMIT").map((name): [string, string] => [name, " bytes"]),
]);

/** A server's limit takes the place of the daemon's default. */
export const DAEMON_PERCENTAGES = [SERVER_PERCENTAGE, DEFAULT_PERCENTAGE];
export const LIMIT_SETTINGS = [
  PARTITION,
  MEMORY,
  ...DAEMON_PERCENTAGES,
  DEFAULT_MEMORY,
  SERVER_MEMORY,
  ...HAMI_CORES,
  ...HAMI_MEMORY.keys(),
];

export const mpsControl: Daemon = {
  program: "nvidia-cuda-mps-control",
  // A command for one server starts with its process id.
  commands: new Map([
    [DEFAULT_PERCENTAGE, /^/],
    [SERVER_PERCENTAGE, /^\S+\s+/],
    [DEFAULT_MEMORY, /^/],
    [SERVER_MEMORY, /^\S+\s+/],
  ]),
  stop: "quit",
  inherits: (args) =>
    args.includes("-d") || args.includes("-f")
      ? [
          [PERCENTAGE, DEFAULT_PERCENTAGE],
          [MEMORY, DEFAULT_MEMORY],
        ]
      : [],
};

/** A limit that does not show in a count of SMs. */
export interface CudaLimit {
  readonly setting: string;
  /** A `partition` has SMs of its own, a `throttle` a share of the time, and `memory` caps allocations. */
  readonly kind: "partition" | "throttle" | "memory";
  readonly description: string;
}

export function limitsOf(settings: Settings): CudaLimit[] {
  return Object.entries(settings).flatMap(([setting, given]): CudaLimit[] => {
    const value = printable(given.trim().slice(0, 200));
    const limit = (kind: CudaLimit["kind"], description: string) => [{ setting, kind, description }];
    if (value === "") return [];
    if (setting === PARTITION)
      return limit("partition", "a static MPS partition, whose size the settings do not give");
    if ([MEMORY, DEFAULT_MEMORY, SERVER_MEMORY].includes(setting))
      return limit(
        "memory",
        `${value.replace(/(^|,)([\w-]+)[= ]+([^,]+)/g, "$1$3 on GPU $2").replaceAll(",", ", ")} under MPS, for each process and not each container`,
      );
    if (value === "0") return [];
    if (HAMI_CORES.includes(setting))
      return limit("throttle", `${value}% of the time, by HAMi's throttle, which sets no SMs aside`);
    const unit = HAMI_MEMORY.get(setting);
    return unit === undefined
      ? []
      : limit(
          "memory",
          `${value}${/^\d+k?$/.test(value) && (unit !== " bytes" || !value.endsWith("k")) ? unit : ""} for the container, by HAMi`,
        );
  });
}

export const factOf = ({ kind, description }: CudaLimit): Fact => [
  kind === "memory" ? "Memory" : "Limit",
  description,
];

export function limitFindings(settings: Settings): Diagnostic[] {
  const memory = settings[MEMORY]?.trim();
  const findings: Diagnostic[] = [];
  if (
    memory &&
    !memory
      .split(",")
      .every((entry) => /^\s*(?:\d+|(?:GPU|MIG)-[\w-]+)=\d+(?:\.\d+)?[KMG]i?B?\s*$/i.test(entry))
  ) {
    const message = `MPS documents ${MEMORY} as a GPU, "=" and a size with its unit for each GPU, as in 0=8G,1=512MB. This value may limit nothing.`;
    findings.push(warning("limit-malformed", message, { variable: MEMORY }));
  }
  for (const variable of HAMI_CORES) {
    const value = settings[variable];
    const message = `${variable} is a whole percentage from 0 to 100, so this value may limit nothing.`;
    if (value && !(/^\d+$/.test(value) && Number(value) <= 100))
      findings.push(warning("limit-malformed", message, { variable }));
  }
  if (settings[PARTITION] && settings[PERCENTAGE]) {
    const message = `A daemon with static partitions ignores ${PERCENTAGE}.`;
    findings.push(warning("setting-ignored", message, { variable: PERCENTAGE }));
  }
  return findings;
}
