import { realpathSync, statSync } from "node:fs";
import type { Command } from "commander";
import type { Diagnostic } from "../base/diagnostic.ts";
import { InputError, inputError } from "../base/errors.ts";
import { attempt } from "../base/system.node.ts";
import { quote } from "../base/text.ts";
import { controlFromText, tenantsFromArguments } from "../input/scenario/arguments.ts";
import type { Scenario } from "../model/scenario.ts";
import { controlsFor } from "../vendors/registry.ts";
import { chooseDevices, type DeviceOptions, withDeviceOptions } from "./device-options.ts";
import { flagFor } from "./options.ts";

interface ChosenScenario {
  readonly scenario: Scenario;
  /** Of its file, in full and without links. */
  readonly path?: string | undefined;
  /** What there was to say about reading the devices. */
  readonly diagnostics: readonly Diagnostic[];
  /** Adds a line and column where the scenario came from a file. */
  locate(diagnostic: Diagnostic): Diagnostic;
}

export function withScenarioOptions(command: Command): Command {
  for (const { name, description } of controlsFor("scenario"))
    command.option(`--${flagFor(name)} <value>`, description);
  return withDeviceOptions(command);
}

function controlsAmong(options: object): Partial<Scenario> {
  const names = controlsFor("scenario").map(({ name }) => name);
  const given = Object.entries(options).filter(([name]) => names.includes(name));
  return Object.fromEntries(given.map(([name, text]) => [name, controlFromText(String(text))]));
}

/** Reads a scenario file. Options override its members. */
export async function chooseScenario(path: string, options: DeviceOptions): Promise<ChosenScenario> {
  // Loading the YAML parser takes a noticeable part of a run, so only files pay for it.
  const { readScenarioFile } = await import("../input/scenario-file.node.ts");
  const chosen = options.device === undefined ? undefined : await chooseDevices({ device: options.device });
  const file = readScenarioFile(path, {
    ...controlsAmong(options),
    ...(chosen && { device: chosen.devices }),
    ...(options.gpus !== undefined && { gpus: options.gpus }),
  });
  const real = path !== "-" && statSync(path).isFile() ? attempt(() => realpathSync(path)) : undefined;
  return { ...file, path: real, diagnostics: [...(chosen?.diagnostics ?? []), ...file.diagnostics] };
}

/** The same for arguments that are either one file or tenants. */
export async function chooseScenarioOrTenants(
  args: readonly string[],
  options: DeviceOptions,
): Promise<ChosenScenario> {
  const path = args.find((argument) => !argument.includes("=") || /\.(?:ya?ml|json)$/i.test(argument));
  if (path !== undefined && args.length === 1) return chooseScenario(path, options);
  if (path !== undefined) {
    const message = `Give one scenario file, or tenants written like chat=25%. ${quote(path)} is no tenant.`;
    throw inputError("bad-usage", message);
  }
  const tenants = tenantsFromArguments(args);
  const { devices, diagnostics } = await chooseDevices(options);
  return {
    scenario: { device: devices, ...controlsAmong(options), tenants },
    diagnostics,
    locate: (diagnostic) => diagnostic,
  };
}

/** Gives a line and column to what `work` finds wrong with the scenario. */
export async function locating<Result>(
  { locate }: ChosenScenario,
  work: () => Promise<Result>,
): Promise<Result> {
  try {
    return await work();
  } catch (cause) {
    if (!(cause instanceof InputError)) throw cause;
    throw new InputError(cause.diagnostics.map(locate) as [Diagnostic, ...Diagnostic[]], { cause });
  }
}
