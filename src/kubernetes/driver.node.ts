// The DRA driver of one node, with its probes and metrics.
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { dirname, resolve } from "node:path";
import { inputError } from "../base/errors.ts";
import { fileLabel, systemReason } from "../base/read-file.node.ts";
import { counted } from "../base/text.ts";
import type { Environment } from "../driver/launcher.ts";
import type { GroundOptions } from "../host/leases/ground.node.ts";
import { listOf } from "../host/leases/leases.node.ts";
import { metric, renderMetrics } from "../host/leases/metrics.node.ts";
import { readLedger } from "../host/ledger/ledger.node.ts";
import { Api } from "./api.node.ts";
import { Claims } from "./claims.node.ts";
import { type ClaimName, pathsUnder, serveKubelet } from "./kubelet.node.ts";
import { type ClusterNode, openNode } from "./node.node.ts";
import { Publisher } from "./publisher.node.ts";

export interface DriverOptions extends GroundOptions {
  readonly env: Environment;
  readonly node: string;
  readonly kubeconfig?: string | undefined;
  readonly kubeletDir: string;
  readonly cdiDir: string;
  readonly stateDir?: string | undefined;
  readonly listen?: { readonly host?: string | undefined; readonly port: number } | undefined;
  log(line: string): void;
}

type Page = () => { readonly isFine: boolean; readonly lines: readonly string[] };

const probe = (problems: readonly (string | false | undefined)[]): ReturnType<Page> => {
  const lines = problems.filter((problem) => typeof problem === "string");
  return { isFine: lines.length === 0, lines: lines.length === 0 ? ["ok"] : lines };
};

async function servePages(pages: ReadonlyMap<string, Page>, { listen, log }: DriverOptions): Promise<void> {
  const server = createServer(({ url = "" }, response) => {
    const answer = (status: number, lines: readonly string[]) =>
      response
        .writeHead(status, { "content-type": "text/plain; version=0.0.4" })
        .end(`${lines.join("\n")}\n`);
    try {
      const page = pages.get(url.replace(/\?.*/, ""))?.();
      answer(page === undefined ? 404 : page.isFine ? 200 : 503, page?.lines ?? [...pages.keys()]);
    } catch (cause) {
      answer(500, [(cause as Error).message]);
    }
  });
  await once(server.listen(listen), "listening");
  log(`Probes and metrics are on port ${(server.address() as AddressInfo).port}.`);
}

function introduce({ site, place }: ClusterNode): string[] {
  const models = [...new Set(site.devices.map(({ name }) => name))].join(", ");
  return [
    `Serving ${counted(site.devices.length, site.isModelled ? "modelled card" : "card")} (${models}), with the ledger ${fileLabel(place.path)}.`,
    ...(site.library
      ? []
      : [
          'The preloaded library is not built, so memory is booked but not capped, and NVIDIA cards go only whole. Build it with "coremask build-native".',
        ]),
  ];
}

async function start(options: DriverOptions): Promise<() => void> {
  const { env, log } = options;
  const kubeletDir = resolve(options.kubeletDir);
  const paths = pathsUnder(kubeletDir);
  const api = new Api(options.kubeconfig ?? (env.KUBECONFIG || undefined), env);
  const node = await openNode(options.node, dirname(paths.dra), options);
  for (const line of introduce(node)) log(line);
  const claims = new Claims(node, api, resolve(options.cdiDir), log);
  const publisher = new Publisher(node, api, log);
  let unregistered: string | undefined = `No kubelet has found ${fileLabel(paths.registration)} yet.`;
  const outcomes = new Map<string, number>();

  async function answer<Result>(call: string, { namespace, name }: ClaimName, work: Promise<Result>) {
    const outcome = await work.then(
      (result) => ({ result, error: undefined }),
      ({ message }: Error) => ({ result: undefined, error: `coremask: ${message}` }),
    );
    const labels = `{call="${call}",outcome="${outcome.error ? "error" : "done"}"}`;
    outcomes.set(labels, (outcomes.get(labels) ?? 0) + 1);
    log(`${call} ${namespace}/${name}: ${outcome.error ?? "done"}`);
    // The kubelet gets its answer first.
    setImmediate(() => publisher.wake());
    return outcome;
  }

  const metrics = (): string[] => [
    ...renderMetrics(listOf(readLedger(node.place), node.place)),
    ...metric("published", "Whether the node's ResourceSlices are up to date.", [
      ` ${Number(!publisher.problem)}`,
    ]),
    ...metric("api_calls_total", "Calls to the API server.", [` ${api.calls}`]),
    ...metric(
      "claim_calls_total",
      "The kubelet's calls, for each claim.",
      Array.from(outcomes, (sample) => sample.join(" ")),
    ),
  ];
  const lostSockets = () =>
    Object.values(paths).map((path) => !existsSync(path) && `${fileLabel(path)} has gone.`);
  const pages = new Map<string, Page>([
    ["/healthz", () => probe(lostSockets())],
    ["/readyz", () => probe([unregistered, publisher.problem])],
    ["/metrics", () => ({ isFine: true, lines: metrics() })],
  ]);

  claims.restore();
  const stop = await serveKubelet(kubeletDir, {
    async prepare(name) {
      const { result: devices, error } = await answer("prepare", name, claims.prepare(name));
      return { devices, error };
    },
    unprepare: (name) => answer("unprepare", name, claims.unprepare(name)),
    onRegistration(error) {
      unregistered = error === undefined ? undefined : `The kubelet refused the driver: ${error}`;
      log(unregistered ?? "Registered with the kubelet.");
    },
  });
  if (options.listen) await servePages(pages, options);
  publisher.start();
  // If the API server is away now, a claim that finds no room sweeps again.
  claims.sweep().catch(Boolean);
  return stop;
}

/**
 * Serves until the process ends. The leases, the specs and the slice stay then, for the next driver to take over.
 * @returns What tells the kubelet that the driver has gone.
 */
export const startDriver = (options: DriverOptions): Promise<() => void> =>
  start(options).catch((cause: NodeJS.ErrnoException) => {
    if (cause.syscall === undefined) throw cause;
    const subject = cause.path === undefined ? "The address of --listen" : fileLabel(cause.path);
    throw inputError("unwritable-file", `${subject} cannot be used: ${systemReason(cause)}.`);
  });
