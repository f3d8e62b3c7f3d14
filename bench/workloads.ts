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
