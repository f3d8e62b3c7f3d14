// Copy this folder into a project that has coremask installed, and run `npx vite` in it.
// Before Vite 8, set `optimizeDeps: { exclude: ["coremask"] }`.
import { Mask } from "coremask";
import { createWorker } from "coremask/worker";

const worker = createWorker();
worker.plan({ device: "mi300x", tenants: [{ name: "chat", units: 64 }] }).then(({ tenants }) => {
  document.querySelector("output").textContent = `chat gets CUs ${Mask.parse(tenants[0].mask).toRanges()}`;
});
