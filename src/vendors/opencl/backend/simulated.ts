import type { DeviceModel, RuntimeModel } from "../../../driver/runtime-model.ts";
import { type OpenClDevice, supportsHint } from "../device.ts";
import { HINT_NAMES } from "../hints.ts";
import { ContextModel } from "../rules/context-model.ts";
import { OpenClError, STATUS, statusName } from "../rules/status.ts";
import { checkControls, checkPlannedLists, supportedControls } from "./controls.ts";

/** Each queue has a context of its own. */
function openclDevice(device: OpenClDevice): DeviceModel {
  const contexts = new ContextModel([device]);
  const hints = HINT_NAMES.filter((hint) => supportsHint(device, hint) !== false);
  const [hasPerfHint, isPriorityInContext] = [hints.includes("perfHint"), hints.includes("priority")];
  const supported = supportedControls(hints);
  return {
    ...supported,
    takesFailure(operation, status) {
      const name = statusName(status);
      const isShortage = name === "CL_OUT_OF_RESOURCES" || name === "CL_OUT_OF_HOST_MEMORY";
      if (!isShortage || (operation !== "createQueue" && operation !== "update")) return false;
      contexts.failNext(name);
      return true;
    },
    createQueue(controls) {
      const checked = checkControls(controls);
      checkPlannedLists(checked, supported.controls);
      const { perfHint, priority } = checked;
      const context = contexts.createContext({ perfHint, ...(isPriorityInContext && { priority }) });
      const level = () => (hasPerfHint ? contexts.perfHint(context) : undefined);
      return {
        placement: () => ({ mask: null, controls: { perfHint: level(), priority } }),
        granted: () => ({ units: device.units, perfHint: level() ?? null, priority: priority ?? null }),
        update: (changes) =>
          void contexts.setPerfHint(context, checkControls(changes).perfHint ?? contexts.perfHint(context)),
        dispose: () => contexts.releaseContext(context),
      };
    },
  };
}

export const openclRuntime: RuntimeModel<OpenClDevice> = {
  statuses: () =>
    Object.fromEntries(Object.entries(STATUS).filter(([, status]) => status !== STATUS.CL_SUCCESS)),
  calls: {
    open: "clGetDeviceIDs",
    createQueue: "clCreateContext",
    update: "clSetPerfHintQCOM",
    createBuffer: "clCreateBuffer",
    loadModule: "clBuildProgram",
    kernel: "clCreateKernel",
    write: "clEnqueueWriteBuffer",
    read: "clEnqueueReadBuffer",
    copy: "clEnqueueCopyBuffer",
    launch: "clEnqueueNDRangeKernel",
    record: "clEnqueueMarker",
    wait: "clWaitForEvents",
  },
  // CL_INVALID_BUFFER_SIZE, CL_INVALID_KERNEL_NAME and CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST.
  raises: { noMemory: -61, noKernel: -46, fault: -14 },
  device: openclDevice,
  errorFor: (call, status, detail) => new OpenClError(call, status, detail),
};
