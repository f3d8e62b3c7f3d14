import { execFile } from "node:child_process";
import { cpSync, readdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import * as library from "../../src/index.ts";
import { findProgram, resultOfPage, serveFolder } from "../support/browser.ts";
import { fromRoot, scratchFolder } from "../support/files.ts";
import { endless } from "../worker/workloads.js";
import { runCorpus } from "./corpus.js";

const RUNTIMES = join(
  process.env.COREMASK_RUNTIMES ?? join(homedir(), ".cache/coremask/runtimes"),
  "node_modules/.bin",
);
const expected = (await runCorpus(library)).split("\n");

async function output(program, args, cwd = fromRoot("")) {
  const env = { ...process.env, NO_COLOR: "1", DENO_NO_UPDATE_CHECK: "1", DO_NOT_TRACK: "1" };
  return (await promisify(execFile)(program, args, { cwd, env, maxBuffer: 2 ** 26 })).stdout;
}

test("the corpus has results of every kind, and only the errors that it means to have", () => {
  const calls = expected.map((line) => JSON.parse(line));
  expect(calls.flatMap(({ error }) => error?.name ?? [])).toEqual(["InputError", "InputError"]);
  const simulated = calls.filter(({ path }) => path === "simulate");
  expect(simulated.map(({ result }) => result.tenants[0].kernels.length)).toEqual(Array(8).fill(40));
});

test.for([
  ["Node", []],
  [
    "Deno",
    [
      "run",
      "--no-lock",
      "--no-config",
      "--node-modules-dir=manual",
      "--allow-read",
      "--allow-env",
      "--allow-sys",
    ],
  ],
  ["Bun", ["run", "--no-install"]],
])("%s gives the same JSON, on its main thread and in a worker", async ([name, args], context) => {
  const program = name === "Node" ? process.execPath : findProgram(context, [name.toLowerCase()], [RUNTIMES]);
  const answers = JSON.parse(await output(program, [...args, "test/runtimes/print-corpus.js"]));
  expect(answers.map((text) => text.split("\n"))).toEqual([expected, expected]);
});

test.for([
  ["deno", ["eval", "--no-lock", "--no-config", "--node-modules-dir=manual"]],
  ["bun", ["--no-install", "-e"]],
])("in %s, a web worker can run either script", async ([name, args], context) => {
  const code = `import { createWorker } from "./dist/worker.node.js";
    for (const file of ["worker-thread.js", "worker-thread.node.js"]) {
      const spawn = () => new Worker(new URL(file, "${pathToFileURL(fromRoot("dist"))}/"), { type: "module" });
      const worker = createWorker({ spawn });
      console.log((await worker.findDevice("h100")).name);
      await worker.close();
    }`;
  expect(await output(findProgram(context, [name], [RUNTIMES]), [...args, code])).toBe("h100\nh100\n");
});

const pageWith = (script) => ({
  "index.html": '<!doctype html><script type="module" src="page.js"></script>',
  "page.js": `import * as library from "./dist/index.js";
    import { createPool, createWorker } from "./dist/worker.js";
    import { runCorpus, runCorpusIn } from "./test/runtimes/corpus.js";
    window.result = ${script};`,
});

const CANCEL_A_SIMULATION = `async () => {
  const abort = new AbortController();
  const onProgress = (fraction) => fraction > 0 && abort.abort();
  return createWorker().simulate(${JSON.stringify(endless)}, { kernels: false, onProgress, signal: abort.signal })
    .catch((failure) => failure instanceof library.CoremaskError && failure.code);
}`;

test.for(["Chromium", "Firefox"])(
  "%s gives the same JSON in a page, a worker and a pool, and cancels a simulation",
  { timeout: 120_000 },
  async (name, context) => {
    const pages = pageWith(`Promise.all([(${CANCEL_A_SIMULATION})(), runCorpus(library),
      runCorpusIn(createWorker()), runCorpusIn(createPool({ size: 2 }))])`);
    const [code, ...answers] = await resultOfPage(context, await serveFolder(fromRoot(""), { pages }), name);
    expect(answers.map((text) => text.split("\n"))).toEqual([expected, expected, expected]);
    expect(code).toBe("cancelled");
  },
);

test.for([
  ["script-src 'self'", "wasm-unavailable"],
  ["script-src 'self' 'wasm-unsafe-eval'", "fine"],
])("under the policy %s, a page and its worker say %s", async ([policy, code], context) => {
  const pages =
    pageWith(`Promise.all([library, createWorker()].map(async (api) => api.ascend.splitBlocks(9, { aiCores: 8, vectorCores: 7 }))
    .map((call) => call.then(() => "fine", ({ code }) => code)))`);
  const url = await serveFolder(fromRoot(""), { pages, headers: { "content-security-policy": policy } });
  expect(await resultOfPage(context, url)).toEqual([code, code]);
});

test("workerd gives the same JSON, though it compiles nothing at run time", async (context) => {
  const workerd = findProgram(context, ["workerd"], [RUNTIMES]);
  const folder = scratchFolder();
  cpSync(fromRoot("dist"), folder, {
    recursive: true,
    filter: (path) => !/[\\/](?:types|studio)$/.test(path),
  });
  cpSync(fromRoot("test/runtimes/corpus.js"), join(folder, "corpus.js"));
  const main = `import * as library from "./workerd.js";
    import { runCorpus } from "./corpus.js";
    export default { async test() { for (const line of (await runCorpus(library)).split("\\n")) console.log(line); } };`;
  writeFileSync(join(folder, "main.js"), main);
  const scripts = [
    "main.js",
    "corpus.js",
    "workerd.js",
    "index.js",
    ...readdirSync(join(folder, "chunks")).map((name) => `chunks/${name}`),
  ];
  const modules = [
    ...scripts.map((name) => `(name = "${name}", esModule = embed "${name}")`),
    '(name = "coremask.wasm", wasm = embed "coremask.wasm")',
  ];
  const config = `using Workerd = import "/workerd/workerd.capnp";
    const config :Workerd.Config = (services = [(name = "main", worker = (modules = [${modules}], compatibilityDate = "2025-01-01"))]);`;
  writeFileSync(join(folder, "config.capnp"), config);
  expect((await output(workerd, ["test", "config.capnp"], folder)).trimEnd().split("\n")).toEqual(expected);
});
