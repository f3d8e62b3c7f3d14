import type { Command } from "commander";
import { type InputError, inputError } from "../base/errors.ts";
import type { ImportedDevices } from "../driver/devices/importer.ts";
import { readDevices } from "../vendors/devices.node.ts";
import { lookUpDevice, resolveDevices } from "../vendors/devices.ts";
import { wholeNumber } from "./options.ts";

export interface DeviceOptions {
  readonly device?: string;
  readonly gpus?: number;
}

export function withDeviceOptions(command: Command, count = "1"): Command {
  return command
    .option("-d, --device <name>", "a catalogue name, or a file or folder to import (default: this host's)")
    .option(
      "-g, --gpus <count>",
      `how many of them (default: ${count}, or all that were imported)`,
      wholeNumber(1),
    );
}

/** For a verb that starts no program, and so may hold a runtime itself. */
export async function devicesHere(): Promise<ImportedDevices> {
  const { hostDevices } = await import("../host/host.node.ts");
  const ask = async () => (await import("../host/survey.node.ts")).runtimeDevices();
  return hostDevices({}, ask);
}

/** The devices that the options name: at least one. */
export async function chooseDevices({ device, gpus }: DeviceOptions): Promise<ImportedDevices> {
  const { devices, diagnostics } = device === undefined ? await devicesHere() : readDevices(device);
  if (devices.length > 0) return { devices: resolveDevices(devices, gpus), diagnostics };
  const reasons = diagnostics.map(({ message }) => `${message} `).join("");
  const where =
    device === undefined ? 'No accelerator was found here, and "coremask devices" says why. ' : "";
  throw inputError(
    "no-device",
    `${reasons}${where}Name a device, as in --device mi300x; "coremask devices --catalogue" lists the models.`,
  );
}

const MOST_WORDS_IN_NAME = 6;

/** The real cause of a failure, if the shell split a device's name such as RX 7900 XTX into arguments. */
export function splitNameError(args: readonly string[]): InputError | undefined {
  const at = args.findIndex((argument) => ["-d", "--device", "--from", "--"].includes(argument));
  if (at < 0 || args[at] === "--") return undefined;
  for (let count = MOST_WORDS_IN_NAME; count > 1; count--) {
    const words = args.slice(at + 1, at + 1 + count);
    const isName = words.length === count && words.every((word) => /^\w[\w-]*$/.test(word));
    const device = isName ? lookUpDevice(words.join(" ")) : undefined;
    if (device === undefined) continue;
    const message = `A device's name is one argument. Put "${words.join(" ")}" in quotes, or write ${device.name}.`;
    return inputError("bad-usage", message, { fix: `${args[at]} ${device.name}` });
  }
  return undefined;
}
