import { checkMembers, checkObject } from "../../base/arguments.ts";
import { invalidArgument } from "../../base/errors.ts";
import { checkInteger, checkLimit } from "../../base/limits.ts";
import { listed, show } from "../../base/text.ts";
import type { DriverBuffer, DriverLaunch, DriverResource } from "./driver.ts";
import { Guard } from "./resource.ts";
import type { Launch } from "./types.ts";

const MEMBERS = ["blocks", "threads", "sharedBytes", "args", "attrs"];
const MOST_EXTENT = 2 ** 31 - 1;
const MOST_ARGUMENTS = 1024;
/** CUDA's limit for all of a kernel's arguments, and the highest of any backend. */
const MOST_ARGUMENT_BYTES = 32_764;

const SCALAR_BYTES: Readonly<Record<string, number>> = {
  i8: 1,
  u8: 1,
  i16: 2,
  u16: 2,
  i32: 4,
  u32: 4,
  i64: 8,
  u64: 8,
  f32: 4,
  f64: 8,
};

const scratch = /* @__PURE__ */ new DataView(/* @__PURE__ */ new ArrayBuffer(8));

export const bytesOf = (view: ArrayBufferView): Uint8Array =>
  view instanceof Uint8Array ? view : new Uint8Array(view.buffer, view.byteOffset, view.byteLength);

function extentOf(name: string, extent: unknown): [number, number, number] {
  if (!Array.isArray(extent)) return [checkInteger(name, extent, 1, MOST_EXTENT), 1, 1];
  checkInteger(`The number of dimensions in ${name}`, extent.length, 1, 3);
  const [x, y = 1, z = 1] = extent;
  return [
    checkInteger(name, x, 1, MOST_EXTENT),
    checkInteger(name, y, 1, MOST_EXTENT),
    checkInteger(name, z, 1, MOST_EXTENT),
  ];
}

function storeWide(type: string, value: unknown, index: number): void {
  const wide = Number.isSafeInteger(value) ? BigInt(value as number) : value;
  const wrap = type === "i64" ? BigInt.asIntN : BigInt.asUintN;
  if (typeof wide !== "bigint" || wrap(64, wide) !== wide) {
    throw invalidArgument(`args[${index}] must fit in an ${type}, and ${show(value)} does not.`);
  }
  scratch.setBigUint64(0, BigInt.asUintN(64, wide), true);
}

function scalarBytes(scalar: unknown, index: number): Uint8Array {
  const types = typeof scalar === "object" && scalar !== null ? Object.keys(scalar) : [];
  const type = types[0] as string;
  if (types.length !== 1 || !Object.hasOwn(SCALAR_BYTES, type)) {
    const scalars = `a number with its type, such as { i32: 7 } (${listed(Object.keys(SCALAR_BYTES), "or")})`;
    throw invalidArgument(`args[${index}] must be a buffer, raw bytes, or ${scalars}, not ${show(scalar)}.`);
  }
  const value = (scalar as Record<string, unknown>)[type];
  const length = SCALAR_BYTES[type] as number;
  if (type[0] === "f") {
    if (typeof value !== "number")
      throw invalidArgument(`args[${index}] must be a number, not ${show(value)}.`);
    if (length === 4) scratch.setFloat32(0, value, true);
    else scratch.setFloat64(0, value, true);
  } else if (length === 8) storeWide(type, value, index);
  else {
    const least = type[0] === "i" ? -(2 ** (8 * length - 1)) : 0;
    scratch.setInt32(0, checkInteger(`args[${index}]`, value, least, least + 2 ** (8 * length) - 1), true);
  }
  const bytes = new Uint8Array(length);
  for (let at = 0; at < length; at++) bytes[at] = scratch.getUint8(at);
  return bytes;
}

/** Checks a launch, and gives it in the form that a driver takes. */
export function checkLaunch(launch: Launch, device: Guard<DriverResource>): DriverLaunch {
  checkMembers("A launch", launch, MEMBERS);
  const { blocks, threads = 1, sharedBytes = 0, args = [], attrs } = launch;
  if (!Array.isArray(args)) throw invalidArgument(`args must be a list, not ${show(args)}.`);
  checkLimit("arguments", args.length, MOST_ARGUMENTS);
  const checked: (DriverBuffer | Uint8Array)[] = [];
  for (let index = 0; index < args.length; index++) {
    const argument: unknown = args[index];
    if (argument instanceof Guard) checked.push(Guard.rawOf<DriverBuffer>(argument, "buffer", device));
    else if (!ArrayBuffer.isView(argument)) checked.push(scalarBytes(argument, index));
    else {
      checkInteger(`The number of bytes in args[${index}]`, argument.byteLength, 1, MOST_ARGUMENT_BYTES);
      checked.push(bytesOf(argument));
    }
  }
  return {
    blocks: extentOf("blocks", blocks),
    threads: extentOf("threads", threads),
    sharedBytes: checkInteger("sharedBytes", sharedBytes, 0, MOST_EXTENT),
    args: checked,
    attrs: attrs === undefined ? undefined : checkObject("attrs", attrs),
  };
}
