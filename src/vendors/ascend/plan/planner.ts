import { counted } from "../../../base/text.ts";
import { countModel } from "../../../core/plan.ts";
import type { Planner } from "../../planner.ts";
import { resolveControls } from "../controls.ts";
import type { AscendDevice } from "../device.ts";
import { attrsToJson, attrsToText, type JsonAttrs } from "../rules/attributes.ts";
import { type Launch, launchToJson } from "../rules/launch.ts";
import { VISIBLE_DEVICES } from "../visible-devices.ts";
import { reviewPlan } from "./review.ts";
import { coresOfSlice, kernelsOn } from "./slices.ts";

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

export const ascendPlanner: Planner<AscendDevice> = {
  isDivisible: true,
  model: ({ units }) => countModel(units),
  capacity: ({ units }) => units,

  environment: (slices, gpuCount) => ({
    ...(gpuCount > 1 && { [VISIBLE_DEVICES]: slices.map(({ gpu }) => gpu).join(",") }),
  }),

  streamControls(slice, tenant): AscendStreamControls {
    const { units, vectorCores } = coresOfSlice(slice);
    return {
      cubeCores: slice.mask === null ? null : units,
      vectorCores: slice.mask === null || slice.device.vectorCores === 0 ? null : vectorCores,
      attrs: attrsToJson(resolveControls(tenant.controls).attrs),
      kernels: kernelsOn(slice, tenant).map(({ launches }) => ({ launches: launches.map(launchToJson) })),
    };
  },

  describeControls(controls) {
    const { cubeCores, vectorCores, attrs, kernels } = controls as AscendStreamControls;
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
  },

  summariseControls(controls) {
    const { cubeCores, vectorCores, attrs } = controls as AscendStreamControls;
    const vector = vectorCores === null ? "" : ` + ${vectorCores} vector`;
    const limits = cubeCores === null ? "no limit" : `limit ${cubeCores} cube${vector}`;
    return [limits, attrsToText(attrs)].filter(Boolean).join(", ");
  },

  needsCalls(controls) {
    const { cubeCores, attrs, kernels } = controls as AscendStreamControls;
    const lists = [attrs, ...kernels.flatMap(({ launches }) => launches.map((launch) => launch.attrs))];
    return cubeCores !== null || lists.some((list) => Object.keys(list).length > 0);
  },

  review: reviewPlan,
};
