import { findDevice } from "../../src/index.ts";

/** Any elements, valid or not, as a little-endian array. */
export const elements = (width, ...values) =>
  Uint8Array.from(
    values.flatMap((value) =>
      Array.from({ length: width }, (_, byte) => Number((BigInt(value) >> BigInt(8 * byte)) & 255n)),
    ),
  );

export const adreno = findDevice("adreno-740");
export const plain = { vendor: "opencl", name: "plain", type: "gpu", units: 4, hints: [] };
export const khr = { ...plain, name: "khr", hints: ["queuePriority", "queueThrottle"] };
