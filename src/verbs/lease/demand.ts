// A request, checked against the host on which it is made.

import { type Diagnostic, error, hasErrors, warning } from "../../base/diagnostic.ts";
import { quote } from "../../base/text.ts";
import { distinctFindings } from "../../base/values.ts";
import type { Books, Launcher, Surroundings } from "../../driver/launcher.ts";
import type { Vendor } from "../../driver/vendor.ts";
import { booksOf, usualGpus } from "../../engine/allocate/books.ts";
import { maskFor, type Want } from "../../engine/allocate/lease.ts";
import { readMemory } from "../../input/scenario/quantities.ts";
import type { Device } from "../../model/device.ts";
import { vendorOf } from "../../vendors/registry.ts";
import { type GpuRecord, gpuRecords } from "./gpu-identity.ts";
import { askOf, candidatesOf, type LeaseRequest } from "./request.ts";

/** The host, as one caller sees it. */
export interface Site extends Surroundings, Ground {
  readonly vendor: Vendor;
  readonly launcher: Launcher;
  readonly books: Books;
  /** The devices, as a ledger tells them apart. */
  readonly gpus: readonly GpuRecord[];
  /** Those that the inherited variables leave. */
  readonly visible: readonly number[];
  /** An error among them refuses the request, whatever is free. */
  readonly diagnostics: readonly Diagnostic[];
}

export interface Demand extends Site, Want {
  readonly rank: LeaseRequest["rank"];
  readonly candidates: readonly number[];
}

function inheritedMasks(launcher: Launcher, { env }: Surroundings): Diagnostic[] {
  return launcher.confinement.flatMap((variable) => {
    const value = env[variable];
    if (value === undefined || value === "") return [];
    const message = `${variable} is already ${quote(value)}, and a lease would replace or escape it. Unset it first.`;
    return [error("inherited-setting", message, { variable })];
  });
}

/** What only the host itself can tell. */
export interface Ground extends Pick<Surroundings, "devices" | "library" | "isModelled"> {
  /** The vendor's devices that the host really has, which may be more than those that were named. */
  readonly real?: readonly Device[];
}

export function siteOf(request: LeaseRequest, ground: Ground): Site {
  const { devices } = ground;
  const vendor = vendorOf(devices[0] as Device);
  const { launcher } = vendor;
  const surroundings = {
    ...ground,
    env: request.env ?? {},
    selectBy: request.selectBy,
    ceiling: request.ceiling,
  };
  const { visible, diagnostics: findings } = launcher.inherit(surroundings);
  const diagnostics = [...inheritedMasks(launcher, surroundings), ...findings];
  if (visible.length === 0 && !hasErrors(diagnostics)) {
    const lists = launcher.visibility.flatMap((name) => {
      const value = surroundings.env[name];
      return value === undefined ? [] : [`${name}=${quote(value)}`];
    });
    diagnostics.unshift(error("no-visible-gpu", `Every GPU is hidden by ${lists.join(" with ")}.`));
  }
  const books = booksOf(vendor, surroundings);
  return { ...surroundings, vendor, launcher, books, gpus: gpuRecords(devices), visible, diagnostics };
}

const MEMORY_UNKNOWN =
  "A device does not say how much memory it has, so any need counts as fitting there. Add memoryBytes to its description.";

export const memoryFindings = (devices: readonly Device[]): Diagnostic[] =>
  devices.some(({ memoryBytes }) => memoryBytes === undefined)
    ? [warning("memory-unknown", MEMORY_UNKNOWN)]
    : [];

export function demandOf(request: LeaseRequest, ground: Ground): Demand {
  const site = siteOf(request, ground);
  const { devices, vendor, books, visible } = site;
  const { candidates, span } = hasErrors(site.diagnostics)
    ? { candidates: [], span: 1 }
    : candidatesOf(request, devices, visible, usualGpus(vendor.planner({}), devices, visible));
  const ask = askOf(request, candidates);
  const memoryBytes = readMemory(request.memory ?? 0);
  const faults = candidates.flatMap((gpu) => {
    const device = devices[gpu] as Device;
    return [
      ...(ask.kind === "mask" ? books.exactly({ gpu, device, held: [] }, maskFor(ask, gpu)).diagnostics : []),
      ...memoryFindings(memoryBytes > 0 ? [device] : []),
    ];
  });
  const diagnostics = [...site.diagnostics, ...distinctFindings(faults)];
  return { ...site, ask, span, memoryBytes, rank: request.rank, candidates, diagnostics };
}
