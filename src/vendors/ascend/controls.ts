import * as v from "valibot";
import { checkObject } from "../../base/arguments.ts";
import { once } from "../../base/values.ts";
import type { Control } from "../../model/control.ts";
import { MAX_TIMEOUT_SECONDS } from "./core.ts";
import { KERNEL_TYPES, type KernelType } from "./device.ts";
import { type KernelAttrs, LARGEST_U32, LARGEST_U64 } from "./rules/attributes.ts";
import type { KernelSettings } from "./rules/launch.ts";

export interface AscendKernelControls {
  /** 0 starts as soon as one core is idle; 1 (batch) waits for all. */
  readonly schemMode?: 0 | 1;
  readonly localMemorySize?: number;
  readonly isBlockTaskPrefetch?: 0 | 1;
  readonly isDataDump?: 0 | 1;
  /** Seconds; 0 waits for ever. */
  readonly timeout?: number;
  /** Microseconds, as decimal text from 2^53 on. Not beside `timeout`. */
  readonly timeoutUs?: number | string;
  readonly kernelType?: KernelType;
  /** Whether the kernel's blocks wait for each other. */
  readonly barrier?: boolean;
}

/** A tenant's controls are the defaults of its kernels. */
export type AscendTenantControls = AscendKernelControls;

const DECIMAL = /^\d+$/;

export const ascendControls = /* @__PURE__ */ once((): readonly Control[] => {
  const upTo = (most: number, message?: string) =>
    v.pipe(v.number(), v.integer(), v.minValue(0), v.maxValue(most, message));
  const control = (
    name: keyof AscendKernelControls,
    schema: v.GenericSchema,
    description: string,
  ): Control => ({
    name,
    scopes: ["tenant", "kernel"],
    schema,
    description: `Ascend: ${description}`,
  });
  const flag = v.picklist([0, 1]);
  const microseconds = v.union([
    upTo(Number.MAX_SAFE_INTEGER, "A number this large loses digits. Put it in quotes."),
    v.pipe(
      v.string(),
      v.regex(DECIMAL, "Expected microseconds in decimal digits."),
      v.check(
        (text) => DECIMAL.test(text) && text.length <= 64 && BigInt(text) <= LARGEST_U64,
        `Expected at most ${LARGEST_U64}.`,
      ),
    ),
  ]);
  return [
    control("schemMode", flag, "0 starts a kernel as soon as one core is idle; 1 (batch) waits for all."),
    control("localMemorySize", upTo(LARGEST_U32), "bytes of a Vector Core's unified buffer."),
    control("isBlockTaskPrefetch", flag, "1 keeps the hardware from fetching the task ahead of time."),
    control("isDataDump", flag, "1 enables the dump of the kernel's data."),
    control("timeout", upTo(MAX_TIMEOUT_SECONDS), "seconds that a kernel may take; 0 is for ever."),
    {
      ...control("timeoutUs", microseconds, "the timeout in microseconds, as decimal text from 2^53 on."),
      excludes: "timeout",
    },
    control("kernelType", v.picklist(KERNEL_TYPES), "what the kernel was built for; aicore by default."),
    control("barrier", v.boolean(), "whether the kernel's blocks wait for each other, as with SyncAll."),
  ];
});

/**
 * What a scenario's controls mean for one kernel. Its timeout, of either kind, overrides its tenant's.
 * @param kernel Its own controls, or those laid over its tenant's.
 */
export function resolveControls(
  tenant: AscendTenantControls,
  kernel: AscendKernelControls = {},
): Required<KernelSettings> {
  checkObject("A tenant's controls", tenant);
  checkObject("A kernel's controls", kernel);
  const pick = <Name extends keyof AscendKernelControls>(name: Name) => kernel[name] ?? tenant[name];
  // A tenant has one kind at most, so of two kinds the other is the kernel's.
  const timeout =
    kernel.timeoutUs !== undefined && tenant.timeout !== undefined ? undefined : pick("timeout");
  const timeoutUs = timeout === undefined ? pick("timeoutUs") : undefined;
  const members = Object.entries({
    schemMode: pick("schemMode"),
    localMemorySize: pick("localMemorySize"),
    isBlockTaskPrefetch: pick("isBlockTaskPrefetch"),
    isDataDump: pick("isDataDump"),
    timeout,
    timeoutUs: timeoutUs === undefined ? undefined : BigInt(timeoutUs),
  });
  return {
    kernelType: pick("kernelType") ?? "aicore",
    barrier: pick("barrier") ?? false,
    attrs: Object.fromEntries(members.filter(([, value]) => value !== undefined)) as KernelAttrs,
  };
}

declare module "../../model/control.ts" {
  interface TenantControls extends AscendTenantControls {}
  interface KernelControls extends AscendKernelControls {}
}
