import type { Command } from "commander";
import type { Terminal } from "../io.ts";

export function addBuildNative(program: Command, terminal: Terminal): void {
  program
    .command("build-native")
    .description("build the addon and the preloaded library; needs Rust, and no vendor SDK")
    .option("--output <file>", "where to put it, for COREMASK_ADDON (default: inside this package)")
    .action(async ({ output }: { readonly output?: string }) => {
      const { buildAddon } = await import("../../driver/native/build.node.ts");
      terminal.print(buildAddon(output).map((path) => `Built ${path}`));
    });
}
