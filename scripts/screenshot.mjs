// Takes the pictures of the studio that the docs show.
import { withStudio } from "./open-studio.mjs";

await withStudio({ viewport: { width: 1440, height: 780 } }, async (page) => {
  await page.waitForSelector(".chip");
  await page.screenshot({ path: "docs/images/explain.png" });
  await page.getByRole("link", { name: "The noisy neighbour" }).click();
  await page.getByRole("region", { name: "Timeline" }).screenshot({ path: "docs/images/timeline.png" });
  await page.getByRole("link", { name: "Three real models" }).click();
  await page.getByRole("figure", { name: "The p99 of vision" }).waitFor();
  await page.waitForFunction(() => document.querySelector("[aria-busy=true], .empty") === null);
  await page.getByRole("region", { name: "Latency against" }).screenshot({ path: "docs/images/latency.png" });
});
