// How long `coremask explain` takes over a folder, start-up included.
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { interleave, milliseconds, printTable, runNode } from "./measure.ts";

const FILES = 1000;

const lines = (count: number, line: (index: number) => string): string =>
  Array.from({ length: count }, (_, index) => line(index)).join("\n");

/** Files of about 60 lines, each with a mask that differs from its neighbours'. */
const KINDS: readonly ((mask: string) => [ending: string, text: string])[] = [
  (mask) => [
    "sh",
    `#!/bin/bash\n${lines(50, (n) => `export OPTION_${n}="\${OPTION_${n}:-$HOME/${n}}"`)}\n` +
      `if [ -n "$1" ]; then\n  export HSA_CU_MASK=${mask}\nfi\nfor seed in 1 2 3; do\n  srun -n 4 python train.py --seed $seed\ndone\n`,
  ],
  (mask) => [
    "yaml",
    "apiVersion: v1\nkind: Pod\nspec:\n  containers:\n    - name: chat\n      env:\n" +
      `${lines(26, (n) => `        - name: OPTION_${n}\n          value: "${n}"`)}\n        - name: HSA_CU_MASK\n          value: "${mask}"\n`,
  ],
  (mask) => [
    "Dockerfile",
    `FROM rocm/pytorch\n${lines(29, (n) => `RUN apt-get update \\\n && apt-get install -y package-${n}`)}\nENV HSA_CU_MASK=${mask}\n`,
  ],
];

export function explainFiles(): void {
  const folder = mkdtempSync(join(tmpdir(), "coremask-"));
  for (let index = 0; index < FILES; index++) {
    const first = 8 * (index % 37);
    const [ending, text] = KINDS[index % KINDS.length]?.(`0:${first}-${first + 7}`) ?? [];
    writeFileSync(join(folder, `${index}.${ending}`), text ?? "");
  }
  const check = () => {
    const printed = runNode("dist/cli.cjs", "explain", "--device", "mi300x", "--strict", folder);
    if (!printed.includes(`Checked ${FILES} files`)) throw new Error(printed);
  };
  const [time = Number.NaN] = interleave(3, [() => milliseconds(check)]);
  rmSync(folder, { recursive: true });
  printTable(["Files", "Seconds"], [[FILES, (time / 1000).toFixed(1)]]);
}
