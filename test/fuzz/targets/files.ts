// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the files' own expressions.
import { ok } from "node:assert/strict";
import { applyFixes, changeSettings } from "../../../src/index.ts";
import { explainChecked } from "./settings.ts";
import { choiceFor, textsIn } from "./support.ts";

const SCRIPTS = [
  '#!/bin/bash\n#SBATCH --export=ALL,HIP_VISIBLE_DEVICES=0\nM=(0:0-3 "0:8-15")\nf() { local m=${1:-0:0-7}; HSA_CU_MASK=$m "$@" & }\nfor i in {0..1} $(seq 2); do f "${M[$i]}" $((i * 8 + 1)); done; wait',
  'case $1 in\n a|b) export HSA_CU_MASK=$\'0:0-3\';;\n *) exit;;\nesac\nwhile read x; do [[ -n $x ]] && N+=,$x || break; done <<< "`ls`"\nsudo -E env -u A srun --export ALL,ROC_GLOBAL_CU_MASK=0xf bash -c "HSA_CU_MASK=0:1 ./a"',
  "cat > a.env <<-EOF\n\tHSA_CU_MASK=0:\\$N\n\tEOF\nprintf 'set_active_thread_percentage %s 5\\n' 1 | nvidia-cuda-mps-control\ndocker run -d --device /dev/dri -e HSA_CU_MASK=0:0-7;1:0 i\nssh n 'export CUDA_VISIBLE_DEVICES=“0 1”; a'",
];
const MANIFESTS = [
  "x: &x\n  environment: [HSA_CU_MASK=${M:-0:0-3}, A]\nservices:\n  a: { <<: *x, command: sh -c 'HSA_CU_MASK=$$M a' }\n  b:\n    <<: [*x]\n    entrypoint: [env, \"HSA_CU_MASK=0:\\x31\", a]",
  "kind: ConfigMap\nmetadata: { name: c }\ndata:\n  a.env: |\n    HSA_CU_MASK=0:0-3\n  HSA_CU_MASK: 0xff\n---\ncontainers:\n- envFrom: [{ configMapRef: { name: c } }]\n  {{- if .a }}\n  env: [{ name: HIP_VISIBLE_DEVICES, valueFrom: { configMapKeyRef: { name: c, key: HSA_CU_MASK } } }]",
  "env:\n  HSA_CU_MASK: ${{ matrix.m }}\njobs:\n  t:\n    script:\n      - export HSA_CU_MASK='0:0-3'\n      - >\n        ./a\n        b",
];
const DOCKERFILES = [
  '# escape=\\\nARG B=a S=0:0-3\nFROM --platform=x $B AS a\nARG S\nENV A="b c" \\\n # why\n HSA_CU_MASK=${S:-0:1}\nFROM a\nRUN --mount=type=cache <<EOF\nexport HSA_CU_MASK=0:1\nEOF\nENTRYPOINT ["sh", "-c"]\nCMD ["HSA_CU_MASK=\\"0:0-3\\" a"]',
];
const UNITS = [
  '[Unit]\nDescription=a\n[Service]\nEnvironment="A=b c" \\\n ; why\n HSA_CU_MASK=0:0-3 \'HIP_VISIBLE_DEVICES=%i%%\'\nUnsetEnvironment=A\nExecStartPre=-/bin/sh -c "HSA_CU_MASK=0:1 a"\nExecStart=/usr/bin/docker run -e HSA_CU_MASK=${HSA_CU_MASK} i',
  "[Service]\nEnvironment=CUDA_VISIBLE_DEVICES=0,1\nEnvironment=\nEnvironment=HSA_CU_MASK=0:0-7;1:0-3\nExecStart=/bin/a",
];
const PASTES = [
  'N=3\n# why\nHSA_CU_MASK=0:0-${N}\nROC_GLOBAL_CU_MASK="0xf"\nHIP_VISIBLE_DEVICES = 0 1\nexport CUDA_VISIBLE_DEVICES=0\n',
  'Notes:\n```\n$ HSA_CU_MASK=0:0-3 \\ \n> ./a\n```\n- HSA_CU_MASK=0:1\nENV HSA_CU_MASK 0:1\n{\n "HSA_CU_MASK": "0:0-3"\n}\n$env:HSA_CU_MASK = 0:1\nset HSA_CU_MASK="1"',
];

/** Explains a file, makes its fixes, and sets and removes a mask in it. */
const readerOf = (file, samples) => ({
  samples,
  read(settings) {
    const input = { device: choiceFor(settings, ["mi300x", "mi210", "mi300x", "h100"]), settings, file };
    const result = explainChecked(input);
    for (const { start, end } of result.diagnostics.flatMap(({ range, edits = [] }) =>
      [range ?? [], edits].flat(),
    ))
      ok(start >= 0 && start <= end && end <= settings.length, "A range is outside the text");
    applyFixes(settings, result.diagnostics);
    if (settings.length % 4 === 0)
      changeSettings(input, { HSA_CU_MASK: settings.length % 8 ? "0:1;1:1" : undefined });
    return result;
  },
});

const fixtures = (ending) => textsIn("test/fixtures/settings", ending);

export const fileTargets = {
  shell: () => ({ script: readerOf("a.sh", [...SCRIPTS, ...fixtures(".sh")]) }),
  yaml: () => ({ manifest: readerOf("a.yaml", [...MANIFESTS, ...fixtures(".yaml")]) }),
  dockerfile: () => ({ Dockerfile: readerOf("Dockerfile", [...DOCKERFILES, ...fixtures(".Dockerfile")]) }),
  systemd: () => ({ unit: readerOf("a.service", UNITS) }),
  env: () => ({ "env file": readerOf("a.env", PASTES) }),
};
