// The parts of a vendor that touch the host, and so need Node.
import type { Diagnostic } from "../base/diagnostic.ts";
import type { Device } from "../model/device.ts";
import type { LeasedSlice } from "../model/slice.ts";
import type { Probe } from "./backend/probe.ts";
import type { Backend } from "./backend/types.ts";
import type { ImportedDevices } from "./devices/importer.ts";
import type { Environment } from "./launcher.ts";

export interface VendorHost {
  readonly id: string;
  /** By the backend's name, in the order in which they are tried. */
  readonly backends: Readonly<Record<string, () => Backend>>;
  readonly probe?: Probe;
  readonly source?: HostSource;
  readonly service?: Service;
}

export interface Discovery extends ImportedDevices {
  /** The vendor has devices here, of which its runtime knows more. With none listed, only the runtime knows them. */
  readonly isRough?: boolean;
  /** All are part of the CPU, so another vendor's cards come first. */
  readonly isIntegrated?: boolean;
}

/** How a vendor's devices are found without its runtime: in a file system, or through a tool. */
export interface HostSource {
  readonly name: string;
  /** This host's devices, or none and the reason. `env` is that of a program that is to run on them. */
  discover(env: Environment): Discovery;
  readonly folder?: {
    /** What it reads, for messages. */
    readonly format: string;
    /** Undefined if the folder is not this vendor's. */
    read(path: string): ImportedDevices | undefined;
  };
}

/** What the runtimes see in a process of their own. */
export interface HostReport {
  readonly devices: readonly Device[];
  /** With a backend's name as the argument: what a plain queue on each of its devices was granted. */
  readonly granted: readonly Readonly<Record<string, unknown>>[];
  readonly diagnostics: readonly Diagnostic[];
}

/** A daemon without which a vendor's variables confine nothing. Each instance is known by its folder. */
export interface Service {
  /** Whether these slices need it. */
  isNeeded(slices: readonly LeasedSlice[]): boolean;
  /** Where a program looks for it, unless a variable says. */
  readonly defaultFolder: string;
  /** The folder that these variables name. */
  folderIn(env: Environment): string | undefined;
  isRunning(folder: string): boolean;
  /** A folder for a private instance. Nothing is made yet. */
  newFolder(): string;
  /** Whether it is such a folder, and no other user has made it. */
  isPrivate(folder: string): boolean;
  /** Does nothing if it runs already. `env` hides and confines no GPU. @throws RefusalError */
  start(folder: string, env: Environment): Promise<void>;
  stop(folder: string): void;
  /** The variables that lead a program to it. */
  settings(folder: string): Record<string, string>;
  /** @throws RefusalError unless a `trial` client of one of the vendor's backends is really confined to the slices. */
  confirm(
    folder: string,
    slices: readonly LeasedSlice[],
    trial: (backend: string) => Promise<HostReport>,
  ): Promise<void>;
  /** The refusal for want of it. */
  missing(folder: string): Diagnostic;
}
