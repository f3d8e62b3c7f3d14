import { mapInSteps, type Steps } from "../../../base/steps.ts";
import { counted } from "../../../base/text.ts";
import type { Slice } from "../../../model/slice.ts";
import type { PlacedTenant } from "../../../model/tenant.ts";
import { resolveControls } from "../controls.ts";
import type { AscendDevice } from "../device.ts";
import { attrsToJson, attrsToText, type JsonAttrs } from "../rules/attributes.ts";
import { type Launch, launchToJson } from "../rules/launch.ts";
import { coresOfSlice, kernelOn } from "./slices.ts";

/** The `controls` of a planned slice. */
export type AscendStreamControls = {
  /** The limits for `aclrtSetStreamResLimit`. Null for a tenant without a slice, and where the device has no such cores. */
  readonly cubeCores: number | null;
  readonly vectorCores: number | null;
  /** The tenant's own launch attributes. */
  readonly attrs: JsonAttrs;
  /** For each of its kernels. */
  readonly kernels: readonly { readonly launches: readonly Launch<JsonAttrs>[] }[];
};

export function* controlsOf(
  slice: Slice<AscendDevice>,
  tenant: PlacedTenant<AscendDevice>,
): Steps<AscendStreamControls> {
  const cores = coresOfSlice(slice);
  const { units, vectorCores } = cores;
  return {
    cubeCores: slice.mask === null ? null : units,
    vectorCores: slice.mask === null || slice.device.vectorCores === 0 ? null : vectorCores,
    attrs: attrsToJson(resolveControls(tenant.controls).attrs),
    kernels: yield* mapInSteps(tenant.kernels, (kernel) => ({
      launches: kernelOn(cores, tenant, kernel).launches.map(launchToJson),
    })),
  };
}

export function describeControls({ cubeCores, vectorCores, attrs, kernels }: AscendStreamControls): string[] {
  const limit = (type: string, cores: number | null) =>
    cores === null ? [] : [`aclrtSetStreamResLimit(stream, ACL_RT_DEV_RES_${type}_CORE, ${cores});`];
  const launches = kernels.flatMap(({ launches }, index) =>
    launches.map(({ stream, blockDim, attrs }) =>
      `kernel ${index}, ${stream} stream, ${counted(blockDim, "block")} ${attrsToText(attrs)}`.trimEnd(),
    ),
  );
  const own = attrsToText(attrs);
  return [
    ...limit("CUBE", cubeCores),
    ...limit("VECTOR", vectorCores),
    ...(cubeCores === null ? [] : ["aclrtUseStreamResInCurrentThread(stream);"]),
    ...(kernels.length === 0 && own ? [`each launch: ${own}`] : launches),
  ];
}

export function summariseControls({ cubeCores, vectorCores, attrs }: AscendStreamControls): string {
  const vector = vectorCores === null ? "" : ` + ${vectorCores} vector`;
  const limits = cubeCores === null ? "no limit" : `limit ${cubeCores} cube${vector}`;
  return [limits, attrsToText(attrs)].filter(Boolean).join(", ");
}

export function needsCalls({ cubeCores, attrs, kernels }: AscendStreamControls): boolean {
  const lists = [attrs, ...kernels.flatMap(({ launches }) => launches.map((launch) => launch.attrs))];
  return cubeCores !== null || lists.some((list) => Object.keys(list).length > 0);
}
