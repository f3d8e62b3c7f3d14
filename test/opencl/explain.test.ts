import { expect, test } from "vitest";
import { explain, opencl } from "../../src/index.ts";
import { coremask } from "../support/cli.ts";
import { problemCodes } from "../support/findings.ts";
import { hex } from "../support/hex.ts";
import { adreno, elements, khr, plain } from "./support.ts";

const explainOn = (device, settings) => explain({ device, settings });

test("the command gives the bytes, the clock, and that the whole GPU shares the level", async () => {
  const { status, stdout } = await coremask("explain --device adreno-740 perfHint=low");
  expect(status).toBe(0);
  for (const part of [
    "c240000000000000 c540000000000000 0000000000000000",
    "at 220 MHz",
    "3.1 times",
    "shared by the whole GPU",
  ]) {
    expect(stdout).toContain(part);
  }
  const result = (await coremask("explain --device adreno-740 perfHint=low --json")).json();
  expect(result).toStrictEqual(explainOn("adreno-740", { perfHint: "low" }));
  expect(result.gpus).toMatchObject([
    { index: 0, device: "adreno-740", mask: null, reachedUnits: 6, effectiveUnits: 6 },
  ]);
});

test.each([
  ["adreno-740", "high", 680, 680],
  ["adreno-740", "normal", 220, 680],
  ["adreno-740", "low", 220, 220],
  ["adreno-650", "high", 525, 670],
])("a higher level means a higher clock: %s at %s", (device, perfHint, lowestMhz, highestMhz) => {
  expect(explainOn(device, { perfHint }).gpus[0].clock).toEqual({ lowestMhz, highestMhz });
});

test("no hint means high, and no table means no clock", () => {
  expect(explainOn(adreno, {}).gpus[0]).toMatchObject({ perfHint: "high", priority: null });
  expect(explainOn(plain, {}).gpus[0]).toMatchObject({ perfHint: null, reachedUnits: 4 });
  const result = explainOn("adreno-x1-45", { perfHint: "low" });
  expect([result.gpus[0].clock, problemCodes(result)]).toEqual([null, ["hint-support-unknown"]]);
});

test.each(["LOW", " low ", "CL_PERF_HINT_LOW_QCOM", "0x40C5", "16581"])("reads the level %j", (perfHint) => {
  expect(explainOn(adreno, { perfHint, pointerBytes: "4" }).contextProperties).toBe(
    "c2400000c540000000000000",
  );
});

test.each([
  "c2400000c540000000000000",
  "C2 40 00 00 C5 40 00 00\n00000000",
  "{0xc2, 0x40, 0, 0, 0xc5, 0x40, 0, 0, 0, 0, 0, 0}",
])("reads the dump %j", (contextProperties) => {
  expect(explainOn(adreno, { contextProperties, pointerBytes: "4" }).gpus[0].perfHint).toBe("low");
});

test.each([
  [adreno, { perfHint: "lo" }, "invalid-value", /cannot be "lo"/],
  [adreno, { perfHint: "1" }, "invalid-value", /\(-64\).*\(-30\)/],
  [adreno, { perfHint: "" }, "invalid-value", /high, normal or low/],
  [adreno, { pointerBytes: "32" }, "invalid-value", /4 for a 32-bit/],
  [adreno, { contextProperties: "0x40c2, 0x40c5, 0" }, "bad-hex-dump", /differ in width/],
  [adreno, { contextProperties: "00", perfHint: "low" }, "conflicting-settings", /whole list/],
  [adreno, { contextProperties: hex(elements(4, 0x40c2, 0x40c5, 0)) }, "wrong-width", /4-byte elements/],
  [adreno, { queuePriority: "med" }, "unsupported-hint", /Use priority instead/],
  [khr, { perfHint: "low" }, "unsupported-hint", /-64.*Use queueThrottle instead/],
])("finds fault %#", (device, settings, code, message) => {
  const result = explainOn(device, settings);
  expect([problemCodes(result), result.diagnostics[0].message]).toEqual([
    [code],
    expect.stringMatching(message),
  ]);
});

test("each device is judged alone, and a refused context reaches nothing", () => {
  expect(explainOn([adreno, plain], { perfHint: "low" }).gpus).toMatchObject([
    { status: "CL_SUCCESS", reachedUnits: 6 },
    { status: "CL_INVALID_PROPERTY", reachedUnits: 0, perfHint: null },
  ]);
});

test("queue hints have 8-byte elements in a 32-bit process too", () => {
  const result = explainOn(khr, { queuePriority: "high", queueThrottle: "medium", pointerBytes: "4" });
  expect([result.queueProperties, problemCodes(result)]).toEqual([
    hex(elements(8, 0x1096, 1, 0x1097, 2, 0)),
    [],
  ]);
});

test.each([
  "(gdb) x/3xg properties\n0x7ffe10:\t0x00000000000040c2\t0x00000000000040c5\n0x7ffe20:\t0x0000000000000000\n",
  "00000000: c240 0000 0000 0000 c540 0000 0000 0000  .@.......@......\r\n00000010: 0000 0000 0000 0000                      ........\r\n",
])("reads a context's list from a debugger or xxd: %#", (dump) => {
  const result = explainOn(adreno, dump);
  expect([result.gpus[0].perfHint, problemCodes(result)]).toEqual(["low", []]);
});

test("a misspelt hint or level is refused, and not answered with a default", () => {
  expect(() => opencl.clockRange("adreno-740", "LOW")).toThrow(/level/);
  expect(() => opencl.supportsHint("adreno-740", "perfhint")).toThrow(/hint/);
  expect(() => opencl.hintValue("perfHint", "medium")).toThrow(/level/);
});
