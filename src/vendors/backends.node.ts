import { inputError } from "../base/errors.ts";
import { didYouMean } from "../base/suggest.ts";
import { listed, quote, show } from "../base/text.ts";
import type { Probe } from "../driver/backend/probe.ts";
import type { Backend } from "../driver/backend/types.ts";
import { vendorHosts } from "./registry.node.ts";
import type { BackendControls } from "./registry.ts";

export interface Registration {
  readonly backend: Backend;
  /** The vendor whose plans it can apply. `verify` takes the first available backend of the plan's vendor. */
  readonly vendor?: string;
  /** Lets `verify` prove a plan on the hardware. */
  readonly probe?: Probe;
}

let registered: Registration[] | undefined;

/** The simulated backend is not among them: it is only ever chosen by name. */
export function registrations(): readonly Registration[] {
  registered ??= vendorHosts.flatMap(({ id, backends, probe }) =>
    Object.values(backends).map((create) => ({ backend: create(), vendor: id, ...(probe && { probe }) })),
  );
  return registered;
}

/** The native backends and any that were registered, whether they are available or not. */
export function backends(): Backend[] {
  return registrations().map(({ backend }) => backend);
}

/** Adds a backend for this thread, and returns a function that removes it again. */
export function registerBackend(backend: Backend, role: Omit<Registration, "backend"> = {}): () => void {
  if (typeof backend?.name !== "string" || typeof backend.open !== "function") {
    throw inputError(
      "invalid-argument",
      `Expected a backend, such as defineBackend makes, not ${show(backend)}.`,
    );
  }
  if (backends().some(({ name }) => name === backend.name)) {
    throw inputError("duplicate-name", `There is a backend ${quote(backend.name)} already.`);
  }
  const entry = { ...role, backend };
  registered = [...registrations(), entry];
  return () => {
    registered = registrations().filter((other) => other !== entry);
  };
}

export function registrationOf(name: string): Registration {
  const found = registrations().find(({ backend }) => backend.name === name);
  if (found !== undefined) return found;
  const names = backends().map((backend) => backend.name);
  const hint =
    name === "simulated"
      ? " The simulated one needs a device: call simulatedBackend({ device })."
      : didYouMean(String(name), names) || ` Known: ${listed(names)}.`;
  throw inputError("unknown-backend", `There is no backend ${show(name)}.${hint}`);
}

/** One of `backends()`, by name. */
export function getBackend<Name extends keyof BackendControls>(name: Name): Backend<BackendControls[Name]>;
/** A backend that was registered, or whose name is known only at run time. */
export function getBackend(name: string): Backend;
export function getBackend(name: string): Backend {
  return registrationOf(name).backend;
}
