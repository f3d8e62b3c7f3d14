import { median, peakMebibytes, printTable, runNode } from "./measure.ts";
import { sharingTenants } from "./workloads.ts";

const DEVICES = ["h100", "mi300x", "ascend-910b2", "adreno-740"];

/** CPU time in milliseconds and peak memory in MiB, of a fresh process that simulates four tenants sharing a device. */
function run(device: string, blocks: number): { time: number; memory: number } {
  const tenants = sharingTenants(4, blocks);
  const program = `import { simulate } from "coremask";
    const start = process.cpuUsage();
    simulate(${JSON.stringify({ device, tenants })}, { kernels: false });
    const { user, system } = process.cpuUsage(start);
    const time = (user + system) / 1000;
    console.log(JSON.stringify({ time, memory: (${peakMebibytes})() }));`;
  return JSON.parse(runNode("--input-type=module", "-e", program));
}

export function simulateSpeed(): void {
  const rows = DEVICES.map((device) => {
    const cells = [1e6, 1e7].flatMap((blocks) => {
      const runs = Array.from({ length: 3 }, () => run(device, blocks));
      return [median(runs.map(({ time }) => time)), median(runs.map(({ memory }) => memory))];
    });
    return [device, ...cells.map(Math.round)];
  });
  printTable(["Four tenants on", "10^6 blocks, ms", "Peak MiB", "10^7 blocks, ms", "Peak MiB"], rows);
}
