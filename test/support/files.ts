import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";

export { filesIn, fromRoot } from "./root.ts";

/** A folder that lasts as long as the running test. */
export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), "coremask-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function scratchFile(name, content) {
  const path = join(scratchFolder(), name);
  writeFileSync(path, content);
  return path;
}
