// A node that is only an object in the API and a running driver. Its methods make the kubelet's calls.
import { mkdirSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { credentials, makeGenericClientConstructor } from "@grpc/grpc-js";
import {
  type ClaimName,
  type PreparedDevice,
  pathsUnder,
  services,
} from "../../src/kubernetes/kubelet.node.ts";
import { fromRoot } from "../support/root.ts";
import { type ControlPlane, Daemon, eventually, flagsOf, RESOURCES } from "./control-plane.ts";

export const CLI = fromRoot("dist/cli.cjs");
export const CLAIMS = `${RESOURCES}/namespaces/default/resourceclaims`;
export const PODS = "/api/v1/namespaces/default/pods";

interface Answer {
  readonly devices: PreparedDevice[];
  readonly error: string;
}

interface Edits {
  readonly env: string[];
  readonly deviceNodes?: { path: string }[];
  readonly mounts?: { hostPath: string }[];
}

export class ModelledNode {
  readonly folder: string;
  readonly stateDir: string;
  readonly cdiDir: string;
  readonly devicesFile: string;
  driver: Daemon | undefined;
  env: NodeJS.ProcessEnv = {};
  #kubeconfig = "";

  private constructor(
    readonly plane: ControlPlane,
    readonly name: string,
    readonly devices: readonly object[],
  ) {
    this.folder = join(plane.folder, name);
    this.stateDir = join(this.folder, "state");
    this.cdiDir = join(this.folder, "cdi");
    this.devicesFile = join(this.folder, "devices.json");
  }

  /** @param devices With none, the driver finds its own. */
  static async add(
    plane: ControlPlane,
    name: string,
    devices: readonly object[],
    env = {},
  ): Promise<ModelledNode> {
    const node = new ModelledNode(plane, name, devices);
    node.env = env;
    mkdirSync(node.folder);
    writeFileSync(node.devicesFile, JSON.stringify({ format: "coremask-devices", version: 1, devices }));
    const status = { capacity: { pods: "1000", cpu: "64", memory: "1Ti" } };
    await plane.call("POST", "/api/v1/nodes", { metadata: { name, labels: { name } }, status });
    node.#kubeconfig = plane.kubeconfig(await plane.driverToken(name));
    await node.start();
    return node;
  }

  async start(): Promise<void> {
    const flags = {
      node: this.name,
      kubeconfig: this.#kubeconfig,
      "kubelet-dir": this.folder,
      "cdi-dir": this.cdiDir,
      "state-dir": this.stateDir,
      listen: "127.0.0.1:0",
      ...(this.devices.length > 0 && { device: this.devicesFile }),
    };
    const driver = new Daemon([process.execPath, CLI, "kubernetes", ...flagsOf(flags)], this.env);
    this.driver = driver;
    await eventually(() => {
      if (!driver.log.includes("on port")) throw new Error(`The driver did not start: ${driver.log}`);
    });
  }

  async page(path: string): Promise<{ status: number; text: string }> {
    const response = await fetch(
      `http://127.0.0.1:${/on port (\d+)/.exec(String(this.driver?.log))?.[1]}${path}`,
    );
    return { status: response.status, text: await response.text() };
  }

  /** @throws If the driver is not there, or is killed meanwhile. */
  async ask<Result>(service: keyof typeof services, method: string, message: object): Promise<Result> {
    const Client = makeGenericClientConstructor(services[service], service);
    const options = { "grpc.default_authority": "localhost", "grpc.use_local_subchannel_pool": 1 };
    const client = new Client(
      `unix:${pathsUnder(this.folder)[service]}`,
      credentials.createInsecure(),
      options,
    );
    try {
      return await promisify(client[method]?.bind(client))(message);
    } finally {
      client.close();
    }
  }

  prepare(claim: ClaimName): Promise<Answer> {
    return this.#forClaim("NodePrepareResources", claim);
  }

  unprepare(claim: ClaimName): Promise<Answer> {
    return this.#forClaim("NodeUnprepareResources", claim);
  }

  /** What a container gets that names the claim, or one request of it. */
  containerOf({ uid }: ClaimName, { devices }: Answer, request?: string) {
    const ids = devices
      .filter(({ requestNames }) => request === undefined || requestNames.includes(request))
      .flatMap(({ cdiDeviceIds }) => cdiDeviceIds);
    const spec: { kind: string; devices: { name: string; containerEdits: Edits }[] } = JSON.parse(
      readFileSync(join(this.cdiDir, `coremask-claim-${uid}.json`), "utf8"),
    );
    const own = new Map(
      spec.devices.map(({ name, containerEdits }) => [`${spec.kind}=${name}`, containerEdits]),
    );
    const edits = ids.flatMap((id) => own.get(id) ?? []);
    return {
      env: Object.fromEntries(edits.flatMap(({ env }) => env.map((setting) => setting.split(/=(.*)/, 2)))),
      nodes: [...new Set(edits.flatMap(({ deviceNodes = [] }) => deviceNodes.map(({ path }) => path)))],
      mounts: edits.flatMap(({ mounts = [] }) => mounts.map(({ hostPath }) => hostPath)),
      otherDevices: ids.filter((id) => !own.has(id)),
    };
  }

  /** The kind of timer that runs on each of the driver's connections to the API server. */
  serverTimers(): string[] {
    const folder = `/proc/${this.driver?.pid}/fd`;
    const open = readdirSync(folder).map((descriptor) => readlinkSync(join(folder, descriptor)));
    return readFileSync("/proc/net/tcp", "utf8")
      .split("\n")
      .map((line) => line.trim().split(/[ :]+/))
      .filter(
        (fields) => Number(`0x${fields[4]}`) === this.plane.port && open.includes(`socket:[${fields[13]}]`),
      )
      .map((fields) => String(fields[8]));
  }

  /** The specs and memory accounts that are left. */
  files(): string[] {
    const all = readdirSync(this.folder, { recursive: true, encoding: "utf8" });
    return all.filter((path) => /^cdi\/|\.account$/.test(path));
  }

  async #forClaim(method: string, { namespace, name, uid }: ClaimName): Promise<Answer> {
    const message = { claims: [{ namespace, name, uid }] };
    return (await this.ask<{ claims: Record<string, Answer> }>("dra", method, message)).claims[uid] as Answer;
  }
}

export const requestFor = (units: number, memory?: string, more: object = {}, name = "slice") => ({
  name,
  exactly: { deviceClassName: "gpu.coremask", capacity: { requests: { units, memory } }, ...more },
});

/** A pod with one container, which names each of the claims or templates. */
export const podWith = (name: string, claims: readonly object[], spec: object = {}) => ({
  metadata: { name },
  spec: {
    resourceClaims: claims.map((claim, at) => ({ name: `gpu-${at}`, ...claim })),
    containers: [
      { name: "main", image: "none", resources: { claims: claims.map((_, at) => ({ name: `gpu-${at}` })) } },
    ],
    ...spec,
  },
});

/** Makes a claim and its pod, and waits until the scheduler has put them on the node. */
export async function scheduled(
  { plane, name: node }: ModelledNode,
  name: string,
  devices: object,
): Promise<ClaimName> {
  const { metadata } = await plane.call<{ metadata: ClaimName }>("POST", CLAIMS, {
    metadata: { name },
    spec: { devices },
  });
  await plane.call(
    "POST",
    PODS,
    podWith(name, [{ resourceClaimName: name }], { nodeSelector: { name: node } }),
  );
  await eventually(async () => {
    const pod = await plane.call<{ spec: { nodeName?: string }; status: object }>("GET", `${PODS}/${name}`);
    if (pod.spec.nodeName !== node)
      throw new Error(`${name} is not scheduled: ${JSON.stringify(pod.status)}`);
  }, 60);
  return metadata;
}
