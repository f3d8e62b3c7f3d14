// Keeps the node's ResourceSlices true. It calls the API server only when the offer or a slice has changed.
//
// Each card has a slice of its own. Kubernetes 1.34 checks a request against the first device of a slice, whichever
// it has chosen, so with one slice a node would be full as soon as its first card was.
import { setTimeout as sleep } from "node:timers/promises";
import type { V1Node } from "@kubernetes/client-node";
import { CoremaskError } from "../base/errors.ts";
import { quote } from "../base/text.ts";
import { readLedger } from "../host/ledger/ledger.node.ts";
import { DRIVER } from "../verbs/deploy/claims.ts";
import { type Api, RESOURCES } from "./api.node.ts";
import { type ClusterNode, deviceName } from "./node.node.ts";
import { type OfferedDevice, offersOf } from "./offer.node.ts";

const SLICES = `${RESOURCES}/resourceslices`;
/** A lease also ends with its program, which no file tells of. */
const LEDGER_POLL_MS = 500;
const LONGEST_RETRY_MS = 15_000;

const NO_API =
  "The API server has no resource.k8s.io/v1. That takes Kubernetes 1.34 or later, with the feature gate DynamicResourceAllocation on.";
const GATE_OFF =
  "The feature gate DRAConsumableCapacity is off on the API server, so no card is published. Turn it on there, on the scheduler and on the kubelets.";

export class Publisher {
  /** Why the slices are not as they should be. */
  problem: string | undefined = "The cards have not been published yet.";
  devices: readonly OfferedDevice[] = [];
  #generation = Date.now();
  #leases: string | undefined;
  #isStale = true;
  #pause = new AbortController();

  constructor(
    private readonly node: ClusterNode,
    private readonly api: Api,
    private readonly log: (line: string) => void,
  ) {}

  /** Looks at the ledger now. */
  wake(): void {
    this.#pause.abort();
  }

  /** Neither loop ends, and neither keeps the process alive. */
  start(): void {
    void this.#keepPublished();
    void this.#keepWatching();
  }

  async #keepPublished(): Promise<never> {
    for (let pauseMs = LEDGER_POLL_MS; ; ) {
      this.#pause = new AbortController();
      try {
        this.#readOffers();
        if (this.#isStale) {
          this.#isStale = false;
          this.#report(await this.#publish());
        }
        pauseMs = LEDGER_POLL_MS;
      } catch (cause) {
        this.#isStale = true;
        this.#report((cause as Error).message);
        pauseMs = Math.min(2 * pauseMs, LONGEST_RETRY_MS);
      }
      await sleep(pauseMs, undefined, { signal: this.#pause.signal, ref: false }).catch(Boolean);
    }
  }

  /** A kubelet deletes the node's slices when it starts. A server that restarts may have other gates. */
  async #keepWatching(): Promise<never> {
    for (let pauseMs = LEDGER_POLL_MS; ; pauseMs = Math.min(2 * pauseMs, LONGEST_RETRY_MS)) {
      const onChange = (): void => {
        pauseMs = LEDGER_POLL_MS;
        this.#isStale = true;
        this.wake();
      };
      await this.api
        .watch(`${SLICES}?fieldSelector=spec.nodeName=${this.node.name},spec.driver=${DRIVER}`, onChange)
        .catch(({ message }: Error) => this.#report(message));
      await sleep(pauseMs, undefined, { ref: false });
    }
  }

  #report(problem: string | undefined): void {
    if (problem !== this.problem) this.log(problem ?? "Published the cards.");
    this.problem = problem;
  }

  #readOffers(): void {
    const ledger = readLedger(this.node.place);
    const leases = JSON.stringify(ledger.leases);
    if (leases === this.#leases) return;
    const devices = offersOf(this.node, ledger);
    this.#leases = leases;
    if (JSON.stringify(devices) === JSON.stringify(this.devices)) return;
    this.devices = devices;
    this.#generation++;
    this.#isStale = true;
  }

  /** @returns A problem that another try would not cure. */
  async #publish(): Promise<string | undefined> {
    const { api, devices, node } = this;
    const uid = (await api.call<V1Node>("GET", `/api/v1/nodes/${node.name}`))?.metadata?.uid;
    if (uid === undefined)
      throw new CoremaskError("no-cluster", `The cluster has no node ${quote(node.name)}. See --node.`);
    const { gpus } = node.site;
    const pool = { name: node.name, generation: this.#generation, resourceSliceCount: gpus.length };
    const ownerReferences = [{ apiVersion: "v1", kind: "Node", name: node.name, uid }];
    const nameOf = (label: string): string => `${node.name}-${DRIVER}-${label}`;
    const apply = (name: string, some: readonly OfferedDevice[], query = "") =>
      api.call<{ spec: { devices?: OfferedDevice[] } }>(
        "PATCH",
        `${SLICES}/${name}?fieldManager=coremask&force=true${query}`,
        {
          apiVersion: "resource.k8s.io/v1",
          kind: "ResourceSlice",
          metadata: { name, ownerReferences },
          spec: { driver: DRIVER, nodeName: node.name, pool, devices: some },
        },
      );
    // With the gate off, the server drops its fields without a word, but only from an object that lacked them before.
    const trial = await apply(nameOf("trial"), devices.slice(0, 1), "&dryRun=All");
    if (trial === undefined) throw new CoremaskError("api-refused", NO_API);
    const isKept = (trial.spec.devices ?? []).every(
      ({ allowMultipleAllocations }) => allowMultipleAllocations,
    );
    for (const gpu of gpus) {
      // From 1.36 on, the scheduler fills slices in the order of their names.
      const name = nameOf(String(gpu.gpu).padStart(3, "0"));
      const own = devices.filter((device) => device.name === deviceName(gpu, node.site));
      await (isKept ? apply(name, own) : api.call("DELETE", `${SLICES}/${name}`));
    }
    return isKept ? undefined : GATE_OFF;
  }
}
