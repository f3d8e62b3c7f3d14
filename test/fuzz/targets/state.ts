// What coremask stores or is handed by a scheduler.
import { deepStrictEqual } from "node:assert";
import { shardsPerGpu } from "../../../src/host/leases/shards.node.ts";
import { formatLedger, parseLedger } from "../../../src/host/ledger/ledger-format.ts";
import { allocateSlices, readRank } from "../../../src/index.ts";
import { readLink, writeLink } from "../../../src/studio/link.ts";
import { mustWork, textsIn } from "./support.ts";

const HELD = [{ gpu: 0, mask: "0xffffffff", units: 32, effectiveUnits: 32 }];
const REQUESTS = [
  { device: "mi300x", gpus: 2, units: 32, held: HELD, gpu: [0, "1"], env: { ROCR_VISIBLE_DEVICES: "1,0" } },
  { device: "rx7900xtx", share: "rest", held: HELD, selectBy: "hip", env: { HIP_VISIBLE_DEVICES: "0" } },
  { device: "h100", gpus: 2, share: 0.25, span: 2, held: [{ ...HELD[0], mask: null, percentage: 25 }] },
  { device: "ascend-910b2", gpus: 4, rank: { index: 1, size: 4, job: "j" } },
  { device: "mi210", gpus: 2, rank: { index: 2, size: 5, job: "j" }, held: HELD },
];
const RANKS = [
  "LOCAL_RANK=1 LOCAL_WORLD_SIZE=4 MASTER_PORT=1",
  "SLURM_LOCALID=0 SLURM_NODEID=3 SLURM_STEP_TASKS_PER_NODE=2(x3),1",
  "SLURM_LOCALID=2 SLURM_STEP_TASKS_PER_NODE=5 SLURMD_TRES_BIND=gpu:map_gpu:0*2,1",
  "SLURM_LOCALID=0 SLURM_STEP_TASKS_PER_NODE=3 SLURMD_TRES_BIND=gres/gpu:mask:0x3,0xc+gres/nic:closest",
  "SLURM_LOCALID=1 SLURM_STEP_TASKS_PER_NODE=4 SLURMD_TRES_BIND=gpu:single:2 SLURM_STEP_GPUS=0 SLURM_GPUS_ON_NODE=2",
  "OMPI_COMM_WORLD_LOCAL_RANK=0 OMPI_COMM_WORLD_LOCAL_SIZE=2 MPI_LOCALRANKID=0",
];

/** A ledger that opens can be written back, and allocated beside. */
function useLedger(text) {
  const ledger = parseLedger(text);
  const written = formatLedger(ledger);
  deepStrictEqual(formatLedger(mustWork(() => parseLedger(written))), written);
  const slices = ledger.leases[0]?.slices ?? [];
  const held = slices.map(({ mask, units, effectiveUnits }) => ({ gpu: 0, mask, units, effectiveUnits }));
  return slices.length > 0 ? allocateSlices({ device: slices[0].device, share: "rest", held }) : ledger;
}

/** With the members that came after the first release. */
function withPlan({ leases: [first, ...others], ...ledger }) {
  const program = {
    pid: 7,
    startTicks: 1,
    namespace: "1-",
    bootId: "b",
    host: "h",
    mark: 9,
    command: "a",
    memoryBytes: 8,
  };
  const plan = { source: "a.yaml", masks: ["0xff"], controls: "{}", isSqueezed: false, mark: 9 };
  const slices = first.slices.map((slice) => ({ ...slice, memoryBytes: 8 }));
  const lease = { ...first, slices, programs: [program], formerName: "old", plan, hostGpus: 2 };
  return JSON.stringify({ ...ledger, leases: [lease, ...others], carried: [first.id] });
}

export function stateReaders() {
  const released = textsIn("test/fixtures/launch", ".json");
  const ledgers = [...released, withPlan(JSON.parse(released[0]))];
  return {
    "ledger text": { samples: ledgers, read: useLedger },
    "ledger members": {
      samples: ledgers.map((text) => JSON.parse(text)),
      read: (ledger) => useLedger(JSON.stringify(ledger)),
    },
    requests: { samples: REQUESTS, read: allocateSlices },
    ranks: {
      samples: RANKS,
      read(line) {
        const rank = readRank(Object.fromEntries(line.split(" ").map((pair) => pair.split("="))));
        return mustWork(() => allocateSlices({ device: "mi210", units: 8, rank }));
      },
    },
    shards: {
      samples: ["NodeName=a\n Gres=gpu:a100:4(S:0-1),shard:a100:1K(S:0-1)"],
      read: (node) => ({ shards: shardsPerGpu(node) }),
    },
    links: {
      samples: [writeLink({ view: "explain", settings: "HSA_CU_MASK=0:0-3;1:é\n", device: "mi300x" }), "v=1"],
      read(link) {
        const fields = readLink(link);
        const written = writeLink(fields);
        deepStrictEqual(writeLink(mustWork(() => readLink(written))), written);
        return fields;
      },
    },
  };
}
