import { spawnSync } from "node:child_process";
import { copyFileSync, existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join, posix } from "node:path";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { importDevices, plan } from "../../src/index.ts";
import { readScenarioFile } from "../../src/node.ts";
import { gpuAgent, rocminfo } from "../device/listings.ts";
import { REAL_PATH, realText } from "../profile/support.ts";
import { filesIn, fromRoot, scratchFolder } from "../support/files.ts";

const read = (path) => readFileSync(fromRoot(path), "utf8");
const pages = ["README.md", ...filesIn("docs", ".md")];
const blocksOf = (page, language) =>
  Array.from(read(page).matchAll(new RegExp(`^\`\`\`${language}\\n(.*?)^\`\`\``, "gms")), ([, code]) => code);
const blocks = (language) =>
  pages.flatMap((page) => blocksOf(page, language).map((code) => ({ page, code })));

/** A shell in a folder with the examples and the page's files: each `yaml` block whose first line names one. */
function shellFor(page, programs) {
  const folder = scratchFolder();
  for (const name of ["examples", "test"]) symlinkSync(fromRoot(name), join(folder, name));
  for (const code of blocksOf(page, "yaml")) {
    const name = /^# (\S+\.yaml)\n/.exec(code)?.[1];
    if (name) writeFileSync(join(folder, name), code);
  }
  mkdirSync(join(folder, "bin"));
  for (const [name, script] of Object.entries(programs))
    writeFileSync(join(folder, "bin", name), `#!/bin/bash\n${script}\n`, { mode: 0o755 });
  const env = {
    PATH: [join(folder, "bin"), dirname(process.execPath), process.env.PATH].join(delimiter),
    NO_COLOR: "1",
    COREMASK_STATE_DIR: join(folder, "state"),
    CLI: fromRoot("dist/cli.cjs"),
  };
  const run = (script) =>
    spawnSync("bash", ["--norc", "-eo", "pipefail", "-c", script], { cwd: folder, encoding: "utf8", env });
  return { folder, run };
}

// A `console` block is a transcript. A line of three dots stands for lines left out.
test.each(pages.filter((page) => blocksOf(page, "console").length > 0))(
  "%s shows the real output of its commands",
  (page) => {
    const { run } = shellFor(page, { coremask: 'exec node "$CLI" "$@"' });
    for (const step of blocksOf(page, "console").flatMap((code) => code.split(/^\$ /m).slice(1))) {
      const [, command, output] = /^(.*?)\n(.*)/s.exec(step);
      const { stdout, stderr } = run(command);
      for (const part of output.split(/^\.\.\.\n/m)) expect(stdout + stderr, command).toContain(part.trim());
    }
  },
);

// In a `js` block, `expression; // value` at the start of a line is checked where the value is a literal.
test.each(blocks("js"))("the code in $page runs and gives what it says", ({ code }) => {
  const checked = code.replace(
    /^(?!const |import )(\S.*); +\/\/ ([-\d"[{].*|true|false|null)$/gm,
    "deepEqual($1, $2);",
  );
  const program = `import { deepEqual } from "node:assert/strict";\n${checked}`;
  const { status, stderr } = spawnSync(process.execPath, ["--input-type=module", "-e", program], {
    cwd: fromRoot(""),
    encoding: "utf8",
    env: {},
  });
  expect([status, stderr]).toEqual([0, ""]);
});

describe("on a modelled host of 8 MI300X, with stand-ins for the user's programs", () => {
  const PROGRAMS = {
    // Findings and a missing proof are answers. The studio is stopped once it has said where it is.
    coremask: `
      verb=$1; shift
      # Live leases are probed on a card, or on the driver's double in the tests of launches.
      [[ $verb == verify && $# == 0 ]] && exit
      [[ $verb =~ ^(explain|measure|run|acquire|ps|verify)$ && $* != *--device* ]] && set -- --device mi300x --gpus 8 "$@"
      [[ $verb == verify ]] && set -- --backend simulated "$@"
      if [[ $verb == studio && $# == 0 ]]; then
        read -r line < <(exec node "$CLI" studio --port 0); kill $!; [[ $line == *http* ]]; exit
      fi
      node "$CLI" "$verb" "\${@/#4242/$$}"
      status=$?
      [[ $verb$status == explain1 || $verb$status == verify3 ]] || { echo "$status $verb $*" >> log; exit $status; }`,
    mpirun: 'export OMPI_COMM_WORLD_LOCAL_RANK=0 OMPI_COMM_WORLD_LOCAL_SIZE=$2; shift 2; exec "$@"',
    srun: 'export SLURM_LOCALID=0 SLURM_STEP_TASKS_PER_NODE=$2; shift 3; exec "$@"',
    rocminfo: `cat <<'END'\n${rocminfo(gpuAgent())}\nEND`,
    python: "[[ $HSA_CU_MASK ]]",
    vllm: '[[ $HSA_CU_MASK ]] && echo "Avg latency: 0.05 seconds"',
    "llama-bench": '[[ $HSA_CU_MASK ]] && echo "| llama 8B Q4_0 | ROCm | 99 |   tg128 |   142.37 ± 0.52 |"',
    docker: "[[ $* == *HSA_CU_MASK=* ]]",
  };
  const help = read("docs/reference/command.md").matchAll(/^Examples:\n(.*?)^```/gms);
  const scripts = [
    ...blocks("sh").filter(({ code }) => code.includes("coremask ") && !/^npm /m.test(code)),
    ...Array.from(help, ([, code]) => ({ page: "docs/reference/command.md", code })),
  ];

  test.each(scripts)("the commands in $page succeed", ({ page, code }) => {
    const { folder, run } = shellFor(page, PROGRAMS);
    for (const name of ["train", "solver"]) symlinkSync("bin/python", join(folder, name));
    copyFileSync(fromRoot("examples/shared-card.yaml"), join(folder, "scenario.yaml"));
    copyFileSync(REAL_PATH, join(folder, "trace.json.gz"));
    writeFileSync(join(folder, "trace.json"), realText);
    writeFileSync(join(folder, "job.env"), "HSA_CU_MASK=0-7:0-31\n");
    // `-e` lets a failure before `&&` pass, so the log has every status.
    const { status, stderr } = run(`touch log\n${code}`);
    expect(readFileSync(join(folder, "log"), "utf8"), stderr).not.toMatch(/^[1-9]/m);
    expect(status, stderr).toBe(0);
  });
});

test.each(blocks("yaml").filter(({ code }) => !code.startsWith("apiVersion")))(
  "the scenario or tenants in $page can be planned",
  ({ code }) => {
    const file = join(shellFor("README.md", {}).folder, "example.yaml");
    writeFileSync(file, code);
    const given = code.includes("profile:") ? readScenarioFile(file).scenario : parse(code);
    const scenario = Array.isArray(given) ? { device: "adreno-740", tenants: given } : given;
    expect(plan(scenario).diagnostics.filter(({ severity }) => severity === "error")).toEqual([]);
  },
);

test.each(blocks("json"))("the devices in $page can be read", ({ code }) => {
  expect(importDevices(code).devices).toMatchObject(JSON.parse(code).devices);
});

test("every link within the manual has its file and heading, and every page is linked", () => {
  const prose = (page) => read(page).replace(/^```.*?^```/gms, "");
  const anchorsOf = (page) =>
    Array.from(prose(page).matchAll(/^#+ (.*)/gm), ([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const links = pages.flatMap((page) =>
    Array.from(prose(page).matchAll(/\]\((?!https?:)([^)#]*)#?([^)]*)\)/g), ([whole, path, anchor]) => ({
      place: `${page}: ${whole}`,
      target: path === "" ? page : posix.join(posix.dirname(page), path),
      anchor,
    })),
  );
  const isBroken = ({ target, anchor }) =>
    !existsSync(fromRoot(target)) || (anchor !== "" && !anchorsOf(target).includes(anchor));
  expect(links.filter(isBroken).map(({ place }) => place)).toEqual([]);
  expect(pages.slice(1).filter((page) => !links.some(({ target }) => target === page))).toEqual([]);
});
