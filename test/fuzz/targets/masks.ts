import { equal, ok } from "node:assert/strict";
import { amd, ascend, calc, cuda, Mask } from "../../../src/index.ts";
import { choiceFor, mustWork } from "./support.ts";

const HSA_MASKS = ["0:0-3", "0,2-4,7:0-15,32-47; 3-9:0x337F", "0:0xffff0000ffff;1:1,3,5", "0-7:0-303", ""];
const GPUS = [{ cus: 304 }, { cus: 80, wgp: true }, { cus: 38 }, { cus: 96, wgp: true }, { cus: 4096 }];
const EXPRESSIONS = [
  "0-35 minus 12-23",
  "not (0-7 | 0xff00) & all ^ 5",
  "die:0-3 and engine:0,2 or 1 xor ~2",
  "HSA_CU_MASK=0:0-15;1:0xff or ROC_GLOBAL_CU_MASK=0xff",
  "hsa:{0xffffu, 0x0} or hip:[0xff,0x1]",
];

function checkSpans(reading, text) {
  for (const { span } of reading.diagnostics) ok(!span || span.end <= text.length, "A span passes the end");
  return reading;
}

export const maskReaders = () => ({
  "Mask.parse": {
    samples: ["0-15,32-47", "0xffff0000ffff", "4095", " 1, 3 - 5 ", "0x0", ""],
    read(text) {
      const mask = Mask.parse(text);
      for (const form of [mask.toHex(), mask.toRanges()]) ok(mustWork(() => Mask.parse(form)).equals(mask));
      equal(mask.toBigInt().toString(2).replaceAll("0", "").length, mask.count());
      return mask.toHex();
    },
  },
  calc: {
    samples: EXPRESSIONS,
    read: (text) =>
      calc(text, {
        device: choiceFor(text, ["mi300x", "rx7900xtx", "mi210", "mi300x", "h100", undefined, "mi300a"]),
      }),
  },
  readHsaCuMask: {
    samples: HSA_MASKS,
    neverThrows: true,
    read(text) {
      const { cus } = choiceFor(text, GPUS);
      const { masks, diagnostics } = checkSpans(amd.readHsaCuMask(text, { gpus: 8, cus }), text);
      for (const [gpu, mask] of masks) ok(gpu < 8 && (mask.last() ?? 0) < cus, "A mask is not clipped");
      return { masks: [...masks].join(), diagnostics };
    },
  },
  readGlobalCuMask: {
    samples: ["0xff", "ffff0000ffff", "0x0", "0X3f03f", "0-15", "0x1,0x2", ""],
    neverThrows: true,
    read: (text) => checkSpans(amd.readGlobalCuMask(text, choiceFor(text, GPUS)), text),
  },
  "other variables": {
    samples: ["0,1,3", "12.5", "1e2", "0x1.8p3", " 50%", "nan(1)", ""],
    neverThrows: true,
    read: (text) => ({
      diagnostics: [
        cuda.readPercentage("h100", text),
        ascend.readVisibleDevices(text, { devices: 8 }),
      ].flatMap((reading) => checkSpans(reading, text).diagnostics),
    }),
  },
});
