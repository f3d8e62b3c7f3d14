// Writes a scenario as YAML, with a line for each kernel, and findings as comments.
import type { Diagnostic } from "../../base/diagnostic.ts";
import { printable } from "../../base/text.ts";
import { isRecord } from "../../base/validate.ts";
import type { Scenario } from "../../model/scenario.ts";
import { wrap } from "./wrap.ts";

const COMMENT_WIDTH = 96;

/** JSON's numbers and strings are YAML too. Invisible characters are escaped as well, for terminals. */
function flow(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(flow).join(", ")}]`;
  if (isRecord(value) && Object.keys(value).length > 0)
    return `{ ${Object.entries(value)
      .map(([member, inner]) => `${member}: ${flow(inner)}`)
      .join(", ")} }`;
  const escaped = (unit: string) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(value).replace(/[\p{C}\p{Zl}\p{Zp}]/gu, (found) =>
    found.split("").map(escaped).join(""),
  );
}

function memberLines([member, value]: [string, unknown]): string[] {
  const isTable = Array.isArray(value) && value.some(isRecord);
  return isTable ? [`${member}:`, ...value.map((row) => `  - ${flow(row)}`)] : [`${member}: ${flow(value)}`];
}

export function renderScenario(
  title: string,
  { device, gpus, tenants }: Scenario,
  diagnostics: readonly Diagnostic[],
): string[] {
  const comments = diagnostics.flatMap(({ message, tenant }) =>
    wrap(printable(tenant === undefined ? message : `${tenant}: ${message}`), COMMENT_WIDTH).map(
      (line, row) => `# ${row === 0 ? "-" : " "} ${line}`,
    ),
  );
  return [
    `# ${printable(title)}`,
    ...comments,
    "version: 1",
    ...(typeof device === "string" ? [`device: ${device}`] : memberLines(["device", device])),
    ...(gpus === undefined ? [] : [`gpus: ${gpus}`]),
    "tenants:",
    ...tenants.flatMap((tenant) =>
      Object.entries(tenant)
        .flatMap(memberLines)
        .map((line, row) => `  ${row === 0 ? "-" : " "} ${line}`),
    ),
  ];
}
