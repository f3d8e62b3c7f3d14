// The `yaml` package would add 30 kB to the portable entry, and only this much of it is needed.

export type Value = string | number | boolean | readonly Value[] | Members;
export type Members = { readonly [key: string]: Value | undefined };

/** Kubernetes reads YAML 1.1, in which these words are booleans or null. Some readers take `e3` for a number. */
const KEYWORD = /^(?:y|n|yes|no|on|off|true|false|null|e-?\d+)$/i;

/** JSON that reads the same as YAML, which refuses or folds some characters that JSON leaves bare. */
export function toJson(value: Value, indent?: number): string {
  return JSON.stringify(value, undefined, indent).replace(
    /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

function scalar(value: string | number | boolean): string {
  if (typeof value !== "string") return String(value);
  return /^[A-Za-z_/][\w./=-]*$/.test(value) && !KEYWORD.test(value) ? value : toJson(value);
}

/** Block style. Members that are undefined are left out. */
export function yamlLines(value: Value): string[] {
  if (typeof value !== "object") return [scalar(value)];
  if (Array.isArray(value))
    return value.flatMap((item) =>
      yamlLines(item).map((line, index) => `${index === 0 ? "-" : " "} ${line}`),
    );
  return Object.entries(value as Members).flatMap(([key, member]) => {
    if (member === undefined) return [];
    if (typeof member !== "object") return [`${scalar(key)}: ${scalar(member)}`];
    return [`${scalar(key)}:`, ...yamlLines(member).map((line) => `  ${line}`)];
  });
}

export function unlessEmpty<T extends readonly Value[] | Members>(value: T): T | undefined {
  return Object.keys(value).length > 0 ? value : undefined;
}
