import { type Diagnostic, error } from "../../base/diagnostic.ts";
import { InputError, inputError } from "../../base/errors.ts";
import { checkInteger, checkLimit, limits } from "../../base/limits.ts";
import { didYouMean } from "../../base/suggest.ts";
import { listed, quote } from "../../base/text.ts";
import { once } from "../../base/values.ts";
import { Mask } from "../../model/mask.ts";
import type { Tenant } from "../../model/scenario.ts";
import { controlsFor } from "../../vendors/registry.ts";
import { quoteForShell } from "../settings/write.ts";
import { readMemory, readShare } from "./quantities.ts";

const optionNames = /* @__PURE__ */ once((): readonly string[] => [
  "gpu",
  "gpus",
  "memory",
  "process",
  ...controlsFor("tenant").map(({ name }) => name),
]);
const ASKS = "a share (25%, 1/3, 0.25), units (32), a mask (0-15, 0xff00), rest or whole";

const invalid = (message: string): Error => inputError("invalid-tenant", message);
const asNumber = (text: string): unknown => (/^\d+$/.test(text) ? Number(text) : text);

/** A control's value from a command line. Digits that a number cannot hold stay text. */
export function controlFromText(text: string): unknown {
  if (text === "true" || text === "false") return text === "true";
  return /^\d+(?:\.\d+)?$/.test(text) && Number(text) <= Number.MAX_SAFE_INTEGER ? Number(text) : text;
}

function readAsk(ask: string): Partial<Tenant> {
  if (ask.toLowerCase() === "whole") return {};
  if (/^\d+$/.test(ask)) return { units: checkInteger("units", Number(ask), 1, Number.MAX_SAFE_INTEGER) };
  if (/^rest$|[%/.]/i.test(ask)) {
    readShare(ask);
    return { share: ask };
  }
  if (/^(?:0x|\d+ *[,-])/i.test(ask)) {
    Mask.parse(ask);
    return { mask: ask };
  }
  throw invalid(`After "=" comes ${ASKS}, not ${quote(ask)}.${didYouMean(ask, ["rest", "whole"])}`);
}

function readOption(option: string): Partial<Tenant> {
  const [, key = option, value] = /^([^=]*)=(.+)$/s.exec(option) ?? [];
  if (value === undefined) throw invalid(`After ":" comes an option such as gpus=2, not ${quote(option)}.`);
  switch (key) {
    case "gpu":
      return { gpu: checkInteger(key, asNumber(value), 0, limits.devices - 1) };
    case "gpus":
      return { gpus: checkInteger(key, asNumber(value), 1, limits.devices) };
    case "memory":
      readMemory(value);
      return { memory: value };
    case "process":
      return { process: value };
    default:
      if (optionNames().includes(key)) return { [key]: controlFromText(value) };
      throw invalid(
        `There is no option ${quote(key)}.${didYouMean(key, optionNames()) || ` Known: ${listed(optionNames())}.`}`,
      );
  }
}

function readTenant(argument: string): Tenant {
  const equals = argument.indexOf("=");
  const name = argument.slice(0, Math.max(equals, 0)).trim();
  if (name === "" || name.includes(":"))
    throw invalid(`Write NAME=ASK, such as chat=25%, where ASK is ${ASKS}.`);
  const [ask = "", ...options] = argument.slice(equals + 1).split(":");
  const tenant: Tenant = { name, ...readAsk(ask.trim()) };
  for (const option of options) {
    const member = readOption(option.trim());
    const repeated = Object.keys(member).find((key) => key in tenant);
    if (repeated !== undefined) throw invalid(`The option ${repeated} is given twice.`);
    Object.assign(tenant, member);
  }
  return tenant;
}

/**
 * Reads tenants written as `NAME=ASK[:OPTION=VALUE…]`, such as `chat=25%`, `embed=32`, `batch=rest`,
 * `pinned=0-15`, `all=whole` or `llm=50%:gpus=4:memory=40GiB`.
 * @throws InputError with a problem for each argument that is wrong.
 */
export function tenantsFromArguments(args: readonly string[]): Tenant[] {
  checkLimit("tenants", args.length, limits.tenants);
  const problems: Diagnostic[] = [];
  const tenants = args.flatMap((argument) => {
    try {
      return [readTenant(argument)];
    } catch (cause) {
      if (!(cause instanceof InputError)) throw cause;
      problems.push(error(cause.code, `In the tenant ${quote(argument)}: ${cause.message}`));
      return [];
    }
  });
  const [first, ...others] = problems;
  if (first !== undefined) throw new InputError([first, ...others]);
  return tenants;
}

/** The reverse of `tenantsFromArguments`, as one word for a POSIX shell. Kernels have no such form. */
export function tenantToArgument(tenant: Tenant): string {
  const { name, units, share, mask } = tenant;
  // A bare number would read as units.
  const shareText = /^\s*1\s*$/.test(String(share)) ? "100%" : share;
  const maskText = mask !== undefined && /^\s*\d+\s*$/.test(mask) ? Mask.parse(mask).toHex() : mask;
  const options = Object.entries(tenant).flatMap(([key, value]) =>
    optionNames().includes(key) && value !== undefined && typeof value !== "object" ? `:${key}=${value}` : [],
  );
  const argument = `${name}=${units ?? shareText ?? maskText ?? "whole"}${options.join("")}`;
  return /^[\w=%:,./-]+$/.test(argument) ? argument : quoteForShell(argument);
}
