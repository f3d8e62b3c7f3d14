// The devices that a lease is on, and what this host can do with them.
import { refusal } from "../../base/errors.ts";
import type { Environment } from "../../driver/launcher.ts";
import { findPreload, preloadablePath } from "../../driver/native/preload.node.ts";
import type { Device } from "../../model/device.ts";
import type { Scenario } from "../../model/scenario.ts";
import { discoveries } from "../../vendors/devices.node.ts";
import { resolveDevices } from "../../vendors/devices.ts";
import { hostOf } from "../../vendors/registry.node.ts";
import type { Ground } from "../../verbs/lease/demand.ts";
import type { Identity } from "../../verbs/lease/gpu-identity.ts";
import { hostDevices } from "../host.node.ts";
import { COMMON_FOLDER } from "../ledger/state-folder.node.ts";

export interface GroundOptions extends Partial<Pick<Scenario, "device" | "gpus">> {
  readonly env?: Environment | undefined;
}

/** Only its own driver can tell whether a card that needs a daemon can also be split. */
function* thoroughly(env: Environment, library: string | undefined, vendor?: string) {
  for (const found of discoveries(env, vendor))
    yield library && found.devices.length > 0 && hostOf(found.vendor)?.service
      ? { ...found, isRough: true }
      : found;
}

/** A model stands for the real card in its place. Where only the driver knows how that splits, it becomes that card. */
function standingFor(model: Identity, card: Identity | undefined): Device {
  if ((model.pci ?? model.uuid) !== undefined || card?.units !== model.units) return model;
  const { pci, uuid, renderMinor } = card;
  const identity = Object.entries({ pci, uuid, renderMinor }).filter(([, value]) => value !== undefined);
  return hostOf(model.vendor)?.service ? card : { ...model, ...Object.fromEntries(identity) };
}

export async function groundOf({ device, gpus, env = process.env }: GroundOptions): Promise<Ground> {
  const built = findPreload();
  const library = built && preloadablePath(built, COMMON_FOLDER);
  const search = (vendor?: string) => hostDevices(env, undefined, thoroughly(env, library, vendor));
  if (device === undefined) {
    const { devices: real, diagnostics } = await search();
    if (real.length > 0) return { devices: resolveDevices(real, gpus), real, library };
    const reasons = diagnostics.map(({ message }) => ` ${message}`).join("");
    const message = `No accelerator was found here, and "coremask devices" says why.${reasons} To model one, name a device, as in --device mi300x.`;
    throw refusal("no-device", message);
  }
  const named = resolveDevices(device, gpus, "device");
  const { vendor } = named[0] as Device;
  const { service } = hostOf(vendor) ?? {};
  // Starting a runtime is worth it only where the lease must know whether there is a card.
  const [found] = service ? [await search(vendor)] : discoveries(env, vendor);
  const real = found?.devices.filter((card) => card.vendor === vendor) ?? [];
  const isModelled = real.length === 0 && !service?.isRunning(service.folderIn(env) ?? service.defaultFolder);
  return { devices: named.map((model, gpu) => standingFor(model, real[gpu])), real, library, isModelled };
}
