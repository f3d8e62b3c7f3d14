// The claims about real hardware, checked on an H100. It needs the built addon and nvcc, and throws if one fails.
import { strict as assert } from "node:assert";
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import type { Tenant } from "coremask";
import { getBackend, verify } from "coremask/node";
import { LoadedProbe, PROBE_BYTES } from "../../src/driver/backend/probe.ts";
import { cudaProbe } from "../../src/vendors/cuda/backend/probe.ts";
import { percentilesOf } from "../../src/verbs/verify/latency.node.ts";
import { victimBesideHog } from "../errors.ts";
import { interleave, median, printTable, runNode } from "../measure.ts";

const LAUNCH_ROUNDS = 20_000;
const MOST_VICTIM_P99_US = 100;
/** A replay's times include a launch call and an event, which the simulator leaves out. */
const MOST_REPLAY_ERROR_US = 150;
const MOST_LAUNCH_RATIO = 1.25;

type Row = readonly [check: string, result: string, passed: boolean];

function conformance(): Row {
  const results: { name: string; failure?: string | null }[] = JSON.parse(
    runNode(fileURLToPath(new URL("conformance.js", import.meta.url))),
  );
  const failed = results.filter(({ failure }) => failure);
  for (const { name, failure } of failed) console.error(`${name}: ${failure}`);
  return [
    "Conformance and worker checks",
    `${results.length - failed.length} of ${results.length} pass`,
    results.length > 0 && failed.length === 0,
  ];
}

async function plans(): Promise<Row[]> {
  const three = await verify({
    device: "h100",
    tenants: [
      { name: "chat", units: 16 },
      { name: "embed", units: 32 },
      { name: "batch", share: "rest" },
    ],
  });
  const counts = three.tenants.map(({ reached }) => reached?.length).join(", ");
  const distinct = new Set(three.tenants.flatMap(({ reached }) => reached ?? [])).size;
  const overlapping = await verify({
    device: "h100",
    tenants: [
      { name: "a", mask: "0-31" },
      { name: "b", mask: "16-47" },
    ],
  });
  const caught = overlapping.diagnostics.find(({ code }) => code === "units-shared");
  return [
    [
      "A plan of 16, 32 and the rest",
      `reaches ${counts} SMs, ${distinct} in all`,
      three.verdict === "held" && counts === "16, 32, 84" && distinct === 132,
    ],
    [
      "Masks 0-31 and 16-47",
      caught?.message.replace(/:.*/, "") ?? "not caught",
      overlapping.verdict === "failed" && caught !== undefined,
    ],
  ];
}

async function victims(): Promise<Row[]> {
  const ways: [string, Partial<Tenant>, Partial<Tenant>][] = [
    ["shared", {}, {}],
    ["at high priority", { priority: "high" }, {}],
    ["on 16 SMs, beside 104", { mask: "0-15" }, { mask: "16-119" }],
  ];
  const rows: Row[] = [];
  for (const [way, ofVictim, ofHog] of ways) {
    const { tenants, diagnostics } = await verify(victimBesideHog(ofVictim, ofHog), { latency: true });
    const latency = tenants[0]?.latency;
    assert(latency, `The victim was not measured. ${diagnostics.map(({ message }) => message).join(" ")}`);
    const [measured, predicted] = [latency.measured, latency.predicted].map(
      ({ p50Us, p99Us }) => `${p50Us.toFixed(0)} and ${p99Us.toFixed(0)} us`,
    );
    rows.push([
      `The victim's p50 and p99 in a replay, ${way}`,
      `${measured}; predicted ${predicted}`,
      Math.abs(latency.measured.p99Us - latency.predicted.p99Us) <= MOST_REPLAY_ERROR_US,
    ]);
  }
  return rows;
}

/** As the C figures were taken: on the host, from before the launch until its synchronous wait returns. */
function victimFromHost(): Row {
  const device = getBackend("cuda").open();
  const [victim, hog] = ["0-15", "16-119"].map((mask) => {
    const queue = device.createQueue({ mask });
    return { queue, probe: new LoadedProbe(queue, cudaProbe) };
  });
  assert(victim && hog);
  const times = Array.from({ length: 250 }, (_, round) => {
    hog.probe.launch({ blocks: 1056, threads: 1024, blockUs: 1000 });
    const dueMs = performance.now() + 0.1 + (2.5 * (round % 200)) / 199;
    while (performance.now() < dueMs);
    const startMs = performance.now();
    victim.probe.launch({ blocks: 16, threads: 256, blockUs: 50 });
    victim.queue.synchronizeSync();
    const timeUs = (performance.now() - startMs) * 1000;
    hog.queue.synchronizeSync();
    return timeUs;
  });
  device.dispose();
  // The first 50 rounds warm up.
  const { p50Us, p99Us } = percentilesOf(times.slice(50));
  return [
    "The same, from a launch until its wait returns",
    `${p50Us.toFixed(0)} and ${p99Us.toFixed(0)} us`,
    p99Us <= MOST_VICTIM_P99_US,
  ];
}

function launchCost(): Row {
  const folder = mkdtempSync(join(tmpdir(), "coremask-"));
  const [program, ptx] = [join(folder, "launch-cost"), join(folder, "probe.ptx")];
  writeFileSync(ptx, cudaProbe.source);
  execFileSync("nvcc", ["-O2", "-o", program, "bench/h100/launch-cost.c", "-lcuda"]);
  const device = getBackend("cuda").open();
  const queue = device.createQueue();
  const kernel = queue.loadModule(cudaProbe.source).kernel("spin");
  const reached = queue.createBuffer(PROBE_BYTES);
  const fromNode = (): number =>
    median(
      Array.from({ length: LAUNCH_ROUNDS }, () => {
        const startMs = performance.now();
        queue.launch(kernel, { blocks: 1, threads: 32, args: [reached, { u64: 0 }] });
        queue.synchronizeSync();
        return (performance.now() - startMs) * 1000;
      }),
    );
  const fromC = (): number =>
    Number(execFileSync(program, [ptx, String(LAUNCH_ROUNDS)], { encoding: "utf8" }));
  const [node = Number.NaN, c = Number.NaN] = interleave(5, [fromNode, fromC]);
  device.dispose();
  rmSync(folder, { recursive: true });
  return [
    "A launch and a synchronous wait",
    `${node.toFixed(2)} us, ${(node / c).toFixed(2)} times C's ${c.toFixed(2)} us`,
    node / c <= MOST_LAUNCH_RATIO,
  ];
}

export async function proveOnH100(): Promise<void> {
  const { reason } = getBackend("cuda").availability();
  assert(reason === null, `This benchmark needs an H100. ${reason}`);
  const rows = [conformance(), ...(await plans()), ...(await victims()), victimFromHost(), launchCost()];
  printTable(
    [`On ${getBackend("cuda").devices()[0]?.name}`, "Result", "As required"],
    rows.map(([check, result, passed]) => [check, result, passed ? "yes" : "NO"]),
  );
  assert(
    rows.every(([, , passed]) => passed),
    "Some checks failed.",
  );
}
