// The core's code. The command's bundle replaces this file with one that reads coremask.wasm, which is quicker.
import { CALCULATOR_BASE64, SIMULATOR_BASE64 } from "./binary.generated.ts";

function decoded(base64: string): Uint8Array<ArrayBuffer> {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return bytes;
}

export const calculatorBytes = (): Uint8Array<ArrayBuffer> => decoded(CALCULATOR_BASE64);
export const simulatorBytes = (): Uint8Array<ArrayBuffer> => decoded(SIMULATOR_BASE64);
