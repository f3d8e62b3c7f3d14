import { execFile } from "node:child_process";
import { join } from "node:path";
import { error } from "../base/diagnostic.ts";
import { packageFolder } from "../base/package.node.ts";
import { WITHOUT_GUARD_PAGES } from "../base/system.node.ts";
import type { ImportedDevices } from "../driver/devices/importer.ts";
import type { Environment } from "../driver/launcher.ts";
import type { HostReport } from "../driver/vendor-host.ts";
import { bestDiscovery, discoveries, type NamedDiscovery } from "../vendors/devices.node.ts";
import { vendorHosts } from "../vendors/registry.node.ts";
import { vendors } from "../vendors/registry.ts";

/** Starting CUDA on eight cards that are not in persistence mode can take many seconds. */
const REPORT_TIMEOUT_S = 30;

export function askRuntimes(env: Environment, backend?: string): Promise<HostReport> {
  const args = [
    WITHOUT_GUARD_PAGES,
    join(packageFolder(), "dist/host-report.js"),
    ...(backend ? [backend] : []),
  ];
  const options = {
    // Under Electron, execPath is the app.
    env: { ...env, ELECTRON_RUN_AS_NODE: "1" },
    timeout: REPORT_TIMEOUT_S * 1000,
    killSignal: "SIGKILL",
  } as const;
  return new Promise((resolve) => {
    execFile(process.execPath, args, options, (failure, stdout, stderr) => {
      if (failure === null) return resolve(JSON.parse(stdout.slice(stdout.lastIndexOf("\n"))));
      const problem = failure.killed
        ? error("runtime-timeout", `The runtime did not start within ${REPORT_TIMEOUT_S} s.`)
        : error(
            "runtime-crash",
            `The runtime ended with ${failure.signal ?? failure.code}. ${stderr.trim().split("\n").at(-1)}`,
          );
      resolve({ devices: [], granted: [], diagnostics: [problem] });
    });
  });
}

/** The variables that show every GPU whole. */
export function unconfined(env: Environment): Environment {
  const names = vendors.flatMap(({ launcher: { visibility, confinement } }) => [
    ...visibility,
    ...confinement,
  ]);
  return Object.fromEntries(Object.entries(env).filter(([name]) => !names.includes(name)));
}

/** A program that finds no daemon goes on without one. */
function askUnconfined(env: Environment): Promise<HostReport> {
  const noDaemons = vendorHosts.map(({ service }) => service?.settings("/nonexistent"));
  return askRuntimes(Object.assign({}, unconfined(env), ...noDaemons));
}

/**
 * All of this host's accelerators of one vendor, whatever the caller's variables hide. A runtime is asked only where
 * the file system and the vendors' tools leave something open.
 */
export async function hostDevices(
  env: Environment,
  askRuntime: (env: Environment) => ImportedDevices | Promise<ImportedDevices> = askUnconfined,
  found: Iterable<NamedDiscovery> = discoveries(env),
): Promise<ImportedDevices> {
  const { devices, diagnostics, vendor, isRough } = bestDiscovery(found);
  if (devices.length > 0 && !isRough) return { devices, diagnostics };
  const own = await askRuntime(env);
  const [first] = own.devices;
  if (first && first.vendor === (vendor ?? first.vendor) && own.devices.length >= devices.length) return own;
  if (devices.length > 0) return { devices, diagnostics };
  const faults = diagnostics.filter(({ severity }) => isRough || severity !== "info");
  return { devices, diagnostics: [...faults, ...own.diagnostics] };
}
