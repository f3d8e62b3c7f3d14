import type { Page } from "playwright-core";
import { withStudio } from "../scripts/open-studio.mjs";
import { median, printTable } from "./measure.ts";

const EDITS = 100;
const PANS = 120;

/** A million blocks in each of the two runs that are shown. Each is apart from the next, so none merge. */
const MILLION_BLOCKS = `device: mi300x
tenants:
  - name: a
    share: 50%
    kernels: [{ blocks: 125, threads: 1024, blockUs: 20, blockJitter: 0.3, everyUs: 100, count: 4000 }]
  - name: b
    share: rest
    kernels: [{ blocks: 125, threads: 1024, blockUs: 30, blockJitter: 0.3, everyUs: 100, count: 4000 }]
`;

interface TraceEvent {
  readonly name: string;
  readonly pid: number;
  readonly tid: number;
  readonly ts: number;
  readonly dur?: number;
}

/** From Chromium's own trace of the main thread while `act` runs: its tasks, its paints, and events of that type. */
async function traced(page: Page, type: string, act: () => Promise<void>) {
  const browser = page.context().browser();
  await browser?.startTracing(page, {
    categories: ["devtools.timeline", "disabled-by-default-devtools.timeline"],
  });
  await act();
  const trace: { traceEvents: (TraceEvent & { args?: { data?: { type?: string } } })[] } = JSON.parse(
    String(await browser?.stopTracing()),
  );
  const inputs = trace.traceEvents.filter(
    ({ name, args }) => name === "EventDispatch" && args?.data?.type === type,
  );
  const [first] = inputs;
  if (first === undefined) throw new Error(`The page got no ${type} event.`);
  const spans = (wanted: string) =>
    trace.traceEvents
      .filter(({ name, pid, tid }) => name === wanted && pid === first.pid && tid === first.tid)
      .map(({ ts, dur = 0 }) => ({ endUs: ts + dur, ms: dur / 1000 }))
      .sort((a, b) => a.endUs - b.endUs);
  return {
    tasks: spans("RunTask"),
    paints: spans("Paint"),
    inputsUs: inputs.map(({ ts }) => ts).sort((a, b) => a - b),
  };
}

const twoFrames = (page: Page): Promise<unknown> =>
  page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve))));

/** The main thread's work after each press on a unit: up to the end of the frame that shows it, and up to the next press. */
async function editTimes(page: Page): Promise<Record<"toFrame" | "toNext", number[]>> {
  const places = await page
    .locator(".chip .unit")
    .evaluateAll((units) => units.map((unit) => unit.getBoundingClientRect().toJSON() as DOMRect));
  const { tasks, paints, inputsUs } = await traced(page, "pointerdown", async () => {
    for (let edit = 0; edit <= EDITS; edit++) {
      const { x, y } = places[(edit * 37) % places.length] as DOMRect;
      await page.mouse.click(x + 8, y + 8);
      await twoFrames(page);
    }
  });
  const firstAfter = (spans: typeof tasks, fromUs: number): number =>
    Number(spans.find(({ endUs }) => endUs >= fromUs)?.endUs);
  const workBetween = (fromUs: number, untilUs: number): number =>
    tasks.filter(({ endUs }) => endUs > fromUs && endUs <= untilUs).reduce((sum, { ms }) => sum + ms, 0);
  const presses = inputsUs.slice(0, -1);
  return {
    toFrame: presses.map((pressUs) => workBetween(pressUs, firstAfter(tasks, firstAfter(paints, pressUs)))),
    toNext: presses.map((pressUs, edit) => workBetween(pressUs, Number(inputsUs[edit + 1]))),
  };
}

/** The longest task of each step of a drag, with all but a sliver of the run in view. */
async function panTimes(page: Page): Promise<number[]> {
  await page.evaluate(
    (hash) => {
      location.hash = hash;
    },
    `view=simulate&scenario=${encodeURIComponent(MILLION_BLOCKS)}&simulate.window=20000,380000&v=1`,
  );
  const canvas = page.getByRole("application").first();
  await canvas.hover({ position: { x: 250, y: 200 }, timeout: 120_000 });
  const { x = 0, y = 0 } = (await canvas.boundingBox()) ?? {};
  const { tasks, inputsUs } = await traced(page, "pointermove", async () => {
    await page.mouse.down();
    for (let step = 1; step <= PANS; step++) {
      await page.mouse.move(x + 250 + (step % 2 === 0 ? 0 : 2 + (step % 16)), y + 200);
      await twoFrames(page);
    }
    await page.mouse.up();
    await page.waitForTimeout(500);
  });
  return inputsUs.map((fromUs, step) =>
    Math.max(
      ...tasks
        .filter(({ endUs }) => endUs > fromUs && endUs <= (inputsUs[step + 1] ?? Number.POSITIVE_INFINITY))
        .map(({ ms }) => ms),
    ),
  );
}

export async function studio(): Promise<void> {
  const rows: string[][] = [];
  for (const deviceScaleFactor of [1, 2]) {
    await withStudio({ viewport: { width: 1440, height: 900 }, deviceScaleFactor }, async (page) => {
      await page.waitForSelector(".chip");
      const { toFrame, toNext } = await editTimes(page);
      for (const [title, times] of [
        ["An edit of the MI300X's mask, until it is painted", toFrame],
        ["The same, until the next press", toNext],
        ["A task while two timelines of a million blocks pan", await panTimes(page)],
      ] as const) {
        times.sort((a, b) => a - b);
        const figures = [median(times), times[Math.floor(0.95 * times.length)] ?? 0, times.at(-1) ?? 0];
        rows.push([title, String(deviceScaleFactor), ...figures.map((ms) => ms.toFixed(1))]);
      }
    });
  }
  printTable(["Main thread", "Pixel ratio", "Median, ms", "p95, ms", "Longest, ms"], rows);
}
