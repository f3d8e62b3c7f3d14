import { inputError } from "../../../base/errors.ts";
import type { QueueModel, RuntimeModel } from "../../../driver/runtime-model.ts";
import { Mask } from "../../../model/mask.ts";
import { resolveControls } from "../controls.ts";
import { vectorLimit } from "../core.ts";
import type { AscendDevice, Cores } from "../device.ts";
import { attrsToJson, namesIn } from "../rules/attributes.ts";
import { attributeSupport, engineOf } from "../rules/families.ts";
import { admitBlocks } from "./blocks.ts";
import {
  controlNames,
  defaultsAfter,
  limitsAfter,
  NO_LIMITS,
  NO_SETTINGS,
  settingsOver,
} from "./controls.ts";
import { statusName } from "./status.ts";

const STATUSES = [
  100000, 100001, 100002, 100003, 100037, 107000, 107001, 107002, 107003, 107017, 107019, 107020, 200006,
  207000, 207001, 207004, 207007, 207008, 507000, 507014, 507015, 507017, 507018, 507027, 507033, 507034,
  507035, 507046, 507048, 507899,
];
const TIMEOUTS = { aic: 507014, aiv: 507034, aicpu: 507017 } as const;
/** What a host gets that gives up on a stream. */
const STREAM_SYNC_TIMEOUT = 507046;

/** The slice that a plan would give these limits. Without one, the refusal of large launches still confines them. */
function sliceFor(device: AscendDevice, { units, vectorCores }: Cores): Mask | null {
  for (let first = 0; first + units <= device.units; first++) {
    if (vectorLimit(first, units, device.units, device.vectorCores) === vectorCores) {
      return Mask.range(first, first + units - 1);
    }
  }
  return null;
}

function ascendQueue(device: AscendDevice): Required<Omit<QueueModel, "dispose">> {
  let [limits, defaults] = [NO_LIMITS, NO_SETTINGS];
  const cores = (): Cores => ({
    family: device.family,
    units: limits.cubeCores ?? device.units,
    vectorCores: limits.vectorCores ?? device.vectorCores,
  });
  return {
    placement: () => ({ mask: sliceFor(device, cores()), controls: {} }),
    granted() {
      const { family, units, vectorCores } = cores();
      const { attrs } = defaults;
      const ineffectiveAttrs = namesIn(attrs).filter(
        (name) => attributeSupport(family, name) !== "supported",
      );
      return {
        units,
        cubeCores: units,
        vectorCores,
        ...defaults,
        attrs: attrsToJson(attrs),
        ineffectiveAttrs,
      };
    },
    update(controls, refuse) {
      [limits, defaults] = [
        limitsAfter(limits, controls, device, true, refuse),
        defaultsAfter(defaults, controls),
      ];
    },
    shape({ blocks: [blocks, rows, layers], sharedBytes, attrs = {} }, own) {
      if (rows > 1 || layers > 1 || sharedBytes > 0) {
        throw inputError(
          "invalid-argument",
          "An Ascend launch has blocks in one dimension, and no sharedBytes.",
        );
      }
      const { kernelType, barrier, attrs: built } = resolveControls(own);
      const settings = settingsOver(defaults, attrs);
      const inForce = settingsOver({ ...settings, attrs: built }, settings.attrs);
      return {
        // A barrier that the launch does not declare is admitted as on hardware, and may then hang.
        blocks: admitBlocks(blocks, { kernelType, coresPerBlock: null }, settings, cores(), device),
        controls: { ...attrsToJson(inForce.attrs), kernelType, barrier: barrier || settings.barrier },
      };
    },
  };
}

export const ascendRuntime: RuntimeModel<AscendDevice> = {
  statuses: () => Object.fromEntries(STATUSES.map((status) => [statusName(status), status])),
  calls: {
    open: "aclrtSetDevice",
    createQueue: "aclrtCreateStreamWithConfig",
    update: "aclrtSetStreamResLimit",
    createBuffer: "aclrtMalloc",
    loadModule: "aclrtBinaryLoadFromData",
    kernel: "aclrtBinaryGetFunction",
    write: "aclrtMemcpyAsync",
    read: "aclrtMemcpyAsync",
    copy: "aclrtMemcpyAsync",
    launch: "aclrtLaunchKernelWithHostArgs",
    record: "aclrtRecordEvent",
    wait: "aclrtSynchronizeStream",
  },
  raises: { noMemory: 207001, noKernel: 507027, fault: 507015 },
  device: (device) => ({
    controls: controlNames(),
    changeableControls: controlNames(),
    createQueue(controls, refuse) {
      const queue = ascendQueue(device);
      queue.update(controls, refuse);
      return queue;
    },
  }),
  stoppedStatus: ({ family }, { controls }, isEndless) =>
    isEndless ? STREAM_SYNC_TIMEOUT : TIMEOUTS[engineOf(family, resolveControls(controls).kernelType)],
};
