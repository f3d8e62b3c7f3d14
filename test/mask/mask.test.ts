import { deepStrictEqual, notDeepStrictEqual } from "node:assert";
import { inspect } from "node:util";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { InputError } from "../../src/base/errors.ts";
import { amd, ascend } from "../../src/index.ts";
import { Mask } from "../../src/model/mask.ts";
import { MaskBatch } from "../../src/model/mask-batch.ts";

const ones = (width) => (1n << BigInt(width)) - 1n;
const indexesOf = (value) =>
  [...value.toString(2)].reverse().flatMap((digit, bit) => (digit === "1" ? [bit] : []));
const widths = fc.oneof(fc.integer({ min: 0, max: 330 }), fc.constantFrom(1024, 4095, 4096));
const values = fc.oneof(
  widths.chain((width) => fc.bigInt(0n, ones(width))),
  fc
    .array(fc.nat(4095), { maxLength: 4 })
    .map((bits) => bits.reduce((sum, bit) => sum | (1n << BigInt(bit)), 0n)),
  fc.tuple(widths, widths).map(([a, b]) => ones(a) ^ ones(b)),
);
// Independent values are almost never subsets, equal or disjoint, so derive such pairs too.
const pairs = fc
  .tuple(values, values, fc.nat(3))
  .map(([a, b, relation]) => [a, [b, a | b, b & ~a, a][relation]]);

describe("against a bigint model", () => {
  test("operations on two masks", () => {
    fc.assert(
      fc.property(pairs, ([a, b]) => {
        const [x, y] = [Mask.fromBigInt(a), Mask.fromBigInt(b)];
        expect(x.and(y).toBigInt()).toBe(a & b);
        expect(x.or(y).toBigInt()).toBe(a | b);
        expect(x.xor(y).toBigInt()).toBe(a ^ b);
        expect(x.difference(y).toBigInt()).toBe(a & ~b);
        expect(x.and(y).isEmpty()).toBe((a & b) === 0n);
        expect(x.overlaps(y)).toBe((a & b) !== 0n);
        expect(x.overlapCount(y)).toBe(indexesOf(a & b).length);
        expect(x.isSubsetOf(y)).toBe((a & ~b) === 0n);
        expect(x.equals(y)).toBe(a === b);
        expect([x.toBigInt(), y.toBigInt()]).toEqual([a, b]);
      }),
      { numRuns: 400 },
    );
  });

  test("operations on one mask", () => {
    fc.assert(
      fc.property(values, widths, (value, width) => {
        const mask = Mask.fromBigInt(value);
        const indexes = indexesOf(value);
        expect([...mask]).toEqual(indexes);
        expect([mask.count(), mask.first(), mask.last()]).toEqual([
          indexes.length,
          indexes[0],
          indexes.at(-1),
        ]);
        expect(mask.has(width)).toBe(indexes.includes(width));
        expect(mask.complement(width).toBigInt()).toBe(ones(width) & ~value);
        expect(mask.toHex()).toBe(`0x${value.toString(16)}`);
      }),
      { numRuns: 300 },
    );
  });

  test("print then parse is the identity in every format", () => {
    fc.assert(
      fc.property(values, (value) => {
        const mask = Mask.fromBigInt(value);
        const copies = [
          Mask.parse(mask.toRanges()),
          Mask.parse(JSON.parse(JSON.stringify(mask))),
          Mask.fromWords(mask.toWords(128)),
          Mask.fromIndexes(mask),
        ];
        for (const copy of copies) expect(copy.toWords()).toEqual(mask.toWords());
      }),
    );
  });

  test.each([100, 256, 304, 384, 1024, 4096])("counts and overlaps of a batch of %i bits", (width) => {
    const bit = fc.nat(width - 1).map((index) => 1n << BigInt(index));
    const value = fc.oneof(bit, fc.bigInt(0n, ones(width)));
    fc.assert(
      fc.property(fc.array(value, { maxLength: 10 }), value, (some, other) => {
        const list = [ones(width), ...some];
        const batch = MaskBatch.from(list.map(Mask.fromBigInt));
        expect([...batch.counts()]).toEqual(list.map((a) => indexesOf(a).length));
        expect([...batch.overlaps(Mask.fromBigInt(other))]).toEqual(
          list.map((a) => Number((a & other) !== 0n)),
        );
      }),
    );
  });

  test("batches", () => {
    fc.assert(
      fc.property(fc.array(values, { maxLength: 11 }), values, (list, value) => {
        const batch = MaskBatch.from(list.map(Mask.fromBigInt));
        const other = Mask.fromBigInt(value);
        const count = (bits) => indexesOf(bits).length;
        const bigints = (masks) => Array.from(masks, (mask) => mask.toBigInt());
        expect([...batch.counts()]).toEqual(list.map(count));
        expect([...batch.overlapMatrix()]).toEqual(list.flatMap((a) => list.map((b) => count(a & b))));
        expect(bigints(batch.and(other))).toEqual(list.map((a) => a & value));
        expect(bigints(batch.or(other))).toEqual(list.map((a) => a | value));
        expect(bigints(batch.xor(other))).toEqual(list.map((a) => a ^ value));
        expect(bigints(batch.difference(other))).toEqual(list.map((a) => a & ~value));
        expect([...batch.overlapCounts(other)]).toEqual(list.map((a) => count(a & value)));
        expect([...batch.overlaps(other)]).toEqual(list.map((a) => Number((a & value) !== 0n)));
        expect(batch.at(-1)?.toBigInt()).toBe(list.at(-1));
      }),
    );
  });
});

test("a batch fills the caller's array, and refuses one of another kind or length", () => {
  const batch = MaskBatch.from([Mask.full(300), Mask.range(8, 9)]);
  const [counts, flags] = [Uint16Array.of(7, 7), Uint8Array.of(7, 7)];
  expect(batch.counts(counts)).toBe(counts);
  expect([...counts]).toEqual([300, 2]);
  expect(batch.overlapCounts(Mask.full(4), counts)).toBe(counts);
  expect(batch.overlaps(Mask.full(4), flags)).toBe(flags);
  expect([...counts, ...flags]).toEqual([4, 0, 1, 0]);
  for (const wrong of [flags, new Uint16Array(3), [0, 0], null])
    expect(() => batch.counts(wrong)).toThrow("must be a Uint16Array of length 2");
});

describe("as a value", () => {
  const waysToMake = (value) => {
    const mask = Mask.fromBigInt(value);
    const wide = Mask.full(4096);
    return [
      mask,
      Mask.parse(mask.toRanges()),
      Mask.fromIndexes([...mask].reverse()),
      Mask.fromWords(mask.toWords(128)),
      mask.xor(wide).xor(wide),
      wide.and(mask),
      mask.complement(4096).complement(4096),
      MaskBatch.from([mask, wide]).at(0),
      Mask.from(structuredClone(mask)),
    ];
  };

  test("masks are deeply equal exactly if they have the same bits, however they were made", () => {
    fc.assert(
      fc.property(pairs, ([a, b]) => {
        const mask = Mask.fromBigInt(a);
        for (const other of waysToMake(b)) {
          (a === b ? deepStrictEqual : notDeepStrictEqual)({ mask }, { mask: other });
          (a === b ? expect(other) : expect(other).not).toEqual(mask);
        }
      }),
      { numRuns: 50 },
    );
    deepStrictEqual(amd.parseHsaCuMask("0:0-31").get(0), Mask.full(32));
  });

  test("a structured clone is taken wherever a mask is", () => {
    const mask = Mask.parse("0-15,32-63");
    const clone = structuredClone(mask);
    const uses = [
      (given) => Mask.full(40).and(given),
      (given) => mask.equals(given),
      (given) => MaskBatch.from([given]).or(given),
      (given) => amd.checkMask("mi300x", given),
      (given) => amd.layOutMask("mi300x", given),
      (given) => amd.toStreamWords("mi300x", given),
      (given) => amd.formatGlobalCuMask("mi300x", given),
      (given) => amd.formatHsaCuMask(new Map([[0, given]])),
    ];
    for (const use of uses) deepStrictEqual(use(clone), use(mask));
    expect(Object.isFrozen(clone.words)).toBe(false);
  });

  test("batches compare by their masks, and a clone keeps those", () => {
    const masks = [Mask.full(3), Mask.range(8, 9)];
    const batch = MaskBatch.from(masks);
    deepStrictEqual(batch, batch.xor(Mask.full(999)).xor(Mask.full(999)));
    notDeepStrictEqual(batch, MaskBatch.from(masks.toReversed()));
    deepStrictEqual(MaskBatch.from(structuredClone(batch).masks), batch);
  });

  test("new is refused, with the call to write instead", () => {
    for (const given of ["0-3", [15], undefined]) {
      expect(() => new Mask(given)).toThrow('Write Mask.parse("0-3")');
      expect(() => new MaskBatch(given)).toThrow("Write MaskBatch.from(masks)");
    }
  });

  test("an operation does not disturb a job whose input is being written", () => {
    const lazy = {
      schemMode: 1,
      get timeout() {
        return Mask.parse("0-59").count();
      },
    };
    expect(ascend.packAttrs(lazy)).toEqual(ascend.packAttrs({ schemMode: 1, timeout: 60 }));
  });
});

describe("text", () => {
  test.each([
    ["0-15,32-47", "0xffff0000ffff"],
    [" 3 , 0 - 1 ,1\r\n", "0xb"],
    ["0X00Ff", "0xff"],
    ["", "0x0"],
    [`0x${"0".repeat(2000)}1`, "0x1"],
  ])("reads %j", (text, hex) => expect(Mask.parse(text).toHex()).toBe(hex));

  test.each([
    ["0-", "character 3: expected a bit number, found the end"],
    ["1,,2", 'character 3: expected a bit number, found ","'],
    ["1 2", 'character 3: expected a comma, found "2"'],
    ["7-3", 'the range "7-3" runs backwards'],
    ["0x", "expected a hex digit, found the end"],
    ["0x1é2", 'character 4: expected a hex digit, found "é"'],
    ["ff", "Hex needs a leading 0x"],
    ["0-4096", '"4096" is past the limit of 4096 bits'],
    ["4294967297", "past the limit of 4096 bits"],
    [`0x1${"0".repeat(1024)}`, "past the limit of 4096 bits"],
  ])("refuses %j", (text, reason) => expect(() => Mask.parse(text)).toThrow(reason));

  test("shows its ranges", () => {
    expect(inspect(Mask.range(4, 7).or(Mask.full(1)))).toBe("Mask(0,4-7)");
  });
});

test.each([
  () => Mask.parse(15),
  () => Mask.range(3, 2),
  () => Mask.full(4097),
  () => Mask.fromIndexes([1.5]),
  () => Mask.fromWords([2 ** 32]),
  () => Mask.fromWords(Array(129).fill(1)),
  () => Mask.fromBigInt(-1n),
  () => Mask.full(33).toWords(1),
  () => Mask.empty.and("0-3"),
  () => Mask.from({ words: ["1"] }),
  () => Mask.empty.or({ words: Array(129).fill(1) }),
  () => MaskBatch.from([null]),
])("refuses the bad argument in %s", (call) => expect(call).toThrow(InputError));

test("nothing handed in or out can change a mask", () => {
  const words = [5];
  const mask = Mask.fromWords(words);
  words[0] = 0;
  mask.toWords()[0] = 0;
  expect(() => mask.words.push(1)).toThrow(TypeError);
  expect(() => Object.assign(mask, { words: [] })).toThrow(TypeError);
  expect(mask.toHex()).toBe("0x5");
});

test("batches that take turns keep their own answers, also when memory grows", () => {
  const small = MaskBatch.from([Mask.full(3)]);
  const counts = small.counts();
  const large = MaskBatch.from(Array(20_000).fill(Mask.full(1024)));
  expect(large.counts().every((count) => count === 1024)).toBe(true);
  expect([...counts, ...small.counts()]).toEqual([3, 3]);
  expect(() => large.overlapMatrix()).toThrow("the limit is 16384");
});
