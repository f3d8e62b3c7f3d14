import type { Tenant } from "coremask";
import { seededRandom } from "./measure.ts";

const BLOCKS_PER_LAUNCH = 1000;
const THREADS = [64, 256, 512, 1024];

/** Tenants with blocks of four sizes and times, which share a whole device and launch back to back. */
export const sharingTenants = (tenants: number, blocks: number) =>
  Array.from({ length: tenants }, (_, index) => ({
    name: `t${index}`,
    kernels: [
      {
        blocks: BLOCKS_PER_LAUNCH,
        threads: THREADS[index % THREADS.length] as number,
        blockUs: 100 + 7 * (index % THREADS.length),
        count: blocks / BLOCKS_PER_LAUNCH / tenants,
      },
    ],
  }));

/** Random shares that add up to `load` on each GPU, so that a packing by volume exists. */
export function randomShares(gpus: number, perGpu: number, load: number): number[] {
  const random = seededRandom(1);
  return Array.from({ length: gpus }).flatMap(() => {
    const weights = Array.from({ length: perGpu }, () => 1 + 9 * random());
    const total = weights.reduce((sum, weight) => sum + weight);
    return weights.map((weight) => (load * weight) / total);
  });
}

export const times = <Item>(length: number, make: (index: number) => Item): Item[] =>
  Array.from({ length }, (_, index) => make(index));

export const named = (asks: readonly Omit<Tenant, "name">[]): Tenant[] =>
  asks.map((ask, index) => ({ name: `t${index}`, ...ask }));
