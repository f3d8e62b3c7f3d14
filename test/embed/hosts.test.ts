import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { ascend, plan } from "../../src/index.ts";
import { fromRoot } from "../support/files.ts";
import { Host, readVectors } from "./host.ts";
import { catalogue, planCalls, planInput, simulationCalls, simulationInput } from "./inputs.ts";
import { goProgram, goTool, pythonProgram, shippedFiles } from "./languages.ts";
import { Mutator } from "./mutate.ts";
import { publicSessions } from "./sessions.ts";

const page = readFileSync(fromRoot("docs/embedding.md"), "utf8");

const languages = {
  Go: {
    example: (context) => goProgram(context, "examples/go"),
    replayer: (context) => goProgram(context, "test/embed/go"),
  },
  Python: {
    example: (context) => pythonProgram(context, fromRoot("examples/python/main.py")),
    replayer: (context) => pythonProgram(context, fromRoot("test/embed/replay.py")),
  },
};

/** The recorded calls, a plan and a random workload on every device, and damaged sessions. */
function corpus() {
  const shares = [0.1, 0.3, 0.45].map((amount) => ({ kind: 2, amount }));
  const kernels = [{ blocks: 20, blockUs: 33.3, blockJitter: 0.3, count: 20, everyUs: 70, poisson: true }];
  const mutator = new Mutator(2, Object.values(publicSessions));
  return [
    ...readVectors().flatMap(({ calls }) => calls),
    ...catalogue.devices.flatMap(({ plan, simulate }) => [
      ...planCalls(planInput(plan.model, shares)),
      ...(simulate ? simulationCalls(simulationInput(simulate, [{ kernels }, { seed: 1, kernels }], 1)) : []),
    ]),
    ...Array.from({ length: 1000 }, () => mutator.next()).flat(),
  ];
}

describe.for(Object.entries(languages))("in %s", ([, { example, replayer }]) => {
  test("the example prints the library's plan and attributes, as the manual shows", (context) => {
    const { tenants } = plan({
      version: 1,
      device: "mi300x",
      tenants: [
        { name: "chat", share: "25%" },
        { name: "embed", units: 32 },
        { name: "batch", share: "rest" },
      ],
    });
    const attributes = Buffer.from(ascend.packAttrs({ schemMode: 1, timeoutUs: 5n })).toString("hex");
    const lines = tenants.map(({ name, env }) => `${name}: HSA_CU_MASK=${env.HSA_CU_MASK}\n`);
    const { stdout, stderr } = example(context)([shippedFiles()]);
    expect([stdout, stderr]).toEqual([`${lines.join("")}attributes: ${attributes}\n`, ""]);
    expect(page).toContain(stdout);
  });

  test("the example names a file that it cannot read", (context) => {
    const { status, stderr } = example(context)(["no-such-folder"]);
    expect(status).toBeGreaterThan(0);
    expect(stderr).toContain("no-such-folder/");
    expect(stderr).not.toMatch(/Traceback|goroutine/);
  });

  test("every call gives the status and bytes that it gives in Node", (context) => {
    const calls = corpus();
    const input = calls.map(({ job, args = [], input }) =>
      JSON.stringify({ job, args, input: input?.toString("base64") }),
    );
    const { stdout, stderr } = replayer(context)([join(shippedFiles(), "coremask.wasm")], {
      input: input.join("\n"),
    });
    expect(stderr).toBe("");
    const lines = stdout.split("\n");
    const host = new Host();
    for (const [index, call] of calls.entries()) {
      const { status, result } = host.call(call);
      expect(lines[index], input[index]).toBe(`${status} ${result.toString("hex")}`);
    }
  });
});

test.for(["examples/go", "test/embed/go"])("%s passes vet and gofmt", (folder, context) => {
  goTool(context, folder, "vet", "./...");
  const gofmt = join(goTool(context, folder, "env", "GOROOT").trim(), "bin/gofmt");
  expect(execFileSync(gofmt, ["-l", fromRoot(folder)], { encoding: "utf8" })).toBe("");
});

// In a `python` block, `expression  # value` at the start of a line is checked where the value is a literal.
test("the manual's Python runs and gives what it says", (context) => {
  const code = [...page.matchAll(/^```python\n(.*?)^```/gms)].map(([, block]) => block).join("");
  const checked = code.replace(/^(\S.*?) {2}# ((?:[-\d(]|b").*)$/gm, "assert (got := $1) == $2, got");
  expect(checked).toContain("assert");
  const { status, stderr } = pythonProgram(context, "-c", checked)([], { cwd: shippedFiles() });
  expect([status, stderr]).toEqual([0, ""]);
});
