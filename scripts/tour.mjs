// What `npm start` shows: the main job, on catalogue devices.
import { spawnSync } from "node:child_process";
import { fromRoot } from "./process.mjs";

const steps = [
  {
    title:
      "From traces and request rates, give real models the smallest slices of an H200 that keep their p99.",
    args: ["plan", "examples/models/three.yaml"],
    status: 0,
  },
  {
    title: "What do those slices buy, and what do they cost?",
    args: ["simulate", "examples/models/three.yaml", "--compare"],
    status: 0,
  },
  {
    title: "What does this mask really do?",
    args: ["explain", "--device", "mi300x", "HSA_CU_MASK=0:0-3"],
    status: 1,
  },
];

for (const { title, args, status } of steps) {
  console.log(`\n# ${title}\n$ coremask ${args.join(" ")}\n`);
  const result = spawnSync(process.execPath, [fromRoot("dist/cli.cjs"), ...args], {
    cwd: fromRoot(""),
    stdio: "inherit",
  });
  if (result.status !== status) process.exit(result.status || 1);
}
console.log("\nTry your own: npm start -- plan --device mi300x chat=25% embed=32 batch=rest");
