// Takes the pictures of the studio that the docs show.
import { withStudio } from "./open-studio.mjs";

await withStudio({ viewport: { width: 1440, height: 720 } }, async (page) => {
  await page.waitForSelector(".chip");
  await page.screenshot({ path: "docs/images/explain.png" });
  await page.getByRole("link", { name: "The noisy neighbour" }).click();
  await page.getByRole("region", { name: "Timeline" }).screenshot({ path: "docs/images/timeline.png" });
});
