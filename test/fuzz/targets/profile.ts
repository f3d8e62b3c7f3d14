import { deepStrictEqual } from "node:assert";
import { gzipSync } from "node:zlib";
import { CoremaskError, importProfile, simulate } from "../../../src/index.ts";
import { call, H100, inPieces, kernel, NSIGHT, ROCPROF, real } from "../../profile/support.ts";
import { choiceFor, mustWork } from "./support.ts";

const step = (at) => [
  { cat: "user_annotation", name: `ProfilerStep#${at}`, ts: at },
  call("cudaLaunchKernel", at + 1, { correlation: at }),
  kernel("void a<float>(int)", at + 10, 4, {
    correlation: at,
    "registers per thread": 32,
    "shared memory": 512,
  }),
  kernel('b "\\é', at + 20, 8.5, { grid: [300, 2, 1] }),
  call("cudaStreamSynchronize", at + 30),
];
const firstOfEachKind = () => [...new Map(real.traceEvents.map((event) => [event.cat, event])).values()];
const traces = () => [
  { deviceProperties: [H100], traceEvents: [kernel("a", 1, 2)] },
  { deviceProperties: [H100], traceEvents: [100, 200, 300].flatMap(step) },
  { traceEvents: [...firstOfEachKind(), kernel("c", 5, 1, { stream: 9 })], deviceProperties: [H100] },
];

async function importChecked(chunks, options?) {
  const imported = await importProfile(chunks, options);
  mustWork(() => simulate({ device: imported.device, tenants: [imported.tenant] }));
  return imported;
}

/** Where the chunks end makes no difference. */
async function importCut(bytes, options?) {
  const outcomes = [];
  for (const chunks of [[bytes], inPieces(bytes, choiceFor(bytes, [61, 7, 200, 1000]))])
    outcomes.push(await importChecked(chunks, options).catch((cause) => cause));
  const fault = outcomes.find((outcome) => outcome instanceof Error && !(outcome instanceof CoremaskError));
  if (fault) throw fault;
  deepStrictEqual(...outcomes.map(({ tenant }) => tenant), "Chunks change the answer");
  if (outcomes[0] instanceof Error) throw outcomes[0];
  return outcomes[0];
}

export function profileReaders() {
  const texts = traces().map((trace, index) => JSON.stringify(trace, null, index % 2));
  return {
    events: { samples: traces(), read: (trace) => importChecked([Buffer.from(JSON.stringify(trace))]) },
    text: { samples: texts, read: (text) => importCut(Buffer.from(text)) },
    nsight: { samples: [NSIGHT], read: (text) => importCut(Buffer.from(text)) },
    rocprof: { samples: [ROCPROF], read: (text) => importCut(Buffer.from(text), { device: "mi210" }) },
    bytes: {
      samples: texts.flatMap((text) => [
        Buffer.from(text),
        gzipSync(text),
        Buffer.from(`\ufeff${text}`, "utf16le"),
      ]),
      read: (bytes) => importCut(bytes),
    },
  };
}
