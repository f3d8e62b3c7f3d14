// The parts of a vendor that touch the host, and so need Node.
import type { Diagnostic } from "../base/diagnostic.ts";
import type { Device } from "../model/device.ts";
import type { Probe } from "./backend/probe.ts";
import type { Backend } from "./backend/types.ts";
import type { ImportedDevices } from "./devices/importer.ts";
import type { Environment, PlacedSlice } from "./launcher.ts";

export interface VendorHost {
  readonly id: string;
  /** By the backend's name, in the order in which they are tried. */
  readonly backends: Readonly<Record<string, () => Backend>>;
  readonly probe?: Probe;
  readonly source?: HostSource;
  readonly service?: Service;
  /** The bytes that each process has on a device, by pid. Undefined where the driver does not tell. */
  memoryInUse?(device: Device): ReadonlyMap<number, number> | undefined;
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

/** A lease whose daemon is to be tried out. */
export interface Trial {
  readonly folder: string;
  readonly slices: readonly PlacedSlice[];
  /** How many GPUs the host has. */
  readonly gpus: number;
  /** Whether the daemon's server may be replaced, because it is coremask's and serves no other GPU's leases. */
  readonly mayReplace: boolean;
  /** What a client with none of the lease's limits finds. */
  survey(): Promise<HostReport>;
  /** What a client of one of the vendor's backends is granted, with the lease's variables and these. */
  attach(backend: string, settings: Environment): Promise<HostReport>;
}

/** A daemon without which a vendor's variables confine nothing. Each instance is known by its folder. */
export interface Service {
  /** Where a program looks for it, unless a variable says. */
  readonly defaultFolder: string;
  /** The folder that these variables name. */
  folderIn(env: Environment): string | undefined;
  isRunning(folder: string): boolean;
  /** Whether it serves several users at one time. */
  isMultiUser(folder: string): boolean;
  /** Whether one instance can serve this device together with the host's others. */
  isShared(device: Device): boolean;
  /** A folder for a private instance. Nothing is made yet. */
  newFolder(): string;
  /** Whether it is such a folder, and no other user has made it. */
  isPrivate(folder: string): boolean;
  /** Does nothing if it runs already. `env` hides and confines no GPU. @throws RefusalError */
  start(folder: string, env: Environment): Promise<void>;
  stop(folder: string): void;
  /** The variables that lead a program to it. */
  settings(folder: string): Record<string, string>;
  /**
   * @returns The variables that differ from the lease's under this daemon.
   * @throws RefusalError unless a client is really confined to the slices.
   */
  confirm(trial: Trial): Promise<Record<string, string>>;
  /** Ends a process's work on the GPU, so that killing it harms no other client. It does nothing for one that is no client. */
  dismiss(folder: string, pid: number): void;
  /** The refusal for want of it. */
  missing(folder: string): Diagnostic;
}
