import { CL_QUEUE_ELEMENT_BYTES } from "../../../../assembly/abi/opencl.ts";
import { remembering } from "../../../base/values.ts";
import { toHex } from "../../../driver/settings/hex-dump.ts";
import type { PlacedTenant } from "../../../model/tenant.ts";
import { type OpenClDevice, supportsHint } from "../device.ts";
import { constantOf, type HintName, hintOf, type Level } from "../hints.ts";
import { packContextProperties } from "../rules/context-properties.ts";
import { inElements } from "../rules/hex.ts";
import { keyName } from "../rules/list-findings.ts";
import { packQueueProperties } from "../rules/queue-properties.ts";

export const TENANT_HINTS = ["perfHint", "priority"] as const;
type TenantHint = (typeof TENANT_HINTS)[number];

/** A planned slice's `controls`. Null leaves a hint to the driver. */
export type OpenClStreamControls = {
  readonly perfHint: Level | null;
  readonly priority: Level | null;
  /** The hints that come from the tenant's ask, and not from a control. */
  readonly derived: readonly TenantHint[];
  /** The list for `clCreateContext` in hex, by the size of a pointer. */
  readonly contextProperties: { readonly 4: string; readonly 8: string };
  /** The list for the queue in hex, on a device that has only the KHR priority. Otherwise null. */
  readonly queueProperties: string | null;
};

function hintsForAsk(asked: PlacedTenant["ask"]["kind"]): Partial<Record<TenantHint, Level>> {
  if (asked === "whole") return {};
  // `rest` yields by priority alone: a low level would slow the whole GPU, the display's work included.
  return asked === "rest" ? { perfHint: "normal", priority: "low" } : { perfHint: "high", priority: "high" };
}

const known = /* @__PURE__ */ remembering<OpenClStreamControls>();

export function controlsOf(device: OpenClDevice, tenant: PlacedTenant): OpenClStreamControls {
  const key = [tenant.ask.kind, ...TENANT_HINTS.map((hint) => tenant.controls[hint])].join();
  return known(device, key, () => chooseControls(device, tenant));
}

/** A control wins over the ask. A hint that the device lacks is left out, since it would fail the context. */
function chooseControls(device: OpenClDevice, { ask, controls }: PlacedTenant): OpenClStreamControls {
  const wanted = (hint: TenantHint) => (controls[hint] as Level | undefined) ?? hintsForAsk(ask.kind)[hint];
  const inContext = (hint: TenantHint) => (supportsHint(device, hint) === false ? undefined : wanted(hint));
  const context = { perfHint: inContext("perfHint"), priority: inContext("priority") };
  const inQueue =
    context.priority === undefined && supportsHint(device, "queuePriority") ? wanted("priority") : undefined;
  const levels = { perfHint: context.perfHint ?? null, priority: context.priority ?? inQueue ?? null };
  return {
    ...levels,
    derived: TENANT_HINTS.filter((hint) => levels[hint] !== null && controls[hint] === undefined),
    contextProperties: {
      4: toHex(packContextProperties(context, { pointerBytes: 4 })),
      8: toHex(packContextProperties(context, { pointerBytes: 8 })),
    },
    queueProperties: inQueue === undefined ? null : toHex(packQueueProperties({ priority: inQueue })),
  };
}

function initialiser(levels: Partial<Record<HintName, Level | null>>): string {
  const pairs = (Object.entries(levels) as [HintName, Level | null][]).flatMap(([hint, level]) =>
    level === null ? [] : [keyName(hintOf(hint).key), constantOf(hint, level)],
  );
  return `{${[...pairs, 0].join(", ")}}`;
}

export function describeControls({
  perfHint,
  priority,
  contextProperties,
  queueProperties,
}: OpenClStreamControls): string[] {
  const context = [
    `clCreateContext: ${initialiser({ perfHint, priority: queueProperties === null ? priority : null })}`,
    `  64-bit bytes: ${inElements(contextProperties[8], 8)}`,
    `  32-bit bytes: ${inElements(contextProperties[4], 4)}`,
  ];
  if (queueProperties === null) return context;
  return [
    ...context,
    `clCreateCommandQueueWithProperties: ${initialiser({ queuePriority: priority })}`,
    `  bytes: ${inElements(queueProperties, CL_QUEUE_ELEMENT_BYTES)}`,
  ];
}

export function summariseControls(levels: OpenClStreamControls): string {
  const set = TENANT_HINTS.flatMap((hint) => (levels[hint] === null ? [] : `${hint} ${levels[hint]}`));
  return set.join(", ") || "the driver's defaults";
}

export function needsCalls(levels: OpenClStreamControls): boolean {
  return TENANT_HINTS.some((hint) => levels[hint] !== null);
}
