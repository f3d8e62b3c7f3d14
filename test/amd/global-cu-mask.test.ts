import fc from "fast-check";
import { expect, test } from "vitest";
import { readJsonLines } from "../../bench/vectors.ts";
import { hasErrors } from "../../src/base/diagnostic.ts";
import { Mask } from "../../src/model/mask.ts";
import { scanGlobalCuMask } from "../../src/vendors/amd/core/variables.ts";
import { readGlobalCuMask, toStreamWords } from "../../src/vendors/amd/index.ts";
import { formatGlobalCuMask } from "../../src/vendors/amd/rules/global-cu-mask.ts";
import { findDevice } from "../../src/vendors/devices.ts";

const vectors = readJsonLines("amd/roc-global-cu-mask.jsonl");

test("every recorded case of HIP's parser", () => {
  expect(vectors).toHaveLength(388);
  for (const { input, cus, wgp, ...expected } of vectors) {
    const { mask, multiProcessorCount } = readGlobalCuMask(input, { cus, wgp });
    const words = scanGlobalCuMask(input, cus, wgp).wordCount;
    expect({ mask: mask?.toHex() ?? null, words, multiProcessorCount }, JSON.stringify(input)).toEqual(
      expected,
    );
  }
});

test("a recorded value without an error does what it says, and a fix has no error", () => {
  for (const { input, cus, wgp } of vectors.filter(({ input }) => input.trim() !== "")) {
    const { mask, diagnostics } = readGlobalCuMask(input, { cus, wgp });
    const all = Mask.full(wgp ? cus >> 1 : cus);
    if (!hasErrors(diagnostics)) {
      const written = Mask.parse(`0x${input.trim().replace(/^0x/i, "")}`);
      expect((mask ?? all).toHex(), input).toBe(written.and(all).toHex());
    }
    const fix = diagnostics[0]?.fix;
    if (fix !== undefined)
      expect(hasErrors(readGlobalCuMask(fix, { cus, wgp }).diagnostics), input).toBe(false);
  }
});

test.each([
  ["0:0-15", 104, false, "error not-hex", null, "0xffff"],
  ["1:0xff", 104, false, "error not-hex", "0x1", "0xff"],
  ["0-15", 80, true, "error not-hex", null, "0xff"],
  ["0xffffffff\n", 104, false, "error not-hex", "0xf0fffffff", "0xffffffff"],
  ["15", 104, false, "error read-as-hex", "0x15", "0xf"],
  ["0b11111111", 104, false, "error read-as-hex", "0xb11111111", "0xff"],
  ["0B1010", 104, false, "error read-as-hex", "0xb1010", "0xa"],
  [`0b${"1".repeat(16)}`, 60, false, "error read-as-hex", "0x111111111111111", "0xffff"],
  ["0x0", 104, false, "error zero-mask", null, undefined],
  ["0x300000000f", 38, false, "error digits-not-read", "0xf", undefined],
  [`0x${"f".repeat(27)}`, 110, false, "error too-many-bits", null, undefined],
  ["0x3000000000f", 80, true, "error cu-out-of-range", "0x3000000000f", "0xf"],
  ["0xff", 28, true, "error runtime-crash", null, undefined],
  ["", 28, true, "error runtime-crash", null, undefined],
  ["f".repeat(41), 104, false, "error runtime-crash", null, `0x${"f".repeat(26)}`],
  ["$MASK", 104, false, "error unexpanded-expression", null, undefined],
  ["0x1", 80, true, "warning zero-processor-count", "0x1", undefined],
  ["0xff", 80, true, "info wgp-bits", "0xff", undefined],
  ["f".repeat(40), 104, false, "info whole-gpu", null, undefined],
  ["", 104, false, "info empty-value", null, undefined],
])("%j on %i CUs (WGP mode: %s): %s", (text, cus, wgp, finding, hex, fix) => {
  const { mask, diagnostics } = readGlobalCuMask(text, { cus, wgp });
  expect(mask?.toHex() ?? null).toBe(hex);
  expect(diagnostics.map((found) => [`${found.severity} ${found.code}`, found.fix])).toEqual([
    [finding, fix],
  ]);
});

test("text past the limit is an error, not an exception", () => {
  expect(readGlobalCuMask("f".repeat(200_000), { cus: 64, wgp: true })).toMatchObject({
    mask: null,
    multiProcessorCount: 32,
    diagnostics: [{ code: "limit-exceeded" }],
  });
});

test("a value is printed exactly when HIP would read it back", () => {
  fc.assert(
    fc.property(
      fc.integer({ min: 1, max: 304 }),
      fc.bigInt({ min: 0n, max: 1n << 304n }),
      fc.boolean(),
      (units, value, invert) => {
        const some = Mask.fromBigInt(value).and(Mask.full(units));
        const mask = invert ? some.complement(units) : some;
        const write = () => formatGlobalCuMask({ units, wgp: false }, mask);
        if (readGlobalCuMask(mask.toHex(), { cus: units }).mask?.equals(mask))
          expect(write()).toBe(mask.toHex());
        else expect(write).toThrow(/No value gives this mask|empty/);
      },
    ),
    { numRuns: 500 },
  );
});

test("HIP's bits are WGPs on RDNA, and words are unsigned", () => {
  const radeon = findDevice("rx7900xtx");
  expect(formatGlobalCuMask(radeon, Mask.parse("0-23"))).toBe("0xfff");
  expect(toStreamWords(radeon, Mask.parse("0-63,94-95"))).toEqual({
    hip: [0xffffffff, 0x8000],
    hsa: [0xffffffff, 0xffffffff, 0xc0000000],
  });
  expect(toStreamWords(findDevice("radeon-vii"), Mask.parse("31"))).toEqual({
    hip: [2 ** 31, 0],
    hsa: [2 ** 31, 0],
  });
  expect(() => toStreamWords(radeon, Mask.parse("0-14"))).toThrow(/splits a pair at CU 14/);
  expect(() => toStreamWords(radeon, Mask.parse("96-97"))).toThrow(/CUs 0-95/);
});
