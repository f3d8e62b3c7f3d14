// The package as its users get it, outside the checkout, and with no cargo on the path.
import { execFile } from "node:child_process";
import { cpSync, existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { build, createServer } from "vite";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { pageBytes } from "../../bench/page-size.ts";
import { launchChromium, serveFolder } from "../support/browser.ts";
import { fromRoot } from "../support/files.ts";

const INSTALL_MS = 300_000;
const scratch = realpathSync(mkdtempSync(join(tmpdir(), "coremask-")));
const app = join(scratch, "from-tarball");
let tarball: string;

// What npm tells its own scripts about this checkout must not reach an npm that works elsewhere.
const inherited = Object.entries(process.env).filter(
  ([name]) => !/^npm_(?:package|lifecycle|config_local_prefix)|^NODE_ENV$/.test(name),
);
// This hides any real cargo, which may share its folder with Node or git.
writeFileSync(join(scratch, "cargo"), "#!/bin/sh\nexit 127\n", { mode: 0o755 });
const PATH = [
  scratch,
  ...process.env.PATH.split(delimiter).filter((folder) => !folder.startsWith(fromRoot(""))),
];
const env = { ...Object.fromEntries(inherited), PATH: PATH.join(delimiter), NO_COLOR: "1" };

const run = async (cwd, program, ...args) =>
  (
    await promisify(execFile)(program, args, { cwd, env }).catch((cause) =>
      expect.fail(`${cause.message}${cause.stdout}`),
    )
  ).stdout;
const npm = (cwd, ...args) =>
  process.env.npm_execpath?.endsWith("npm-cli.js")
    ? run(cwd, process.execPath, process.env.npm_execpath, ...args)
    : run(cwd, "npm", ...args);
const tool = (cwd, name, ...args) =>
  run(cwd, process.execPath, realpathSync(fromRoot(`node_modules/.bin/${name}`)), ...args);
const evaluate = (cwd, code) => run(cwd, process.execPath, "--input-type=module", "-e", code);

async function install(folder, source) {
  mkdirSync(folder);
  writeFileSync(join(folder, "package.json"), '{ "private": true, "type": "module" }');
  await npm(folder, "install", "--prefer-offline", "--no-audit", "--no-fund", source);
}

async function expectMainJob(folder) {
  const printed = await npm(
    folder,
    "exec",
    "--no",
    "--",
    "coremask",
    "plan",
    "node_modules/coremask/examples/shared-card.yaml",
    "--json",
  );
  expect(JSON.parse(printed).tenants.map(({ effectiveUnits }) => effectiveUnits)).toEqual([72, 32, 168]);
  const code = `import { createRequire } from "node:module";
    import { explain } from "coremask";
    import { backends } from "coremask/node";
    import { createWorker } from "coremask/worker";
    const require = createRequire(process.cwd() + "/");
    const request = { device: "mi300x", settings: { HSA_CU_MASK: "0:0-3" } };
    const results = [explain(request), require("coremask").explain(request), await createWorker().explain(request)];
    for (const file of ["coremask.wasm", "catalogue.json", "scenario.schema.json"]) require.resolve("coremask/" + file);
    console.log(results.map(({ gpus }) => gpus[0].reachedUnits).join(), backends()[0].availability().reason);`;
  expect(await evaluate(folder, code)).toMatch(/^156,156,156 The native addon is not built/);
}

beforeAll(async () => {
  const [{ filename }] = JSON.parse(
    await npm(fromRoot(""), "pack", "--ignore-scripts", "--json", "--pack-destination", scratch),
  );
  tarball = join(scratch, filename);
  await install(app, tarball);
}, INSTALL_MS);

afterAll(() => rmSync(scratch, { recursive: true, force: true }));

test("installed from its tarball, it runs the main job as a command, a library and a worker", () =>
  expectMainJob(app));

test("installed from a git URL, it does the same", { timeout: INSTALL_MS }, async (context) => {
  context.skip(!existsSync(fromRoot(".git")), "needs a git checkout");
  const folder = join(scratch, "from-git");
  await install(folder, `git+${pathToFileURL(fromRoot(""))}`);
  await expectMainJob(folder);
});

test("publint and attw find nothing", async () => {
  expect(await tool(scratch, "publint", "run", tarball, "--strict")).toContain("All good");
  const { problems } = JSON.parse(
    await tool(
      scratch,
      "attw",
      tarball,
      "--profile",
      "esm-only",
      "--format",
      "json",
      "--exclude-entrypoints",
      "coremask.wasm",
    ),
  );
  expect(
    Object.values(problems ?? {})
      .flat()
      .filter(({ resolutionKind }) => !["node10", "node16-cjs"].includes(resolutionKind)),
  ).toEqual([]);
});

test.for([
  ["the browser's", { module: "preserve", types: [] }],
  [
    "Node's",
    { module: "nodenext", lib: ["es2023"], types: ["node"], typeRoots: [fromRoot("node_modules/@types")] },
  ],
])("the declarations check in a strict project that has only %s types", async ([, platform]) => {
  const code = `import { Mask, plan } from "coremask";
    import type {} from "coremask/node";
    import { createWorker } from "coremask/worker";
    const scenario = { device: "mi300x", tenants: [{ name: "a", units: 8 }] };
    export const units: number[] = [plan(scenario), await createWorker().plan(scenario)].map(({ tenants }) => tenants.length);
    // @ts-expect-error A mask is made from text.
    Mask.parse(1);`;
  writeFileSync(join(app, "check.ts"), code);
  const compilerOptions = { strict: true, noEmit: true, target: "es2022", ...platform };
  writeFileSync(join(app, "check.json"), JSON.stringify({ compilerOptions, files: ["check.ts"] }));
  expect(await tool(app, "tsc", "-p", "check.json", "--skipDefaultLibCheck")).toBe("");
});

test("importing it compiles nothing, starts nothing and sets no global", async () => {
  const code = `const before = new Set(Reflect.ownKeys(globalThis));
    WebAssembly.Module = WebAssembly.Instance = undefined;
    for (const entry of ["coremask", "coremask/node", "coremask/worker"]) await import(entry);
    await new Promise(setImmediate);
    const running = process.getActiveResourcesInfo().filter((kind) => !/Immediate|CloseReq/.test(kind));
    console.log(JSON.stringify([...Reflect.ownKeys(globalThis).filter((key) => !before.has(key)).map(String), ...running]));`;
  expect(await evaluate(app, code)).toBe("[]\n");
});

test("an app can bundle the worker's script, and move that and the addon", async () => {
  writeFileSync(join(app, "thread.js"), 'import "coremask/worker-thread";');
  await tool(app, "rolldown", "thread.js", "--platform", "node", "--file", "moved/thread.js");
  const code = `import { cudaBackend } from "coremask/node";
    import { createWorker } from "coremask/worker";
    const backend = await createWorker({ url: "moved/thread.js" }).backend("cuda", { addon: "moved.node" });
    process.env.COREMASK_ADDON = "moved.node";
    console.log((await backend.availability()).reason, cudaBackend().availability().reason);`;
  expect((await evaluate(app, code)).split(`no native addon at ${join(app, "moved.node")}`)).toHaveLength(3);
});

test("the condition workerd picks that entry", async () => {
  const args = [
    "--conditions=workerd",
    "--input-type=module",
    "-e",
    'console.log(import.meta.resolve("coremask"))',
  ];
  expect(await run(app, process.execPath, ...args)).toMatch(/dist\/workerd\.js\n$/);
});

test("a page that imports only Mask and amd is within its budget", async () => {
  expect(await pageBytes("Mask, amd", app)).toBeLessThanOrEqual(75_000);
});

async function expectExampleAt(context, url) {
  const browser = await launchChromium(context);
  onTestFinished(() => browser.close());
  const page = await browser.newPage();
  await page.goto(url);
  expect(await page.locator("output:not(:empty)").textContent()).toBe("chat gets CUs 0-63");
}

test("an unbundled page works, worker included", async (context) => {
  await expectExampleAt(
    context,
    `${await serveFolder(join(app, "node_modules/coremask"), { base: "/a/b/" })}examples/unbundled.html`,
  );
});

test("a Vite app works, worker included, built and in development", { timeout: 120_000 }, async (context) => {
  cpSync(join(app, "node_modules/coremask/examples/vite"), app, { recursive: true });
  const config = { root: app, configFile: false, logLevel: "warn" };
  await build(config);
  await expectExampleAt(context, await serveFolder(join(app, "dist")));
  const server = await (await createServer({ ...config, server: { host: "127.0.0.1", port: 0 } })).listen();
  onTestFinished(() => server.close());
  await expectExampleAt(context, server.resolvedUrls.local[0]);
});
