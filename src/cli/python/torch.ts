// What `coremask.torch` needs beside plans and traces.
import { invalidArgument, refusal } from "../../base/errors.ts";
import { show } from "../../base/text.ts";
import type { Environment } from "../../driver/launcher.ts";
import { groundOf } from "../../host/leases/ground.node.ts";
import { type Device, withoutIdentity } from "../../model/device.ts";
import type { Tenant } from "../../model/scenario.ts";
import type { Identity } from "../../verbs/lease/gpu-identity.ts";
import { microseconds, perSecond, withLoad } from "../options.ts";

/** What PyTorch knows of a card. */
export interface Card {
  readonly uuid: string;
  /** Without the address's function. */
  readonly pci: string;
}

export interface Load {
  readonly rate?: number | string;
  readonly target?: number | string;
}

export async function describeCard({ uuid, pci }: Card, env: Environment | undefined): Promise<Device> {
  const devices: readonly Identity[] = (await groundOf({ env })).devices;
  const card =
    devices.find((device) => uuid !== "" && device.uuid?.endsWith(uuid)) ??
    devices.find((device) => device.pci?.startsWith(pci)) ??
    (devices.length === 1 ? devices[0] : undefined);
  if (card !== undefined) return withoutIdentity(card);
  throw refusal("no-device", `PyTorch's card ${pci} is not among those that "coremask devices" lists.`);
}

export function loaded(tenant: Tenant, load: Load): Tenant {
  const read = (name: keyof Load, parse: (text: string) => number): number | undefined => {
    try {
      return load[name] === undefined ? undefined : parse(String(load[name]));
    } catch (cause) {
      throw invalidArgument(`The ${name} is ${show(load[name])}. ${(cause as Error).message}`);
    }
  };
  return withLoad(tenant, { rate: read("rate", perSecond), target: read("target", microseconds) });
}
