// A real control plane on the loopback interface, as .ci/install-kubernetes.sh installs it.
import { type ChildProcess, execFile, spawn } from "node:child_process";
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { Agent, request } from "node:https";
import { type AddressInfo, createServer } from "node:net";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { fromRoot } from "../support/root.ts";

export const PREFIX = process.env.COREMASK_CLUSTER ?? join(homedir(), ".cache/coremask/cluster");
export const program = (name: string): string => join(PREFIX, "bin", name);
export const isInstalled = existsSync(program("kube-apiserver"));
export const NOT_INSTALLED = "needs Kubernetes, which .ci/install-kubernetes.sh installs";

type Flags = Record<string, string | number | boolean>;

export const flagsOf = (flags: Flags): string[] =>
  Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);

export async function freePorts(count: number): Promise<number[]> {
  const servers = Array.from({ length: count }, () => createServer().listen(0, "127.0.0.1"));
  await Promise.all(servers.map((server) => once(server, "listening")));
  const ports = servers.map((server) => (server.address() as AddressInfo).port);
  await Promise.all(servers.map((server) => once(server.close(), "close")));
  return ports;
}

/** Tries until nothing is thrown. */
export async function eventually<Result>(
  attempt: () => Result | Promise<Result>,
  seconds = 120,
): Promise<Result> {
  for (const deadline = Date.now() + seconds * 1000; ; await sleep(100)) {
    try {
      return await attempt();
    } catch (failure) {
      if (Date.now() > deadline) throw failure;
    }
  }
}

export class Daemon {
  log = "";
  readonly #child: ChildProcess;
  readonly #closed: Promise<unknown>;

  /** It dies with this process, however that ends. */
  constructor(words: readonly string[], env: NodeJS.ProcessEnv = {}) {
    this.#child = spawn("setpriv", ["--pdeathsig=KILL", ...words], {
      env: { PATH: process.env.PATH, ...env },
      stdio: ["ignore", "ignore", "pipe"],
    });
    this.#child.stderr?.on("data", (text) => {
      this.log = `${this.log}${text}`.slice(-20_000);
    });
    this.#closed = once(this.#child, "close");
  }

  get pid(): number {
    return Number(this.#child.pid);
  }

  async stop(signal: NodeJS.Signals = "SIGKILL"): Promise<number | null> {
    this.#child.kill(signal);
    await this.#closed;
    return this.#child.exitCode;
  }
}

export const RESOURCES = "/apis/resource.k8s.io/v1";

export class ControlPlane {
  readonly folder = mkdtempSync(join(tmpdir(), "coremask-"));
  readonly #token = randomUUID();
  readonly #agent = new Agent({ keepAlive: true });
  readonly #daemons = new Map<string, Daemon>();
  #ports: number[] = [];

  /** etcd and the API server, which is enough to check and store objects. */
  static async start(): Promise<ControlPlane> {
    const plane = new ControlPlane();
    plane.#ports = await freePorts(3);
    const [, store, peer] = plane.#ports.map((port) => `http://127.0.0.1:${port}`) as [
      string,
      string,
      string,
    ];
    const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
    writeFileSync(plane.#file("key"), privateKey.export({ type: "sec1", format: "pem" }));
    writeFileSync(plane.#file("tokens"), `${plane.#token},test,test,system:masters\n`);
    const urls = { "listen-client-urls": store, "advertise-client-urls": store, "listen-peer-urls": peer };
    plane.#run("etcd", { "data-dir": plane.#file("etcd"), ...urls });
    await plane.startServer();
    const account = { metadata: { name: "default" }, automountServiceAccountToken: false };
    await plane.call("POST", "/api/v1/namespaces/default/serviceaccounts", account);
    return plane;
  }

  get port(): number {
    return Number(this.#ports[0]);
  }

  async startServer(hasGate = true): Promise<void> {
    const server = this.#run("kube-apiserver", {
      "etcd-servers": `http://127.0.0.1:${this.#ports[1]}`,
      "bind-address": "127.0.0.1",
      "advertise-address": "127.0.0.1",
      "secure-port": this.port,
      "cert-dir": this.folder,
      "endpoint-reconciler-type": "none",
      "token-auth-file": this.#file("tokens"),
      "authorization-mode": "RBAC",
      "allow-privileged": true,
      "service-account-issuer": "test",
      "service-account-key-file": this.#file("key"),
      "service-account-signing-key-file": this.#file("key"),
      // No controller here would lift a new node's taint.
      "disable-admission-plugins": "TaintNodesByCondition",
      "feature-gates": `DRAConsumableCapacity=${hasGate}`,
    });
    await eventually(() => this.call("GET", "/api/v1/namespaces/default")).catch(() => {
      throw new Error(`The API server did not start:\n${server.log}`);
    });
  }

  async stopServer(): Promise<void> {
    await this.#daemons.get("kube-apiserver")?.stop();
  }

  /** Installs the chart, and starts the scheduler and the controllers that make and free claims. */
  async startScheduling(...values: string[]): Promise<void> {
    const kubeconfig = this.kubeconfig();
    await this.helm("install", "coremask", fromRoot("deploy/chart"), "--namespace=kube-system", ...values);
    const common = {
      kubeconfig,
      "secure-port": 0,
      "leader-elect": false,
      "kube-api-qps": 500,
      "kube-api-burst": 500,
      "feature-gates": "DRAConsumableCapacity=true",
    };
    this.#run("kube-scheduler", common);
    this.#run("kube-controller-manager", {
      ...common,
      controllers: "resourceclaim-controller,garbage-collector-controller",
    });
  }

  async helm(...args: string[]): Promise<string> {
    const env = { HOME: this.folder, KUBECONFIG: this.kubeconfig() };
    return (await promisify(execFile)(program("helm"), args, { env })).stdout;
  }

  kubeconfig(token: string = this.#token, port = this.port): string {
    const path = this.#file(`${randomUUID()}.kubeconfig`);
    const cluster = {
      server: `https://127.0.0.1:${port}`,
      "certificate-authority": this.#file("apiserver.crt"),
    };
    const config = {
      apiVersion: "v1",
      kind: "Config",
      clusters: [{ name: "test", cluster }],
      users: [{ name: "test", user: { token } }],
      contexts: [{ name: "test", context: { cluster: "test", user: "test" } }],
      "current-context": "test",
    };
    writeFileSync(path, JSON.stringify(config), { mode: 0o600 });
    return path;
  }

  /** The chart's account, with a token such as a pod on that node gets. */
  async driverToken(node: string): Promise<string> {
    const path = "/api/v1/namespaces/kube-system/serviceaccounts/coremask/token";
    const spec = { boundObjectRef: { apiVersion: "v1", kind: "Node", name: node } };
    return (await this.call<{ status: { token: string } }>("POST", path, { spec })).status.token;
  }

  /** A text is sent as YAML. @throws What the server objects to. */
  async call<Answer = unknown>(
    method: string,
    path: string,
    body?: object | string,
    token: string = this.#token,
  ): Promise<Answer> {
    const type = method === "PATCH" ? "merge-patch+json" : typeof body === "string" ? "yaml" : "json";
    const headers = { authorization: `Bearer ${token}`, "content-type": `application/${type}` };
    const ca = readFileSync(this.#file("apiserver.crt"));
    const sent = request({
      host: "127.0.0.1",
      port: this.port,
      method,
      path,
      headers,
      ca,
      agent: this.#agent,
    });
    const [response] = await once(
      sent.end(typeof body === "object" ? JSON.stringify(body) : body),
      "response",
    );
    const answer = await json(response);
    if (response.statusCode >= 300) throw new Error((answer as Error).message);
    return answer as Answer;
  }

  async stop(): Promise<void> {
    await Promise.all(Array.from(this.#daemons.values(), (daemon) => daemon.stop()));
    rmSync(this.folder, { recursive: true, force: true });
  }

  #file(name: string): string {
    return join(this.folder, name);
  }

  #run(name: string, flags: Flags): Daemon {
    const daemon = new Daemon([program(name), ...flagsOf(flags)]);
    this.#daemons.set(name, daemon);
    return daemon;
  }
}
