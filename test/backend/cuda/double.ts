import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, type TestContext } from "vitest";
import type { OpenDevice } from "../../../src/driver/backend/types.ts";
import { loadAddon } from "../../../src/driver/native/addon.node.ts";
import { cudaBackend } from "../../../src/vendors/cuda/backend/backend.node.ts";
import { compileC } from "../../support/c.ts";
import { scratchFolder } from "../../support/files.ts";

function hasAddon(): boolean {
  try {
    return Boolean(loadAddon());
  } catch {
    return false;
  }
}

/** Builds the double with these definitions. The test fails if it breaks one of the double's rules. */
export function cudaDouble(context: TestContext, definitions: Readonly<Record<string, number>> = {}) {
  context.skip(!hasAddon(), "needs the native addon");
  const log = join(scratchFolder(), "calls.log");
  const defined = Object.entries({ ...definitions, LOG_PATH: `"${log}"` }).map(
    ([name, value]) => `-D${name}=${value}`,
  );
  const library: string = compileC(context, "test/fixtures/cuda/driver.c", [
    "-shared",
    "-fPIC",
    "-pthread",
    ...defined,
  ]);
  const backend = cudaBackend({ library });
  const lines = () => readFileSync(log, { encoding: "utf8", flag: "a+" }).split("\n");
  const opened: OpenDevice[] = [];
  context.onTestFinished(() => {
    for (const device of opened) device.dispose();
    expect(lines().filter((line) => line.startsWith("VIOLATION"))).toEqual([]);
  });
  return {
    library,
    backend,
    open(): OpenDevice {
      opened.push(backend.open());
      return opened.at(-1) as OpenDevice;
    },
    calls: (pattern: RegExp) =>
      lines()
        .filter((line) => pattern.test(line))
        .map((line) => line.replace(/^[+-]/, "")),
    liveHandles: () =>
      lines().reduce((count, [sign]) => count + Number(sign === "+") - Number(sign === "-"), 0),
  };
}
