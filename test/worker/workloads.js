export const service = (ask, count = 40, device = "mi300x") => ({
  device,
  tenants: [
    {
      name: "chat",
      ...ask,
      kernels: [
        { blocks: 200, threads: 256, blockUs: 50, blockJitter: 0.2, everyUs: 3000, jitterUs: 500, count },
      ],
    },
    { name: "batch", share: "rest", kernels: [{ blocks: 500, threads: 256, blockUs: 400, count }] },
  ],
});

export const manyLaunches = (count) => ({
  device: "h100",
  tenants: [{ name: "a", kernels: [{ blocks: 1, threads: 64, blockUs: 5.5, everyUs: 10.1, count }] }],
});

/** Takes longer than a test may, so a test that ends has stopped it. */
export const endless = {
  device: "h100",
  tenants: ["a", "b"].map((name) => ({
    name,
    share: "rest",
    kernels: [{ blocks: 1000, threads: 256, blockUs: 10, blockJitter: 0.5, count: 490_000 }],
  })),
};
