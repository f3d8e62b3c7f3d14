// What is shown, copied and downloaded is of the input as it stands.
import { expect, test } from "vitest";
import { parse } from "yaml";
import { compare } from "../../src/index.ts";
import { NOISY_NEIGHBOUR, THREE_MODELS } from "../../src/studio/examples.ts";
import { AGENT_NAVI21, gpuAgent, rocminfo } from "../device/listings.ts";
import { card, copied, downloaded, openStudio, press, scenarioOf, settingsOf, soon } from "./support.ts";

test.for([
  ["plan", THREE_MODELS, "perSecond: 40", "perSecond: 41"],
  ["simulate", NOISY_NEIGHBOUR, "count: 250", "count: 251"],
])(
  "in %s, nothing of the old run can be taken while a new one is under way",
  async ([view, scenario, from, to], context) => {
    const page = await openStudio(context, { view, scenario });
    const buttons = page.locator(".results").getByRole("button", { name: /^(?:Copy|Download)/ });
    await buttons.first().waitFor();
    // The page is drawn in a microtask, and no answer of the worker can come before that.
    const enabled = await scenarioOf(page).evaluate(
      async (area, text) => {
        area.value = text;
        area.dispatchEvent(new Event("input"));
        for (let turn = 0; turn < 9; turn++) await null;
        return Array.from(
          document.querySelectorAll(".results button:enabled"),
          (button) => button.textContent,
        );
      },
      scenario.replace(from, to),
    );
    expect(enabled).toContain("Cancel");
    expect(enabled.filter((name) => /^(?:Copy|Download)/.test(name))).toEqual([]);
    await soon(() => buttons.first().isEnabled()).toBe(true);
  },
);

test("each timeline downloads the trace of its own run", async (context) => {
  const scenario = NOISY_NEIGHBOUR.replace("count: 200", "count: 2").replace("count: 250", "count: 6");
  const page = await openStudio(context, { view: "simulate", scenario });
  const runs = compare(parse(scenario));
  expect(runs.shared.gpus[0].endUs).not.toBe(runs.partitioned.gpus[0].endUs);
  for (const [way, at] of [
    ["shared", 0],
    ["partitioned", 1],
  ]) {
    const { traceEvents } = JSON.parse(await downloaded(page, "Download trace", at));
    const endUs = traceEvents.reduce((last, { ts = 0, dur = 0 }) => Math.max(last, ts + dur), 0);
    expect(endUs).toBeCloseTo(runs[way].gpus[0].endUs, 1);
  }
});

test("a copied variable has its name, and every GPU's mask", async (context) => {
  const page = await openStudio(context, { settings: "export HSA_CU_MASK='0:0-7;1:0-15'" });
  await press(page, "Copy HSA_CU_MASK");
  await soon(() => copied(page)).toBe("HSA_CU_MASK='0:0-7;1:0-15'");
});

test("an unclosed quote is reported on the line where it opens", async (context) => {
  const page = await openStudio(context, { view: "plan" });
  for (const [first, second] of [
    ['"a', "b"],
    ['"a', '"b"'],
    ["'a", "b"],
  ]) {
    await scenarioOf(page).fill(
      `device: h200 # it's ours\ntenants:\n  - name: ${first}\n    units: 8\n  - name: ${second}\n    units: 8\n`,
    );
    expect(await card(page, "Scenario").locator(".findings").textContent()).toMatch(/line 3\b.*quote/);
  }
  await scenarioOf(page).fill('{\n"device": "h200,\n"tenants": [\n{ "name": "a" }\n]\n}');
  expect(await card(page, "Scenario").locator(".findings").textContent()).toMatch(/line 2\b.*quote/);
  await page.getByRole("link", { name: "Explain", exact: true }).click();
  await settingsOf(page).fill('set -e\nexport HSA_CU_MASK="0:0-7\ncd /srv\nserve\n');
  expect(await page.locator(".findings .error").first().textContent()).toMatch(/unclosed-quote line 2\b/);
});

test("the form works on YAML in a code fence, or between separators", async (context) => {
  const page = await openStudio(context, { view: "plan" });
  const bare = "device: h200\ntenants:\n  - { name: a, units: 8 }\n";
  for (const text of [`\`\`\`yaml\n${bare}\`\`\`\n`, `${bare}---\n`, `---\n---\n${bare}...\n`]) {
    await scenarioOf(page).fill(text);
    await page.getByLabel("Amount for a").fill("16");
    await press(page, "Add tenant");
    expect(await scenarioOf(page).inputValue()).toBe(
      text.replace("8 }\n", "16 }\n  - name: tenant-2\n    share: 10%\n"),
    );
  }
});

test("a listing that is pasted into the settings becomes the device, and one among them is offered", async (context) => {
  const page = await openStudio(context);
  const listing = rocminfo(gpuAgent(AGENT_NAVI21));
  await page.evaluate((text) => navigator.clipboard.writeText(text), listing);
  await settingsOf(page).press("ControlOrMeta+V");
  await soon(() => page.locator(".chip .unit").count()).toBe(80);
  expect(await settingsOf(page).inputValue()).toBe("export HSA_CU_MASK=0:0-3");

  await page.getByLabel("Device").selectOption("mi210");
  await settingsOf(page).fill(`$ export HSA_CU_MASK=0:0-7\n$ rocminfo\n${listing}`);
  await press(page, "Use it");
  expect(await page.locator(".chip .unit").count()).toBe(80);
});

test("Options stays open while a value is typed and deleted", async (context) => {
  const page = await openStudio(context);
  await page.getByText("Options").click();
  const input = page.locator("details input").first();
  for (const key of ["6", "Backspace"]) await input.press(key);
  expect(await input.isVisible()).toBe(true);
});
