import { execFileSync, spawnSync } from "node:child_process";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import * as abi from "../../assembly/abi/ascend.ts";
import { Status } from "../../assembly/abi/status.ts";
import { readJsonLines } from "../../bench/vectors.ts";
import { Core } from "../../src/core/instance.ts";
import { JobInput } from "../../src/core/job.ts";
import { ascend } from "../../src/index.ts";
import { compileC } from "../support/c.ts";
import { fromRoot, scratchFile } from "../support/files.ts";
import { codes } from "../support/findings.ts";
import { fromHex, hex } from "../support/hex.ts";

const attrsOf = (pairs) =>
  Object.fromEntries(pairs.map(({ name, value }) => [name, name === "timeoutUs" ? BigInt(value) : value]));
const vectors = readJsonLines("ascend/launch-attrs.jsonl").map((one) => ({
  ...one,
  attrs: attrsOf(one.attrs),
}));
const LARGEST = {
  schemMode: 1n,
  localMemorySize: 2n ** 32n - 1n,
  dynUBufSize: 2n ** 32n - 1n,
  engineType: 1n,
  blockDimOffset: 2n ** 32n - 1n,
  isBlockTaskPrefetch: 1n,
  isDataDump: 1n,
  timeout: 65535n,
  timeoutUs: 2n ** 64n - 1n,
};
const typed = (name, value) => (name === "timeoutUs" ? value : Number(value));
const failure = (code, message = /./) =>
  expect.objectContaining({ code, message: expect.stringMatching(message) });

describe("packing", () => {
  test("every vector packs to its bytes and unpacks to its attributes", () => {
    expect(vectors).toHaveLength(210);
    for (const { attrs, hex: expected } of vectors) {
      expect(hex(ascend.packAttrs(attrs))).toBe(expected);
      expect(ascend.unpackAttrs(fromHex(expected))).toMatchObject({ diagnostics: [] });
      expect(Object.entries(ascend.unpackAttrs(fromHex(expected)).attrs)).toEqual(Object.entries(attrs));
    }
  });

  test("a batch gives each list's bytes, even when the core's memory grows", () => {
    const many = Array.from({ length: 20_000 }, (_, index) => vectors[index % vectors.length]);
    const { bytes, offsets } = ascend.packAttrLists(many.map(({ attrs }) => attrs));
    const wrong = many.filter(
      (one, index) => hex(bytes.subarray(offsets[index], offsets[index + 1])) !== one.hex,
    );
    expect([wrong, offsets.at(-1)]).toEqual([[], bytes.length]);
    expect(ascend.packAttrLists([]).bytes).toHaveLength(0);
    expect(() => ascend.packAttrLists([{}, { timeout: -1 }])).toThrow(/^lists\[1\]: timeout/);
  });

  test("a C program agrees on every size, offset and byte", (context) => {
    const members = Object.entries(LARGEST).flatMap(([name, max]) =>
      [0n, max, ...fc.sample(fc.bigInt({ min: 0n, max }), 20)].map((value) => [name, value]),
    );
    const configs = fc.sample(fc.tuple(fc.bigInt({ min: 1n, max: 2n ** 64n - 1n }), fc.nat(2 ** 32 - 1)), 20);
    const input = [...members, ...configs.map((config) => ["config", ...config])].map((line) =>
      line.join(" "),
    );
    const program = compileC(context, "test/fixtures/ascend/layout.c");
    const [layout, ...lines] = execFileSync(program, { input: input.join("\n"), encoding: "utf8" })
      .trim()
      .split("\n");
    expect(JSON.parse(layout)).toEqual({
      aclrtLaunchKernelAttrValue: abi.ATTR_VALUE_BYTES,
      aclrtLaunchKernelAttr: abi.ATTR_BYTES,
      aclrtLaunchKernelCfg: abi.CONFIG_BYTES,
      id: 0,
      value: abi.ATTR_VALUE_OFFSET,
      attrs: 0,
      numAttrs: abi.CONFIG_COUNT_OFFSET,
      alignment: 4,
    });
    for (const [index, [name, value]] of members.entries()) {
      const union = lines[index].slice(2 * abi.ATTR_VALUE_OFFSET);
      expect(hex(ascend.packAttrs({ [name]: typed(name, value) }))).toBe(lines[index]);
      expect(hex(ascend.packAttrValue(name, typed(name, value)))).toBe(union);
      expect(ascend.unpackAttrValue(name, fromHex(union))).toEqual({
        value: typed(name, value),
        diagnostics: [],
      });
    }
    for (const [index, [attrs, numAttrs]] of configs.entries()) {
      const line = lines[members.length + index];
      expect(hex(ascend.packConfig({ attrs, numAttrs }))).toBe(line);
      expect(ascend.unpackConfig(fromHex(line))).toEqual({ attrs, numAttrs, diagnostics: [] });
    }
  });

  test.each(Object.entries(LARGEST))(
    "%s refuses what is out of range, and truncates nothing",
    (name, largest) => {
      for (const value of [
        typed(name, largest + 1n),
        typed(name, -1n),
        0.5,
        Number.NaN,
        2 ** 53,
        "1",
        true,
        null,
      ]) {
        expect(() => ascend.packAttrs({ [name]: value })).toThrow(failure("attribute-out-of-range", name));
      }
    },
  );

  test("timeoutUs may be a number, past 32 bits too, and undefined members are left out", () => {
    expect(ascend.packAttrs({ timeout: undefined, timeoutUs: 2 ** 53 - 1 })).toEqual(
      ascend.packAttrs({ timeoutUs: 2n ** 53n - 1n }),
    );
  });

  test("the two timeouts are refused together, and so are the two names of one member", () => {
    for (const attrs of [
      { timeout: 0, timeoutUs: 0n },
      { timeoutUs: 1n, timeout: 1 },
      { dynUBufSize: 1, localMemorySize: 1 },
    ]) {
      expect(() => ascend.packAttrs(attrs)).toThrow(failure("conflicting-attributes"));
    }
  });

  test("the types refuse both timeouts", () => {
    const project = {
      extends: fromRoot("tsconfig.json"),
      compilerOptions: { types: [] },
      include: [fromRoot("test/fixtures/ascend/types.ts")],
    };
    const args = [
      fromRoot("node_modules/typescript/bin/tsc"),
      "-p",
      scratchFile("tsconfig.json", JSON.stringify(project)),
    ];
    expect(spawnSync(process.execPath, args, { encoding: "utf8" })).toMatchObject({ status: 0, stdout: "" });
  });

  test("reserved bytes cannot be set, and are zero whatever the core held before", () => {
    expect(() => ascend.packAttrs({ rsv: 1 })).toThrow(failure("unknown-attribute", /reserved/));
    ascend.unpackAttrs(new Uint8Array(4000).fill(255));
    expect(hex(ascend.packAttrs({ isDataDump: 1 }))).toBe(`0600000001${"00".repeat(15)}`);
  });

  test("what is no list of attributes is refused", () => {
    expect(() => ascend.packAttrs({ schedMode: 1 })).toThrow(/Did you mean "schemMode"/);
    for (const attrs of [null, undefined, "schemMode", [], new Map([["schemMode", 1]])]) {
      expect(() => ascend.packAttrs(attrs)).toThrow(failure("invalid-argument"));
    }
    expect(() => ascend.packAttrValue("timeout", undefined)).toThrow(failure("attribute-out-of-range"));
  });

  test.each([
    [[[7, 65535, 0]], Status.Ok],
    [[[7, 65536, 0]], Status.BadArgument],
    [[[4, 0, 1]], Status.BadArgument],
    [[[3, 2, 0]], Status.BadArgument],
    [[[9, 0, 0]], Status.BadArgument],
    [
      [
        [1, 0, 0],
        [1, 0, 0],
      ],
      Status.BadArgument,
    ],
    [
      [
        [7, 0, 0],
        [8, 0, 0],
      ],
      Status.BadArgument,
    ],
  ])("the core itself checks %j, for other hosts", (entries, status) => {
    const core = new Core();
    core.load(new JobInput().ints(entries.length, ...entries.flat()));
    expect(core.exports.ascendPackAttrs(1, entries.length)).toBe(status);
  });

  test("a null attrs is refused even with no attributes", () => {
    expect(() => ascend.packConfig({ attrs: 0n, numAttrs: 0 })).toThrow(failure("null-attrs"));
    expect(codes(ascend.unpackConfig(new Uint8Array(16)))).toEqual(["null-attrs"]);
  });
});

describe("unpacking", () => {
  test("odd vectors get the runtime's verdict", () => {
    const results = readJsonLines("ascend/launch-attrs-odd.jsonl").map((one) => {
      const result = ascend.unpackAttrs(fromHex(one.hex));
      expect(result.entries.map(({ name, value }) => `${name}=${value}`)).toEqual(
        one.attrs.map(({ name, value }) => `${name}=${value}`),
      );
      return [result.attrs, ...codes(result)];
    });
    expect(results).toEqual([
      ...Array(9).fill([null, "attribute-out-of-range"]),
      [{ engineType: 0 }, "unknown-engine"],
      ...Array(2).fill([null, "conflicting-attributes"]),
      [{ schemMode: 1 }, "repeated-attribute"],
      [null, "repeated-attribute", "attribute-out-of-range"],
      [{ schemMode: 0 }, "repeated-attribute"],
      [{ timeout: 2 }, "repeated-attribute"],
      [{ isDataDump: 0 }, "repeated-attribute"],
    ]);
  });

  test.each([
    ["schemMode", 1],
    ["timeout", 2],
    ["engineType", 4],
    ["timeoutUs", 8],
  ])("bytes past the member %s are reported and never read", (name, width) => {
    for (let at = 4 + width; at < 20; at++) {
      const bytes = ascend.packAttrs({ [name]: 1 });
      bytes[at] = 0x80;
      const result = ascend.unpackAttrs(bytes);
      expect([result.attrs, codes(result)]).toEqual([{ [name]: typed(name, 1n) }, ["stray-bytes"]]);
    }
  });

  test.each([
    ["00000000", /id 0\./],
    ["09000000", /enableProfiling/],
    ["00000001", /reverse order/],
    ["ffffffff", /4294967295/],
  ])("the id %s is unknown", (id, message) => {
    expect(ascend.unpackAttrs(fromHex(id.padEnd(40, "0")))).toMatchObject({
      attrs: null,
      diagnostics: [failure("unknown-attribute", message)],
    });
  });

  test("a wrong length names its likely cause, and a view is read from its own start", () => {
    expect(() => ascend.unpackAttrs(new Uint8Array(48))).toThrow(failure("wrong-length", /two 32-bit words/));
    expect(() => ascend.unpackAttrs(new Uint8Array(16))).toThrow(failure("wrong-length", /without its id/));
    expect(ascend.unpackAttrs(ascend.packAttrs({ schemMode: 1, timeout: 9 }).subarray(20)).attrs).toEqual({
      timeout: 9,
    });
  });
});
