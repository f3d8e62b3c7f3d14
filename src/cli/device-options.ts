import type { Command } from "commander";
import { inputError } from "../base/errors.ts";
import { readDevices } from "../vendors/devices.node.ts";
import { resolveDevices } from "../vendors/devices.ts";
import type { ImportedDevices } from "../vendors/importer.ts";
import { wholeNumber } from "./options.ts";

export interface DeviceOptions {
  readonly device?: string;
  readonly gpus?: number;
}

export function withDeviceOptions(command: Command): Command {
  return command
    .option("-d, --device <name>", "a catalogue name, or a file or folder to import (default: this host's)")
    .option("-g, --gpus <count>", "how many of them (default: 1, or all that were imported)", wholeNumber(1));
}

async function hostDevices(): Promise<ImportedDevices> {
  const { firstAccelerators, surveyHost } = await import("../backend/survey.node.ts");
  return firstAccelerators(surveyHost());
}

/** The devices that the options name: at least one. */
export async function chooseDevices({ device, gpus }: DeviceOptions): Promise<ImportedDevices> {
  const { devices, diagnostics } = device === undefined ? await hostDevices() : readDevices(device);
  if (devices.length > 0) return { devices: resolveDevices(devices, gpus), diagnostics };
  const reasons = diagnostics.map(({ message }) => `${message} `).join("");
  const where =
    device === undefined ? 'No accelerator was found here, and "coremask devices" says why. ' : "";
  throw inputError(
    "no-device",
    `${reasons}${where}Name a device, as in --device mi300x; "coremask devices --catalogue" lists the models.`,
  );
}
