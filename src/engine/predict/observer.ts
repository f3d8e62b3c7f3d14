import type { RequestListener } from "../../core/requests.ts";
import type { BlockRecord, LaunchRecord, NoteRecord } from "../../core/simulation.ts";
import type { PolicyRun, TraceMark } from "../../driver/simulator.ts";
import type { TenantOnGpu } from "../../model/tenant.ts";

/** Hears all that happens on one GPU. Launches and blocks come when they end. */
export interface GpuObserver {
  launch(launch: LaunchRecord): void;
  block(block: BlockRecord): void;
  mark(mark: TraceMark, note: NoteRecord): void;
}

export interface ServingUnits {
  readonly name: string;
  readonly units: readonly number[];
}

export interface Observer {
  forGpu(gpu: number, tenants: readonly TenantOnGpu[], run: PolicyRun): GpuObserver;
  /** The listener hears of each request of these tenants as it ends. */
  forRequests(gpu: number, tenants: readonly ServingUnits[]): RequestListener;
}

/** Blocks that share a unit get lanes, so that those in one lane never overlap. */
export class Lanes {
  readonly #endsUs: number[][] = [];

  countOn(unit: number): number {
    return this.#endsUs[unit]?.length ?? 0;
  }

  /** The lane that came free last, or a new one. */
  take({ unit, startUs, endUs }: BlockRecord): number {
    this.#endsUs[unit] ??= [];
    const endsUs = this.#endsUs[unit];
    let lane = endsUs.length;
    let latestUs = -1;
    for (let index = 0; index < endsUs.length; index++) {
      const timeUs = endsUs[index] as number;
      if (timeUs > startUs || timeUs <= latestUs) continue;
      lane = index;
      latestUs = timeUs;
    }
    endsUs[lane] = endUs;
    return lane;
  }
}
