import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { coremask } from "../support/cli.ts";
import { fromRoot, scratchFile, scratchFolder } from "../support/files.ts";

async function serve() {
  const stops = [];
  let running: ReturnType<typeof coremask>;
  const printed = await new Promise((out) => {
    running = coremask("studio --port 0 --json", { out, onInterrupt: (stop) => stops.push(stop) });
  });
  onTestFinished(async () => {
    stops[0]();
    expect((await running).status).toBe(0);
  });
  return new URL(JSON.parse(printed).url);
}

test("it serves the page's files on loopback, and nothing else", async () => {
  const url = await serve();
  expect(url.hostname).toBe("127.0.0.1");
  expect(await (await fetch(url)).text()).toBe(readFileSync(fromRoot("dist/studio/index.html"), "utf8"));
  expect((await fetch(`${url}studio.js?x`)).headers.get("content-type")).toContain("text/javascript");
  expect((await fetch(`${url}..%2Findex.js`)).status).toBe(404);
  expect((await fetch(url, { method: "POST" })).status).toBe(405);
});

test("a port that is taken, or is none, is named", async () => {
  const { port } = await serve();
  expect(await coremask(`studio --port ${port}`)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("in use"),
  });
  expect(await coremask("studio --port 70000")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("65535"),
  });
});

test("it exports the files for a static host", async () => {
  const folder = join(scratchFolder(), "site/studio");
  expect((await coremask(["studio", "--export", folder])).status).toBe(0);
  expect(readdirSync(folder)).toEqual(readdirSync(fromRoot("dist/studio")));
  expect((await coremask(["studio", "--export", scratchFile("taken", "")])).status).toBe(2);
});

test("an export replaces an earlier one, and nobody else's files", async () => {
  for (const name of ["index.html", "icon.svg"]) {
    const folder = scratchFolder();
    writeFileSync(join(folder, name), "mine");
    expect(await coremask(["studio", "--export", folder])).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(name),
    });
    expect([readdirSync(folder), readFileSync(join(folder, name), "utf8")]).toEqual([[name], "mine"]);
  }
  const folder = scratchFolder();
  writeFileSync(join(folder, "notes.html"), "mine");
  for (const _ of ["first", "again"]) expect((await coremask(["studio", "--export", folder])).status).toBe(0);
});
