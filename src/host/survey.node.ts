import type { Diagnostic } from "../base/diagnostic.ts";
import type { DeviceInfo } from "../driver/backend/types.ts";
import type { ImportedDevices } from "../driver/devices/importer.ts";
import type { Device } from "../model/device.ts";
import { backends } from "../vendors/backends.node.ts";
import { discoveries } from "../vendors/devices.node.ts";

/** A device that was read from a file system has only its description. */
export type FoundDevice = Pick<DeviceInfo, "name" | "units" | "description"> & Partial<DeviceInfo>;

/** What one way of finding devices gave. */
export interface Finding {
  readonly name: string;
  readonly devices: readonly FoundDevice[];
  /** Why there are none; null if there are some. */
  readonly reason: string | null;
  readonly diagnostics: readonly Diagnostic[];
}

export function findingOf(
  name: string,
  devices: readonly Device[],
  diagnostics: readonly Diagnostic[],
): Finding {
  return {
    name,
    devices: devices.map((description) => ({
      name: description.name,
      units: description.units,
      description,
    })),
    reason: devices.length > 0 ? null : diagnostics.map(({ message }) => message).join(" "),
    diagnostics,
  };
}

/** Every way of finding devices, with those that need no addon first. */
export function surveyHost(): Finding[] {
  const listed = Array.from(discoveries(), ({ name, devices, diagnostics }) =>
    findingOf(name, devices, diagnostics),
  );
  return [...listed, ...askBackends()];
}

/** A runtime is started only when its turn comes. */
function* askBackends(): Generator<Finding> {
  for (const backend of backends()) {
    const { reason } = backend.availability();
    yield { name: backend.name, devices: reason === null ? backend.devices() : [], reason, diagnostics: [] };
  }
}

/** Several runtimes can find the same card, so only the first that finds any counts. A CPU behind OpenCL is no accelerator. */
export function runtimeDevices(): ImportedDevices {
  for (const { devices: found } of askBackends()) {
    const devices = found.flatMap(({ description }) =>
      description === null || ("type" in description && description.type === "cpu") ? [] : [description],
    );
    if (devices.length > 0) return { devices, diagnostics: [] };
  }
  return { devices: [], diagnostics: [] };
}
