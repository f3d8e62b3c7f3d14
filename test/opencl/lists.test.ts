import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { opencl } from "../../src/index.ts";
import { compileC } from "../support/c.ts";
import { codes, refusal } from "../support/findings.ts";
import { hex } from "../support/hex.ts";
import { elements } from "./support.ts";

const pack = {
  context: opencl.packContextProperties,
  queue: opencl.packQueueProperties,
  partition: opencl.packPartitionProperties,
};
const unpack = {
  context: opencl.unpackContextProperties,
  queue: opencl.unpackQueueProperties,
  partition: opencl.unpackPartitionProperties,
};
const DOMAINS = ["numa", "l4", "l3", "l2", "l1", "next"];
const LEVELS = ["high", "normal", "low"];

for (const pointerBytes of [8, 4]) {
  test(`a C program agrees on every size and byte, with ${pointerBytes}-byte pointers`, (context) => {
    const platform = pointerBytes === 8 ? 0xb400007af1a2b3c4n : 0xf1a2b3c4n;
    const lists = {
      "context.empty": {},
      "context.low": { perfHint: "low" },
      "context.normal": { perfHint: "normal", priority: "low" },
      "context.reversed": { priority: "normal", perfHint: "high" },
      "context.all": { platform, interopUserSync: true, priority: "high" },
      "queue.empty": {},
      "queue.hints": { priority: "high", throttle: "low" },
      "queue.profiled": { flags: ["profiling"], throttle: "normal" },
      "queue.device": { flags: ["outOfOrder", "onDevice", "onDeviceDefault"], size: 2 ** 32 - 1 },
      "partition.equally": { equally: 2 },
      "partition.counts": { counts: [3, 1, 3] },
      "partition.names": { names: [5, 0, 2] },
      ...Object.fromEntries(DOMAINS.map((affinity) => [`partition.${affinity}`, { affinity }])),
    };
    const program = compileC(context, "test/opencl/lists.c", [`-DPOINTER_BYTES=${pointerBytes}`]);
    const printed = execFileSync(program, { encoding: "utf8" }).trim().split("\n");
    const packed = Object.entries(lists).map(([name, properties], index) => {
      const [kind] = name.split(".");
      const fromC = Buffer.from(printed[index].split(" ")[2], "hex");
      expect(unpack[kind](fromC, { pointerBytes })).toEqual({ properties, unknown: [], diagnostics: [] });
      const bytes = pack[kind](properties, { pointerBytes });
      return `${name} ${bytes.length} ${hex(bytes)}`;
    });
    const levels = elements(4, ...LEVELS.map((level) => opencl.hintValue("perfHint", level)));
    expect(printed).toEqual([...packed, `setter.levels 12 ${hex(levels)}`]);
  });
}

describe("packing", () => {
  test("one hint is a key, a value and the terminator", () => {
    const bytes = opencl.packContextProperties({ perfHint: "low" }, { pointerBytes: 8 });
    expect(bytes).toStrictEqual(elements(8, 0x40c2, 0x40c5, 0));
    expect(opencl.packContextProperties({ priority: undefined, perfHint: "low" })).toEqual(bytes);
  });

  test.each([
    ["context", { perfHint: "LOW" }, {}, /Did you mean "low"/],
    ["context", { perfhint: "low" }, {}, /Did you mean "perfHint"/],
    ["context", { platform: 2n ** 32n }, { pointerBytes: 4 }, /fits a pointer of 4 bytes/],
    ["context", { platform: 2n ** 64n }, {}, /fits a pointer of 8 bytes/],
    ["context", { platform: 2 ** 60 }, {}, /BigInt/],
    ["context", { platform: 0 }, {}, /above 0/],
    ["context", {}, { pointerBytes: 64 }, /4 or 8/],
    ["context", {}, 4, /an object/],
    ["context", null, {}, /an object/],
    [
      "queue",
      { flags: ["outOfOrder", "onDevice"], priority: "low" },
      {},
      /PRIORITY_KHR is only for a queue on the host/,
    ],
    [
      "queue",
      { throttle: "low", flags: ["outOfOrder", "onDevice"] },
      {},
      /THROTTLE_KHR is only for a queue on the host/,
    ],
    ["queue", { size: 64 }, {}, /only for a queue on the device/],
    ["queue", { flags: ["onDevice"] }, {}, /needs outOfOrder/],
    ["queue", { flags: ["onDeviceDefault"] }, {}, /needs onDevice/],
    ["partition", {}, {}, /exactly one/],
    ["partition", { equally: 1, counts: [1] }, {}, /exactly one/],
    ["partition", { counts: [2, 0, 1] }, {}, /at least 1/],
    ["partition", { counts: [] }, {}, /empty/],
    ["partition", { equally: 2 ** 32 + 1 }, { pointerBytes: 4 }, /at most/],
    ["partition", { names: [0, 3, 0] }, {}, /CU 0 is named twice/],
  ])("refuses the %s list %o with %o", (kind, properties, options, message) => {
    expect(refusal(() => pack[kind](properties, options)).message).toMatch(message);
  });
});

const level = fc.constantFrom(...LEVELS);
const some = (members) =>
  fc.record(members, { requiredKeys: [] }).filter((record) => Object.keys(record).length > 0);
const anyList = fc.oneof(
  fc.tuple(
    fc.constant("context"),
    some({ platform: fc.bigInt(1n, 2n ** 32n - 1n), perfHint: level, priority: level }),
  ),
  fc.tuple(
    fc.constant("partition"),
    fc.oneof(
      fc.record({ equally: fc.integer({ min: 1 }) }),
      fc.record({ counts: fc.array(fc.integer({ min: 1, max: 9 }), { minLength: 1 }) }),
      fc.record({ names: fc.uniqueArray(fc.nat(40), { minLength: 1 }) }),
      fc.record({ affinity: fc.constantFrom(...DOMAINS) }),
    ),
  ),
);

describe("unpacking", () => {
  test("gives back what was packed, and notices the other pointer width", () => {
    fc.assert(
      fc.property(anyList, fc.constantFrom(4, 8), ([kind, properties], pointerBytes) => {
        const bytes = pack[kind](properties, { pointerBytes });
        expect(unpack[kind](bytes, { pointerBytes })).toEqual({ properties, unknown: [], diagnostics: [] });
        const misread = unpack[kind](bytes, { pointerBytes: 12 - pointerBytes });
        expect([codes(misread), misread.properties]).toEqual([
          ["wrong-width"],
          kind === "context" ? {} : null,
        ]);
      }),
      { numRuns: 300 },
    );
  });

  test("says what a driver of the other width sees", () => {
    const seen = (bytes, pointerBytes) => unpack.context(bytes, { pointerBytes }).diagnostics[0].message;
    expect(seen(elements(4, 0x40c2, 0x40c5, 0, 0), 8)).toContain("key 0x40c5000040c2");
    expect(seen(elements(8, 0x40c2, 0x40c5, 0), 4)).toContain("key 0x40c2 with the value 0x0");
  });

  test.each([
    ["context", elements(8), []],
    ["context", elements(8, 0x40c2, 0x40c5, 0, 0, 0), []],
    ["context", elements(8, 0x40c2, 0x40c5), ["unterminated-list"]],
    ["context", elements(8, 0x40c2, 0x40c6, 0), ["invalid-value"]],
    ["context", elements(8, 0x40c2, 0x1000040c5n, 0), ["invalid-value"]],
    ["context", elements(8, 0x40c9, 0x40c5, 0), ["invalid-value"]],
    ["context", elements(8, 0x40c2, 0x40c5, 0x40c2, 0x40c3, 0), ["repeated-property"]],
    ["context", elements(8, 0, 0x40c2, 0x40c5), ["trailing-bytes"]],
    ["queue", elements(4, 0x1096, 4, 0), ["wrong-width"]],
    ["queue", elements(8, 0x1096, 3, 0), ["invalid-value"]],
    ["queue", elements(8, 0x40c2, 0x40c5, 0), ["unknown-property"]],
    ["partition", elements(8, 0), ["not-one-scheme"]],
    ["partition", elements(8, 0x1087, 0, 0), ["not-one-scheme"]],
    ["partition", elements(8, 0x1086, 2, 0x1088, 1, 0), ["not-one-scheme"]],
    ["partition", elements(8, 0x1087, 2, 0), ["unterminated-list"]],
    ["partition", elements(8, 0x4052, 1, 0), ["unterminated-list"]],
    ["partition", elements(8, 0x1086, 0, 0), ["invalid-value"]],
  ])("judges %s list %#", (kind, bytes, expected) => expect(codes(unpack[kind](bytes))).toEqual(expected));

  test("keeps another extension's entries, and reads on", () => {
    const result = unpack.context(elements(8, 0x2008, 0, 0x40c2, 0x40c4, 0));
    expect(result).toMatchObject({
      properties: { perfHint: "normal" },
      unknown: [{ key: 0x2008n, value: 0n }],
    });
    expect(codes(result)).toEqual(["unknown-property"]);
  });

  test("never throws on bytes, and what it finds clean packs to the same bytes", () => {
    const element = fc.constantFrom(
      0,
      0,
      1,
      2,
      -1,
      0x1084,
      0x1085,
      0x1086,
      0x1087,
      0x1093,
      0x1096,
      0x4052,
      0x40c2,
      0x40c5,
    );
    fc.assert(
      fc.property(
        fc.constantFrom(...Object.keys(pack)),
        fc.constantFrom(4, 8),
        fc.array(element, { maxLength: 5 }),
        (kind, pointerBytes, values) => {
          const bytes = elements(kind === "queue" ? 8 : pointerBytes, ...values, 0);
          const { properties, diagnostics } = unpack[kind](bytes, { pointerBytes });
          if (diagnostics.length > 0) return;
          expect(hex(bytes)).toMatch(new RegExp(`^${hex(pack[kind](properties, { pointerBytes }))}0*$`));
        },
      ),
      { numRuns: 2000 },
    );
  });

  test("refuses what is not bytes, or too many", () => {
    expect(refusal(() => unpack.context(new BigUint64Array(3))).code).toBe("invalid-argument");
    expect(refusal(() => unpack.context(new Uint8Array(65537))).code).toBe("limit-exceeded");
  });
});
