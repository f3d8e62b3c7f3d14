import { expect, test } from "vitest";
import { parse } from "yaml";
import { inMicroseconds } from "../../src/base/text.ts";
import { compare, simulate } from "../../src/index.ts";
import { readLink } from "../../src/studio/link.ts";
import { AXIS_HEIGHT, GUTTER, LAUNCH_ROW, rowsOf } from "../../src/studio/timeline/geometry.ts";
import { card, downloaded, figures, follow, openStudio, press, soon, table } from "./support.ts";

const textOf = (page) => page.getByLabel("YAML or JSON");
const windowOf = (page) =>
  readLink(new URL(page.url()).hash.slice(1))["simulate.window"].split(",").map(Number);

const SMALL = `device: h100
tenants:
  - { name: chat, units: 16, kernels: [{ blocks: 16, threads: 1024, blockUs: 200, atUs: 400 }] }
  - { name: batch, share: rest, kernels: [{ blocks: 264, threads: 1024, blockUs: 1000 }] }
`;

test("the noisy neighbour's figures are the library's, and its files download", async (context) => {
  const page = await openStudio(context);
  await follow(page, "The noisy neighbour");
  const { diagnostics: _, ...runs } = compare(parse(await textOf(page).inputValue()));
  const rows = await table(page, "Each tenant under");
  expect(rows.map(({ Tenant, Run, p50, p99 }) => [Tenant, Run, p50, p99])).toEqual(
    [0, 1].flatMap((index) =>
      Object.entries(runs).map(([way, { tenants }]) => {
        const { name, p50Us, p99Us } = tenants[index];
        return [name, way, inMicroseconds(p50Us), inMicroseconds(p99Us)];
      }),
    ),
  );
  await page.getByLabel("Tenant", { exact: true }).selectOption("batch");
  expect(await figures(page)).toEqual(rows.slice(3).map(({ p99 }) => p99));

  await textOf(page).fill(SMALL);
  await soon(async () => (await table(page, "Each tenant under"))[2].SMs).toBe("16");
  let trace = "";
  simulate(parse(SMALL), {
    trace(text) {
      trace += text;
    },
  });
  expect(await downloaded(page, "Download trace of the partitioned")).toBe(trace);
  expect(await downloaded(page, "Download scenario")).toBe(SMALL);
});

test("the timeline draws each block where it ran, and tells of it under the pointer", async (context) => {
  const page = await openStudio(context, { view: "simulate", scenario: SMALL, "simulate.window": "0,1000" });
  const canvas = page.getByRole("application", { name: "Timeline: partitioned" });
  const { width } = await canvas.boundingBox();
  const { gpus, tenants } = simulate(parse(SMALL), { record: true });
  const { units, blocks } = gpus[0].recording;
  const row = units.findIndex(({ lanes }) => lanes.length > 1 && blocks.tenant[lanes[0]] === 0);
  const at = (timeUs, y) => ({ x: GUTTER + ((width - GUTTER) * timeUs) / 1000, y });
  const onRow = (index) => AXIS_HEIGHT + 2 * LAUNCH_ROW + 6 + 3 * index + 1;
  const colourAt = (point) =>
    canvas.evaluate(
      (element, { x, y }) => element.getContext("2d").getImageData(x, y, 1, 1).data.join(),
      point,
    );
  const [chat, batch, idle] = ["86,180,233,255", "230,159,0,255", "221,226,233,255"];
  await soon(() => colourAt(at(500, onRow(row)))).toBe(chat);
  expect([await colourAt(at(380, onRow(row))), await colourAt(at(620, onRow(row)))]).toEqual([idle, idle]);
  expect(await colourAt(at(500, onRow(131)))).toBe(batch);

  await canvas.hover({ position: at(500, onRow(row)) });
  expect(await page.locator(".tip").textContent()).toMatch(
    new RegExp(`chat block ${blocks.index[units[row].lanes[0]]}On${units[row].name}Started.*Ran200 us`),
  );
  await canvas.hover({ position: at(500, AXIS_HEIGHT + 9) });
  expect(await page.locator(".tip").textContent()).toContain(`Latency${inMicroseconds(tenants[0].p99Us)}`);
});

test("it zooms and pans by pointer and by keyboard, and the address follows", async (context) => {
  const page = await openStudio(context, { view: "simulate", scenario: SMALL, "simulate.window": "0,1000" });
  const canvas = page.getByRole("application").first();
  await press(page, "Zoom in");
  await soon(() => windowOf(page)).toEqual([250, 750, 0, 1]);
  const { width } = await canvas.boundingBox();
  await canvas.dragTo(canvas, { sourcePosition: { x: 200, y: 99 }, targetPosition: { x: 100, y: 99 } });
  await soon(() => windowOf(page)[0]).toBeCloseTo(250 + (500 * 100) / (width - GUTTER), -1);
  await page.mouse.wheel(0, -100);
  await soon(() => windowOf(page)[1] - windowOf(page)[0]).toBeLessThan(400);

  await canvas.press("Home");
  await soon(() => windowOf(page)[0]).toBe(0);
  const endUs = windowOf(page)[1];
  for (const key of ["Escape", "+", "ArrowRight", "ArrowDown", "ArrowDown"]) await canvas.press(key);
  await soon(() => windowOf(page)[0]).toBeCloseTo(0.275 * endUs, 1);
  expect(await page.locator(".tip").textContent()).toMatch(/SM \d+/);
  await press(page, "Taller rows");
  await soon(() => windowOf(page)[3]).toBe(2);

  const shown = await page.locator(".toolbar .note").textContent();
  await page.reload();
  expect(await page.locator(".toolbar .note").textContent()).toBe(shown);
});

test("a long run shows its progress and is cancelled, and the next one works", async (context) => {
  const scenario = SMALL.replace("blockUs: 1000", "blockUs: 1000, count: 3000000");
  const page = await openStudio(context, { view: "simulate", scenario });
  await soon(() => page.locator("progress").evaluate(({ value }) => value)).toBeGreaterThan(0);
  await press(page, "Cancel");
  expect(await page.locator(".banner").textContent()).toContain("Cancelled");
  await textOf(page).fill(SMALL);
  await soon(() => figures(page)).toContain("200 us");
});

test("rows are named without the die where there is only one", () => {
  const names = (device) => {
    const { gpus, tenants } = simulate({ ...parse(SMALL), device }, { record: true });
    return rowsOf({ recording: gpus[0].recording, tenants }).units[0].name;
  };
  expect([names("mi210"), names("mi300x")]).toEqual(["engine 0, CU 0", "die 0, engine 0, CU 0"]);
});

test("a scenario with no work says so", async (context) => {
  const page = await openStudio(context, {
    view: "simulate",
    scenario: "device: h100\ntenants: [{ name: a }]",
  });
  expect(await card(page, "This cannot be simulated").textContent()).toContain("No tenant has kernels");
});

test("too much to ask has a fix, after which the focus stays among the results", async (context) => {
  const page = await openStudio(context, { view: "simulate" });
  await textOf(page).fill(SMALL.replace("units: 16", "units: 160"));
  await page.getByRole("button", { name: "Apply fix" }).press("Enter");
  await card(page, "Timeline").waitFor();
  expect(parse(await textOf(page).inputValue()).tenants[0].units).toBeLessThan(132);
  expect(await page.evaluate(() => document.activeElement.closest(".results") !== null)).toBe(true);
});
