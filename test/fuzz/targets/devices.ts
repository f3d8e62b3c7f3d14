import { deepStrictEqual } from "node:assert";
import { CoremaskError, catalogue, explain, importDevices, plan, saveDevices } from "../../../src/index.ts";
import { DEVICE_QUERY, SMI } from "../../cuda/listings.ts";
import {
  AGENT_NAVI21,
  gpuAgent,
  KFD_NAVI21,
  kfdCpu,
  kfdGpu,
  otherAgent,
  rocminfo,
} from "../../device/listings.ts";
import { commandOn, mustWork, textsIn } from "./support.ts";
import { briefly, WORK } from "./workloads.ts";

const KFD = [
  kfdGpu(),
  kfdCpu() + kfdGpu(KFD_NAVI21) + kfdGpu({ simd_count: 152, num_xcc: 1, array_count: 4 }),
];
const ROCMINFO = [rocminfo(gpuAgent()), rocminfo(otherAgent("CPU"), gpuAgent(AGENT_NAVI21), gpuAgent())];
const CLINFO = [
  `Number of platforms    1
  Platform Name          QUALCOMM Snapdragon(TM)
  Platform Extensions    cl_khr_icd

  Platform Name          QUALCOMM Snapdragon(TM)
Number of devices        1
  Device Name            QUALCOMM Adreno(TM)
  Device Vendor          QUALCOMM
  Device Version         OpenCL 3.0 Adreno(TM) 730
  Device Type            GPU
  Max compute units      4
  Max clock frequency    1MHz
    Max number of sub-devices    4
    Supported partition types    equally, by counts
  Global memory size     4294967296 (4GiB)
  Device Extensions      cl_qcom_perf_hint cl_qcom_priority_hint cl_khr_throttle_hints

NULL platform behavior
`,
  `#PLATFORMS  1
[QCOM/*]  CL_PLATFORM_NAME  QUALCOMM Snapdragon(TM)
[QCOM/*]  #DEVICES  1
[QCOM/0]  CL_DEVICE_NAME  FD630
[QCOM/0]  CL_DEVICE_VERSION  OpenCL 1.2
[QCOM/0]  CL_DEVICE_TYPE  CL_DEVICE_TYPE_GPU
[QCOM/0]  CL_DEVICE_MAX_COMPUTE_UNITS  2
[QCOM/0]  CL_DEVICE_MAX_CLOCK_FREQUENCY  700
[QCOM/0]  CL_DEVICE_PARTITION_PROPERTIES  CL_NONE
[QCOM/0]  CL_DEVICE_GLOBAL_MEM_SIZE  4294967296
[QCOM/0]  CL_DEVICE_EXTENSIONS  cl_qcom_perf_hint
`,
];

/** What was imported must survive saving, and be fit for every verb. */
function importAndUse(text) {
  const imported = importDevices(text);
  const [device] = imported.devices;
  if (device === undefined) return imported;
  deepStrictEqual(
    mustWork(() => importDevices(saveDevices(imported.devices))).devices,
    JSON.parse(JSON.stringify(imported.devices)),
  );
  const tenants = [
    { name: "a", share: "25%", kernels: [WORK] },
    { name: "b", share: "rest" },
  ];
  mustWork(() => explain({ device, settings: { HSA_CU_MASK: "0:0-3", ROC_GLOBAL_CU_MASK: "0x3" } }));
  try {
    plan({ device, tenants });
    briefly({ device, tenants });
  } catch (cause) {
    if (!(cause instanceof CoremaskError) || cause.code === "core-refused") throw cause;
  }
  return imported;
}

export function cardReaders() {
  const read = (text) => {
    const imported = importAndUse(text);
    const [{ vendor, uuid = "0" } = {}] = imported.devices;
    if (vendor === "cuda")
      mustWork(() => explain({ device: imported.devices, settings: { CUDA_VISIBLE_DEVICES: uuid } }));
    return imported;
  };
  return {
    "nvidia-smi": { samples: [...Object.values(SMI), Object.values(SMI).join("\n")], read },
    deviceQuery: { samples: [DEVICE_QUERY, `${SMI.csv}\n${DEVICE_QUERY}`], read },
  };
}

export function deviceReaders() {
  const saved = textsIn("test/fixtures/devices", ".json");
  return {
    KFD: { samples: KFD, read: importAndUse },
    rocminfo: { samples: ROCMINFO, read: importAndUse },
    clinfo: { samples: CLINFO, read: importAndUse },
    "saved text": { samples: saved, read: importAndUse },
    descriptions: {
      samples: [
        ...catalogue().map(({ device }) => device),
        ...saved.flatMap((text) => JSON.parse(text).devices),
      ],
      read: (device) => importAndUse(JSON.stringify(device)),
    },
    "devices FILE": {
      samples: [...KFD, ...ROCMINFO, ...CLINFO, ...saved],
      read: (text) => commandOn(text, "explain", "HSA_CU_MASK=0:0-3", "--device"),
    },
  };
}
