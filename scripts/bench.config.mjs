// Benchmarks import the built package by its name, as users do.
export default {
  input: {
    index: "bench/index.ts",
    "peak-memory": "bench/scaling/peak-memory.ts",
    conformance: "test/backend/cuda/on-gpu.ts",
  },
  platform: "node",
  external: [/^coremask/, "vite", "playwright-core", "koffi", /^@grpc/, /fastbitset$/],
  // jsonc-parser's CommonJS build cannot be bundled.
  resolve: { mainFields: ["module", "main"] },
  logLevel: "warn",
  output: { dir: "build/bench" },
};
