import { availableParallelism } from "node:os";
import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";

export default defineConfig({
  // The benchmarks that tests share import the package by its name.
  resolve: {
    alias: [
      { find: /^coremask$/, replacement: fileURLToPath(new URL("src/index.ts", import.meta.url)) },
      { find: /^coremask\/node$/, replacement: fileURLToPath(new URL("src/node.ts", import.meta.url)) },
    ],
  },
  test: {
    include: ["test/**/*.test.ts"],
    exclude: ["test/cluster/**"],
    setupFiles: ["test/support/setup.ts"],
    reporters: ["dot", "./test/support/no-skips-in-ci.ts", "./test/studio/coverage.ts"],
    // The default leaves a core free, which doubles the time on two.
    maxWorkers: availableParallelism(),
    testTimeout: 60_000,
    coverage: {
      include: ["src/**/*.{ts,tsx}"],
      exclude: ["**/*.generated.ts"],
      reporter: ["text-summary", "json-summary", "html"],
      thresholds: { lines: 90 },
    },
  },
});
