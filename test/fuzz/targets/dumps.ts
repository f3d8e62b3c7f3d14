import { deepStrictEqual } from "node:assert";
import { ascend, opencl } from "../../../src/index.ts";
import { explainChecked } from "./settings.ts";
import { choiceFor, mustWork, textsIn } from "./support.ts";

const ATTRS = [
  { schemMode: 1, timeoutUs: 5n },
  { engineType: 1, blockDimOffset: 54, localMemorySize: 1024, timeout: 4 },
  { isBlockTaskPrefetch: 1, isDataDump: 1 },
];
const LISTS = [
  [
    opencl.packContextProperties,
    opencl.unpackContextProperties,
    [{ perfHint: "low" }, { platform: 4096n, priority: "high", interopUserSync: true }],
  ],
  [
    opencl.packQueueProperties,
    opencl.unpackQueueProperties,
    [{ priority: "low", throttle: "high" }, { flags: ["profiling"] }],
  ],
  [
    opencl.packPartitionProperties,
    opencl.unpackPartitionProperties,
    [{ equally: 2 }, { counts: [1, 2] }, { names: [0, 3] }, { affinity: "numa" }],
  ],
];
const WIDTHS = [{ pointerBytes: 4 }, { pointerBytes: 8 }];
const hex = (bytes) => Buffer.from(bytes).toString("hex");
const together = (results) => ({ diagnostics: results.flatMap(({ diagnostics }) => diagnostics) });

const packedLists = () =>
  LISTS.flatMap(([pack, , lists]) => lists.flatMap((list) => WIDTHS.map((width) => pack(list, width))));

export const dumpReaders = () => ({
  "hex dumps": {
    samples: [
      ...textsIn("test/fixtures/ascend/dumps", ".txt"),
      "uint8_t a[] = { 0x1, 0x0, 0xff, 0x0 }; // bytes",
      "00000000  01 00 00 00  |....|\n*\n00000010  03 00 00 00  |....|\n00000014",
      ...packedLists()
        .slice(0, 4)
        .map((bytes) => `pointerBytes=8\n${hex(bytes)}`),
    ],
    read: (settings) =>
      explainChecked({
        device: /pointer/.test(settings)
          ? "adreno-740"
          : choiceFor(settings, ["ascend-910b2", "ascend-310p3"]),
        settings,
      }),
  },
  "Ascend records": {
    samples: [...ATTRS.map(ascend.packAttrs), ascend.packConfig({ attrs: 4096n, numAttrs: 2 })],
    read(bytes) {
      if (bytes.length === 16)
        return together([ascend.unpackConfig(bytes), ascend.unpackAttrValue("timeoutUs", bytes)]);
      const unpacked = ascend.unpackAttrs(bytes);
      if (unpacked.attrs !== null)
        deepStrictEqual(
          mustWork(() => ascend.unpackAttrs(ascend.packAttrs(unpacked.attrs))).attrs,
          unpacked.attrs,
        );
      return together([
        unpacked,
        explainChecked({ device: "ascend-910b2", settings: { blockDim: "8", attrs: hex(bytes) } }),
      ]);
    },
  },
  "OpenCL lists": {
    samples: packedLists(),
    read: (bytes) =>
      together([
        explainChecked({ device: "adreno-740", settings: { contextProperties: hex(bytes) } }),
        ...LISTS.flatMap(([, unpack]) => WIDTHS.map((width) => unpack(bytes, width))),
      ]),
  },
  packers: {
    samples: [
      ...ATTRS.map((list) => ({ kind: 3, list })),
      ...LISTS.flatMap(([, , lists], kind) => lists.map((list) => ({ kind, list }))),
    ],
    read: ({ kind, list }) => (LISTS[Number.isInteger(kind) && kind]?.[0] ?? ascend.packAttrs)(list),
  },
});
