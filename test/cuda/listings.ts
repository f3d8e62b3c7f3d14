// One made-up host in each form of nvidia-smi: an A100 with two MIG instances, and a whole one.

export const CARDS = ["aaaa", "bbbb"].map((start) => `GPU-${start}0000-0000-4000-8000-000000000000`);
export const INSTANCES = ["cccc", "dddd"].map((start) => `MIG-${start}0000-0000-5000-8000-000000000000`);

export const tableRow = (index: number, name: string, mebibytes: number, mig = "N/A") => `
|   ${index}  ${name}    On  |   00000000:${index + 1}B:00.0 Off |                    0 |
| N/A   30C    P0    50W / 400W |      7MiB / ${mebibytes}MiB |      0%      Default |
|                               |                      |             ${mig} |
+-------------------------------+----------------------+----------------------+`;

const instanceRow = (index: number, sms: number, mebibytes: number) => `
|  0    ${index + 1}   0   ${index}  |      5MiB / ${mebibytes}MiB | ${sms}      0 |  1   0    0    0    0 |
|                  |      0MiB / 16383MiB |           |                       |`;

const queriedInstance = (index: number, sms: number, mebibytes: number) => `
    MIG Device
        Index                             : ${index}
        Device Attributes
            Shared
                Multiprocessor count      : ${sms}
        FB Memory Usage
            Total                         : ${mebibytes} MiB
        BAR1 Memory
            Total                         : 16383 MiB`;

const queriedCard = (index: number, instances = "") => `
GPU 00000000:${index + 1}B:00.0
    Product Name                          : NVIDIA A100-SXM4-40GB
    MIG Mode
        Current                           : ${instances ? "Enabled" : "Disabled"}
        Pending                           : Enabled${instances}
    GPU UUID                              : ${CARDS[index]}
    FB Memory Usage
        Total                             : 40960 MiB
    ECC Mode
        Current                           : Enabled`;

export const csvOf = (...cards: [name: string, mebibytes: number, mig?: string][]) =>
  `index, name, uuid, pci.bus_id, memory.total [MiB], mig.mode.current, driver_version\n${cards
    .map(
      ([name, mebibytes, mig = "[N/A]"], index) =>
        `${index}, ${name}, ${CARDS[index]}, 00000000:${index + 1}B:00.0, ${mebibytes} MiB, ${mig}, 580.65.06\n`,
    )
    .join("")}`;

export const SMI = {
  table: `| NVIDIA-SMI 580.65.06    Driver Version: 580.65.06    CUDA Version: 13.0     |
| GPU  Name        Persistence-M| Bus-Id        Disp.A | Volatile Uncorr. ECC |\
${tableRow(0, "NVIDIA A100-SXM...", 40960, "Enabled")}${tableRow(1, "NVIDIA A100-SXM...", 40960, "Disabled")}
| MIG devices:                                                                |\
${instanceRow(0, 42, 19968)}${instanceRow(1, 14, 4864)}
| Processes:                                                                  |
|    0    1    0       4242      C   python                           512MiB |
`,
  list: `GPU 0: NVIDIA A100-SXM4-40GB (UUID: ${CARDS[0]})
  MIG 3g.20gb     Device  0: (UUID: ${INSTANCES[0]})
  MIG 1g.5gb      Device  1: (UUID: ${INSTANCES[1]})
GPU 1: NVIDIA A100-SXM4-40GB (UUID: ${CARDS[1]})
`,
  query: `==============NVSMI LOG==============
CUDA Version                              : 13.0
Attached GPUs                             : 2\
${queriedCard(0, queriedInstance(0, 42, 19968) + queriedInstance(1, 14, 4864))}${queriedCard(1)}
`,
  csv: csvOf(["NVIDIA A100-SXM4-40GB", 40960, "Enabled"], ["NVIDIA A100-SXM4-40GB", 40960, "Disabled"]),
};

export const DEVICE_QUERY = `Detected 1 CUDA Capable device(s)

Device 0: "NVIDIA Prototype 7"
  CUDA Driver Version / Runtime Version          13.1 / 12.4
  CUDA Capability Major/Minor version number:    10.7
  Total amount of global memory:                 8192 MBytes (8589934592 bytes)
  (024) Multiprocessors, (128) CUDA Cores/MP:    3072 CUDA Cores
  Device PCI Domain ID / Bus ID / location ID:   0 / 43 / 0
Result = PASS
`;
