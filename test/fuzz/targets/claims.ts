// What the scheduler allocated to a claim. The API server checks the types of its members, so only their text is damaged.
import { ok } from "node:assert";
import { emptyLedger, formatLedger, parseLedger } from "../../../src/host/ledger/ledger-format.ts";
import { findDevice, Mask } from "../../../src/index.ts";
import { sharesOf } from "../../../src/kubernetes/allocation.node.ts";
import { withClaim } from "../../../src/kubernetes/booking.node.ts";
import { siteOf } from "../../../src/verbs/lease/demand.ts";
import { mustWork } from "./support.ts";

/** A line is one result. */
const SAMPLES = [
  "a slice gpu-0 node 32 1Gi",
  "a first/small gpu-0 node 8 1536Mi\nb first/small gpu-1 node 64 20G\nc second gpu-0 node 16 1e9",
  "a all gpu-1 node 96 0",
];

function claimOf(text) {
  const results = text.split("\n").map((line) => {
    const [shareID, request = "", device = "", pool = "", units, memory] = line.split(" ");
    return { driver: "gpu.coremask", shareID, request, device, pool, consumedCapacity: { units, memory } };
  });
  return { status: { allocation: { devices: { results } } } };
}

/** A claim that is served gets all that it was promised, and no unit twice. */
function readerOn(model) {
  const devices = [findDevice(model), findDevice(model)];
  const site = siteOf(
    { env: {} },
    { devices, real: [], library: "/libcoremask-preload.so", isModelled: true },
  );
  const node = { name: "node", site, tiling: site.launcher.tiling, daemon: null };
  return {
    samples: SAMPLES,
    read(text) {
      const shares = sharesOf(claimOf(text), node.name);
      const ledger = withClaim(node, emptyLedger(), { namespace: "default", name: "job", uid: "1" }, shares);
      const slices = mustWork(() => parseLedger(formatLedger(ledger))).leases.flatMap(
        (lease) => lease.slices,
      );
      return devices.map((device, gpu) => {
        const total = (parts, member) => parts.reduce((sum, part) => sum + (part[member] ?? 0), 0);
        const asked = shares.filter((share) => share.device === `gpu-${gpu}`);
        const given = slices.filter((slice) => slice.gpu === gpu);
        const reached = given.reduce(
          (all, { mask }) => all.or(mask === null ? Mask.full(device.units) : Mask.parse(mask)),
          Mask.empty,
        );
        ok(reached.count() === total(given, "units"), "Its slices overlap");
        ok(total(given, "effectiveUnits") >= total(asked, "units"), "It gets too few units");
        ok(total(given, "memoryBytes") === total(asked, "memoryBytes"), "It gets other memory");
        return reached.toHex();
      });
    },
  };
}

export const claimReaders = () => ({ amd: readerOn("mi300x"), nvidia: readerOn("h100") });
