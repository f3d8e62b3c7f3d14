export default {
  input: "test/fuzz/long-run.ts",
  platform: "node",
  // jsonc-parser's CommonJS build cannot be bundled.
  resolve: { mainFields: ["module", "main"] },
  logLevel: "warn",
  output: { dir: "build/fuzz" },
};
