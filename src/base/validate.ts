import { type BaseIssue, type GenericSchema, type InferOutput, safeParse } from "valibot";
import { type Diagnostic, error } from "./diagnostic.ts";
import { InputError } from "./errors.ts";
import { closest } from "./suggest.ts";
import { listed, quote, show } from "./text.ts";

type Issue = BaseIssue<unknown>;
type Step = NonNullable<Issue["path"]>[number];

export const MOST_PROBLEMS = 50;

const TYPE_NAMES: Readonly<Record<string, string>> = {
  string: "text",
  number: "a number",
  bigint: "a BigInt",
  boolean: "true or false",
  Array: "a list",
  Object: "an object",
};

/** `devices[0]` and `units` make `devices[0].units`. */
export function joinPath(base: string, key: string | number): string {
  if (typeof key === "number") return `${base}[${key}]`;
  if (!/^[A-Za-z_]\w{0,59}$/.test(key)) return `${base}[${quote(key)}]`;
  return base === "" ? key : `${base}.${key}`;
}

export function isRecord(value: unknown): value is Readonly<Record<string, unknown>> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/**
 * What is wrong with `value`, with the codes `unknown-member`, `missing-member`, `wrong-type` and
 * `invalid-value`. A message that the schema gives replaces the standard one for the last two.
 */
export function findProblems(schema: GenericSchema, value: unknown, basePath = ""): Diagnostic[] {
  return describeAll(schema, parse(schema, value).issues ?? [], basePath);
}

/** The schema's output for `value`. Throws an `InputError` with all that `findProblems` finds. */
export function validate<S extends GenericSchema>(schema: S, value: unknown, basePath = ""): InferOutput<S> {
  const result = parse(schema, value);
  if (result.success) return result.output;
  throw new InputError(describeAll(schema, result.issues, basePath) as [Diagnostic, ...Diagnostic[]]);
}

/** Valibot keeps an issue for each wrong item of a list, however long. Past this many, only the first is reported. */
const MOST_ISSUES = 20_000;

// The empty fallback tells a schema's own messages from valibot's.
function parse<S extends GenericSchema>(schema: S, value: unknown) {
  const first = safeParse(schema, value, { message: () => "", abortEarly: true });
  if (first.success) return first;
  let issues = 0;
  const message = () => {
    if (++issues > MOST_ISSUES) throw first;
    return "";
  };
  try {
    return safeParse(schema, value, { message, abortPipeEarly: true });
  } catch (cause) {
    if (cause !== first) throw cause;
    return first;
  }
}

function describeAll(schema: GenericSchema, issues: readonly Issue[], basePath: string): Diagnostic[] {
  const problems = issues.slice(0, MOST_PROBLEMS).flatMap((issue) => describe(schema, issue, [], basePath));
  const distinct = new Map(problems.map((problem) => [`${problem.path} ${problem.message}`, problem]));
  return [...distinct.values()].slice(0, MOST_PROBLEMS);
}

function describe(root: GenericSchema, issue: Issue, outer: readonly Step[], basePath: string): Diagnostic[] {
  const steps = [...outer, ...(issue.path ?? [])];
  // A union's alternative that got past the type is the one that the user meant.
  const meant = issue.type === "union" ? issue.issues?.filter((inner) => inner.path !== undefined) : [];
  if (meant?.length) return meant.flatMap((inner) => describe(root, inner, steps, basePath));

  const last = steps.at(-1);
  if (last?.origin === "key" && issue.type.endsWith("object")) {
    const parent = steps.slice(0, -1);
    return describeMember(last, memberNames(root, parent), pathOf(parent, basePath));
  }
  const isType = issue.kind === "schema" && !["literal", "picklist", "variant"].includes(issue.type);
  const message = issue.message || (issue.kind === "schema" ? typeMessage(issue) : valueMessage(issue));
  const path = pathOf(steps, basePath) || undefined;
  return [error(isType ? "wrong-type" : "invalid-value", message, { path })];
}

function pathOf(steps: readonly Step[], basePath: string): string {
  return steps.reduce(
    (path, { key }) => joinPath(path, typeof key === "number" ? key : String(key)),
    basePath,
  );
}

function describeMember({ input, key }: Step, known: readonly string[], path: string): Diagnostic[] {
  if (!isRecord(input)) {
    return [error("wrong-type", `Expected an object, not ${show(input)}.`, { path: path || undefined })];
  }
  const name = String(key);
  const absent = known.filter((member) => !(member in input));
  // valibot stops at an object's first unknown member; the user wants them all. Inherited ones count for it too.
  const others: string[] = [];
  for (const member in input) if (!known.includes(member)) others.push(member);
  const unknown = known.length > 0 ? others.slice(0, MOST_PROBLEMS) : [name];
  if (!Object.hasOwn(input, name) && known.includes(name)) {
    if (unknown.every((member) => closest(member, absent) !== name)) {
      return [error("missing-member", `${quote(name)} is required.`, { path: joinPath(path, name) })];
    }
  }
  return unknown.map((member) => {
    const match = closest(member, absent) ?? closest(member, known);
    const choices = known.length > 0 ? ` Known: ${listed(known)}.` : "";
    const hint = match === undefined ? choices : ` Did you mean "${match}"?`;
    return error("unknown-member", `There is no member ${quote(member)}.${hint}`, {
      path: joinPath(path, member),
    });
  });
}

/** The parts of valibot's schemas that lead to other schemas. */
interface SchemaNode {
  readonly entries?: Readonly<Record<string, SchemaNode>>;
  readonly item?: SchemaNode;
  readonly items?: readonly SchemaNode[];
  readonly value?: SchemaNode;
  readonly wrapped?: SchemaNode;
  readonly options?: readonly unknown[];
  readonly pipe?: readonly unknown[];
  readonly getter?: (input: unknown) => SchemaNode;
}

function alternatives(node: unknown, input: unknown): SchemaNode[] {
  if (!isRecord(node)) return [];
  const { wrapped, options = [], pipe = [], getter }: SchemaNode = node;
  const inner = [wrapped, getter?.(input), ...(Array.isArray(options) ? options : []), ...pipe.slice(1)];
  return [node, ...inner.flatMap((next) => alternatives(next, input))];
}

/** The members that the object at the end of `steps` may have. */
function memberNames(root: GenericSchema, steps: readonly Step[]): string[] {
  let nodes = alternatives(root, steps[0]?.input);
  for (const { key, value } of steps) {
    nodes = nodes
      .map((node) => node.entries?.[String(key)] ?? node.items?.[Number(key)] ?? node.item ?? node.value)
      .flatMap((node) => alternatives(node, value));
  }
  return [...new Set(nodes.flatMap((node) => Object.keys(node.entries ?? {})))];
}

function numberHint(choices: readonly string[], input: unknown): string {
  if (typeof input !== "string" || !/^\s*\d/.test(input)) return "";
  if (!choices.includes("number") && !choices.includes(input)) return "";
  return Number.isFinite(Number(input))
    ? " Write it without quotes."
    : " Write only the number, in this member's own unit and without separators.";
}

function typeMessage({ expected, input }: Issue): string {
  const choices = [...new Set((expected ?? "").replace(/[()]/g, "").split(" | "))];
  const words = choices.filter((choice) => choice.startsWith('"')).map((choice) => choice.slice(1, -1));
  const match = typeof input === "string" ? closest(input, words) : undefined;
  const names = choices.map((choice) => TYPE_NAMES[choice] ?? choice);
  const hint = match === undefined ? numberHint(choices, input) : ` Did you mean "${match}"?`;
  return `Expected ${listed(names, "or")}, not ${input === undefined ? "nothing" : show(input)}.${hint}`;
}

function valueMessage({ type, requirement, input, received }: Issue): string {
  const noun = `${typeof input === "string" ? "character" : "item"}${requirement === 1 ? "" : "s"}`;
  const wanted: Readonly<Record<string, string>> = {
    integer: "a whole number",
    safe_integer: "a whole number below 2^53",
    finite: "a finite number",
    min_value: `at least ${requirement}`,
    max_value: `at most ${requirement}`,
    gt_value: `more than ${requirement}`,
    lt_value: `less than ${requirement}`,
    multiple_of: `a multiple of ${requirement}`,
    regex: `text that matches ${requirement}`,
    min_length: `at least ${requirement} ${noun}`,
    max_length: `at most ${requirement} ${noun}`,
    length: `${requirement} ${noun}`,
  };
  if (type === "non_empty") return "This must not be empty.";
  const found = type.endsWith("length") ? received : show(input);
  return type in wanted ? `Expected ${wanted[type]}, not ${found}.` : `This cannot be ${found}.`;
}
