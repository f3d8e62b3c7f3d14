import { expect, test } from "vitest";
import { amd, calc, explain, Mask } from "../../src/index.ts";
import { AGENT_NAVI21, gpuAgent, kfdGpu, rocminfo } from "../device/listings.ts";
import {
  card,
  codes,
  copied,
  drop,
  figures,
  follow,
  openStudio,
  press,
  settingsOf,
  soon,
  unit,
} from "./support.ts";

const choose = (page, name, buffer) =>
  page.locator("input[type=file]").setInputFiles({ name, mimeType: "text/plain", buffer });

/** Checks the page against the library, for whatever its settings now are. Gives the mask. */
async function expectAsLibrary(page, device) {
  const { gpus, diagnostics } = explain({ device, settings: await settingsOf(page).inputValue() });
  const [{ reachedUnits, effectiveUnits, mask }] = gpus;
  expect((await figures(page)).slice(0, 2).map(Number)).toEqual([reachedUnits, effectiveUnits]);
  expect(await page.locator(".chip .unit:not(.off)").count()).toBe(reachedUnits);
  expect(await codes(page)).toEqual(diagnostics.map(({ code }) => code));
  return mask && Mask.parse(mask);
}

test("it opens on the mask that reaches 156 CUs, whose fix is one click and one step back", async (context) => {
  const page = await openStudio(context);
  await expectAsLibrary(page, "mi300x");
  expect(await page.locator(".chip .unrestricted").count()).toBe(152);
  expect(await page.locator("mark").allTextContents()).toEqual(["0-3"]);

  await press(page, "Apply fix");
  expect((await expectAsLibrary(page, "mi300x")).toRanges()).toBe("0-7");
  await page.goBack();
  await soon(() => figures(page)).toEqual(["156", "8", "2.8%"]);
  await page.goForward();
  await soon(() => figures(page)).toEqual(["8", "8", "2.8%"]);
});

test("a click takes the 31st CU off the cliff, a drag adds an engine, and each format is copied", async (context) => {
  const page = await openStudio(context);
  await follow(page, "The 31-CU cliff");
  await expectAsLibrary(page, "radeon-vii");
  expect(await page.locator(".chip .wasted").count()).toBe(28);
  await unit(page, 59).click();
  const even = await expectAsLibrary(page, "radeon-vii");
  expect(await figures(page)).toEqual(["30", "30", "50%"]);

  await unit(page, 1).dragTo(unit(page, 57));
  const engine = amd.bitPlaces("radeon-vii").filter((place) => place.engine === 1);
  const mask = await expectAsLibrary(page, "radeon-vii");
  expect([...mask.difference(even)]).toEqual(engine.map(({ bit }) => bit));

  for (const [format, text] of Object.entries(calc(mask.toHex(), { device: "radeon-vii" }).formats)) {
    await page.getByRole("button", { name: `Copy ${format}`, exact: true }).click();
    await soon(() => copied(page)).toBe(
      /^[A-Z_]+$/.test(format) ? `${format}=${format === "HSA_CU_MASK" ? `0:${mask.toHex()}` : text}` : text,
    );
  }
});

test("the keyboard edits the mask, a whole WGP at a time on RDNA", async (context) => {
  const page = await openStudio(context, { device: "rx7900xtx", settings: "" });
  await page.getByRole("button", { name: "Select all" }).focus();
  for (const key of ["Tab", "Space", "ArrowDown", "Enter"]) await page.keyboard.press(key);
  expect((await expectAsLibrary(page, "rx7900xtx")).toRanges()).toBe("0-3");
  await settingsOf(page).fill("HSA_CU_MASK=0:0-14");
  expect(await page.locator(".legend li").allTextContents()).toEqual([
    "96 unrestricted",
    "15 asked for in vain",
  ]);
});

test("on a narrow screen the chip stays under the pointer, although the finding above it goes", async (context) => {
  const page = await openStudio(
    context,
    { settings: "HSA_CU_MASK=0:0-6" },
    { viewport: { width: 390, height: 900 } },
  );
  await unit(page, 7).evaluate((cell) => cell.scrollIntoView({ block: "center" }));
  const { y } = await unit(page, 7).boundingBox();
  await unit(page, 7).click();
  expect(await codes(page)).toEqual([]);
  expect(Math.abs((await unit(page, 7).boundingBox()).y - y)).toBeLessThan(1);
});

test("an edit keeps the rest of a script, and the other GPUs' masks", async (context) => {
  const settings = "#!/bin/sh\n# mine\nexport HSA_CU_MASK='0:0-7;1:0-15'\npython serve.py\n";
  const page = await openStudio(context, { gpus: "2", settings });
  await page.getByLabel("Show").selectOption("1");
  await unit(page, 16).click();
  expect(await settingsOf(page).inputValue()).toBe(settings.replace("0-15", "0-16"));
});

test("a fix in a manifest changes its own service, with the same readers as the command", async (context) => {
  const service = (name, mask) => `  ${name}:\n    environment:\n      HSA_CU_MASK: "${mask}"\n`;
  const settings = `services:\n${service("chat", "0:0-3")}${service("batch", "0:64-127")}`;
  const page = await openStudio(context, { settings });
  await press(page, "Apply fix");
  expect(await settingsOf(page).inputValue()).toBe(settings.replace("0:0-3", "0:0-7"));
  await settingsOf(page).fill("FROM rocm\nARG SLICE=0:0-7\nENV HSA_CU_MASK=$SLICE\n");
  await unit(page, 8).click();
  expect(await settingsOf(page).inputValue()).toContain("ARG SLICE=0:0-8\n");
});

test("a listing is pasted anywhere, and what was found in it goes when its device does", async (context) => {
  const page = await openStudio(context);
  const paste = async (text) => {
    await page.evaluate((text) => navigator.clipboard.writeText(text), text);
    await page.getByRole("heading", { level: 1 }).click();
    await page.keyboard.press("ControlOrMeta+V");
  };
  await paste(rocminfo(gpuAgent(AGENT_NAVI21)));
  await soon(() => page.locator(".chip .unit").count()).toBe(80);
  await paste("Buy milk");
  await soon(() => page.locator("main").textContent()).toContain("(In the pasted text.)");
  await page.goBack();
  await soon(() => page.locator("main").textContent()).not.toContain("(In the pasted text.)");
});

test("a listing is imported as people save it, and the link carries it", async (context) => {
  const page = await openStudio(context);
  await choose(page, "rocminfo.txt", Buffer.from(`\ufeff${rocminfo(gpuAgent(AGENT_NAVI21))}`, "utf16le"));
  await soon(() => page.locator(".chip .unit").count()).toBe(80);

  await drop(page.locator(".drop"), "properties", kfdGpu());
  await soon(() => page.locator(".chip .unit").count()).toBe(304);
  await press(page, "Copy link");
  await soon(() => copied(page)).toContain("#");
  const other = await openStudio(context, new URL(await copied(page)).hash.slice(1));
  expect(await other.locator("main option:checked").first().textContent()).toMatch(/^Imported: 1 GPU/);
  expect(await figures(other)).toEqual(await figures(page));
});

test("a wrong file, a wrong count and a misspelt option each give a message", async (context) => {
  const page = await openStudio(context);
  const inputs = card(page, "Host and settings");
  for (const [name, content] of [
    ["notes.txt", "<b>Buy milk</b>"],
    ["photo.png", "\x89PNG\r\n\x1a\n\0\0\0\rIHDR"],
    ["empty.txt", ""],
  ]) {
    await choose(page, name, Buffer.from(content, "latin1"));
    await soon(() => inputs.textContent()).toContain(`(In "${name}".)`);
    expect((await figures(page))[0]).toBe("156");
  }
  await page.getByLabel("GPUs").fill("many");
  expect(await inputs.textContent()).toContain('not "many"');
  await page.getByLabel("GPUs").fill("");
  await page.getByText("Options").click();
  await page.locator("details input").first().fill("latest!");
  expect(await inputs.textContent()).toContain('"latest!"');
});

test("other vendors' settings are explained too", async (context) => {
  const page = await openStudio(context);
  await page.getByLabel("Device").selectOption("h100");
  await settingsOf(page).fill("CUDA_MPS_ACTIVE_THREAD_PERCENTAGE=25");
  const { gpus } = explain({ device: "h100", settings: "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE=25" });
  expect(await card(page, "Details").textContent()).toContain(`${gpus[0].reachedUnits} of 132`);
  expect(await page.locator(".chip .effective").count()).toBe(gpus[0].effectiveUnits);
  expect(await page.locator(".chip .unit").count()).toBe(132);
  expect(await figures(page)).toEqual([String(gpus[0].reachedUnits)]);
});
