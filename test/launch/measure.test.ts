import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { printedTime, unitAt } from "../../src/host/measure/printed-time.ts";
import { Output } from "../../src/host/measure/timed-run.node.ts";
import { findDevice, plan, saveDevices, simulate } from "../../src/index.ts";
import { acquire } from "../../src/node.ts";
import { cudaDouble } from "../backend/cuda/double.ts";
import { fromRoot, scratchFolder } from "../support/files.ts";
import { hostWith, start, until } from "./support.ts";

const TIME = ["--pattern", "took (\\S+)"];
const REPORT = "echo took $((28800 / cus)) us";

/** A script that knows the effective CUs of its first GPU as `cus`. It logs each run. */
const script = (body) => [
  "bash",
  "-c",
  `cus=0; IFS=, read -ra parts <<< "$(cut -d';' -f1 <<< $HSA_CU_MASK | cut -d: -f2)"
   for part in "\${parts[@]}"; do ((cus += \${part#*-} - \${part%-*} + 1)); done
   ((cus == 304)) && cus=288
   echo $cus $ROCR_VISIBLE_DEVICES >> runs; ${body}`,
];

function bench(context, device?, gpus?) {
  const host = hostWith(context, device, gpus);
  const cwd = scratchFolder();
  const begin = (flags, program, more = TIME, env = {}) =>
    start([...host.words("measure", flags), ...more, "--", ...program], env, { cwd });
  const measure = async (...args: Parameters<typeof begin>) => {
    const ended = await begin(...args).ended;
    const scenario = parse(ended.stdout);
    return { ...ended, scenario, measured: (scenario?.tenants?.[0] ?? scenario?.tenant)?.measured };
  };
  const runs = () =>
    existsSync(join(cwd, "runs")) ? readFileSync(join(cwd, "runs"), "utf8").trim().split("\n") : [];
  return { ...host, cwd, begin, measure, runs };
}

const failing = (status, text) => ({ status, stdout: "", stderr: expect.stringContaining(text) });

describe("reading a time", () => {
  const read = (source, line, unit?) => {
    const pattern = new RegExp(source, "dg");
    return printedTime(pattern, [...line.matchAll(pattern)].at(-1), unitAt(unit));
  };

  test.each([
    ["Avg latency: (\\S+)", "Avg latency: 0.8412 seconds", 841_200],
    ["tg128 \\| +(\\S+)", "| llama 8B Q4_0 | 4.33 GiB | CUDA | 99 |  tg128 |  125.00 ± 0.52 |", 8000, "t/s"],
    ["([\\d.]+)[a-z/]+\\]", "100%|##| 50/50 [00:04<00:00, 12.50it/s]", 80_000],
    ["([\\d.]+)[a-z/]+\\]", "100%|##| 50/50 [01:40<00:00,  2.00s/it]", 2e6],
    ["took (.*)", "took 1500ns", 1.5],
    ["took (\\d+)", "took 7 µs", 7],
    ["took (\\d+)", "took 7 \u03bcs", 7],
    ["took (\\d+)", "took 7 milliseconds.", 7000],
    ["took (\\d+)", "took 7 s", 7000, "ms"],
    ["p50: [\\d.]+", "p50: 2.5 ms", 2500],
    ["(\\d+) \\((\\w+)\\)", "12 (sec)", 12e6],
    ["a=(\\d+)|b=(\\d+)", "b=3 ms", 3000],
    ["([\\d.]+) tokens per", "( 20.00 ms per token, 50.00 tokens per second)", 20_000],
    ["([\\d.]+) s", "took 1.5e-3 s", 1500],
    ["took ([\\d.]+)", "took 1.5E+3 us", 1500],
    ["took.*?([\\d.]+) ms", "took 1,234.5 ms", 1_234_500],
    ["([\\d.]+) ms", "working...5 ms", 5000],
    ["^gemm,\\d+,([\\d.]+),", "gemm,8,12.5,3", 12.5, "us"],
  ])("%s in %j is %d us", (source, line, us, unit?) => {
    expect(read(source, line, unit)).toBeCloseTo(us, 6);
  });

  test.each([
    ["took (\\d+)", "took 5", "no-unit"],
    ["took (\\d+)", "took 5 samples", "no-unit"],
    ["took (\\S+)", "took 1,234 ms", "ambiguous-number"],
    ["took ([\\d.]+)", "took 12,5 ms", "ambiguous-number"],
    ["([\\d.]+) ms", "took 1.234,5 ms", "ambiguous-number"],
    ["took (\\S+)", "took nan ms", "no-time"],
    ["real (\\S+)", "real 1m30.5s", "no-time"],
  ])("%s in %j is refused", (source, line, code) => {
    expect(() => read(source, line)).toThrow(expect.objectContaining({ code }));
  });

  test("the last match survives colours, bars, split chunks and long lines, and little else is kept", async () => {
    const output = new Output(/took (\S+)/dg, undefined);
    const [out, err] = [new PassThrough(), new PassThrough()];
    const closed = Promise.all([output.read(out), output.read(err)]);
    const write = (stream, text) => new Promise((done) => stream.write(text, () => setImmediate(done)));
    await write(err, "\rtook 1 ms\rtook 2 ms");
    for (const text of ["noise\n".repeat(1000), `${"x".repeat(70_000)} took \x1b[1`, "m3", "4\x1b[0m ms\n"])
      await write(out, text);
    for (let left = 50; left > 0; left--) await write(out, "y".repeat(60_000));
    out.end();
    err.end();
    await closed;
    expect(output.match?.[1]).toBe("34");
    expect(output.tail).toHaveLength(20);
    expect(Math.max(...output.tail.map(({ length }) => length))).toBeLessThan(140_000);
  });
});

test("the default sizes give a scenario that plans and simulates", async (context) => {
  const host = bench(context);
  const { status, scenario, stderr } = await host.measure(
    "--name chat --rate 100 --target 1ms",
    script(`echo noise; echo took 1 s; cat; ${REPORT}`),
  );
  expect([status, stderr]).toEqual([
    0,
    "coremask: run 1 of 3, 16 CUs of GPU 0: 1.8 ms\ncoremask: run 2 of 3, 72 CUs of GPU 0: 400 us\ncoremask: run 3 of 3, 288 CUs of GPU 0: 100 us\n",
  ]);
  const measured = [
    { units: 16, us: 1800 },
    { units: 72, us: 400 },
    { units: 288, us: 100 },
  ];
  const requests = { perSecond: 100, arrivals: "poisson" };
  expect(scenario).toEqual({
    version: 1,
    device: "mi300x",
    tenants: [{ name: "chat", targetP99Us: 1000, requests, measured }],
  });
  expect(plan(scenario).diagnostics.filter(({ severity }) => severity === "error")).toEqual([]);
  expect(simulate(scenario).tenants[0].p99Us).toBeLessThan(1000);
  expect(await host.leases()).toEqual([]);
});

test("sizes are what the leases gave, each once, and a time is the median of a step", async (context) => {
  const host = bench(context);
  const { scenario } = await host.measure(
    "--units 24,19,3 --repeat 3 --steps 10 --json",
    script("factors=(2 9 1); echo took $((factors[$(wc -l < runs) % 3] * 28800 / cus)) us >&2"),
  );
  expect(host.runs()).toEqual(["24", "24", "24", "8", "8", "8"]);
  const measured = [
    { units: 8, us: 720 },
    { units: 24, us: 240 },
  ];
  expect(scenario).toEqual({
    tenant: { name: "measured", requests: {}, measured },
    device: "mi300x",
    diagnostics: [],
  });
});

test("wall times say what they include, and equal times get a warning", async (context) => {
  const host = bench(context);
  const wall = await host.measure("--units 8,all", script("((cus == 8)) || sleep 1"), []);
  expect(wall.measured[1].us).toBeGreaterThan(1e6);
  expect(wall.stderr).toMatch(/\[times-not-falling\]\s+The times do not always fall.*\[wall-time\]/s);
  expect((await host.measure("--units 8,all", ["echo", "took 5 ms"])).stdout).toContain(
    "# - The times barely differ",
  );
});

test("all sizes go to the emptiest GPU, and a neighbour there is reported", async (context) => {
  const host = bench(context, "mi300x", 2);
  const neighbour = await acquire({ ...host.options, units: 32, gpu: 0, name: "other" });
  expect((await host.measure("--units 8,all", script(REPORT))).stderr).not.toContain("not-alone");
  expect(host.runs()).toEqual(["8 1", "288 1"]);
  expect((await host.measure("--units 8 --gpu 0", script(REPORT))).stderr).toMatch(/not-alone.*"other"/s);
  expect(await host.measure("--units 8,all --gpu 0", script(REPORT))).toMatchObject(failing(1, "[full]"));
  expect(host.runs()).toHaveLength(3);

  const waiting = host.begin("--units 8,all --span 2 --wait 30s", script(REPORT));
  await until(() => expect(waiting.printed.stderr).toContain("waiting"));
  await neighbour.release();
  const scenario = parse((await waiting.ended).stdout);
  expect(scenario).toMatchObject({
    gpus: 2,
    tenants: [{ gpus: 2, measured: [{ units: 8 }, { units: 288 }] }],
  });
});

test("a card outside the catalogue is described, without its identity", async (context) => {
  const host = bench(context, null);
  const card = { ...findDevice("mi300x"), name: "lab-card" };
  writeFileSync(join(host.cwd, "card.json"), saveDevices({ ...card, pci: "0000:c1:00.0" }));
  const { scenario } = await host.measure("--device card.json --units 8,all", script(REPORT));
  expect(scenario.device).toEqual(card);
  expect(simulate(scenario).tenants[0].p50Us).toBeCloseTo(100, -1);
});

test.for([
  ["--units 8,400", 1, "[too-many-units]"],
  ["--units 8,,all", 2, "such as 8,32,all"],
  ["--pattern (", 2, "Invalid regular expression"],
  ["--unit ms", 2, "give both"],
  ["--pattern x --unit furlongs", 2, "It must be ns"],
  ["--name=", 2, "must not be empty"],
  ["--device ascend-910b2", 1, "[cannot-confine]"],
  ["--device adreno-740", 1, "[cannot-confine]"],
])("%s is refused before anything runs", async ([flags, status, text], context) => {
  const host = bench(context);
  expect(await host.measure(flags, script(REPORT), [])).toMatchObject(failing(status, text));
  expect(host.runs()).toEqual([]);
});

test.for([
  ["exit 3", "exited with status 3"],
  ["kill -KILL $$", "was ended by SIGKILL"],
  ["exit 0", "printed no line that matches"],
])("after %s the earlier times are kept", async ([end, reason], context) => {
  const host = bench(context);
  const { status, stdout, stderr, measured } = await host.measure(
    "--units 8,32,all",
    script(`if ((cus == 32)); then printf 'out of\\a memory' >&2; ${end}; fi; ${REPORT}`),
  );
  expect([status, measured, host.runs()]).toEqual([1, [{ units: 8, us: 3600 }], ["8", "32"]]);
  expect(stdout).toContain("# - The measurement stopped in run 2 of 3.");
  expect(stderr).toContain(`On 32 CUs, "bash" ${reason}`);
  expect(stderr).toContain("  | out of\\u0007 memory\n");
  expect(await host.leases()).toEqual([]);
});

test("with no time at all, nothing is written", async (context) => {
  const host = bench(context);
  expect(await host.measure("--units 8", ["echo", "took 5"])).toMatchObject(failing(1, "--unit ms"));
  expect(await host.measure("--units 8", ["echo", "took -5 ms"])).toMatchObject(failing(1, "gave -5000 us"));
  expect(await host.measure("--units 8", ["./missing"])).toMatchObject(failing(127, "[program-not-found]"));
  expect(await host.leases()).toEqual([]);
});

test("words reach the program as they are, and a child that outlives it holds nothing up", async (context) => {
  const program = ["sh", "-c", 'sleep 600 & echo "$0 took 2 ms"', "\u2013x $(exit)"];
  const { measured, stderr } = await bench(context).measure("--units 8 --verbose", program);
  expect(measured).toEqual([{ units: 8, us: 2000 }]);
  expect(stderr).toContain("  | \u2013x $(exit) took 2 ms\n");
});

test.for([
  ["reports a part of its work", "trap 'echo took 1 us; exit 0' INT"],
  ["ignores it", "trap '' INT"],
])("Ctrl-C stops a program that %s, and keeps the earlier times", async ([, trap], context) => {
  const host = bench(context);
  const running = host.begin(
    "--units 8,32,all",
    script(`if ((cus == 32)); then ${trap}; echo ready >> runs; while :; do sleep 0.1; done; fi; ${REPORT}`),
  );
  await until(() => expect(host.runs()).toContain("ready"));
  running.child.kill("SIGINT");
  const { status, stdout } = await running.ended;
  expect([status, parse(stdout).tenants[0].measured]).toEqual([130, [{ units: 8, us: 3600 }]]);
  expect(await host.leases()).toEqual([]);
});

test("on NVIDIA a ceiling is an MPS percentage, and nothing runs without a daemon", async (context) => {
  const host = bench(context, null);
  const env = {
    PATH: `${fromRoot("test/fixtures/launch")}:${process.env.PATH}`,
    COREMASK_CUDA_LIBRARY: cudaDouble(context).library,
  };
  const program = script(
    "echo took $((7000 / $(printenv CUDA_MPS_ACTIVE_THREAD_PERCENTAGE || echo 100))) us",
  );
  const noDaemon = { ...env, CUDA_MPS_PIPE_DIRECTORY: scratchFolder() };
  expect(await host.measure("--units all,8 --ceiling --no-start-mps", program, TIME, noDaemon)).toMatchObject(
    failing(1, "[needs-mps]"),
  );
  expect(host.runs()).toEqual([]);

  const { scenario, measured } = await host.measure("--ceiling", program, TIME, env);
  expect(scenario.device).toBe("h100");
  expect(measured).toEqual([
    { units: 8, us: 1000 },
    { units: 32, us: 280 },
    { units: 132, us: 70 },
  ]);
  expect(await host.leases()).toEqual([]);
});
