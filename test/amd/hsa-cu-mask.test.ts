import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { readJsonLines } from "../../bench/vectors.ts";
import { Mask } from "../../src/model/mask.ts";
import { scanHsaCuMask } from "../../src/vendors/amd/core/variables.ts";
import { formatHsaCuMask, parseHsaCuMask, readHsaCuMask } from "../../src/vendors/amd/index.ts";

const HOST = { gpus: 2, cus: 104 };
const vectors = readJsonLines("amd/hsa-cu-mask.jsonl");
const inRanges = (masks) => Object.fromEntries(Array.from(masks, ([gpu, mask]) => [gpu, mask.toRanges()]));

describe("the runtime's recorded behaviour", () => {
  test("the core stores the same masks", () => {
    expect(vectors).toHaveLength(2148);
    for (const { input, gpus, cus, masks } of vectors) {
      const stored = scanHsaCuMask(input, gpus, cus).sets.flatMap((set) =>
        set.gpus.map((gpu) => [gpu, Mask.fromWords(set.words).toHex()]),
      );
      expect(Object.fromEntries(stored), JSON.stringify(input)).toEqual(masks);
    }
  });

  test("the reader clips them to the GPUs and CUs that exist", () => {
    for (const { input, gpus, cus, masks } of vectors) {
      const clipped = Object.entries(masks)
        .filter(([gpu]) => Number(gpu) < gpus)
        .map(([gpu, hex]) => [Number(gpu), BigInt(hex) & ((1n << BigInt(cus)) - 1n)]);
      const read = Array.from(readHsaCuMask(input, { gpus, cus }).masks, ([gpu, mask]) => [
        gpu,
        mask.toBigInt(),
      ]);
      expect(new Map(read), JSON.stringify(input)).toEqual(new Map(clipped));
    }
  });

  test("a value has no finding exactly when it is in the documented grammar and means what it says", () => {
    const ids = (list) =>
      list.split(",").flatMap((item) => {
        const [first, last = first] = item.split("-").map(Number);
        return last < first || last > 999
          ? [Number.NaN]
          : Array.from({ length: last - first + 1 }, (_, at) => first + at);
      });
    const fits = (list, count) => list.every((id) => id < count) && new Set(list).size === list.length;
    const LIST = String.raw`\d+(-\d+)?(,\d+(-\d+)?)*`;
    const SET = new RegExp(`^${LIST}:(0x[0-9a-f]+|${LIST})$`, "i");
    for (const { input, gpus, cus } of vectors) {
      const sets = input.replace(/[ \t-\r]/g, "").split(";");
      const parts = sets.map((set) => set.split(":"));
      const isSound =
        !/[\da-f][ \t-\r]+[\da-f]/i.test(input) &&
        sets.every((set) => SET.test(set)) &&
        fits(
          parts.flatMap(([list]) => ids(list)),
          gpus,
        ) &&
        parts.every(([, list]) =>
          /x/i.test(list) ? BigInt(list) > 0n && BigInt(list) >> BigInt(cus) === 0n : fits(ids(list), cus),
        );
      expect(readHsaCuMask(input, { gpus, cus }).diagnostics.length === 0, JSON.stringify(input)).toBe(
        isSound,
      );
    }
  });

  test("spans lie in the text, and fixes read without a finding", () => {
    for (const { input, gpus, cus } of vectors) {
      for (const { span, fix } of readHsaCuMask(input, { gpus, cus }).diagnostics) {
        expect(0 <= span.start && span.start <= span.end && span.end <= input.length, input).toBe(true);
        if (fix !== undefined) expect(readHsaCuMask(fix, { gpus, cus }).diagnostics, input).toEqual([]);
      }
    }
  });

  test("a fix keeps the meaning of all that was right", () => {
    for (const { input, gpus, cus } of vectors) {
      const { masks, diagnostics } = readHsaCuMask(input, { gpus, cus });
      if (diagnostics.length > 0) continue;
      expect(readHsaCuMask(`${input};`, { gpus, cus }).diagnostics[0].fix, input).toBe(
        formatHsaCuMask(masks),
      );
    }
  });
});

test("the short cut through plain sets agrees with the full parser, which a space at the end forces", () => {
  const id = fc.oneof(fc.nat(40), fc.nat(4200)).map(String);
  const rising = fc.uniqueArray(fc.nat(4100), { minLength: 1, maxLength: 9 }).map((ids) =>
    ids
      .sort((a, b) => a - b)
      .map((bit, at) => (at === 0 ? "" : at % 3 === 1 ? "-" : ",") + bit)
      .join(""),
  );
  const anyhow = fc.array(fc.oneof(id, fc.constantFrom("-", ",", ",", "00", ";", ":")), { maxLength: 6 });
  const cus = fc.oneof(
    { weight: 5, arbitrary: rising },
    anyhow.map((parts) => parts.join("")),
  );
  const value = fc
    .array(cus, { minLength: 1, maxLength: 3 })
    .chain((lists) =>
      fc.constantFrom(1, 1, 100, 0).map((gap) => lists.map((list, at) => `${at * gap}:${list}`).join(";")),
    );
  const gist = ({ sets, findings }) => [sets, findings.map(({ kind }) => kind)];
  fc.assert(
    fc.property(value, fc.constantFrom(2, 256), fc.constantFrom(0, 304, 4096, 4096), (text, gpus, width) => {
      expect(gist(scanHsaCuMask(text, gpus, width))).toEqual(gist(scanHsaCuMask(`${text} `, gpus, width)));
    }),
    { numRuns: 1000 },
  );
});

test.each([
  ["0:0-15;", "info", "trailing-separator", ";", { 0: "0-15" }, "0:0-15"],
  ["0:1-2-", "info", "trailing-separator", "-", { 0: "1-2" }, "0:1-2"],
  ["0:+5", "info", "plus-sign", "+", { 0: "5" }, "0:5"],
  [" ", "info", "empty-value", " ", {}, undefined],
  ["0: 1 2 ", "error", "joined-digits", "1 2", { 0: "12" }, "0:1-2"],
  ["0:100-", "error", "open-range", "100-", { 0: "100" }, "0:100-103"],
  ["0:-5", "error", "missing-number", "-5", { 0: "0-5" }, "0:0-5"],
  ["0:4294967297", "error", "truncated-number", "4294967297", { 0: "1" }, "0:0"],
  ["0:96-104", "error", "cu-out-of-range", "96-104", { 0: "96-103" }, "0:96-103"],
  [`0:0x3${"0".repeat(25)}1`, "error", "cu-out-of-range", "3", { 0: "0" }, "0:0"],
  ["1-2:7", "error", "gpu-out-of-range", "1-2", { 1: "7" }, "1:7"],
  ["3:1;0:2", "error", "gpu-out-of-range", "3", {}, "0:2"],
  ["0:1;;1:2", "error", "empty-set", ";", { 0: "1" }, "0:1;1:2"],
  ["0-15", "error", "bad-set", "0-15", {}, "0-1:0-15"],
  ["0:0-7,1:8-15", "error", "bad-set", ":", {}, "0:0-7;1:8-15"],
  ["0:0-7;16-23", "error", "bad-set", "16-23", { 0: "0-7" }, "0:0-7,16-23"],
  ["0::", "error", "bad-set", "0::", {}, undefined],
  ["0:ff", "error", "bad-id", "ff", {}, "0:0-7"],
  ['"0:0-7"', "error", "bad-id", '0-7"', {}, "0:0-7"],
  ["0:0\u20137", "error", "bad-id", "0\u20137", {}, "0:0-7"],
  ["0:0xf,8", "error", "bad-hex", ",", {}, "0:0-3,8"],
  ["0:0x0", "error", "zero-mask", "0x0", {}, undefined],
  ["0:5-2", "error", "backward-range", "5-2", {}, "0:2-5"],
  ["0:0-3,3", "error", "repeated-cu", "3", {}, "0:0-3"],
  ["0:1;0-1:2", "error", "repeated-gpu", "0-1", { 0: "1" }, "0:1;1:2"],
  ["1:5;0:1,,2", "error", "runtime-crash", ",,", {}, "0:1-2;1:5"],
  ["0:1\0;1:2", "error", "nul-character", "\0;1:2", { 0: "1" }, "0:1;1:2"],
  ["0:0-$((N - 1))", "error", "unexpanded-expression", "$((N - 1))", {}, undefined],
])("%j is an %s, %s", (text, severity, code, place, masks, fix) => {
  const reading = readHsaCuMask(text, HOST);
  expect(inRanges(reading.masks)).toEqual(masks);
  expect(
    reading.diagnostics.map((found) => [
      found.severity,
      found.code,
      text.slice(found.span.start, found.span.end),
      found.fix,
    ]),
  ).toEqual([[severity, code, place, fix]]);
});

test("an empty item crashes the runtime only if parsing reaches it", () => {
  const crashes = (text) =>
    readHsaCuMask(text, HOST).diagnostics.some(({ code }) => code === "runtime-crash");
  const reached = ["0:,1", ",0:1", "0:1,,", "0:,", "0:1,1,,2", "x:1,,2", ":,"];
  const notReached = ["0:1,", "0:x,,2", ",0:5-2", "0:1;0:2;1:,", "0:,:1"];
  expect([...reached, ...notReached].filter(crashes)).toEqual(reached);
});

test("an id equal to the CU count leaves an all-zero mask", () => {
  const { masks, diagnostics } = readHsaCuMask("0:104", HOST);
  expect(inRanges(masks)).toEqual({ 0: "" });
  expect(diagnostics.map(({ code }) => code)).toEqual(["cu-out-of-range", "empty-mask"]);
});

test("the widest masks are read", () => {
  expect(readHsaCuMask("255:4000-4096", { gpus: 256, cus: 4096 }).masks.get(255).toRanges()).toBe(
    "4000-4095",
  );
});

test("long text gives few findings, and too long text an error", () => {
  const { diagnostics } = readHsaCuMask(`0:1${",999".repeat(32_000)}`, HOST);
  expect(diagnostics).toHaveLength(8);
  expect(diagnostics[7].message).toContain("31992");
  const codes = (text) => readHsaCuMask(text, HOST).diagnostics.map(({ code }) => code);
  expect(codes("0:1".padEnd(128 * 1024))).toEqual([]);
  expect(codes("0:1".padEnd(128 * 1024 + 1))).toEqual(["limit-exceeded"]);
  expect(codes("é".repeat(64 * 1024 + 1))).toEqual(["limit-exceeded"]);
});

test("no text makes the reader throw, and its spans are in UTF-16", () => {
  const piece = fc.oneof(
    fc.constantFrom(..."0123,-:;+x \0", "0x", "😀", "é", "GPU-"),
    fc.string({ unit: "binary", maxLength: 2 }),
  );
  fc.assert(
    fc.property(fc.array(piece, { maxLength: 20 }), (pieces) => {
      const text = pieces.join("");
      return readHsaCuMask(text, HOST).diagnostics.every(
        ({ span }) => span.start <= span.end && span.end <= text.length,
      );
    }),
    { numRuns: 3000 },
  );
  expect(readHsaCuMask("😀:5-2", HOST).diagnostics[0].span).toEqual({ start: 3, end: 6 });
});

describe("writing the variable", () => {
  test("print then parse is the identity", () => {
    const mask = fc.oneof(
      fc.array(fc.nat(4095), { minLength: 1 }).map((bits) => Mask.fromIndexes(bits)),
      fc.bigInt({ min: 1n, max: 1n << 304n }).map((value) => Mask.fromBigInt(value)),
      fc.constant(Mask.full(32)),
    );
    fc.assert(
      fc.property(fc.array(fc.tuple(fc.nat(255), mask)), (entries) => {
        const masks = new Map(entries);
        expect(inRanges(parseHsaCuMask(formatHsaCuMask(masks)))).toEqual(inRanges(masks));
      }),
      { numRuns: 500 },
    );
  });

  test("GPUs with equal masks share a set", () => {
    expect(formatHsaCuMask(parseHsaCuMask("3:0xf; 2:8; 0,1:0-3"))).toBe("0-1,3:0-3;2:8");
  });

  test("an empty mask is refused", () => {
    expect(() => formatHsaCuMask(new Map([[0, Mask.empty]]))).toThrow(/GPU 0 has an empty mask/);
  });

  test.each(["0:1;", "0:+1", "0:1-", "0:1;0:2", "0:4096", "256:1"])(
    "the strict parser refuses %j",
    (text) => {
      expect(() => parseHsaCuMask(text)).toThrow(expect.objectContaining({ name: "InputError" }));
    },
  );
});
