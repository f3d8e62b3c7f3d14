// What `import` and `measure` have in common: the load and the target of the tenant that they write.
import { type Command, InvalidArgumentError } from "commander";
import type { Requests, Tenant } from "../model/scenario.ts";

export interface RequestFlags {
  readonly rate?: number | undefined;
  readonly target?: number | undefined;
}

const MICROSECONDS: Readonly<Record<string, number>> = { us: 1, µs: 1, ms: 1e3, s: 1e6 };

export function microseconds(text: string): number {
  const [, number, unit = "us"] = /^(.*?)\s*(us|µs|ms|s)?$/s.exec(text.trim()) ?? [];
  const value = Number(number) * (MICROSECONDS[unit] as number);
  if (!(Number.isFinite(value) && value > 0))
    throw new InvalidArgumentError("It must be a time above 0, such as 30ms. A bare number is microseconds.");
  return Number(value.toPrecision(12));
}

export function perSecond(text: string): number {
  const value = Number(text.replace(/\/s\s*$/, ""));
  if (!(Number.isFinite(value) && value > 0))
    throw new InvalidArgumentError("It must be requests a second, above 0.");
  return value;
}

export const withRequestOptions = (command: Command): Command =>
  command
    .option("--rate <per-second>", "requests come at random, at this mean rate", perSecond)
    .option("--target <time>", "the p99 that a plan must keep, such as 30ms", microseconds);

/** @param count What the user asked for, since a rate brings a default of its own. */
export function withLoad(tenant: Tenant, { rate, target }: RequestFlags, count?: number): Tenant {
  const { name, requests: own, ...rest } = tenant;
  const requests: Requests | undefined =
    rate === undefined
      ? own
      : {
          perSecond: rate,
          arrivals: "poisson",
          ...(count && { count }),
          ...(own?.steps && { steps: own.steps }),
        };
  return { name, ...(target && { targetP99Us: target }), ...(requests && { requests }), ...rest };
}
