// Nothing that the user wrote is lost or silently changed.
import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { AGENT_NAVI21, gpuAgent, rocminfo } from "../device/listings.ts";
import { fromRoot } from "../support/root.ts";
import {
  codes,
  downloaded,
  drop,
  figures,
  follow,
  openStudio,
  press,
  scenarioOf,
  settingsOf,
  soon,
  unit,
} from "./support.ts";

const MODEL = "requests: { perSecond: 10 }, measured: [{ units: 8, us: 1000 }, { units: 132, us: 900 }]";

test("a fix changes its own value, quoted as its kind of file needs", async (context) => {
  const page = await openStudio(context, { gpus: "2" });
  for (const [before, after] of [
    ["HSA_CU_MASK=0:0-3 a &\nHSA_CU_MASK=0:64-127 b\n", "HSA_CU_MASK=0:0-7 a &\nHSA_CU_MASK=0:64-127 b\n"],
    [
      "set -e\nexport HSA_CU_MASK=0:0-7,1:8-15\nserve\n",
      "set -e\nexport HSA_CU_MASK='0:0-7;1:8-15'\nserve\n",
    ],
    [
      "services:\n  a:\n    environment:\n      - HSA_CU_MASK=0:0-7,1:8-15\n",
      "services:\n  a:\n    environment:\n      - HSA_CU_MASK=0:0-7;1:8-15\n",
    ],
  ]) {
    await settingsOf(page).fill(before);
    await press(page, "Apply fix");
    expect(await settingsOf(page).inputValue()).toBe(after);
  }
  const windows = 'services:\r\n  a:\r\n    environment:\r\n      HSA_CU_MASK: "0:0-3"\r\n';
  page.once("dialog", (dialog) => dialog.accept());
  await drop(settingsOf(page), "compose.yaml", windows);
  await soon(() => settingsOf(page).inputValue()).toContain("0:0-3");
  await press(page, "Apply fix");
  expect(new URLSearchParams(page.url()).get("settings")).toBe(windows.replace("0-3", "0-7"));
});

test("a fix in Plan never takes away a target or a tenant", async (context) => {
  const scenario = `device: h200\ntenants:\n  - { name: a, targetP99Us: 9000, ${MODEL} }\n  - { name: b, units: 200 }\n`;
  const page = await openStudio(context, { view: "plan", scenario });
  await press(page, "Apply fix");
  const [, units] = /units: (\d+) }\n$/.exec(await scenarioOf(page).inputValue());
  expect(Number(units)).toBeLessThan(132);
  expect(await scenarioOf(page).inputValue()).toBe(scenario.replace("200 }", `${units} }`));

  const many = Array.from({ length: 40 }, (_, at) => `  - { name: t${at}, units: 8 }\n`);
  await scenarioOf(page).fill(`device: mi300x\ntenants:\n${many.join("")}`);
  await soon(() => codes(page)).toContain("too-many-tenants");
  expect(await page.getByRole("button", { name: "Apply fix" }).count()).toBe(0);
});

test("a click on the chip keeps what is written of other GPUs, also of hidden ones", async (context) => {
  const page = await openStudio(context, { gpus: "2" });
  for (const [before, after] of [
    ["HSA_CU_MASK='1:0xff00;0:0-7;5:0-15'", "HSA_CU_MASK='1:0xff00;0:0-8;5:0-15'"],
    ["HSA_CU_MASK='0-1:0-7'", "HSA_CU_MASK='0:0-8;1:0-7'"],
    [
      "ROCR_VISIBLE_DEVICES=1 HSA_CU_MASK='0:0-7;1:0-15'",
      "ROCR_VISIBLE_DEVICES=1 HSA_CU_MASK='0:0-8;1:0-15'",
    ],
  ]) {
    await settingsOf(page).fill(before);
    await unit(page, 8).click();
    expect(await settingsOf(page).inputValue()).toBe(after);
  }
  for (const text of ["ROC_GLOBAL_CU_MASK=0xff", 'B=0-15\nexport HSA_CU_MASK="0:0-7;1:$B"\nserve\n']) {
    await settingsOf(page).fill(text);
    await unit(page, 8).click();
    expect(await codes(page)).toContain("unwritable-setting");
    expect(await settingsOf(page).inputValue()).toBe(text);
  }
  await page.getByLabel("GPUs").fill("1");
  await settingsOf(page).fill("ROC_GLOBAL_CU_MASK=0xff");
  await unit(page, 8).click();
  expect(await settingsOf(page).inputValue()).toBe("ROC_GLOBAL_CU_MASK=0x1ff");
});

test("a click adds a mask to a Dockerfile or a manifest in its own syntax", async (context) => {
  const page = await openStudio(context, { settings: 'FROM rocm\nCMD ["serve"]\n' });
  await unit(page, 0).click();
  expect(await settingsOf(page).inputValue()).toMatch(/^FROM rocm\n(?:.*\n)?ENV HSA_CU_MASK="?0:0"?\n/);
  await settingsOf(page).fill("services:\n  a:\n    environment:\n      MINE: x\n");
  await unit(page, 0).click();
  expect(parse(await settingsOf(page).inputValue()).services.a.environment).toEqual({
    MINE: "x",
    HSA_CU_MASK: "0:0",
  });
});

test("the form keeps comments and layout, remembers each kind's amount, and invents no work", async (context) => {
  const scenario = `# ours
device:   h200   # rented
tenants:
    # agreed with sales
    -   name: a   # the chat
        targetP99Us: 30000   # in the contract
    # the others
    -   name: b
        units: 10 # enough
    -   {name: c, share: 10%}
`;
  const page = await openStudio(context, { view: "plan", scenario });
  const text = () => scenarioOf(page).inputValue();
  await page.getByLabel("What a asks").selectOption("rest");
  expect(await text()).toBe(scenario.replace("targetP99Us: 30000", "share: rest"));
  for (const kind of ["whole", "targetP99Us"]) await page.getByLabel("What b asks").selectOption(kind);
  expect(await text()).toContain("# enough");
  await page.getByLabel("What b asks").selectOption("units");
  await page.getByLabel("What a asks").selectOption("targetP99Us");
  await press(page, "Add tenant");
  expect(parse(await text()).tenants).toEqual([
    ...parse(scenario).tenants,
    { name: "tenant-4", share: "10%" },
  ]);
  await press(page, "Remove a");
  expect(await text()).toContain(
    "device:   h200   # rented\ntenants:\n    # agreed with sales\n    # the others\n",
  );
});

test("a double click removes one tenant, or one hint", async (context) => {
  const page = await openStudio(context, { view: "plan" });
  await page.getByRole("button", { name: "Remove chat" }).dblclick();
  expect(parse(await scenarioOf(page).inputValue()).tenants).toHaveLength(2);
  await follow(page, "Adreno");
  await page.getByRole("button", { name: "Remove hint 1" }).dblclick();
  expect(await page.locator(".phases li").count()).toBe(2);
});

test("the user's scenario gives way to an example or to the Adreno's only after a question", async (context) => {
  const scenario = "device: h100 # mine\ntenants: [{ name: a }]\n";
  const page = await openStudio(context, { view: "adreno", scenario });
  // With no listener, a question is answered with no.
  await press(page, "Open as a scenario");
  await follow(page, "Three real models");
  await page.getByRole("link", { name: "Plan", exact: true }).click();
  expect(await scenarioOf(page).inputValue()).toBe(scenario);
  page.once("dialog", (dialog) => dialog.accept());
  await follow(page, "Three real models");
  expect(await scenarioOf(page).inputValue()).toContain("h200");
});

test.for([
  ["ascend", "ascend.device"],
  ["ascend", "ascend.schemMode"],
  ["adreno", "adreno.device"],
  ["adreno", "adreno.neighbour"],
  ["explain", "device"],
])("in %s, a link with an unknown %s says so, and shows no other's result", async ([view, name], context) => {
  const page = await openStudio(context, { view, [name]: "from-2031" });
  expect(await page.locator(".results").textContent()).toMatch(/^The result appears once.*"from-2031"/);
  expect([await figures(page), await page.locator(".results .card").count()]).toEqual([[], 0]);
});

test.for([
  ["plan", "scenario", scenarioOf, "device: h100 # mine\ntenants: [{ name: a }]\n"],
  ["explain", "settings", settingsOf, "export HSA_CU_MASK=0:0-7 # mine\n"],
])(
  "in %s, a dropped file replaces the user's %s only after a question",
  async ([view, name, area, own], context) => {
    const page = await openStudio(context, { view, [name]: own });
    const other = own.replace("mine", "theirs");
    for (const [answer, expected] of [
      ["dismiss", own],
      ["accept", other],
    ]) {
      const asked = page.waitForEvent("dialog").then((dialog) => dialog[answer]());
      await Promise.all([asked, drop(area(page), "other.txt", other)]);
      await soon(() => area(page).inputValue()).toBe(expected);
    }
  },
);

test("a listing that is dropped on the settings becomes the device", async (context) => {
  const settings = "export HSA_CU_MASK=0:0-7 # mine\n";
  const page = await openStudio(context, { settings });
  await drop(settingsOf(page), "rocminfo.txt", rocminfo(gpuAgent(AGENT_NAVI21)));
  await soon(() => page.locator(".chip .unit").count()).toBe(80);
  expect(await settingsOf(page).inputValue()).toBe(settings);
});

test("a trace joins the scenario that is opened with it, whichever comes first", async (context) => {
  const page = await openStudio(context, { view: "plan" });
  const trace = readFileSync(fromRoot("test/vectors/models/first/stream-add.132.graph.json.gz"));
  const scenario = Buffer.from("device: h200\ntenants: [{ name: z, units: 8 }]\n");
  const [chooser] = await Promise.all([page.waitForEvent("filechooser"), press(page, "Open file")]);
  await chooser.setFiles([
    { name: "add.json.gz", mimeType: "application/gzip", buffer: trace },
    { name: "scenario.yaml", mimeType: "application/yaml", buffer: scenario },
  ]);
  await soon(async () => parse(await scenarioOf(page).inputValue()).tenants).toMatchObject([
    { name: "z" },
    { name: "add" },
  ]);
});

test("typing keeps a file's CRLF, and a text that replaces it does not inherit them", async (context) => {
  const scenario = "device: h200\r\ntenants: [{ name: a }]\r\n";
  const page = await openStudio(context, { view: "plan", scenario });
  await scenarioOf(page).press("ControlOrMeta+Home");
  await scenarioOf(page).pressSequentially("#a\n#b\n");
  expect(await downloaded(page, "Download scenario")).toBe(`#a\r\n#b\r\n${scenario}`);
  await scenarioOf(page).fill("device: h100\ntenants: [{ name: b }]\n");
  expect(await downloaded(page, "Download scenario")).not.toContain("\r");
});

test("a card's name that is pasted into a comment is text, and leaves the device alone", async (context) => {
  const scenario = "device: h200\ntenants: [{ name: a }]\n# later on ";
  const page = await openStudio(context, { view: "plan", scenario });
  await page.evaluate(() => navigator.clipboard.writeText("NVIDIA H100 80GB HBM3"));
  for (const key of ["End", "V"]) await scenarioOf(page).press(`ControlOrMeta+${key}`);
  expect(await scenarioOf(page).inputValue()).toBe(`${scenario}NVIDIA H100 80GB HBM3`);
});
