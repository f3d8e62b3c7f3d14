import { ATTR_BYTES } from "../core.ts";
import type { LaunchStep } from "../rules/launch.ts";
import { packAttrs } from "../rules/pack.ts";

const ACTIONS = ["launch", "record", "wait"];
const HEADER_BYTES = 16;

/** As `native/src/ascend/launch.rs` reads them. */
export function packSteps(steps: readonly LaunchStep[]): Uint8Array {
  const parts = steps.map((step) => ({
    step,
    records: packAttrs(step.action === "launch" ? step.attrs : {}),
  }));
  const bytes = new Uint8Array(parts.reduce((size, { records }) => size + HEADER_BYTES + records.length, 0));
  const view = new DataView(bytes.buffer);
  let at = 0;
  for (const { step, records } of parts) {
    view.setUint32(at, ACTIONS.indexOf(step.action), true);
    view.setUint32(at + 4, Number(step.stream === "side"), true);
    view.setUint32(at + 8, step.action === "launch" ? step.blockDim : Number(step.event === "join"), true);
    view.setUint32(at + 12, records.length / ATTR_BYTES, true);
    bytes.set(records, at + HEADER_BYTES);
    at += HEADER_BYTES + records.length;
  }
  return bytes;
}
