import type { GenericSchema } from "valibot";
import type { Control, ControlValues } from "../model/control.ts";
import type { CatalogueEntry, Device } from "../model/device.ts";
import type { CheckedTenant } from "../model/scenario.ts";
import type { Slice } from "../model/slice.ts";
import type { ContainerAccess, ContainerOptions } from "./container.ts";
import type { Importer } from "./devices/importer.ts";
import type { Explainer } from "./explainer.ts";
import type { Launcher } from "./launcher.ts";
import type { Notation } from "./notation.ts";
import type { Planner } from "./planner.ts";
import type { RuntimeModel } from "./runtime-model.ts";
import type { Simulator } from "./simulator.ts";
import type { Tracing } from "./tracing.ts";

/** How a vendor's devices are named, checked and imported. */
export interface DeviceSource<D extends Device = Device> {
  catalogue(): readonly CatalogueEntry<D>[];
  /** The device's structure in a few words, for lists. */
  summarise(device: D): string;
  /** Checks a description from a file or a caller, including that its figures agree with each other. */
  schema(): GenericSchema<unknown, D>;
  /** Tried in order. */
  readonly importers: readonly Importer<D>[];
}

/** All that the verbs know about a vendor. What needs Node is in `VendorHost`. */
export interface Vendor<D extends Device = Device> {
  readonly id: string;
  /** Heads its devices in a list. */
  readonly title: string;
  /** What the vendor calls a unit, in the singular: "CU". */
  readonly unit: string;
  readonly devices: DeviceSource<D>;
  readonly explainer: Explainer<D>;
  /** Absent if the vendor has no masks. */
  readonly notation?: Notation<D>;
  /** The scenario members that it understands, beyond those of every device. */
  controls(): readonly Control[];
  /** @param controls Those that stand at the top of the scenario. */
  planner(controls: ControlValues, tenants?: readonly CheckedTenant[]): Planner<D>;
  simulator(controls: ControlValues): Simulator<D>;
  readonly launcher: Launcher<D>;
  /** Lets the simulated backend stand in for the vendor's runtime. */
  readonly runtime?: RuntimeModel<D>;
  /** Absent if no profiler's traces of its devices are read. */
  readonly tracing?: Tracing<D>;
  /** @param slices One for each GPU, numbered as on the host with nothing hidden. */
  container(slices: readonly Slice<D>[], options?: ContainerOptions): ContainerAccess;
}
