import { readFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { readLink, writeLink } from "../../src/studio/link.ts";
import { fromRoot } from "../support/files.ts";
import { figures, openStudio, soon } from "./support.ts";

test("any fields survive a link, which a chat program will not cut, and a cut one is refused", () => {
  fc.assert(
    fc.property(
      fc.dictionary(fc.constantFrom("a", "b.c"), fc.string({ unit: "binary" })),
      fc.nat(),
      (fields, at) => {
        const link = writeLink(fields);
        expect(readLink(new URL(`http://host/#${link}`).hash.slice(1))).toEqual(fields);
        expect(link).toMatch(/^[\w%+=&.,:-]+$/);
        expect(() => readLink(link.slice(0, at % link.length))).toThrow(/damaged/);
      },
    ),
  );
});

test("the links of version 1 show what they showed", async (context) => {
  const frozen = JSON.parse(readFileSync(fromRoot("test/studio/links-v1.json"), "utf8"));
  const page = await openStudio(context);
  for (const { link, shows } of frozen) {
    await page.goto(`${page.url().split("#")[0]}#${link}`);
    for (const text of shows) await soon(() => page.locator("main").textContent()).toContain(text);
    expect(await page.getByRole("alert").count()).toBe(0);
  }
});

test("a damaged link gives a message and the opening example", async (context) => {
  const page = await openStudio(context, "view=plan&scenario=device");
  for (const [link, message] of [
    ["view=plan&scenario=device", "its end is missing"],
    ["settings=%E0%A4%A&v=1", "broken % escape"],
    ["view=%3Cb%3Enone&v=1", 'no view "<b>none"'],
    ["__proto__=1&v=1", 'no field "__proto__"'],
    ["view=plan&v=99", "version 99"],
  ]) {
    await page.goto(`${page.url().split("#")[0]}#${link}`);
    await soon(() => page.getByRole("alert").textContent()).toContain(message);
    expect((await figures(page))[0]).toBe("156");
  }
});

test("no value of a field breaks its view", async (context) => {
  const frozen = JSON.parse(readFileSync(fromRoot("test/studio/links-v1.json"), "utf8"));
  const page = await openStudio(context);
  for (const { link } of frozen) {
    const fields = readLink(link);
    for (const name of Object.keys(fields).filter((key) => key !== "view")) {
      for (const value of ["[{", "1e300,-5"]) {
        await page.goto(`${page.url().split("#")[0]}#${writeLink({ ...fields, [name]: value })}`);
        await page.waitForFunction(() => document.querySelector("progress") === null);
        expect([name, await page.getByRole("alert").allTextContents()]).toEqual([name, []]);
      }
    }
  }
}, 180_000);
