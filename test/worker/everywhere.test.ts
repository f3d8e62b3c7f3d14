import { expect, test } from "vitest";
import * as library from "../../src/index.ts";
import { createPool, createWorker } from "../../src/worker/index.node.ts";
import { resultOfPage, serveFolder } from "../support/browser.ts";
import { fromRoot } from "../support/files.ts";
import { CHECKS, runCheck } from "./checks.js";
import { spawn } from "./support.ts";

const names = Object.keys(CHECKS);

test.for(names)("in Node, %s", async (name) => {
  const kill = (worker) => worker.terminate();
  const [found, expected] = await runCheck(name, { library, createPool, createWorker, spawn, kill });
  expect(found).toEqual(expected);
});

const pages = {
  "index.html": '<!doctype html><script type="module" src="page.js"></script>',
  "mortal.js": `import "./dist/worker-thread.js";
    addEventListener("message", ({ data }) => { if (data === "die") throw new Error("Killed."); });`,
  "page.js": `import * as library from "./dist/index.js";
    import * as workers from "./dist/worker.js";
    import { CHECKS, runCheck } from "./test/worker/checks.js";
    const spawn = () => new Worker("mortal.js", { type: "module" });
    const rig = { library, ...workers, spawn, kill: (worker) => worker.postMessage("die") };
    window.result = (async () => {
      const pairs = {};
      for (const name in CHECKS) pairs[name] = await runCheck(name, rig).catch(({ stack }) => [stack, "no error"]);
      return JSON.stringify({ crossOriginIsolated, pairs });
    })();`,
};

test("all that holds in Chromium, without cross-origin isolation", { timeout: 150_000 }, async (context) => {
  const url = await serveFolder(fromRoot(""), { pages });
  const { crossOriginIsolated, pairs } = JSON.parse(await resultOfPage(context, url));
  expect(crossOriginIsolated).toBe(false);
  for (const name of names) expect.soft(pairs[name][0], name).toEqual(pairs[name][1]);
});
