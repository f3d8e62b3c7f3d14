import { expect, test } from "vitest";
import { importProfile } from "../../src/index.ts";
import { finding, importText, inPieces, NSIGHT, ROCPROF } from "./support.ts";

const clean = await importText(NSIGHT);

test("Nsight Systems' table gives the card, the steps, the sizes and the copies", () => {
  expect([clean.device, clean.tenant.requests, clean.tenant.traced]).toEqual([
    "l4",
    { count: 2 },
    { device: "l4", units: [58] },
  ]);
  expect(clean.tenant.kernels).toEqual([
    {
      name: "scale",
      blocks: 600,
      threads: 256,
      sharedBytes: 5000,
      blocksPerUnit: 4,
      blockUs: 10,
      tracedUs: [30],
    },
    {
      name: "[CUDA memset]",
      blocks: 62,
      threads: 256,
      blockUs: 4.5,
      tracedUs: [4.5],
      bytes: 1e6,
      kind: "copy",
      atUs: 40,
      stream: 1,
      after: [0],
    },
    {
      name: "[CUDA memcpy Device-to-Host]",
      blocks: 1,
      threads: 1,
      blockUs: 2,
      tracedUs: [2],
      kind: "transfer",
      atUs: 50,
      after: [1],
    },
  ]);
  expect(finding(clean, "steps-folded")).toContain("synchronisations");
});

test("rocprofv3's grids count threads, and it names no card", async () => {
  await expect(importText(ROCPROF)).rejects.toMatchObject({ code: "device-needed" });
  const { tenant } = await importText(ROCPROF, { device: "mi210" });
  expect(tenant.kernels).toMatchObject([
    { name: "norm", blocks: 8, threads: 256, sharedBytes: 512, tracedUs: [2.5] },
    { name: "gemv", blocks: 1000, threads: 64, tracedUs: [90], kind: "streaming", atUs: 10 },
  ]);
});

test.each([
  [
    "what nsys prints first",
    `Generating SQLite file a.sqlite\nProcessing [a.sqlite] with [cuda_gpu_trace.py]...\n\n${NSIGHT}`,
  ],
  ["CRLF and blank lines", `${NSIGHT.replaceAll("\n", "\r\n\r\n")}`],
  ["ids as pandas writes them", NSIGHT.replaceAll(",1,,7,", ",1.0,,7.0,")],
  ["no-break spaces and a fence", `\`\`\`csv\n${NSIGHT.replaceAll("CUDA mem", "CUDA\u00a0mem")}\`\`\`\n`],
  ["an exponent", NSIGHT.replaceAll(",30000,", ",3E+04,")],
  ["no last line ending", NSIGHT.trimEnd()],
  [
    "semicolons and decimal commas",
    NSIGHT.replace(/"[^"]*"|,|(?<=\d)\.(?=\d)/g, (found) => ({ ",": ";", ".": "," })[found] ?? found),
  ],
  [
    "microseconds",
    NSIGHT.replaceAll("(ns)", "(us)").replace(
      /^(\d+),(\d+)/gm,
      (_, start, duration) => `${start / 1000},${duration / 1000}`,
    ),
  ],
])("a table with %s reads the same, in any pieces", async (_, text) => {
  for (const size of [1, 50, 1e6])
    expect(await importProfile(inPieces(Buffer.from(text), size))).toEqual(clean);
});

test.each([
  [NSIGHT.slice(0, -40), /line 7.*cut short/is],
  [NSIGHT.replace("1040000", "1.04E+06"), /line 3.*"Start \(ns\)".*"1.04E\+06"/is],
  [NSIGHT.replace("1040000", "9".repeat(400)), /line 3.*"Start \(ns\)"/is],
  [NSIGHT.replaceAll(",30000,", ",1000000000000000,"), /two clocks/],
  [NSIGHT.replace("Duration (ns)", "Duration (days)"), /unit of the column/],
  [NSIGHT.replace(",Name", ",Title"), /no column "name"/],
  [NSIGHT.replace("Duration", "Length"), /no column "duration"/],
  [NSIGHT.replaceAll("NVIDIA L4", "NVIDIA Next"), /"NVIDIA Next".*--device/],
  [NSIGHT.replaceAll(",", "  "), /not CSV/],
])("a damaged table is refused with its cause", async (text, message) => {
  await expect(importText(text)).rejects.toThrow(message);
});

test("a row that starts like JSON does not change a table's format", async () => {
  const text = ROCPROF.replace(/\n(?=")/, "\n{");
  expect(await importText(text, { device: "mi210" })).toEqual(await importText(ROCPROF, { device: "mi210" }));
});
