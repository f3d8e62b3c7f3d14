// What a benchmark prints for `measure`, and the load that its user gives.
import { refusal } from "../../../src/base/errors.ts";
import { loaded } from "../../../src/cli/python/torch.ts";
import { printedTime } from "../../../src/host/measure/printed-time.ts";

const readerOf = (pattern, samples) => ({
  samples,
  read(line) {
    const match = [...line.matchAll(pattern)].at(-1);
    if (match === undefined) throw refusal("no-time", "No line matches.");
    // `measure` itself refuses a time that is out of range. NaN stays a fault.
    return { sign: Math.sign(printedTime(pattern, match, undefined)) };
  },
});

export const benchmarkReaders = () => ({
  words: readerOf(/latency: (\S+)/dg, [
    "Avg latency: 0.8412 seconds",
    "p50 latency: 1,234.5µs",
    "latency: 1.5e-3 s",
  ]),
  rates: readerOf(/([\d.]+) ?[a-z/]+\]/dg, ["50/50 [00:04<00:00, 12.50it/s]", "[142.37 tokens/sec]"]),
  fields: readerOf(/,([\d.]+),(\w+)/dg, ["resnet,12.5,ms,8"]),
  loads: {
    samples: [
      { rate: "40/s", target: "30ms" },
      { rate: 2.5, target: 1500 },
    ],
    read: (load) => loaded({ name: "a" }, load),
  },
});
