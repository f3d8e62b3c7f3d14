import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { cuda, explain, findDevice } from "../../src/index.ts";
import { coremask } from "../support/cli.ts";
import { codes, problems } from "../support/findings.ts";
import { h100, PERCENTAGE, recorded } from "./support.ts";

const withPercentage = (text, device = "h100") => explain({ device, settings: { [PERCENTAGE]: text } });
const withList = (text, device = "h100", gpus = undefined) =>
  explain({ device, gpus, settings: { CUDA_VISIBLE_DEVICES: text } });
const physical = ({ gpus }) => gpus.map(({ physicalIndex }) => physicalIndex);
const textOf = (characters) => fc.string({ unit: fc.constantFrom(...characters), maxLength: 8 });

describe("the percentage", () => {
  test("every recorded value gives the SMs that the MPS client reported", () => {
    const rows = recorded("environment", "percentage").filter(({ mps }) => mps);
    expect(rows.length).toBeGreaterThan(150);
    for (const { text, sms } of rows) expect(withPercentage(text).gpus[0].reachedUnits, text).toBe(sms);
  });

  test("a limit comes with the note that it needs a daemon", () => {
    const unlimited = recorded("environment", "percentage").find(({ mps, text }) => !mps && text === "50");
    expect([unlimited.status, unlimited.sms]).toEqual([0, h100.units]);
    expect(codes(withPercentage("50"))).toEqual(["needs-mps"]);
    expect(withPercentage("50", "l4").diagnostics[0].message).toContain("H100 only");
  });

  test.each([
    ["0", "percentage-ignored", undefined],
    ["150", "percentage-ignored", undefined],
    ['"50"', "percentage-ignored", "50"],
    ["half", "percentage-ignored", undefined],
    ["12,5", "misread-percentage", "12.5"],
    ["1/3", "misread-percentage", undefined],
    ["0.25", "raised-to-minimum", "25"],
    ["3", "raised-to-minimum", "7"],
    ["$SHARE", "unexpanded-expression", undefined],
  ])("%j is %s", (text, code, fix) => {
    expect(problems(withPercentage(text)).map((found) => [found.code, found.fix])).toEqual([[code, fix]]);
  });

  test.each(["50%", " 50 ", "50\r", "12.5", "7", "100", ""])("%j does what it says", (text) => {
    expect(problems(cuda.readPercentage(h100, text))).toEqual([]);
  });

  test("decimal text is read as a correctly rounded prefix, and every fix reads clean", () => {
    fc.assert(
      fc.property(textOf("0112559..e+- %,é"), (text) => {
        const { percentage, diagnostics } = cuda.readPercentage(h100, text);
        const value = Number.parseFloat(text);
        if (value > 1e-15 && value <= 100) expect(percentage).toBe(value);
        else if (!(value > 0 && value <= 100)) expect(percentage).toBeNull();
        for (const { fix } of diagnostics.filter((found) => found.fix)) {
          expect(problems(cuda.readPercentage(h100, fix))).toEqual([]);
        }
      }),
      { numRuns: 1500, examples: [["3,5"], ["0.01"], ['"2"']] },
    );
  });

  test("long text is read whole, and too long text is an error", () => {
    expect(cuda.readPercentage(h100, `5${"0".repeat(9000)}e-8999`).sms).toBe(66);
    expect(cuda.readPercentage(h100, `0.${"0".repeat(9000)}5e9002`).sms).toBe(66);
    expect(codes(cuda.readPercentage(h100, "5".repeat(200_000)))).toEqual(["limit-exceeded"]);
  });

  test("percentageFor is the least recorded whole percentage for each count above the minimum", () => {
    const rows = recorded("environment", "percentage").filter(
      ({ mps, text }) => mps && /^[1-9]\d?$|^100$/.test(text),
    );
    for (let sms = 9; sms <= h100.units; sms++) {
      const least = Math.min(...rows.filter((row) => row.sms >= sms).map(({ text }) => Number(text)));
      expect(cuda.percentageFor(h100, sms)).toBe(least);
    }
    expect(cuda.percentageFor(h100, 8)).toBe(7);
  });

  test("on a device of any size, percentageFor reads back exactly", () => {
    fc.assert(
      fc.property(fc.integer({ min: 2, max: 2048 }), fc.nat(), (pairs, pick) => {
        const device = { ...findDevice("a100"), units: 2 * pairs };
        const sms = 2 * (1 + (pick % pairs));
        expect(cuda.readPercentage(device, String(cuda.percentageFor(device, sms))).sms).toBe(sms);
      }),
      { numRuns: 500 },
    );
  });
});

describe("CUDA_VISIBLE_DEVICES", () => {
  test("every recorded value shows as many GPUs, and fails the same way", () => {
    const [{ uuid }] = recorded("environment", "device");
    const rows = recorded("environment", "visible");
    expect(rows.length).toBeGreaterThan(50);
    for (const { text, status, devices } of rows) {
      const result = withList(text, { ...h100, uuid });
      expect([result.gpus.length, codes(result).includes("repeated-gpu")], text).toEqual([
        devices,
        status === 101,
      ]);
    }
  });

  test.each([
    ["2,1", [2, 1], [], undefined],
    ["0, 3,", [0, 3], [], undefined],
    ["-1", [], ["no-visible-gpu"], undefined],
    ["", [], ["no-visible-gpu"], undefined],
    ["0,2,-1,1", [0, 2], ["gpu-out-of-range"], "0,2,1"],
    ["1-3", [1], ["misread-index"], "1,2,3"],
    ["0 1", [0], ["misread-index"], "0,1"],
    ["0,,1", [0], ["bad-id"], "0,1"],
    ["[0,1]", [], ["bad-id"], "0,1"],
    ["all", [], ["bad-id"], "0,1,2,3"],
    ["1,2,1", [], ["repeated-gpu"], "1,2"],
    ["GPU-ab12,GPU-cd34", [0, 1], ["unknown-uuid", "unknown-uuid"], undefined],
    ["MIG-ab12", [], ["mig-instance"], undefined],
  ])("%j on four GPUs shows %j", (text, gpus, found, fix) => {
    const result = withList(text, "h100", 4);
    expect([physical(result), codes(result), result.diagnostics[0]?.fix]).toEqual([gpus, found, fix]);
  });

  const host = ["aaaa1111", "aaaa2222"].map((start) => ({
    ...h100,
    uuid: `GPU-${start}-0000-0000-0000-000000000000`,
  }));

  test.each([
    ["GPU-AAAA2,GPU-aaaa1", [1, 0], [], undefined],
    ["GPU-aaaa", [], ["ambiguous-uuid"], undefined],
    ["GPU-aaaa1,GPU-b", [0], ["unmatched-uuid"], "0"],
    ["1,GPU-aaaa1", [1], ["mixed-ids"], "1,0"],
    ["gpu-aaaa2222", [], ["bad-id"], "1"],
  ])("%j picks %j by UUID", (text, gpus, found, fix) => {
    const result = withList(text, host);
    expect([physical(result), codes(result), result.diagnostics[0]?.fix]).toEqual([gpus, found, fix]);
  });

  test("spans lie in the text, and every fix reads clean", () => {
    fc.assert(
      fc.property(textOf([..."0123,,,- x;é😀", "GPU-", "a"]), (text) => {
        for (const { span, fix } of withList(text, "h100", 3).diagnostics) {
          expect(span?.end ?? 0).toBeLessThanOrEqual(text.length);
          if (fix !== undefined) expect(withList(fix, "h100", 3).diagnostics).toEqual([]);
        }
      }),
      { numRuns: 500 },
    );
  });
});

test("the command folds like GPUs and gives their places on the host", async () => {
  const { status, stdout } = await coremask(
    `explain --device h100 --gpus 4 ${PERCENTAGE}=13 CUDA_VISIBLE_DEVICES=3,1`,
  );
  expect([status, stdout]).toEqual([0, expect.stringMatching(/^GPUs 0-1: .*GPUs 3,1.*16 of 132 SMs/s)]);
});
