// The catalogue for hosts that have the core but no JavaScript. Every list of words comes from the code
// with which the library itself feeds the core.

import { ABI_VERSION } from "../../assembly/abi/status.ts";
import { InputError } from "../base/errors.ts";
import { complete } from "../base/steps.ts";
import type { CatalogueEntry, Device } from "../model/device.ts";
import { Mask } from "../model/mask.ts";
import type { CheckedKernel } from "../model/scenario.ts";
import { looseTenant, type TenantOnGpu } from "../model/tenant.ts";
import { catalogue } from "./devices.ts";
import { vendorOf } from "./registry.ts";

const ONE_BLOCK: CheckedKernel = { blocks: 1, threads: 1, blockUs: 1, count: 1, atUs: 0, controls: {} };

function planWords(device: Device) {
  const vendor = vendorOf(device);
  const planner = vendor.planner({});
  const model = planner.model(device, Mask.empty);
  const fineModel = vendor.planner({ granularity: "fine" }).model(device, Mask.empty);
  return {
    divisible: planner.isDivisible,
    capacity: planner.capacity(device),
    model,
    ...(fineModel.join() !== model.join() && { fineModel }),
  };
}

/** A policy's input is the device's words, then each stream's, each followed by those of its kernels. */
function simulationWords(device: Device) {
  const simulator = vendorOf(device).simulator({});
  const wordsFor = (...tenants: TenantOnGpu[]) => complete(simulator.begin(device, tenants)).policy;
  try {
    const policy = wordsFor();
    const withStream = wordsFor(looseTenant(device, []));
    return {
      policy,
      stream: withStream.slice(policy.length),
      kernel: wordsFor(looseTenant(device, [ONE_BLOCK])).slice(withStream.length),
      evidence: simulator.evidence(device),
    };
  } catch (cause) {
    if (cause instanceof InputError && cause.code === "unsupported-device") return null;
    throw cause;
  }
}

function withWords({ device, ...entry }: CatalogueEntry) {
  return { name: device.name, ...entry, device, plan: planWords(device), simulate: simulationWords(device) };
}

export function hostCatalogue() {
  return {
    format: "coremask-catalogue",
    version: 1,
    abiVersion: ABI_VERSION,
    devices: catalogue().map(withWords),
  };
}
