// Calls to the API server. Kubernetes' client gives the credentials, but its own watch starts again every 30 s.
import { once } from "node:events";
import type { IncomingMessage } from "node:http";
import { Agent, type RequestOptions, request } from "node:https";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { KubeConfig } from "@kubernetes/client-node/dist/config.js";
import { CoremaskError, inputError } from "../base/errors.ts";
import { fileLabel, systemCode, systemReason } from "../base/read-file.node.ts";
import type { Environment } from "../driver/launcher.ts";

export const RESOURCES = "/apis/resource.k8s.io/v1";
/** The kubelet waits 45 s for a prepare, which makes a few calls. */
const CALL_TIMEOUT_MS = 10_000;
const WATCH_S = 3600;
const KEEP_ALIVE_MS = 30_000;

/** The server could not be reached, or could not answer. */
export const isAway = (failure: unknown): boolean =>
  failure instanceof CoremaskError && failure.code === "api-away";

function configFrom(path: string | undefined, env: Environment): KubeConfig {
  const config = new KubeConfig();
  if (path === undefined && !env.KUBERNETES_SERVICE_HOST)
    throw inputError("no-cluster", "This is no pod, so name the cluster's credentials with --kubeconfig.");
  try {
    if (path === undefined) config.loadFromCluster();
    else config.loadFromFile(path);
    if (config.getCurrentCluster()?.server.startsWith("https://")) return config;
    throw new Error("its current context names no https server");
  } catch (cause) {
    const reason = systemCode(cause) ? systemReason(cause) : (cause as Error).message.split("\n")[0];
    throw inputError("no-cluster", `The kubeconfig ${fileLabel(String(path))} cannot be used: ${reason}.`);
  }
}

export class Api {
  readonly #config: KubeConfig;
  readonly #agent = new Agent({ keepAlive: true });
  calls = 0;

  constructor(kubeconfig: string | undefined, env: Environment) {
    this.#config = configFrom(kubeconfig, env);
  }

  /** Undefined if there is no such object. A body is applied on the server's side. */
  async call<Answer>(method: string, path: string, body?: object): Promise<Answer | undefined> {
    const answer = await this.#send(method, path, CALL_TIMEOUT_MS, text, body);
    return answer === undefined ? undefined : JSON.parse(answer);
  }

  /** Calls `onChange` once the watch stands, and then at each event, until the server ends it. */
  async watch(path: string, onChange: () => void): Promise<void> {
    const follow = async (input: IncomingMessage): Promise<void> => {
      // A server whose machine dies closes nothing, and a quiet watch would not notice for an hour.
      input.socket.setKeepAlive(true, KEEP_ALIVE_MS);
      onChange();
      for await (const _event of createInterface({ input })) onChange();
    };
    await this.#send("GET", `${path}&watch=1&timeoutSeconds=${WATCH_S}`, (WATCH_S + 60) * 1000, follow);
  }

  async #send<Result>(
    method: string,
    path: string,
    timeoutMs: number,
    read: (response: IncomingMessage) => Promise<Result>,
    body?: object,
  ): Promise<Result | undefined> {
    const server = String(this.#config.getCurrentCluster()?.server).replace(/\/$/, "");
    const options: RequestOptions = { method, headers: { "content-type": "application/apply-patch+yaml" } };
    this.calls++;
    try {
      // This reads a pod's token afresh, since the kubelet replaces it.
      await this.#config.applyToHTTPSOptions(options);
      // The client makes an agent for each call, which only a proxy needs.
      if (!this.#config.getCurrentCluster()?.proxyUrl) options.agent = this.#agent;
      const sent = request(server + path, { ...options, signal: AbortSignal.timeout(timeoutMs) });
      const [response] = (await once(sent.end(body && JSON.stringify(body)), "response")) as [
        IncomingMessage,
      ];
      // From here on, the response reports a failure.
      sent.on("error", Boolean);
      const { statusCode: status = 0 } = response;
      if (status < 300) return await read(response);
      const answer = await text(response);
      if (status === 404) return undefined;
      const message = answer.startsWith("{") ? JSON.parse(answer).message : answer.trim();
      if (status >= 500 || status === 429) throw new Error(message);
      throw new CoremaskError("api-refused", `The API server refused a call: ${message}`);
    } catch (cause) {
      if (cause instanceof CoremaskError) throw cause;
      throw new CoremaskError(
        "api-away",
        `The API server ${server} does not answer: ${(cause as Error).message}.`,
      );
    }
  }
}
