import { array, unknown } from "valibot";
import { ClKey, ClList } from "../../../../assembly/abi/opencl.ts";
import { checkChoice } from "../../../base/arguments.ts";
import { type Diagnostic, warning } from "../../../base/diagnostic.ts";
import { quote, show } from "../../../base/text.ts";
import { joinPath, validate } from "../../../base/validate.ts";
import { type ListEntry, packList } from "../core.ts";
import { DEVICE_TYPES, type DeviceType, type OpenClDevice } from "../device.ts";
import { type DeviceArgument, openclDevice } from "../devices/schema.ts";
import { DEFAULT_PERF_HINT, hintValue, LEVELS, type Level, levelOf } from "../hints.ts";
import { type ContextProperties, packContextProperties } from "./context-properties.ts";
import { contextRefusal, missingHint } from "./context-rules.ts";
import { entry, judgeBytes, type ListOptions, type PointerBytes, pointerBytesOf } from "./lists.ts";
import { OpenClError, STATUS } from "./status.ts";

/** Stands for a `cl_context`. A model never gives out the same one twice. */
export type ContextHandle = number;

/** The failures that no argument causes. */
export type Shortage = "CL_OUT_OF_RESOURCES" | "CL_OUT_OF_HOST_MEMORY";

/** Bytes go to the driver unchecked, as in C. Null is a null list. */
type GivenProperties = ContextProperties | Uint8Array | null;

interface Context {
  readonly devices: readonly OpenClDevice[];
  /** Null while it has no list. */
  entries: readonly ListEntry[] | null;
  /** The levels at which its unfinished commands may run. */
  readonly inFlight: Set<Level>;
}

const isPerfHint = ({ key }: ListEntry): boolean => Number(key) === ClKey.PerfHint;

function perfHintOf({ entries }: Context): Level {
  return levelOf("perfHint", entries?.find(isPerfHint)?.value ?? 0) ?? DEFAULT_PERF_HINT;
}

/**
 * The contexts of one platform, as `cl_qcom_perf_hint` specifies them. A call that fails throws an `OpenClError` and
 * changes nothing. A device whose hints are unknown is taken to support them.
 */
export class ContextModel {
  readonly #devices: readonly OpenClDevice[];
  readonly #pointerBytes: PointerBytes;
  readonly #contexts = new Map<ContextHandle, Context>();
  readonly #shortages: Shortage[] = [];
  #lastHandle = 0;

  /** @param devices Catalogue names, or descriptions such as `importClinfo` gives. */
  constructor(devices: readonly DeviceArgument[], options?: ListOptions) {
    this.#devices = validate(array(unknown()), devices, "devices").map((device, index) =>
      openclDevice(device, joinPath("devices", index)),
    );
    this.#pointerBytes = pointerBytesOf(options);
  }

  /** `clCreateContext`, on the devices with these indexes, or on all. */
  createContext(
    properties: GivenProperties = null,
    indexes: readonly number[] = [...this.#devices.keys()],
  ): ContextHandle {
    const call = "clCreateContext";
    if (!Array.isArray(indexes) || indexes.length === 0)
      throw new OpenClError(call, STATUS.CL_INVALID_VALUE, "A context needs a list of devices.");
    const devices = indexes.map((index) => {
      const device = Number.isInteger(index) ? this.#devices[index] : undefined;
      if (device !== undefined) return device;
      throw new OpenClError(call, STATUS.CL_INVALID_DEVICE, `There is no device ${show(index)}.`);
    });
    return this.#create(call, properties, devices);
  }

  /** `clCreateContextFromType`. */
  createContextFromType(properties: GivenProperties, type: DeviceType | "all"): ContextHandle {
    const call = "clCreateContextFromType";
    if (type !== "all" && !DEVICE_TYPES.includes(type)) {
      throw new OpenClError(call, STATUS.CL_INVALID_DEVICE_TYPE, `${show(type)} is no type of device.`);
    }
    // CL_DEVICE_TYPE_ALL leaves out custom devices.
    const devices = this.#devices.filter((device) =>
      type === "all" ? device.type !== "custom" : device.type === type,
    );
    if (devices.length === 0)
      throw new OpenClError(call, STATUS.CL_DEVICE_NOT_FOUND, `No device is of type ${quote(type)}.`);
    return this.#create(call, properties, devices);
  }

  /** `clSetPerfHintQCOM`, with a level or a raw `cl_perf_hint_qcom`. Warns if unfinished commands may be affected. */
  setPerfHint(handle: ContextHandle, hint: Level | number): readonly Diagnostic[] {
    const call = "clSetPerfHintQCOM";
    const context = this.#find(call, handle);
    const missing = missingHint(context.devices, "perfHint");
    if (missing !== undefined) throw new OpenClError(call, STATUS.CL_INVALID_PROPERTY, missing);
    const level = typeof hint === "number" ? levelOf("perfHint", hint) : LEVELS.find((name) => name === hint);
    if (level === undefined)
      throw new OpenClError(call, STATUS.CL_INVALID_VALUE, `${show(hint)} is no performance hint.`);
    this.#failIfShort(call);

    const before = perfHintOf(context);
    const set = entry(ClKey.PerfHint, hintValue("perfHint", level));
    const entries = context.entries ?? [];
    context.entries = entries.some(isPerfHint)
      ? entries.map((old) => (isPerfHint(old) ? set : old))
      : [...entries, set];
    if (context.inFlight.size === 0 || level === before) return [];
    context.inFlight.add(level);
    const message = `Commands are in flight, and may run at either ${before} or ${level}. Call clFinish before changing the hint.`;
    return [warning("hint-in-flight", message)];
  }

  /** The level that the context asks for now. */
  perfHint(handle: ContextHandle): Level {
    return perfHintOf(this.#find("clGetContextInfo", handle));
  }

  /** `CL_CONTEXT_PROPERTIES`. It has no bytes for a context that was made with a null list and given no hint since. */
  contextProperties(handle: ContextHandle): Uint8Array {
    const { entries } = this.#find("clGetContextInfo", handle);
    return entries === null ? new Uint8Array() : packList(ClList.Context, this.#pointerBytes, entries);
  }

  /** Notes a command on one of the context's queues. */
  enqueue(handle: ContextHandle): void {
    const context = this.#find("clEnqueueNDRangeKernel", handle);
    context.inFlight.add(perfHintOf(context));
  }

  /** `clFinish` on all the context's queues. Returns the levels at which the finished commands may have run. */
  finish(handle: ContextHandle): readonly Level[] {
    const { inFlight } = this.#find("clFinish", handle);
    const levels = [...inFlight];
    inFlight.clear();
    return levels;
  }

  /** The last `clReleaseContext`. */
  releaseContext(handle: ContextHandle): void {
    this.#find("clReleaseContext", handle);
    this.#contexts.delete(handle);
  }

  /** Makes the next creation or `setPerfHint` that would succeed fail instead. */
  failNext(shortage: Shortage): void {
    checkChoice("The shortage", shortage, ["CL_OUT_OF_RESOURCES", "CL_OUT_OF_HOST_MEMORY"]);
    this.#shortages.push(shortage);
  }

  #create(call: string, properties: GivenProperties, devices: readonly OpenClDevice[]): ContextHandle {
    const pointerBytes = this.#pointerBytes;
    const bytes =
      properties === null
        ? new Uint8Array()
        : ArrayBuffer.isView(properties)
          ? properties
          : packContextProperties(properties, { pointerBytes });
    const judged = judgeBytes(ClList.Context, pointerBytes, bytes);
    const refusal = contextRefusal(devices, judged);
    if (refusal !== undefined) throw new OpenClError(call, refusal.status, refusal.reason);
    this.#failIfShort(call);
    const entries = bytes.length === 0 ? null : judged.entries;
    this.#contexts.set(++this.#lastHandle, { devices, entries, inFlight: new Set() });
    return this.#lastHandle;
  }

  #find(call: string, handle: ContextHandle): Context {
    const context = this.#contexts.get(handle);
    if (context !== undefined) return context;
    throw new OpenClError(call, STATUS.CL_INVALID_CONTEXT, `${show(handle)} is no live context.`);
  }

  #failIfShort(call: string): void {
    const shortage = this.#shortages.shift();
    if (shortage !== undefined) throw new OpenClError(call, STATUS[shortage], "The failure was injected.");
  }
}
