// The DRA driver under a real control plane, which .ci/install-kubernetes.sh installs.
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { findDevice } from "coremask";
import type { ClaimName } from "../src/kubernetes/kubelet.node.ts";
import { ControlPlane, isInstalled, NOT_INSTALLED } from "../test/cluster/control-plane.ts";
import { ModelledNode, requestFor, scheduled } from "../test/cluster/modelled-node.ts";
import { median, printTable } from "./measure.ts";

const ROUNDS = 41;
const IDLE_S = 60;
const TICKS_PER_S = 100;

async function timed(call: () => Promise<{ readonly error: string }>): Promise<number> {
  const start = performance.now();
  const { error } = await call();
  if (error) throw new Error(error);
  return performance.now() - start;
}

async function idleCost(node: ModelledNode): Promise<string[]> {
  const read = async (): Promise<[calls: number, ticks: number]> => {
    const calls = /^coremask_api_calls_total (\d+)/m.exec((await node.page("/metrics")).text)?.[1];
    const [user, system] = readFileSync(`/proc/${node.driver?.pid}/stat`, "utf8").split(" ").slice(13, 15);
    return [Number(calls), Number(user) + Number(system)];
  };
  const [calls, ticks] = await read();
  await sleep(IDLE_S * 1000);
  const [callsAfter, ticksAfter] = await read();
  return [String(callsAfter - calls), ((100 * (ticksAfter - ticks)) / TICKS_PER_S / IDLE_S).toFixed(1)];
}

/** Each round takes one claim away and prepares it again, from the kubelet's call to its answer. */
async function row(plane: ControlPlane, model: string, gpus: number, count: number): Promise<string[]> {
  const node = await ModelledNode.add(plane, `${model}-${count}`, Array(gpus).fill(findDevice(model)));
  try {
    const claims: ClaimName[] = [];
    // In a burst, the scheduler of 1.34 can overbook a card.
    for (let at = 0; at < count; at++)
      claims.push(await scheduled(node, `${node.name}-${at}`, { requests: [requestFor(8, "4Gi")] }));
    const start = performance.now();
    for (const claim of claims) await timed(() => node.prepare(claim));
    const allS = (performance.now() - start) / 1000;
    const [prepares, unprepares]: [number[], number[]] = [[], []];
    for (const claim of Array.from({ length: ROUNDS }, (_, round) => claims[round % count] ?? []).flat()) {
      unprepares.push(await timed(() => node.unprepare(claim)));
      prepares.push(await timed(() => node.prepare(claim)));
    }
    const times = [median(prepares), Math.max(...prepares), median(unprepares)].map((ms) => ms.toFixed(1));
    const idle = count === 64 && model === "mi300x" ? await idleCost(node) : ["", ""];
    return [`${count} on ${gpus} ${model}`, ...times, allS.toFixed(2), ...idle];
  } finally {
    await node.driver?.stop();
  }
}

export async function kubernetes(): Promise<void> {
  if (!isInstalled) throw new Error(`This benchmark ${NOT_INSTALLED}.`);
  const plane = await ControlPlane.start();
  try {
    await plane.startScheduling("--set=image=none");
    const rows = [
      await row(plane, "mi300x", 8, 64),
      await row(plane, "h100", 8, 12),
      await row(plane, "h100", 8, 64),
      await row(plane, "h100", 8, 120),
    ];
    const idle = [`API calls in ${IDLE_S} idle s`, "Idle CPU, %"];
    printTable(["Claims", "Prepare, ms", "Longest, ms", "Unprepare, ms", "Preparing all, s", ...idle], rows);
  } finally {
    await plane.stop();
  }
}
