import { copyFileSync, lstatSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { type Command, Option } from "commander";
import { inputError } from "../../base/errors.ts";
import { packageFolder } from "../../base/package.node.ts";
import { fileLabel } from "../../base/read-file.node.ts";
import { listed } from "../../base/text.ts";
import type { Terminal } from "../io.ts";
import { wholeNumber } from "../options.ts";
import { writing } from "../output-file.ts";

/** Links name their port, so the same one is tried first each time. */
const USUAL_PORT = 7304;

interface StudioOptions {
  readonly port?: number;
  readonly export?: string;
  readonly json?: true;
}

/** Those of the names that are taken, unless by an export. Every release's page has this title and this script. */
function othersFiles(target: string, names: readonly string[]): string[] {
  const taken = names.filter((name) => lstatSync(join(target, name), { throwIfNoEntry: false }));
  const isExport =
    ["index.html", "studio.js"].every((name) => taken.includes(name)) &&
    readFileSync(join(target, "index.html"), "utf8").includes("<title>coremask studio</title>");
  return isExport ? [] : taken;
}

async function runStudio(terminal: Terminal, { port, export: target, json }: StudioOptions): Promise<void> {
  const folder = join(packageFolder(), "dist/studio");
  if (target !== undefined) {
    const files = readdirSync(folder);
    const others = writing(target, () => othersFiles(target, files));
    if (others.length > 0) {
      const message = `Nothing was written: ${fileLabel(target)} is no earlier export, and has its own ${listed(others)}. Choose another folder, such as ${fileLabel(join(target, "studio"))}.`;
      throw inputError("unwritable-file", message);
    }
    writing(target, () => {
      mkdirSync(target, { recursive: true });
      for (const name of files) copyFileSync(join(folder, name), join(target, name));
    });
    return json
      ? terminal.printJson({ files })
      : terminal.print([`The studio is in ${fileLabel(target)}. Any static host can serve it.`]);
  }
  const { serveFiles } = await import("../studio-server.ts");
  const server = await serveFiles(folder, port === undefined ? [USUAL_PORT, 0] : [port]);
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
  if (json) terminal.printJson({ url });
  else terminal.print([`The studio is at ${url}`, "Press Ctrl-C to stop it."]);
  await new Promise<void>((resolve) => terminal.io.onInterrupt?.(resolve));
  server.close();
  server.closeAllConnections();
}

export function addStudio(program: Command, terminal: Terminal): void {
  program
    .command("studio")
    .description("serve a page that shows the chip, the partition and the timeline")
    .option(
      "-p, --port <number>",
      `on loopback; 0 is any free one (default: ${USUAL_PORT} if it is free)`,
      wholeNumber(0, 65535),
    )
    .addOption(
      new Option("--export <folder>", "copy the page's files there, for a static host").conflicts("port"),
    )
    .option("--json", "print one JSON document")
    .action((options: StudioOptions) => runStudio(terminal, options));
}
