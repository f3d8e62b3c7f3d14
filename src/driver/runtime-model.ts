// All that the simulated backend needs of a vendor's runtime, beyond the vendor's `Simulator`.
import type { Diagnostic } from "../base/diagnostic.ts";
import type { DriverError } from "../base/errors.ts";
import type { ControlValues } from "../model/control.ts";
import type { Device } from "../model/device.ts";
import type { Mask } from "../model/mask.ts";
import type { DriverLaunch, Refuse } from "./backend/driver.ts";
import type { Granted, QueueControls } from "./backend/types.ts";

/** What can be made to fail. `wait` covers the waits of queues, events and reads. */
export const OPERATIONS = [
  "open",
  "createQueue",
  "update",
  "createBuffer",
  "loadModule",
  "kernel",
  "write",
  "read",
  "copy",
  "launch",
  "record",
  "wait",
] as const;
export type SimulatedOperation = (typeof OPERATIONS)[number];

/** A queue's controls, as the simulator takes them of a tenant. */
export interface Placement {
  /** Null for the whole device. */
  readonly mask: Mask | null;
  readonly controls: ControlValues;
}

/** A launch, as the simulator takes it of a kernel. */
export interface LaunchShape {
  readonly blocks: number;
  readonly controls: ControlValues;
}

export interface QueueModel {
  placement(): Placement;
  granted(): Granted;
  /** Absent if no control is changeable. */
  update?(controls: QueueControls, refuse: Refuse): void;
  /** Absent if the vendor has no launch attributes. @param own The controls that the module gives the kernel. */
  shape?(launch: DriverLaunch, own: ControlValues): LaunchShape;
  dispose?(): void;
}

export interface DeviceModel {
  readonly controls: readonly string[];
  readonly changeableControls: readonly string[];
  createQueue(controls: QueueControls, refuse: Refuse): QueueModel;
  /** True if the model will itself fail the operation that is about to be made. */
  takesFailure?(operation: SimulatedOperation, status: number): boolean;
}

export interface RuntimeModel<D extends Device = Device> {
  /** The documented failures, by name. */
  statuses(): Readonly<Record<string, number>>;
  /** The C function behind each operation. */
  readonly calls: Readonly<Record<SimulatedOperation, string>>;
  /** The statuses that the backend raises by itself. `fault` is for a kernel whose function throws. */
  readonly raises: Readonly<Record<"noMemory" | "noKernel" | "fault", number>>;
  device(device: D): DeviceModel;
  /** Only where the vendor has an error class of its own. */
  errorFor?(call: string, status: number, detail: string): DriverError;
  /** The status of a launch that timed out or never ends. Absent if none can. */
  stoppedStatus?(device: D, launch: LaunchShape, isEndless: boolean): number;
}

export const messagesOf = (findings: readonly Diagnostic[]): string =>
  findings.map(({ message }) => message).join(" ");
