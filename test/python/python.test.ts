// The Python package from its sources, over this checkout's build. The cases are in cases.py.
import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, existsSync, mkdtempSync, readdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { explain, plan, simulate } from "../../src/index.ts";
import { readProfile, readScenarioFile } from "../../src/node.ts";
import { buildHipProgram, buildStandIn } from "../backend/amd/stand-in.ts";
import { cudaHost } from "../launch/cuda-host.ts";
import { needLinux, start } from "../launch/support.ts";
import { CAP, newLease, nvidiaDoubles, passes } from "../preload/support.ts";
import { compileC } from "../support/c.ts";
import { filesIn, fromRoot, scratchFolder } from "../support/files.ts";

const found = spawnSync(process.env.PYTHON ?? "python3", ["-c", "import sys; print(sys.executable, end='')"]);
const site = mkdtempSync(join(tmpdir(), "coremask-"));

beforeAll(() => {
  const filter = (path) => !/_package|__pycache__/.test(path);
  cpSync(fromRoot("python/coremask"), join(site, "coremask"), { recursive: true, filter });
  symlinkSync(fromRoot(""), join(site, "coremask/_package"));
});
afterAll(() => rmSync(site, { recursive: true }), 60_000);

function python(context, args, env = {}) {
  needLinux(context);
  context.skip(found.status !== 0, "needs Python");
  const own = {
    PYTHONPATH: `${site}:${fromRoot("test/python/double")}`,
    COREMASK_NODE: process.execPath,
    COREMASK_STATE_DIR: scratchFolder(),
  };
  return start([String(found.stdout), "-Werror", ...args], { ...own, ...env }, { cwd: fromRoot("") }).ended;
}

const runCase = (context, words, env = {}) => python(context, ["test/python/cases.py", ...words], env);

test("Python's answers are the library's", async (context) => {
  const files = filesIn("examples", ".yaml");
  const running = runCase(context, ["answers", ...files]);
  const traces = [{ path: "decode.json.gz" }, { path: "decode-32.json.gz", units: 32 }];
  const expected = [
    explain({ device: "mi300x", settings: "export HSA_CU_MASK=0:0-3" }),
    await readProfile(
      traces.map((trace) => ({ ...trace, path: fromRoot(`examples/models/${trace.path}`) })),
      { everyUs: 900 },
    ),
    ...files.map((file) => {
      const { scenario } = readScenarioFile(fromRoot(file));
      return [
        plan(scenario),
        scenario.tenants.some(({ kernels }) => kernels) && simulate(scenario, { kernels: false }),
      ];
    }),
  ];
  const { stdout, stderr } = await running;
  expect(stderr).toBe("");
  expect(JSON.parse(stdout)).toEqual(JSON.parse(JSON.stringify(expected)));
});

test.for([
  "errors",
  "file_findings",
  "notebook",
  "interrupts",
  "late_interrupts",
  "workers",
  "few_addresses",
  "leases",
  "no_block",
  "npu_in_use",
])("%s", async (name, context) => {
  expect(await runCase(context, [name])).toMatchObject(passes);
});

test("the generated types describe the real answers", async (context) => {
  execFileSync(process.execPath, [fromRoot("scripts/python-types.mjs"), join(site, "coremask/types.py")]);
  expect(await runCase(context, ["types"])).toMatchObject(passes);
});

test("Node ends when Python is killed in a long call", async (context) => {
  expect(await runCase(context, ["killed"])).toMatchObject({ signal: "SIGKILL", stderr: "" });
});

test("the command passes on the status, the signal and the environment", async (context) => {
  const run = (script, env = {}) =>
    python(
      context,
      ["-m", "coremask", ..."run -q --device mi300x --mask 0-7 -- sh -c".split(" "), script],
      env,
    );
  expect(await run('echo "$HSA_CU_MASK $LC_CTYPE"; exit 7')).toMatchObject({ status: 7, stdout: "0:0-7 \n" });
  expect(await run("kill -TERM $$")).toMatchObject({ signal: "SIGTERM" });
  expect(await run("", { COREMASK_NODE: "/no/node" })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("[no-node]"),
  });
});

/** The program as a library, with a script beside it that starts it as a peer of Python. */
function loadable(build) {
  const library = build(["-shared", "-fPIC"]);
  writeFileSync(join(dirname(library), "peer"), `#!/bin/sh\nshift\nexec ${build([])} "$@"\n`, {
    mode: 0o755,
  });
  return library;
}

const TIMES = ["within", "RTLD_LOCAL", "RTLD_GLOBAL"];

test("a lease keeps Python itself on its SMs and under its cap, whenever the driver was loaded", async (context) => {
  const { env } = cudaHost(context);
  const driver = join(env.LD_LIBRARY_PATH.split(":")[0], "libcuda.so.1");
  const build = (name, ...flags) =>
    loadable((more) =>
      compileC(context, `test/fixtures/leased/${name}.c`, [
        "-pthread",
        "-Wl,--no-as-needed",
        driver,
        ...flags,
        ...more,
      ]),
    );
  const [asking, linked] = [build("sms"), build("sms", "-DLINKED", "-Wl,-z,now")];
  const options = JSON.stringify({ share: "25%", memory: CAP });
  const runs = [
    ...TIMES.map((when) => [when, options, linked, "dlsym", "every-card", "-", "32"]),
    ["within", options, asking, "dlsym", "children", "-", "32"],
    ["RTLD_LOCAL", options, asking, "address-12", "threads", "-", "32"],
    ["RTLD_GLOBAL", options, build("cuda-memory"), "dlsym", "share", "plain", String(CAP)],
  ];
  for (const words of runs) {
    const ended = await runCase(context, ["confined", ...words], env);
    expect(ended, words.join(" ")).toMatchObject(passes);
    expect(existsSync(join(ended.stdout.trim(), "running")), "the private daemon is left").toBe(false);
  }
});

test("a private daemon stops with Python, even if the Node that started it has gone", async (context) => {
  const ended = await runCase(context, ["loses_node"], cudaHost(context).env);
  expect(ended).toMatchObject(passes);
  expect(existsSync(join(ended.stdout.trim(), "running"))).toBe(false);
});

test("a lease caps Python itself on AMD's runtime", async (context) => {
  newLease(context);
  const program = loadable((flags) => buildHipProgram(context, "test/fixtures/leased/hip-memory.c", flags));
  const [standIn, options] = [
    buildStandIn(context),
    JSON.stringify({ device: "mi210", share: "50%", memory: CAP }),
  ];
  for (const when of TIMES) {
    const words = [
      "confined",
      when,
      options,
      program,
      "-",
      "share",
      when === "within" ? "plain" : "managed",
      String(CAP),
    ];
    expect(await runCase(context, words, standIn(["mi210"])), when).toMatchObject(passes);
  }
});

test("on NVIDIA, streams have the plan's SMs, a step is measured on slices, and a late lease is refused", async (context) => {
  for (const words of [
    ["streams", "h100", "a100"],
    ["too_late", "h100"],
  ])
    expect(await runCase(context, words, nvidiaDoubles(context).env)).toMatchObject(passes);
  expect(await runCase(context, ["measures"], cudaHost(context).env)).toMatchObject(passes);
});

test("on AMD's runtime, streams have the plan's CUs, and a late lease is refused", async (context) => {
  const standIn = buildStandIn(context);
  for (const words of [
    ["streams", "mi300x", "mi210"],
    ["too_late", "mi300x"],
  ])
    expect(await runCase(context, words, standIn(["mi300x"]))).toMatchObject(passes);
});

test("the wheel installs where there is no Node, and does the README's main job", {
  timeout: 180_000,
}, async (context) => {
  const wheels = fromRoot("dist/python");
  context.skip(!existsSync(wheels), 'needs the wheel, which "npm run build:python" builds');
  const [[wheel], folder] = [readdirSync(wheels), join(site, "venv")];
  if (process.env.CI) expect(wheel).toContain("manylinux_2_28");
  execFileSync(process.env.COREMASK_OLDEST_PYTHON ?? String(found.stdout), ["-m", "venv", folder]);
  execFileSync(join(folder, "bin/pip"), [
    "install",
    "--no-compile",
    "--quiet",
    "--disable-pip-version-check",
    join(wheels, wheel),
  ]);
  const job = `coremask import examples/models/bert.json.gz --name embed --rate 40 --target 30ms | coremask plan - &&
    echo 'FROM x\nENV HSA_CU_MASK=0:0-7' > $0/Dockerfile && echo 'export HSA_CU_MASK=0:0-7' > $0/job.sh &&
    coremask explain --device mi300x $0/Dockerfile $0/job.sh && python test/python/cases.py types`;
  const env = { PATH: join(folder, "bin"), COREMASK_STATE_DIR: scratchFolder() };
  expect(await start(["/bin/sh", "-c", job, folder], env, { cwd: fromRoot("") }).ended).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/embed +p99 30 ms +24/),
  });
});
