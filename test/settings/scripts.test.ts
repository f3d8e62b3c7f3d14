import { expect, test } from "vitest";
import { coremask } from "../support/cli.ts";
import { masks, onMi300x, problems as summary } from "./support.ts";

const THREE =
  "HSA_CU_MASK=0:0-31 python a.py &\nHSA_CU_MASK=0:0-3 python b.py &\nHSA_CU_MASK=0:32-63 python c.py &\nwait";

test.each([
  [THREE, ["2 overlap", "2 unrestricted-die"]],
  ["export HSA_CU_MASK=0:0-3\npython a.py &\nexport HSA_CU_MASK=0:32-63\n./b", ["1 unrestricted-die"]],
  [
    "(export HSA_CU_MASK=0:0-3 ROCR_VISIBLE_DEVICES=1; ./a) &\n(\n  export HSA_CU_MASK=0:32-63\n  ./b\n) &",
    ["1 unrestricted-die"],
  ],
  ["docker run -e HSA_CU_MASK=0:0-37 a\ndocker run -e HSA_CU_MASK=0:32-63 b", ["1 wasted-cus"]],
  [
    "services:\n  a:\n    environment:\n      - HSA_CU_MASK=0:0-3\n      - ROCR_VISIBLE_DEVICES=1\n  b:\n    environment:\n      HSA_CU_MASK: 0:32-63",
    ["4 unrestricted-die"],
  ],
  [
    "- name: a\n  env:\n  - name: HSA_CU_MASK\n    value: 0:0-3\n- name: b\n  env:\n  - name: HSA_CU_MASK\n    value: 0:32-63",
    ["4 unrestricted-die"],
  ],
  ["HSA_CU_MASK=0:$N ./a\nHSA_CU_MASK=0:32-63 ./b", []],
  ["export HSA_CU_MASK=0:0-3\nHSA_CU_MASK=0:32-63 ./a", []],
  ["export HSA_CU_MASK=0:32-63\n./a\n./b\nunset HSA_CU_MASK", []],
  ["HSA_CU_MASK=0:32-63 ./a\npython plot.py", []],
])("describes the last command of %j, and checks them all", (text, findings) => {
  for (const variant of [text, `\ufeff${text}\n`.replaceAll("\n", "\r\n")]) {
    const result = onMi300x(variant);
    expect(result.settings).toEqual({ HSA_CU_MASK: "0:32-63" });
    expect(summary(result)).toEqual(findings);
    expect(result.diagnostics.filter(({ span }) => span)).toEqual([]);
  }
});

test("a prefix does not leak into the next command, and an export does", () => {
  const script = "ROCR_VISIBLE_DEVICES=1 python a.py\nHSA_CU_MASK=1:0-31 python b.py";
  expect(summary(onMi300x(script))).toEqual([]);
  expect(summary(onMi300x(`export ${script.replace(" python a.py", "")}`))).toEqual(["2 gpu-out-of-range"]);
});

test("a fault that commands share is listed once", () => {
  const script = "export HSA_CU_MASK=0:0-3\nHIP_VISIBLE_DEVICES=0 ./a\nHIP_VISIBLE_DEVICES=0,1 ./b";
  expect(summary(onMi300x(script))).toEqual(["1 unrestricted-die"]);
});

test("the command exits 1 for an earlier command's error, and gives its value and fix", async () => {
  const { status, stdout } = await coremask(["explain", "-d", "mi300x", THREE]);
  expect(status).toBe(1);
  expect(stdout).toMatch(/line 2, column 13, GPU 0\n.*HSA_CU_MASK="0:0-3"[\s\S]*Fix: write 0:0-7 there/);
});

test.each([
  ["#!/bin/sh\n@", true],
  ["@\npython a.py", true],
  ["@; ./a", true],
  ["$ @\n$ ./a", true],
  ["set -a\nset +a\n@\n./a", true],
  ["@", false],
  ["@\nCMD=python /app/serve.py --port 80\nmy other settings", false],
  ["#!/bin/sh\n@\nexport HSA_CU_MASK\n./a", false],
  ["#!/bin/sh\nset -ea\n@\n./a", false],
  ["set -o allexport\n@\n./a", false],
  ["$ cat job.env\n@\n$ ./a", false],
  ["#!/bin/sh\ncat >job.env <<EOF\n@\nEOF\ndocker run --env-file job.env a", false],
  ["environment:\n  - @\ncommand: python a.py", false],
])("in %j, the assignment lacks an export: %s", (text, lacks) => {
  const { diagnostics, settings } = onMi300x(text.replace("@", "HSA_CU_MASK=0:0-31"));
  expect(settings).toEqual({ HSA_CU_MASK: "0:0-31" });
  expect(diagnostics.map(({ severity, code }) => `${severity} ${code}`)).toEqual(
    lacks ? ["warning not-exported"] : [],
  );
});

const script = (body) => onMi300x(`#!/bin/bash\n${body.replaceAll("@=", "HSA_CU_MASK=")}\n`);

// biome-ignore-start lint/suspicious/noTemplateCurlyInString: these are shell expressions.
test.each([
  ["N=63; M=0:0-$N\n@=$M ./a", ["a: 0:0-63"]],
  ["@=${SLICE:-0:0-7} ./a", ["a: 0:0-7"]],
  [': "${S:=0:0-7}"\n@=$S ./a', ["a: 0:0-7"]],
  ["@=0:$(cat mask) ./a\n@=$1 ./b", ["a: ?", "b: ?"]],
  ["for m in 0:0-7 0:8-15; do @=$m ./a; done", ["a: 0:0-7", "a: 0:8-15"]],
  ["for i in {0..1}; do @=0:$((i * 8))-$((i * 8 + 7)) ./a & done", ["a: 0:0-7", "a: 0:8-15"]],
  [
    'M=(0:0-7 0:8-15)\nfor m in "${M[@]}"; do @=$m ./a; done\n@=${M[1]} ./b',
    ["a: 0:0-7", "a: 0:8-15", "b: 0:8-15"],
  ],
  ["for i in $(seq 0 1); do @=$i:0-7 ./a; done", ["a: 0:0-7", "a: 1:0-7"]],
  ["n=3\nwhile more; do @=0:0-$n ./a; n=$((n + 8)); done", ["a: ?"]],
  ["M=0:0-3\nread M\n@=$M ./a", ["a: ?"]],
  ["if [ $1 ]; then M=0:0-7; else M=0:8-15; fi\n@=$M ./a", ["a: 0:0-7", "a: 0:8-15"]],
  ["case $1 in\n s) export @=0:0-7;;\n *) exit 1;;\nesac\n./a", ["a: 0:0-7"]],
  ['M=all\nif [ "$M" != all ]; then export @=$M; fi\n./a', ["a: -"]],
  ["M=${1:-all}\n[[ $M != all ]] && export @=$M\n./a", ["a: ?", "a: -"]],
  [
    'serve() { local m=$1; @=$m python "$2"; }\nserve 0:0-7 a.py\nserve 0:8-15 b.py',
    ["python a.py: 0:0-7", "python b.py: 0:8-15"],
  ],
  ["(export @=0:0-7; ./a)\n./b", ["a: 0:0-7", "b: -"]],
  [
    "export @=0:0-7\nmkdir out; cd out; echo hi | tee log\ntime nohup numactl -N 0 srun -n 2 ./a\nwait",
    ["a: 0:0-7"],
  ],
  [
    "export @=0:0-7\nsudo -E ./a\nsudo --preserve-env=HSA_CU_MASK ./b\nenv -u HSA_CU_MASK ./c",
    ["a: 0:0-7", "b: 0:0-7", "c: -"],
  ],
  [
    "export @=0:0-7\ndocker run --rm -v a:b -e HSA_CU_MASK img serve\napptainer exec --rocm x.sif ./a",
    ["img: 0:0-7", "x.sif: 0:0-7"],
  ],
  ['ARGS=(--rm -e @=0:0-7)\ndocker run "${ARGS[@]}" img', ["img: 0:0-7"]],
  ["export @=0:0-7\ndocker run $ARGS --rm img", ["img: -"]],
  ["export @=0:0-7\nsudo apt-get install x\n./a", ["a: 0:0-7"]],
  ['M=0:0-7\nbash -c "export @=$M; ./a"\nssh node "@=0:8-15 ./b"', ["a: 0:0-7", "b: 0:8-15"]],
  ["docker run img bash -c '@=0:0-7 ./a'", ["img: 0:0-7"]],
  ["cat >bind <<EOF\n#!/bin/sh\nexport @=\\$ID:0-7\nexec ./a\nEOF", ["a: ?"]],
  ['echo "Try @=0:0-3"\ncat <<EOF\nUsage: @=0:0-3 $0\nEOF\n@=0:0-7 ./a', ["a: 0:0-7"]],
  ["OLD_HSA_CU_MASK=1\nhsa_cu_mask=0:0-7\nexport @=$hsa_cu_mask\n./a", ["a: 0:0-7"]],
  ["for ((i = 0; i < 2; i++)); do @=$i:0-7 ./a; done", ["a: 0:0-7", "a: 1:0-7"]],
  ["for ((i = 0; i < 2; i++)); do @=$i:0-7 ./a; i=9; done", ["a: ?"]],
  ["for ((i = 0; i < N; i++)); do @=$i:0-7 ./a; done", ["a: ?"]],
  ['M=(0:0-7 0:8-15)\nfor i in "${!M[@]}"; do @=${M[$i]} ./a; done', ["a: 0:0-7", "a: 0:8-15"]],
  ["M=(0:0-7 0:8-15)\nfor ((i=0; i<${#M[@]}; i++)); do @=${M[i]} ./a; done", ["a: 0:0-7", "a: 0:8-15"]],
  ["M=(/dev/dri/render*)\n@=0:0-${#M[@]} ./a", ["a: ?"]],
  ["M=($1 2)\n@=0:0-${#M[@]} ./a", ["a: ?"]],
  [
    'declare -A M=([x]=0:0-7 ["y"]="0:8-15")\nfor k in "${!M[@]}"; do @=${M[$k]} ./a; done\n@=${M[y]} ./b\n@=${M[$1]} ./c',
    ["a: 0:0-7", "a: 0:8-15", "b: 0:8-15", "c: ?"],
  ],
  ["n=0\nfor m in x $MORE; do n=$((n + 1)); done\n@=0:0-$n ./a", ["a: ?"]],
  ["export @=0:0-7\ndocker run --sig-proxy --name n -e HSA_CU_MASK img", ["img: 0:0-7"]],
  ["nsys profile env A=1 @=0:0-7 ./a\nmake test @=0:8-15", ["nsys: 0:0-7", "make: 0:8-15"]],
  ["#PBS -l select=1 -v A=1,@=0:0-7\n./a", ["a: 0:0-7"]],
])("%j is sound, and starts %j", (body, expected) => {
  expect([masks(script(body)), summary(script(body))]).toEqual([expected, []]);
});

test.each([
  ["M=0:0-3\nexport @=$M\n./a", "2 unrestricted-die"],
  ["for m in 0:8-15 \\\n 0:0-3; do @=$m ./a; done", "3 unrestricted-die"],
  ["never() {\n  export @=0:0-3\n}\n./a", "3 unrestricted-die"],
  ["M=a\nif [ $M = b ]; then export @=0:0-3; else export @=0:0-7; fi\n./a", "3 unrestricted-die"],
  ["export @=0:0-3\n[ -f big ] && export @=0:0-63\n./a", "2 unrestricted-die"],
  ['VARS="@=0:0-3"\nlaunch "$1"', "2 unrestricted-die"],
  ["ls | xargs -I {} sh -c 'CUDA_VISIBLE_DEVICES={} @=0:0-3 ./a'", "2 unrestricted-die"],
  ["mpiexec --cpu-bind list:0 -env @=0:0-3 ./a", "2 unrestricted-die"],
  ["@=0-1:0-15 HIP_VISIBLE_DEVICES=0 ./a &\n@=0-1:0-15 HIP_VISIBLE_DEVICES=1 ./b", undefined],
  ["@=0:0-7\ndocker --context x run -e HSA_CU_MASK img", "2 not-exported"],
  ["export @=0:0-7\nsu - bob -c ./a", "2 setting-never-arrives"],
  ["export @=0:0-7\nkubectl -n x exec pod -- ./a", "2 setting-never-arrives"],
  ["M=auto\nif [[ $M =~ : ]]; then export @=$M; fi\n./a", undefined],
  ["export HIP_VISIBLE_DEVICES=$1 CUDA_VISIBLE_DEVICES=1 @=0:0-7\n./a", undefined],
  ["exit\nexport @=0:0-3", "3 unrestricted-die"],
  ['tmux new -d "@=0:0-3 ./a"', "2 unrestricted-die"],
  ["cat >job.env <<EOF\nA=1\n@=0:0-3\nEOF", "4 unrestricted-die"],
  ["kubectl apply -f - <<EOF\nkind: ConfigMap\ndata:\n  HSA_CU_MASK: 0:0-3\nEOF", "5 unrestricted-die"],
  ["export @='$M'\n./a", "2 unexpanded-expression"],
  ["@=0:0-7 sudo ./a", "2 setting-never-arrives"],
  ["@=0:0-7 podman run img", "2 setting-never-arrives"],
  ["export @=0:0-7\nenv -i ./a", "2 setting-never-arrives"],
  ["export @=0:0-7\nssh node ./a", "2 setting-never-arrives"],
  ["export @=0:0-7\nsrun --export=NONE ./a", "2 setting-never-arrives"],
  ["export @=0:0-7\nsingularity exec -e x.sif ./a", "2 setting-never-arrives"],
  ["export @=0:0-7\nsudo docker run -e HSA_CU_MASK img", "2 setting-never-arrives"],
  ["@=0:0-15 ./a &\n@=0:8-23 ./b", "3 overlap"],
  ["docker run -d -e @=0:0-15 a\ndocker run -e @=0:8-23 b", "3 overlap"],
  ["@=0:0-15 ./a &\nwait\n@=0:8-23 ./b", undefined],
  ["@=0:0-15 ./a &\nROCR_VISIBLE_DEVICES=1 @=0:8-23 ./b", undefined],
  ["export @=0:0-15\n./a &\n./b", undefined],
  ["for m in 0:0-3 $MORE; do @=$m ./a; done", "2 unrestricted-die"],
  ["@=0:0-7 ./a\nretry 3 @=0:0-3 ./a", "3 unrestricted-die"],
  ["python serve.py @=0:0-7", "2 setting-never-arrives"],
  ["docker build --build-arg @=0:0-3 .", "2 unrestricted-die"],
  ["kubectl set env deploy/a @=0:0-3", "2 unrestricted-die"],
  ["#$ -v @=0:0-3\n./a", "2 unrestricted-die"],
  ["export @=0:0-7\ndoas -u bob ./a", "2 setting-never-arrives"],
  ["export @=0:0-7\nrunuser -l bob -c ./a", "2 setting-never-arrives"],
  ["@=0:0-15 ./a &\nkill $!\n@=0:8-23 ./b", undefined],
  ["docker run -d -e @=0:0-15 a\ndocker stop a\ndocker run -e @=0:8-23 b", undefined],
])("in %j, it finds %s", (body, finding) => {
  expect(summary(script(body))).toEqual(finding ? [finding] : []);
});
// biome-ignore-end lint/suspicious/noTemplateCurlyInString: see above.

test("the settings of one branch are not mixed with those of another", () => {
  const both = (gpu) => `export HIP_VISIBLE_DEVICES=${gpu} CUDA_VISIBLE_DEVICES=${gpu}`;
  expect(summary(script(`if first; then ${both(0)}; else ${both(1)}; fi\n./a`))).toEqual([]);
});

test("a variable that sudo has dropped is absent from the container, and not unknown", () => {
  expect(masks(script("export @=0:0-7\nsudo docker run -e HSA_CU_MASK img"))).toEqual(["img: -"]);
});

test("a script that hands a variable on by itself needs no export", () => {
  const { diagnostics } = script("@=0:0-7\n./prepare\ncat >.env <<EOF\n@=$HSA_CU_MASK\nEOF");
  expect(diagnostics.filter(({ severity }) => severity !== "info")).toEqual([]);
});
