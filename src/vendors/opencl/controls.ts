import * as v from "valibot";
import { MAX_HINT_CHANGES } from "../../../assembly/abi/opencl-simulate.ts";
import { limits } from "../../base/limits.ts";
import { type Control, priorityControl } from "../../model/control.ts";
import { LEVELS, type Level } from "./hints.ts";

/** A call of `clSetPerfHintQCOM` during a simulation. */
export interface HintChange {
  /** It comes before any launch that is submitted at the same time. */
  readonly atUs: number;
  readonly perfHint: Level;
  /** Calls `clFinish` first, so that the work submitted before `atUs` ends under the old hint. */
  readonly finish?: boolean;
}

export interface OpenClTenantControls {
  /** The clock that its OpenCL context asks an Adreno for. */
  readonly perfHint?: Level;
  /** Changes of that hint during a simulation. */
  readonly hintChanges?: readonly HintChange[];
}

export function openclControls(): Control[] {
  const change = v.strictObject({
    atUs: v.pipe(v.number(), v.minValue(0), v.maxValue(limits.timeUs)),
    perfHint: v.picklist(LEVELS),
    finish: v.optional(v.boolean()),
  });
  return [
    {
      name: "perfHint",
      scopes: ["tenant"],
      schema: v.picklist(LEVELS),
      description: "The clock that its OpenCL context asks an Adreno for. The whole GPU runs at one level.",
    },
    {
      name: "hintChanges",
      scopes: ["tenant"],
      schema: v.pipe(v.array(change), v.maxLength(MAX_HINT_CHANGES)),
      list: { item: change, most: MAX_HINT_CHANGES },
      description:
        "Changes of perfHint during a simulation. With finish, the work submitted before atUs ends under the old hint.",
    },
    priorityControl(),
  ];
}

declare module "../../model/control.ts" {
  interface TenantControls extends OpenClTenantControls {}
}
