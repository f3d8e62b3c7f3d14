import { availableParallelism } from "node:os";
import { resolve } from "node:path";
import { Worker } from "node:worker_threads";
import { addressLimit } from "../base/system.node.ts";
import type { Platform } from "./platform.ts";

export const pause = (): Promise<void> => new Promise((resume) => setImmediate(resume));

function locate(script: string | URL): string | URL {
  if (typeof script !== "string") return script;
  return /^(?:file|data):/.test(script) ? new URL(script) : resolve(script);
}

export function nodePlatform(defaultScript: () => string | URL): Platform {
  return {
    // A worker would inherit flags such as --input-type, under which it cannot load a file.
    spawn: (script = defaultScript()) => new Worker(locate(script), { execArgv: [] }),
    pause,
    // A thread that finds no addresses for its heap ends the whole process.
    cores: () => (Number.isFinite(addressLimit()) ? 1 : availableParallelism()),
  };
}
