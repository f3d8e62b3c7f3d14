import * as v from "valibot";

export type ControlScope = "scenario" | "tenant" | "kernel";

/** Checked values of controls, by name. */
export type ControlValues = Readonly<Record<string, unknown>>;

/** A scenario member that only some vendors understand. On any other device it is reported, and has no effect. */
export interface Control {
  readonly name: string;
  /** Where it may stand. A kernel's value overrides its tenant's. */
  readonly scopes: readonly ControlScope[];
  readonly schema: v.GenericSchema;
  /** What `schema` asks of a tenant's list that may be long, so that it can be checked a piece at a time. */
  readonly list?: { readonly item: v.GenericSchema; readonly most: number };
  readonly description: string;
  /** A control that cannot stand beside this one. */
  readonly excludes?: string;
}

export const PRIORITIES = ["high", "normal", "low"] as const;
export type Priority = (typeof PRIORITIES)[number];

// Each vendor adds its controls to these three, by declaration merging.

// biome-ignore lint/suspicious/noEmptyInterface: merged into
export interface ScenarioControls {}

export interface TenantControls {
  /** Whose waiting work goes first. */
  readonly priority?: Priority;
}

// biome-ignore lint/suspicious/noEmptyInterface: merged into
export interface KernelControls {}

/** Vendors that have priorities share this one control, so that it means the same on each. */
export function priorityControl(): Control {
  return {
    name: "priority",
    scopes: ["tenant"],
    schema: v.picklist(PRIORITIES),
    description: "Whose waiting work goes first. It stops nothing that is already running.",
  };
}
