import { PlanOutcome } from "../../core/plan.ts";
import type { Planner } from "../../driver/planner.ts";
import type { Device } from "../../model/device.ts";
import { Mask } from "../../model/mask.ts";
import type { Ask, CheckedTenant } from "../../model/scenario.ts";
import type { Slice } from "../../model/slice.ts";
import { allocate } from "./allocate.ts";

const tenantWith = (ask: Ask): CheckedTenant => ({
  name: "",
  ask,
  gpus: 1,
  memoryBytes: 0,
  process: "",
  controls: {},
  kernels: [],
});

const copiesOf = (units: number, times: number): Ask[] => Array(times).fill({ kind: "units", units });

/** What is free of one GPU, and what the planner can make of it. Slices that do not all fit are undefined. */
export class Room {
  readonly planner: Planner;
  readonly device: Device;
  readonly #taken: Mask;

  constructor(planner: Planner, device: Device, taken = Mask.empty) {
    this.planner = planner;
    this.device = device;
    this.#taken = taken;
  }

  get units(): number {
    return this.device.units - this.#taken.count();
  }

  after({ mask }: Slice): Room {
    return new Room(this.planner, this.device, this.#taken.or(mask ?? Mask.empty));
  }

  /** Equal parts of all of it. */
  divide(count: number): Slice[] | undefined {
    return this.#plan(Array(count).fill({ kind: "rest" }));
  }

  /** The effective units of its largest slice. */
  worth(): number {
    return this.divide(1)?.[0]?.effectiveUnits ?? 0;
  }

  /** Slices of at least so many effective units, from the fewest units. */
  fit(units: number, count: number): Slice[] | undefined {
    return this.#plan(copiesOf(units, count));
  }

  /** The same, in the shapes that leave the best rest. */
  fitLeavingMost(units: number, count: number): Slice[] | undefined {
    return this.#plan([...copiesOf(units, count), { kind: "rest" }])?.slice(0, -1) ?? this.fit(units, count);
  }

  #plan(asks: readonly Ask[]): Slice[] | undefined {
    const { planner, device, units } = this;
    if (units === 0) return undefined;
    const fixed: Ask[] = planner.masks && units < device.units ? [{ kind: "mask", mask: this.#taken }] : [];
    const { outcome, slices } = allocate(planner, {
      // Without masks, what is left is simply a smaller device.
      devices: [planner.masks ? device : { ...device, units }],
      tenants: [...fixed, ...asks].map(tenantWith),
    });
    return outcome === PlanOutcome.Planned ? slices.slice(fixed.length).flat() : undefined;
  }
}
