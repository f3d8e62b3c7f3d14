import { truncateSync } from "node:fs";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { expect, test } from "vitest";
import { importProfile } from "../../src/input/profile/import.ts";
import { readProfile } from "../../src/input/profile/read.node.ts";
import { TraceSplitter } from "../../src/input/profile/splitter.ts";
import { scratchFile, scratchFolder } from "../support/files.ts";
import { H100, importText, inPieces, kernel, REAL_PATH, real, realPacked, realText } from "./support.ts";

const clean = await importText(realText);
const lineOf = (offset) => realText.slice(0, offset).split("\n").length;

test("events are split as JSON.parse would, wherever the chunks end", () => {
  const events = fc.array(fc.dictionary(fc.string(), fc.jsonValue()), { maxLength: 5 });
  fc.assert(
    fc.property(
      events,
      fc.jsonValue(),
      fc.integer({ min: 1, max: 40 }),
      fc.nat(2),
      (list, other, size, indent) => {
        const text = JSON.stringify({ before: other, traceEvents: list, after: other }, null, indent);
        const found = { traceEvents: [] };
        const splitter = new TraceSplitter({
          event: (json) => found.traceEvents.push(JSON.parse(json)),
          member: (name, json) => Object.assign(found, { [name]: JSON.parse(json) }),
        });
        for (let at = 0; at < text.length; at += size) splitter.push(text.slice(at, at + size));
        splitter.end();
        expect(found).toEqual(JSON.parse(text));
      },
    ),
  );
});

test.each([
  ["gzip", realPacked],
  ["gzip in two members", Buffer.concat([gzipSync(realText.slice(0, 999)), gzipSync(realText.slice(999))])],
  ["a BOM and CRLF", Buffer.from(`\ufeff${realText.replaceAll("\n", "\r\n")}`)],
  ["UTF-16", Buffer.from(`\ufeff${realText}`, "utf16le")],
  ["a prompt and a fence", Buffer.from(`[me@host]$ cat trace.json\n\`\`\`json\n${realText}\n\`\`\`\n`)],
  ["devices after the events", Buffer.from(JSON.stringify({ traceEvents: [], ...real }))],
  ["events in reverse", Buffer.from(JSON.stringify({ ...real, traceEvents: real.traceEvents.toReversed() }))],
])("a trace with %s gives the same tenant", async (_, bytes) => {
  for (const size of [3, 4096]) expect(await importProfile(inPieces(bytes, size))).toEqual(clean);
});

test("a file and a web stream give the same plain data", async () => {
  expect(await readProfile(REAL_PATH)).toEqual(JSON.parse(JSON.stringify(clean)));
  expect(await importProfile(new Blob([realPacked]).stream())).toEqual(clean);
});

test("a bare list of events needs the device's name", async () => {
  const bare = JSON.stringify(real.traceEvents);
  await expect(importText(bare)).rejects.toThrow("--device h100");
  expect(await importText(bare, { device: "H100" })).toEqual(clean);
});

test.each(["torch\\cuda\\x.py", '{"device": "cpu"}(12): run', '"""\n(1): <module>', "a\u0001b"])(
  "the invalid JSON that PyTorch writes for the Python frame %j does no harm",
  async (name) => {
    const frame = `\n  {\n    "ph": "X", "cat": "python_function", "name": "${name}", "pid": 1,\n    "args": {\n      "Ev Idx": 4\n    }\n  },`;
    const text = realText.replace(/\n {2}\{\n {4}"ph": "X", "cat": "kernel"/g, (found) => frame + found);
    expect(() => JSON.parse(text)).toThrow();
    const { tenant } = await importProfile(inPieces(Buffer.from(text), 7));
    // Stacks cost the host more.
    expect(tenant).toEqual({ ...clean.tenant, traced: { ...clean.tenant.traced, hostOverhead: 2.2 } });
  },
);

test("a trace cut anywhere is refused", async () => {
  await fc.assert(
    fc.asyncProperty(fc.integer({ min: 20, max: realText.length - 1 }), async (length) => {
      await expect(importText(realText.slice(0, length))).rejects.toMatchObject({ code: "truncated" });
    }),
  );
  for (const length of [2, 5000, realPacked.length - 1])
    await expect(importProfile([realPacked.subarray(0, length)])).rejects.toThrow("gzip data is cut short");
});

test("a cut or damaged kernel is reported with its line", async () => {
  const at = realText.lastIndexOf('"cat": "kernel"');
  const line = `line ${lineOf(at) - 1}: `;
  await expect(importText(realText.slice(0, at))).rejects.toThrow(`${line}The trace ends inside`);
  for (const damage of ['"cat": "kernel" "oops"', '"cat" "kernel"']) {
    const text = realText.slice(0, at) + damage + realText.slice(at + '"cat": "kernel"'.length);
    await expect(importText(text)).rejects.toThrow(`${line}The event that starts here is not valid JSON`);
  }
});

test.each([
  ["", "The file is empty"],
  ["version: 1\n", 'it starts with "version: 1"'],
  ["SQLite format 3\0\0\0", "binary data"],
  ["PK\x03\x04\x14\0", "zip archive"],
  ['{"version": 1}', 'no "traceEvents"'],
  ['{"traceEvents": {}}', "Expected a list of events"],
  ['{"traceEvents": [\n7]}', "line 2: Expected an event"],
  ['{"traceEvents": []}\n{"traceEvents": []}', "line 2: Expected the end of the file"],
  ['[{"cat": "kernel", "ts": \x1b}]', "Unexpected token '\\u001b'"],
  ['[{"cat": "cpu_op"}]', "1 event, but no GPU kernel"],
])("the wrong file %j is named for what it is", async (text, message) => {
  await expect(importText(text)).rejects.toThrow(message);
});

test("a name that is not text counts as none", async () => {
  const name = { toString: "Launch" };
  const traceEvents = [kernel("a", 2, 5), { cat: "cuda_runtime", name }];
  const { device } = await importText(JSON.stringify({ deviceProperties: [{ ...H100, name }], traceEvents }));
  expect(device).toBe("h100");
});

test("times that no scenario can hold are left out or refused", async () => {
  const importKernels = (...traceEvents) =>
    importText(JSON.stringify({ deviceProperties: [H100], traceEvents }));
  const { tenant } = await importKernels(kernel("lost", 1, 1.7e15), kernel("a", 2, 5));
  expect(tenant.kernels).toMatchObject([{ name: "a", blockUs: 5 }]);
  await expect(importKernels(kernel("a", 1, 5), kernel("b", 1.7e15, 5))).rejects.toThrow("two clocks");
});

test("errors name the file", async () => {
  await expect(readProfile(scratchFile("t.json", "{}"))).rejects.toThrow(/t\.json/);
  await expect(readProfile("no-such.json")).rejects.toMatchObject({ code: "file-not-found" });
  await expect(readProfile(scratchFolder())).rejects.toMatchObject({ code: "not-a-file" });
});

test("more than 2 GiB is refused, packed or not", async () => {
  const sparse = scratchFile("large.json", "");
  truncateSync(sparse, 2 ** 31 + 1);
  await expect(readProfile(sparse)).rejects.toThrow("The trace is larger than the limit of 2 GiB");
  const member = gzipSync(Buffer.alloc(2 ** 24, " "));
  const claim = Buffer.from([0, 0, 0, 0x81]);
  const packed = scratchFile("large.json.gz", Buffer.concat([...Array(129).fill(member), claim]));
  await expect(readProfile(packed)).rejects.toThrow("once unpacked, is larger than the limit of 2 GiB");
  const cut = scratchFile("cut.json.gz", Buffer.concat([realPacked.subarray(0, 5000), claim]));
  await expect(readProfile(cut)).rejects.toMatchObject({ code: "damaged-archive" });
});

test("a stream is refused once it passes 2 GiB", async () => {
  // The pages of this chunk are never touched, so they take no memory.
  const chunks = [Buffer.from("[{} "), new Uint8Array(2 ** 31 - 3)];
  await expect(importProfile(chunks)).rejects.toThrow("limit of 2 GiB");
});

test.each([
  ["plain", (bytes) => bytes],
  ["gzip", gzipSync],
])("an endless %s event is refused, and its source is closed", async (_, pack) => {
  const filler = pack(Buffer.alloc(2 ** 20, "x"));
  let isClosed = false;
  function* endless() {
    try {
      yield pack(Buffer.from('[{"name": "'));
      for (;;) yield filler;
    } finally {
      isClosed = true;
    }
  }
  await expect(importProfile(endless())).rejects.toThrow("limit of 16 MiB for one event");
  await expect.poll(() => isClosed).toBe(true);
});

test("a source's own failure is passed on through gzip", async () => {
  function* failing() {
    yield realPacked.subarray(0, 5000);
    throw new Error("unplugged");
  }
  await expect(importProfile(failing())).rejects.toThrow("unplugged");
});

test.each([
  [realText, {}, "list of Uint8Array chunks"],
  [realPacked, {}, "as in [bytes]"],
  [[realText], {}, "must be a Uint8Array"],
  [[], { every: 5 }, 'cannot have the member "every"'],
  [[], { everyUs: 0 }, "above 0"],
  [[], { everyUs: 1e13 }, "at most"],
  [[], { stream: -1 }, "whole number"],
  [[], { name: " " }, "not empty"],
  [[], { device: "ascend-910b2" }, "AMD and NVIDIA"],
])("wrong arguments are refused (%#)", async (chunks, options, message) => {
  await expect(importProfile(chunks, options)).rejects.toThrow(message);
});
