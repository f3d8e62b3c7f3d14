// A claim's CDI spec, from which the container runtime sets its variables, mounts and device nodes.
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { sum } from "../base/numbers.ts";
import { groupAlike } from "../base/values.ts";
import type { ContainerAccess } from "../driver/container.ts";
import type { PlacedSlice } from "../driver/launcher.ts";
import { ACCOUNT } from "../driver/preload.ts";
import { accessOf, slicesFor } from "../host/leases/settings.node.ts";
import { accountOf, makeAccount } from "../host/ledger/account.node.ts";
import { LEASE_VARIABLE } from "../host/programs/mark.node.ts";
import { Mask } from "../model/mask.ts";
import { serviceOf } from "../vendors/registry.node.ts";
import { CDI_VERSION, editsFor } from "../verbs/deploy/cdi.ts";
import type { Identity } from "../verbs/lease/gpu-identity.ts";
import type { PreparedDevice } from "./kubelet.node.ts";
import { type ClaimLease, type ClusterNode, daemonFor } from "./node.node.ts";

const KIND = "coremask/claim";
const SPEC = /^coremask-claim-(.+)\.json(?:\.part)?$/;
/** No request can have this name, so the kubelet gives its device only to a container that names the whole claim. */
const ALL_REQUESTS = "*";

const specOf = (folder: string, uid: string): string => join(folder, `coremask-claim-${uid}.json`);

function joined([first, ...others]: readonly [PlacedSlice, ...PlacedSlice[]]): PlacedSlice {
  if (others.length === 0) return first;
  const mask = others.reduce(
    (all, slice) => all.or(Mask.parse(String(slice.mask))),
    Mask.parse(String(first.mask)),
  );
  const total = (member: "effectiveUnits" | "memoryBytes") =>
    sum([first, ...others].map((slice) => slice[member] ?? 0));
  const memoryBytes = total("memoryBytes") || undefined;
  return {
    ...first,
    mask: mask.toHex(),
    units: mask.count(),
    effectiveUnits: total("effectiveUnits"),
    memoryBytes,
  };
}

/** For a container in all these leases. Its memory counts in the first one's account. */
function accessTo(node: ClusterNode, leases: readonly [ClaimLease, ...ClaimLease[]]): ContainerAccess {
  const { site, place } = node;
  const [{ id }] = leases;
  const parts = leases.flatMap((lease) => slicesFor(lease, site)).sort((a, b) => a.gpu - b.gpu);
  const slices = groupAlike(parts, ({ gpu }) => gpu).map(joined);
  const account = accountOf(place, id);
  const daemon = daemonFor(node, slices);
  const access = accessOf(site, slices, daemon, account);
  if (ACCOUNT in access.env) makeAccount(account);
  // NVIDIA's own CDI device may bring the node's daemon into reach.
  const apart = daemon !== node.daemon && serviceOf(site.vendor.id)?.settings("/nonexistent");
  const env = { ...access.env, ...apart, [LEASE_VARIABLE]: id };
  // A catalogue's card on a host without one has nothing to open.
  if (
    site.isModelled &&
    slices.every(({ device }: { device: Identity }) => !(device.uuid ?? device.renderMinor))
  )
    return { ...access, env, deviceNodes: [], cdiDevices: [] };
  // A spec can name neither a folder of nodes nor a namespace. MPS needs only the host's shared memory.
  const inFolders = access.deviceFolders.filter(existsSync).flatMap((folder) =>
    readdirSync(folder, { withFileTypes: true })
      .filter((entry) => entry.isCharacterDevice())
      .map(({ name }) => join(folder, name)),
  );
  const shared = access.hostIpc ? [{ path: "/dev/shm", readOnly: false }] : [];
  return {
    ...access,
    env,
    deviceNodes: [...access.deviceNodes, ...inFolders],
    mounts: [...access.mounts, ...shared],
  };
}

/** Runtimes cache specs, so a device is named after its lease, whose id is never used again. */
export function writeSpec(
  node: ClusterNode,
  folder: string,
  leases: readonly [ClaimLease, ...ClaimLease[]],
): PreparedDevice[] {
  const [first] = leases;
  const devices = [
    ...leases.map((lease) => ({ ...lease.claim, name: lease.id, access: accessTo(node, [lease]) })),
    // The last device's variables replace the others', so this one has them for all requests together.
    ...(leases.length > 1
      ? [
          {
            shares: first.claim.shares.slice(0, 1),
            request: ALL_REQUESTS,
            name: `${first.id}-all`,
            access: accessTo(node, leases),
          },
        ]
      : []),
  ];
  const path = specOf(folder, first.claim.uid);
  const spec = {
    cdiVersion: CDI_VERSION,
    kind: KIND,
    devices: devices.map(({ name, access }) => ({ name, containerEdits: editsFor(access) })),
  };
  mkdirSync(folder, { recursive: true });
  writeFileSync(`${path}.part`, `${JSON.stringify(spec, null, 2)}\n`);
  renameSync(`${path}.part`, path);
  return devices.flatMap(({ name, request, shares, access }) =>
    shares.map(({ id, device }, at) => ({
      requestNames: [request],
      poolName: node.name,
      deviceName: device,
      cdiDeviceIds: at === 0 ? [...access.cdiDevices, `${KIND}=${name}`] : [],
      shareId: id,
    })),
  );
}

export function keepOnlySpecsOf(folder: string, uids: readonly (string | undefined)[]): void {
  for (const name of existsSync(folder) ? readdirSync(folder) : []) {
    const uid = SPEC.exec(name)?.[1];
    if (uid !== undefined && !uids.includes(uid)) rmSync(join(folder, name), { force: true });
  }
}
