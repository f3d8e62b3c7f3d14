import type { Diagnostic } from "../base/diagnostic.ts";
import { mpsService } from "../vendors/cuda/mps.node.ts";
import type { Environment, Portion } from "./launcher.ts";

/** A daemon without which a vendor's variables confine nothing. Each instance is known by its folder. */
export interface Service {
  /** Whether these slices need it. */
  isNeeded(slices: readonly Portion[]): boolean;
  /** Where a program looks for it, unless a variable says. */
  readonly defaultFolder: string;
  /** The folder that these variables name. */
  folderIn(env: Environment): string | undefined;
  isRunning(folder: string): boolean;
  /** A folder for a private instance. Nothing is made yet. */
  newFolder(): string;
  /** Does nothing if it runs already. @throws RefusalError */
  start(folder: string, env: Environment): Promise<void>;
  stop(folder: string): void;
  /** The variables that lead a program to it. */
  settings(folder: string): Record<string, string>;
  /** @throws RefusalError unless a program with these variables is really confined to the slices. */
  confirm(folder: string, slices: readonly Portion[], env: Environment): Promise<void>;
  /** The refusal for want of it. */
  missing(folder: string): Diagnostic;
}

export const services: Readonly<Record<string, Service>> = { cuda: mpsService };
