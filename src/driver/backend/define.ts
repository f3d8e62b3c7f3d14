import { checkText } from "../../base/arguments.ts";
import { CoremaskError } from "../../base/errors.ts";
import { checkInteger } from "../../base/limits.ts";
import { deepFreeze } from "../../base/values.ts";
import type { Driver, DriverDevice } from "./driver.ts";
import { applyControls, CheckedQueue } from "./queue.ts";
import { Guard } from "./resource.ts";
import type { Backend, ControlOptions, DeviceInfo, OpenDevice, Queue, QueueControls } from "./types.ts";

class CheckedDevice extends Guard<DriverDevice> implements OpenDevice {
  readonly info: DeviceInfo;

  constructor(raw: DriverDevice, info: DeviceInfo) {
    super("device", raw);
    this.info = info;
  }

  createQueue(controls: QueueControls = {}, options: ControlOptions = {}): Queue {
    const { raw, info } = this;
    const { result, downgrades } = applyControls(info, info.controls, controls, options, (allowed, refuse) =>
      raw.createQueue(allowed, refuse),
    );
    return new CheckedQueue(result, downgrades, this);
  }
}

/** Makes a backend of a driver, adding all the checks and waits that `Backend` promises. */
export function defineBackend(driver: Driver): Backend {
  checkText("A driver's name", driver?.name);
  const { name } = driver;
  const survey = (): { devices: readonly DeviceInfo[]; reason: string; cause?: CoremaskError } => {
    try {
      const devices = driver.devices().map((device, index) => ({ backend: name, index, ...device }));
      return { devices: deepFreeze(devices), reason: "It found no device." };
    } catch (cause) {
      if (!(cause instanceof CoremaskError)) throw cause;
      return { devices: [], reason: cause.message, cause };
    }
  };
  return Object.freeze({
    name,
    availability() {
      const { devices, reason } = survey();
      return devices.length > 0 ? { available: true, reason: null } : { available: false, reason };
    },
    devices: () => survey().devices,
    open(index = 0) {
      const { devices, reason, cause } = survey();
      if (devices.length === 0) {
        throw new CoremaskError("backend-unavailable", `The ${name} backend is not available. ${reason}`, {
          cause,
        });
      }
      checkInteger("The device's index", index, 0, devices.length - 1);
      return new CheckedDevice(driver.open(index), devices[index] as DeviceInfo);
    },
  } satisfies Backend);
}
