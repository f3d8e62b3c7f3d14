// What the scheduler gave a claim, as the API server has it.
import type { ResourceV1ResourceClaim as Claim, V1Pod } from "@kubernetes/client-node";
import { quantityToScalar } from "@kubernetes/client-node/dist/util.js";
import { refusal } from "../base/errors.ts";
import { listed, quote } from "../base/text.ts";
import { DRIVER } from "../verbs/deploy/claims.ts";
import { type Api, RESOURCES } from "./api.node.ts";
import type { ClaimName } from "./kubelet.node.ts";

/** One result of an allocation. */
export interface Share {
  readonly id: string;
  readonly request: string;
  readonly device: string;
  readonly units: number;
  readonly memoryBytes: number;
}

const unserved = (message: string) => refusal("claim-not-served", message);
const inNamespace = (namespace: string, kind: string, name: string): string =>
  `/namespaces/${encodeURIComponent(namespace)}/${kind}/${encodeURIComponent(name)}`;

const claimAt = (api: Api, namespace: string, name: string) =>
  api.call<Claim>("GET", RESOURCES + inNamespace(namespace, "resourceclaims", name));

/** Undefined if it has been deleted, even if another has its name by now. */
export async function findClaim(api: Api, { namespace, name, uid }: ClaimName): Promise<Claim | undefined> {
  const claim = await claimAt(api, namespace, name);
  return claim?.metadata?.uid === uid ? claim : undefined;
}

export const resultsOf = (claim: Claim | undefined) =>
  claim?.status?.allocation?.devices?.results?.filter(({ driver }) => driver === DRIVER) ?? [];

/** A result names the alternative that was chosen as `request/alternative`, and a container names the request. */
const requestOf = ({ request }: { request: string }): string => request.replace(/\/.*/, "");

/** How the API server writes every whole number. */
const WHOLE_QUANTITY = /^\d+(e\d+|[kMGTPE]|[KMGTPE]i)?$/;

function amountOf(capacity: string, quantity: string, least: number): number {
  const amount = WHOLE_QUANTITY.test(quantity) ? Number(quantityToScalar(quantity)) : Number.NaN;
  if (Number.isSafeInteger(amount) && amount >= least) return amount;
  throw unserved(`The claim was allocated ${quote(quantity)} of ${capacity}, which no card offers.`);
}

/** @throws RefusalError unless this node's driver can serve it. */
export function sharesOf(claim: Claim, nodeName: string): Share[] {
  const results = resultsOf(claim);
  if (results.length === 0) throw unserved(`The claim has no device of ${DRIVER} allocated.`);
  if (claim.status?.allocation?.devices?.config?.some(({ opaque }) => opaque?.driver === DRIVER))
    throw unserved(
      `${DRIVER} takes no config, and would ignore this one. Ask for units and memory under capacity.requests.`,
    );
  return results.map((result) => {
    const { shareID: id, device, pool, adminAccess, consumedCapacity: { units, memory = "0" } = {} } = result;
    if (pool !== nodeName)
      throw unserved(`The claim's card is on ${quote(pool)}, and this is ${quote(nodeName)}.`);
    if (adminAccess)
      throw unserved(`${DRIVER} gives no adminAccess, which would run on other claims' units.`);
    if (id === undefined || units === undefined)
      throw unserved(
        "The scheduler did not record the claim's amounts, so its feature gate DRAConsumableCapacity is off. Turn that on, and make the claim again.",
      );
    const amounts = { units: amountOf("units", units, 1), memoryBytes: amountOf("memory", memory, 0) };
    return { id, request: requestOf(result), device, ...amounts };
  });
}

/** Of two CDI devices in one container, the last one's variables replace the first's, whose card is then unconfined. */
export async function checkContainers(
  api: Api,
  { metadata, status }: Claim,
  nodeName: string,
): Promise<void> {
  const namespace = String(metadata?.namespace);
  for (const { name, resource } of status?.reservedFor ?? []) {
    if (resource !== "pods") continue;
    const pod = await api.call<V1Pod>("GET", `/api/v1${inNamespace(namespace, resource, name)}`);
    if (pod?.spec?.nodeName !== nodeName) continue;
    const { containers, initContainers = [], resourceClaims = [] } = pod.spec;
    const sources = [...(pod.status?.resourceClaimStatuses ?? []), ...resourceClaims];
    const extended = pod.status?.extendedResourceClaimStatus;
    for (const container of [...initContainers, ...containers]) {
      const uses = [
        ...(container.resources?.claims ?? []).map(({ name, request }) => ({
          label: request ? `${name}/${request}` : name,
          source: sources.find((other) => other.name === name)?.resourceClaimName,
          request,
        })),
        // From 1.35 on, a container can ask for any device class among its limits, and the scheduler makes a claim of those.
        ...(extended?.requestMappings ?? [])
          .filter(({ containerName }) => containerName === container.name)
          .map(({ resourceName: label, requestName: request }) => ({
            label,
            source: extended?.resourceClaimName,
            request,
          })),
      ];
      const ours: string[] = [];
      for (const { label, source, request } of uses.length > 1 ? uses : []) {
        const results = resultsOf(source ? await claimAt(api, namespace, source) : undefined);
        if (results.some((result) => !request || requestOf(result) === request)) ours.push(quote(label));
      }
      if (ours.length > 1)
        throw unserved(
          `The container ${quote(container.name)} of ${quote(name)} names ${listed(ours)}, and one's variables would replace the other's. Put the requests in one claim, and name that claim alone.`,
        );
    }
  }
}
