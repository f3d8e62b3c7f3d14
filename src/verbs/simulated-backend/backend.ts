import { checkMembers } from "../../base/arguments.ts";
import { CoremaskError } from "../../base/errors.ts";
import { checkInteger } from "../../base/limits.ts";
import { quote } from "../../base/text.ts";
import { defineBackend } from "../../driver/backend/define.ts";
import type { Backend } from "../../driver/backend/types.ts";
import type { RuntimeModel } from "../../driver/runtime-model.ts";
import type { Device } from "../../model/device.ts";
import type { Scenario } from "../../model/scenario.ts";
import { resolveDevices } from "../../vendors/devices.ts";
import { type AnyVendorControls, vendorOf } from "../../vendors/registry.ts";
import { type FailOptions, Failures } from "./failures.ts";
import { type Gpu, SimulatedQueue } from "./queue.ts";
import { Timeline } from "./timeline.ts";

export type { FailOptions } from "./failures.ts";
export type { SimulatedKernel, SimulatedModule } from "./module.ts";

/** Each member means what it does in a scenario. */
export type SimulatedOptions = Pick<Scenario, "device" | "gpus" | "seed">;

export interface SimulatedBackend extends Backend<AnyVendorControls> {
  /** The vendor's documented failures, by name. */
  readonly statuses: Readonly<Record<string, number>>;
  /** Makes the next matching operation throw one of `statuses`, by number or name, and change nothing. */
  failNext(status: number | string, options?: FailOptions): void;
}

function runtimeOf(device: Device): RuntimeModel {
  const { id, runtime } = vendorOf(device);
  if (runtime !== undefined) return runtime;
  throw new CoremaskError("unsupported", `The simulated backend has no model of the ${quote(id)} runtime.`);
}

/**
 * A backend with no driver behind it. Its kernels are JavaScript, and its time is the simulator's.
 * @throws InputError if the device is unknown or malformed.
 */
export function simulatedBackend(options: SimulatedOptions): SimulatedBackend {
  checkMembers("The options", options, ["device", "gpus", "seed"]);
  const devices = resolveDevices(options.device, options.gpus, "device");
  const seed = checkInteger("seed", options.seed ?? 0, 0, 2 ** 32 - 1);
  const runtime = runtimeOf(devices[0] as Device);
  const failures = new Failures(runtime);
  const counts = { queue: 0, handle: 0 };
  const gpus = devices.map(
    (device): Gpu => ({
      device,
      runtime,
      failures,
      model: runtime.device(device),
      timeline: new Timeline(device, vendorOf(device).simulator({}), seed),
      nextNumber: (kind) => ++counts[kind],
    }),
  );
  const backend = defineBackend({
    name: "simulated",
    devices: () =>
      gpus.map(({ device, model: { controls, changeableControls } }) => ({
        name: device.name,
        units: device.units,
        description: device,
        isSimulated: true,
        controls,
        changeableControls,
        moduleFormats: ["javascript"],
      })),
    open(index) {
      const gpu = gpus[index] as Gpu;
      failures.check("open");
      const context = BigInt(gpu.nextNumber("handle"));
      return {
        createQueue: (controls, refuse) => new SimulatedQueue(gpu, context, controls, refuse),
        dispose() {},
      };
    },
  });
  return Object.freeze({
    ...backend,
    statuses: Object.freeze({ ...runtime.statuses() }),
    failNext: (status: number | string, failOptions: FailOptions = {}) =>
      failures.inject(status, failOptions),
  });
}
