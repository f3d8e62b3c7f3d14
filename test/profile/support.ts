import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import { importProfile } from "../../src/profile/import.ts";
import { fromRoot } from "../support/root.ts";

/** Recorded on an H100 with bench/h100/profile-pytorch.py. */
export const REAL_PATH = fromRoot("test/fixtures/profile/h100-transformer.json.gz");
export const realPacked = readFileSync(REAL_PATH);
export const realText = gunzipSync(realPacked).toString();
export const real = JSON.parse(realText);
export const [H100] = real.deviceProperties;

export const kernel = (name, ts, dur, args = {}) => ({
  ph: "X",
  cat: "kernel",
  name,
  ts,
  dur,
  args: { device: 0, stream: 7, grid: [1, 1, 1], block: [128, 1, 1], ...args },
});
export const call = (name, ts, args = {}) => ({ ph: "X", cat: "cuda_runtime", name, ts, dur: 1, args });

export const importText = (text, options?) => importProfile([Buffer.from(text)], options);
export const importEvents = (traceEvents, options?, deviceProperties = [H100]) =>
  importText(JSON.stringify({ deviceProperties, traceEvents }), options);
export const finding = ({ diagnostics }, code) => diagnostics.find((found) => found.code === code)?.message;

export function* inPieces(bytes, size) {
  for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
}
