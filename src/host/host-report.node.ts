// A program that prints what the vendors' runtimes see under its variables. Asking in another process keeps the
// launcher from holding a GPU, and from hanging with a runtime.

import { error } from "../base/diagnostic.ts";
import { CoremaskError } from "../base/errors.ts";
import type { HostReport } from "../driver/vendor-host.ts";
import { getBackend } from "../vendors/backends.node.ts";
import { runtimeDevices } from "./survey.node.ts";

function report(backendName: string | undefined): HostReport {
  if (backendName === undefined) return { ...runtimeDevices(), granted: [] };
  const backend = getBackend(backendName);
  const { reason } = backend.availability();
  if (reason !== null) throw new CoremaskError("backend-unavailable", reason);
  const granted = backend.devices().map((_, index) => {
    const device = backend.open(index);
    try {
      return device.createQueue().granted();
    } finally {
      device.dispose();
    }
  });
  return { devices: [], granted, diagnostics: [] };
}

let result: HostReport;
try {
  result = report(process.argv[2]);
} catch (cause) {
  if (!(cause instanceof CoremaskError)) throw cause;
  result = { devices: [], granted: [], diagnostics: [error(cause.code, cause.message)] };
}
// A runtime may print too, so the report has a line of its own, which comes last.
process.stdout.write(`\n${JSON.stringify(result)}`);
