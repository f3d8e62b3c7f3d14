// A plan as claim templates for coremask's DRA driver. The scheduler places them, so only the amounts are kept.
import { type Diagnostic, error, warning } from "../../base/diagnostic.ts";
import { namesOf, quote } from "../../base/text.ts";
import type { Tiling } from "../../driver/launcher.ts";
import type { Device } from "../../model/device.ts";
import { Mask } from "../../model/mask.ts";
import type { Slice } from "../../model/slice.ts";
import type { PlacedTenant } from "../../model/tenant.ts";
import { vendorOf } from "../../vendors/registry.ts";
import { tenantList, type Workload, type Written } from "./workload.ts";
import { toJson, yamlLines } from "./yaml.ts";

/** Also the name of the device class that takes any card. */
export const DRIVER = "gpu.coremask";
export const MIB = 2 ** 20;

/** A card's driver reports up to 2 % less memory than the catalogue, and a claim for more than that stays pending. */
const SURE_MEMORY = 0.97;

/** An attribute has at most 64 bytes. */
export const modelAttribute = ({ name }: Device): string => name.replace(/[^ -~]/g, "?").slice(0, 64);

/** @param roundsDown Whether the slice is a share of the card, which must leave room for the others. */
function amountsOf(
  tiling: Tiling,
  { device, effectiveUnits }: Slice,
  memoryBytes: number,
  roundsDown: boolean,
) {
  const cells = tiling.cells(device, Mask.full(device.units), Mask.empty);
  const step = cells[0]?.count() ?? device.units;
  const rounded = (roundsDown ? Math.floor : Math.ceil)(effectiveUnits / step);
  const taken = Math.max(1, Math.min(cells.length, rounded));
  const sureMib = (SURE_MEMORY * (device.memoryBytes ?? 0)) / MIB;
  const part = Math.floor((sureMib * taken) / Math.max(1, cells.length));
  const mib = memoryBytes > 0 ? Math.ceil(memoryBytes / MIB) : part;
  // A claim for every cell gets the whole card.
  const isExact =
    taken * step === effectiveUnits || (taken === cells.length && effectiveUnits >= taken * step);
  return {
    model: modelAttribute(device),
    units: taken * step,
    mib,
    planned: isExact ? undefined : effectiveUnits,
  };
}

type Amounts = ReturnType<typeof amountsOf>;

function templateOf(workload: Workload, amounts: readonly Amounts[]) {
  // Within one request's `count`, the scheduler keeps a card distinct only from the one before it.
  const requests = amounts.map(({ model, units, mib }, at) => ({
    name: amounts.length > 1 ? `slice-${at}` : "slice",
    exactly: {
      deviceClassName: DRIVER,
      selectors: [{ cel: { expression: `device.attributes["${DRIVER}"].model == ${toJson(model)}` } }],
      capacity: {
        requests: {
          units,
          memory: mib === 0 ? undefined : mib % 1024 === 0 ? `${mib / 1024}Gi` : `${mib}Mi`,
        },
      },
    },
  }));
  // Otherwise two shares may be of one card.
  const constraints = amounts.length > 1 ? [{ distinctAttribute: `${DRIVER}/index` }] : undefined;
  return {
    apiVersion: "resource.k8s.io/v1",
    kind: "ResourceClaimTemplate",
    metadata: { name: workload.name, annotations: { "coremask/tenants": tenantList(workload) } },
    spec: { spec: { devices: { requests, constraints } } },
  };
}

const podOf = ({ name }: Workload, image: string) => ({
  apiVersion: "v1",
  kind: "Pod",
  metadata: { name },
  spec: {
    resourceClaims: [{ name: "gpu", resourceClaimTemplateName: name }],
    containers: [{ name, image, resources: { claims: [{ name: "gpu" }] } }],
  },
});

/** With an image, each template is followed by a pod that uses it. */
export function writeClaims(
  workloads: readonly Workload[],
  granted: readonly PlacedTenant[],
  image: string | undefined,
): Written {
  const { device } = (granted[0] as PlacedTenant).slices[0] as Slice;
  const { launcher, unit } = vendorOf(device);
  const { tiling } = launcher;
  if (tiling === undefined) {
    const message = `No variable confines a container on ${quote(device.name)}, so the driver does not serve it. Leave out --claims.`;
    return { lines: [], diagnostics: [error("cannot-partition", message)] };
  }
  const asks = new Map(granted.map(({ name, ask }) => [name, ask.kind]));
  const diagnostics: Diagnostic[] = [];
  const documents = workloads.flatMap((workload) => {
    const roundsDown = workload.tenants.every((name) => ["share", "rest"].includes(String(asks.get(name))));
    const amounts = workload.slices.map((slice, at) =>
      amountsOf(tiling, slice, workload.memoryBytes[at] ?? 0, roundsDown),
    );
    const { planned, units } = amounts.find((amount) => amount.planned !== undefined) ?? {};
    if (planned !== undefined) {
      const message = `The claim ${quote(workload.name)} asks for ${units} effective ${unit}s, not the planned ${planned}, because claims come in steps that cannot fragment a card.`;
      diagnostics.push(warning("claim-rounded", message));
    }
    return [templateOf(workload, amounts), ...(image === undefined ? [] : [podOf(workload, image)])];
  });
  const targeted = workloads.filter(({ tenants }) => tenants.some((name) => asks.get(name) === "target"));
  if (targeted.length > 0) {
    const message = `The prediction for ${namesOf(targeted)} is beside this plan's tenants. The scheduler may choose neighbours that take more of the memory's bandwidth.`;
    diagnostics.push(warning("unknown-neighbours", message));
  }
  return { lines: documents.flatMap((document) => ["---", ...yamlLines(document)]), diagnostics };
}
