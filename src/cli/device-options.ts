import { type Command, InvalidArgumentError, type Option } from "commander";
import { inputError } from "../base/errors.ts";
import { didYouMean } from "../base/suggest.ts";
import { listed } from "../base/text.ts";
import { readDevices } from "../vendors/devices.node.ts";
import { resolveDevices } from "../vendors/devices.ts";
import type { ImportedDevices } from "../vendors/importer.ts";

export interface DeviceOptions {
  readonly device?: string;
  readonly gpus?: number;
}

export function positiveInteger(text: string): number {
  if (!/^\d+$/.test(text.trim()) || Number(text) < 1)
    throw new InvalidArgumentError("It must be 1, 2, 3 or more.");
  return Number(text);
}

/** Commander's own check of choices suggests nothing. */
export function withChoices(option: Option, choices: readonly string[]): Option {
  return option.choices(choices).argParser((text) => {
    if (choices.includes(text)) return text;
    throw new InvalidArgumentError(`It must be ${listed(choices, "or")}.${didYouMean(text, choices)}`);
  });
}

export function withDeviceOptions(command: Command): Command {
  return command
    .option("-d, --device <name>", "a catalogue name, or a file or folder to import (default: this host's)")
    .option(
      "-g, --gpus <count>",
      "how many of them (default: 1, or all that were imported)",
      positiveInteger,
    );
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

/** `streamMask` is offered as `--stream-mask`. */
export function flagFor(name: string): string {
  return name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
}
