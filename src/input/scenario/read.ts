// Reads a scenario's text. JSON is YAML too, but its own parser takes a small part of the time and memory.
import { checkText } from "../../base/arguments.ts";
import type { Diagnostic } from "../../base/diagnostic.ts";
import { inputError } from "../../base/errors.ts";
import { findJsonFault, type JsonFault, WrittenJson } from "../../base/json-text.ts";
import { checkLimit, limits } from "../../base/limits.ts";
import { offsetOfPath, positionsIn, type Written } from "../../base/places.ts";
import { isRecord } from "../../base/validate.ts";
import type { Scenario } from "../../model/scenario.ts";
import { type Refuse, withoutWrapping } from "./slips.ts";
import { NAMING_MEMBERS, readYaml, SEPARATORS } from "./yaml.ts";

export interface ScenarioSource {
  readonly scenario: Scenario;
  /** Adds the line and column of the diagnostic's `path`, or else of its `tenant`. */
  locate(diagnostic: Diagnostic): Diagnostic;
}

/** Bounds the values, and so the memory, on every host. The YAML parser takes about a kilobyte for each. */
const MOST_SEPARATORS = 2_000_000;
/** After this much valid JSON, asking the YAML parser what it makes of a fault would take long. */
const LONG_JSON = 128 * 1024;

function countSeparators(text: string): number {
  let count = 0;
  for (const separator of SEPARATORS) {
    for (let at = text.indexOf(separator); at >= 0; at = text.indexOf(separator, at + 1)) count++;
  }
  return count;
}

const tenantsOf = ({ tenants }: Scenario): readonly unknown[] => (Array.isArray(tenants) ? tenants : []);

/** YAML allows comments, a last comma and text without quotes. It does not allow a missing end, comma or colon. */
function isFinal(text: string, { code, message, offset }: JsonFault): boolean {
  // The YAML reader has better words for an open quote.
  if (code === "truncated") return offset > LONG_JSON || text[offset] !== '"';
  return offset > LONG_JSON && /(?:comma|colon) expected/.test(message) && /["{[]/.test(text.charAt(offset));
}

/** Undefined for text that is not an object in JSON, and may be one in YAML. */
function readJson(text: string, refuse: Refuse): { scenario: Scenario; root: Written } | undefined {
  if (!/^[ \t\n]*\{/.test(text)) return undefined;
  const fault = findJsonFault(text);
  if (fault !== undefined)
    return isFinal(text, fault) ? refuse("syntax-error", fault.message, fault.offset) : undefined;
  const scenario: Scenario = JSON.parse(text);
  const root = new WrittenJson(text);
  for (const [index, tenant] of tenantsOf(scenario).entries()) {
    for (const member of NAMING_MEMBERS) {
      if (!isRecord(tenant) || !["number", "boolean"].includes(typeof tenant[member])) continue;
      const start = offsetOfPath(root, `tenants[${index}].${member}`, false);
      Object.assign(tenant, { [member]: /^[\w.+-]+/.exec(text.slice(start))?.[0] });
    }
  }
  return { scenario, root };
}

/**
 * Reads a scenario from YAML or JSON. Only its syntax is checked: `plan` or `simulate` does the rest,
 * and `locate` places what they find.
 * @param heapBytes YAML that needs more than this to read is refused.
 */
export function readScenarioText(given: string, heapBytes = Number.POSITIVE_INFINITY): ScenarioSource {
  checkText("A scenario file's content", given);
  checkLimit("bytes in a scenario", new TextEncoder().encode(given).length, limits.fileBytes);
  checkLimit("lines, commas and brackets in a scenario", countSeparators(given), MOST_SEPARATORS);
  const text = withoutWrapping(given);
  const positionAt = positionsIn(text);
  const refuse: Refuse = (code, message, offset) => {
    throw inputError(code, message, positionAt(offset));
  };
  const { scenario, root } = readJson(text, refuse) ?? readYaml(text, heapBytes, refuse);
  const pathOfTenant = (name: string | undefined): string | undefined => {
    const index = tenantsOf(scenario).findIndex((tenant) => isRecord(tenant) && tenant.name === name);
    return name === undefined || index < 0 ? undefined : `tenants[${index}]`;
  };
  return {
    scenario,
    locate(diagnostic) {
      const { path = pathOfTenant(diagnostic.tenant), code, line } = diagnostic;
      if (path === undefined || line !== undefined) return diagnostic;
      return { ...diagnostic, ...positionAt(offsetOfPath(root, path, code === "unknown-member")) };
    },
  };
}
