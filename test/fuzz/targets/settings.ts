import { ok } from "node:assert/strict";
import { explain } from "../../../src/index.ts";
import { choiceFor, commandOn } from "./support.ts";

const MASK = "HSA_CU_MASK";
const PASTED = [
  `${MASK}=0:0-3`,
  `#!/bin/sh\nset -a\nexport ${MASK}='0:0-7;1:8' ROCR_VISIBLE_DEVICES=1,0 # why\n( ROC_GLOBAL_CU_MASK=0xff ./a ) &\nunset ${MASK}\n`,
  `(venv) ~/src$ env -i A="b $C" ${MASK}=0:0-7\\;1:8 HIP_VISIBLE_DEVICES=1 cmd 2>&1 | tee log`,
  `#SBATCH --export=ALL,${MASK}=0:0-7,16-23\nsrun --export 'ROC_GLOBAL_CU_MASK=3' mpirun -x ${MASK} a.out`,
  `setenv ${MASK} '0:1'\nset -gx GPU_ENABLE_WGP_MODE 0\ndeclare -x HSA_CU_MASK_SKIP_INIT="1"`,
  `PS C:\\> $env:${MASK} = "0:0-7"; $Env:HIP_VISIBLE_DEVICES = $null\r\nset "ROC_GLOBAL_CU_MASK=%X%" && setx ${MASK} “0:1”`,
  `ENV A=1 \\\n    ${MASK}="0:0-7"\ndocker run -e ${MASK}=0:1 --env='GPU_DEVICE_ORDINAL=0' image\nEnvironment="A=b c" "${MASK}=0:2"`,
  `env:\n- name: ${MASK}\n  value: "0:0-7"\nenvironment:\n  - ${MASK}=0:1\n  ROC_GLOBAL_CU_MASK: 0xff\n`,
  `\`\`\`py\nos.environ["${MASK}"] = f"0:0-{n}"\n{ "${MASK}": "0:1", "A": "b" }\n\`\`\``,
  `cat <<EOF\n${MASK}=0:1\nEOF\nif true; then export ${MASK}=$(calc \`a\`); fi`,
  `A=1\0${MASK}=0:0-7\0ROCR_VISIBLE_DEVICES=0\0`,
];
const VALUES = [
  { device: "mi300x", gpus: 2, settings: { [MASK]: "0:0-3;1:0-30", ROCR_VISIBLE_DEVICES: "1,0" } },
  {
    device: "rx7900xtx",
    settings: { [MASK]: "0:0-14", ROC_GLOBAL_CU_MASK: "0xff", GPU_ENABLE_WGP_MODE: "0" },
  },
  {
    device: "mi210",
    gpus: 4,
    settings: { HIP_VISIBLE_DEVICES: "2,GPU-a1", ROC_GLOBAL_CU_MASK: "0x7fffffff" },
    options: { rocm: "5.7" },
  },
  {
    device: "rx6900xt",
    settings: { ROC_GLOBAL_CU_MASK: "f0f", HSA_CU_MASK_SKIP_INIT: "1" },
    options: { os: "windows" },
  },
  {
    device: "radeon-vii",
    settings: { [MASK]: "0:0x7fffffff", GPU_DEVICE_ORDINAL: "0" },
    options: { streamMask: "0-15" },
  },
  {
    device: "h100",
    gpus: 2,
    settings: { CUDA_MPS_ACTIVE_THREAD_PERCENTAGE: "12,5", CUDA_VISIBLE_DEVICES: "1,GPU-0a,MIG-1" },
  },
  {
    device: "ascend-910b2",
    gpus: 2,
    settings: {
      blockDim: "24",
      schemMode: "batch",
      timeout: "1",
      barrier: "yes",
      kernelType: "mix",
      ASCEND_RT_VISIBLE_DEVICES: "1",
    },
  },
  {
    device: "ascend-310p3",
    settings: {
      numBlocks: "100",
      engineType: "aiv",
      blockDimOffset: "3",
      timeoutUs: "5",
      localMemorySize: "0x400",
    },
  },
  {
    device: "adreno-740",
    settings: {
      perfHint: "low",
      priorityHint: "high",
      queuePriority: "low",
      queueThrottle: "high",
      pointerBytes: "4",
    },
  },
];
const DEVICES = ["mi300x", "rx7900xtx", "mi210", "mi300x", "h100", "ascend-910b2", "rx6900xt"];
const asText = ({ settings }) =>
  Object.entries(settings)
    .map((pair) => pair.join("="))
    .join("\n");

export function explainChecked(input) {
  const result = explain(input);
  for (const { span, variable } of result.diagnostics)
    ok(
      !span || !(variable in result.settings) || span.end <= result.settings[variable].length,
      "A span passes the end",
    );
  return result;
}

export const settingsReaders = () => ({
  "pasted text": {
    samples: PASTED,
    read: (settings) => explainChecked({ device: choiceFor(settings, DEVICES), gpus: 2, settings }),
  },
  values: { samples: VALUES, read: explainChecked },
  "explain FILE": {
    samples: [...PASTED, ...VALUES.map(asText)],
    read(text) {
      const vendor = VALUES.slice(5).find(({ settings }) => text.includes(Object.keys(settings)[0]));
      return commandOn(
        text,
        "explain",
        "--gpus",
        "2",
        "--device",
        vendor?.device ?? choiceFor(text, DEVICES),
      );
    },
  },
});
