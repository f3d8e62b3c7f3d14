import type { Control, ControlScope, Priority } from "../model/control.ts";
import type { AscendKernelControls, AscendTenantControls } from "./ascend/controls.ts";
import type { CudaScenarioControls } from "./cuda/controls.ts";
import type { OpenClTenantControls } from "./opencl/controls.ts";
import { vendors } from "./registry.ts";

// Each vendor's controls, as members of the public scenario types.

export type ScenarioControls = CudaScenarioControls;

export interface TenantControls extends AscendTenantControls, OpenClTenantControls {
  /** Whose waiting work goes first. */
  readonly priority?: Priority;
}

export type KernelControls = AscendKernelControls;

/** Every vendor's controls for one scope, each once. */
export function controlsFor(scope: ControlScope): Control[] {
  const all = vendors.flatMap((vendor) => vendor.controls()).filter(({ scopes }) => scopes.includes(scope));
  return [...new Map(all.map((control) => [control.name, control])).values()];
}
