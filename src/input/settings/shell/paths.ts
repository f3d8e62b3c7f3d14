// The ways through a script, and the conditions that choose among them.
import type { SyntaxNode, TestExpression, Word } from "unbash";
import type { Launch, Variable, Variables } from "../reading.ts";
import { computed, isKnown, type Piece, textOf, type Value } from "../value.ts";

/** A shell's state on one way through a script. */
export interface Path {
  variables: Variables;
  /** `set -a` is in force. */
  exportsAll: boolean;
  /** Started in the background, and not yet waited for. */
  running: readonly Launch[];
  /** It is not taken, and is followed only to check what is written on it. */
  isDead: boolean;
  left?: "exit" | "return" | "break" | "continue" | undefined;
}

export const forked = (path: Path): Path => ({ ...path, variables: new Map(path.variables) });

const unknown = ({ value, reach }: Variable): Variable => ({ value: computed(value[0] as Piece), reach });

/** Makes variables unknown. Settings stay, since what is written must still be checked. */
export function forget({ variables }: Path, names: Iterable<string>, anywhere: Value): void {
  for (const name of names) {
    const variable = variables.get(name) ?? { value: anywhere, reach: "shell" };
    if (variable.setting === undefined) variables.set(name, unknown(variable));
  }
}

export const namesIn = (text: string): string[] => text.match(/[A-Za-z_]\w*|(?<=\$\{?)\d/g) ?? [];

const ASSIGNED = /\b(?:(\w+)(?:\[[^\]\n]{0,40}\])?(?:[-+*]?=|\+\+|--(?!\w))|for (\w+) in )(?=(.{0,200}))/g;

export const assignedIn = (text: string): string[] =>
  Array.from(text.matchAll(ASSIGNED), ([, name, looped]) => name ?? looped ?? "");

/** The settings, and the variables that may flow into them. Only these are worth a path of their own. */
export function feedingSettings(text: string, settings: readonly string[]): Set<string> {
  const rests = new Map<string, string[]>();
  for (const [, name, looped, rest = ""] of text.matchAll(ASSIGNED)) {
    const key = name ?? looped ?? "";
    if (!rests.get(key)?.push(rest)) rests.set(key, [rest]);
  }
  const names = new Set(settings);
  for (const name of names)
    for (const rest of rests.get(name) ?? [])
      for (const other of namesIn(rest)) if (rests.has(other)) names.add(other);
  return names;
}

const MOST_PATHS = 32;

function fold(into: Path, other: Path): void {
  for (const [name, theirs] of other.variables) {
    const ours = into.variables.get(name);
    if (ours !== theirs && (ours === undefined || textOf(ours.value) !== textOf(theirs.value) || ours.items))
      into.variables.set(name, unknown(theirs));
  }
  for (const [name, ours] of into.variables)
    if (!other.variables.has(name)) into.variables.set(name, unknown(ours));
}

/** Joins the paths that differ in nothing that `matters`. What does differ becomes unknown. */
export function merged(paths: readonly Path[], matters: ReadonlySet<string>): Path[] {
  const kept: Path[] = [];
  const isSame = (a?: Variable, b?: Variable) =>
    a === b ||
    (a &&
      b &&
      a.setting === b.setting &&
      a.reach === b.reach &&
      (a.setting || !(isKnown(a.value) || isKnown(b.value))));
  for (const path of paths) {
    const peers = kept.filter(({ left, isDead }) => left === path.left && isDead === path.isDead);
    const alike =
      peers.find(({ variables }) =>
        [...matters].every((name) => isSame(variables.get(name), path.variables.get(name))),
      ) ?? peers[MOST_PATHS - 1];
    if (alike === undefined) kept.push(path);
    else fold(alike, path);
  }
  return kept;
}

/** What a condition comes to. `isSure` is false where it rests on a default. */
export type Verdict = { readonly holds: boolean; readonly isSure: boolean } | undefined;

const COMPARISONS: Readonly<Record<string, (a: string, b: string) => boolean>> = {
  "=": (a, b) => a === b,
  "==": (a, b) => a === b,
  "!=": (a, b) => a !== b,
  "-eq": (a, b) => Number(a) === Number(b),
  "-ne": (a, b) => Number(a) !== Number(b),
  "-lt": (a, b) => Number(a) < Number(b),
  "-le": (a, b) => Number(a) <= Number(b),
  "-gt": (a, b) => Number(a) > Number(b),
  "-ge": (a, b) => Number(a) >= Number(b),
  "-n": (a) => a !== "",
  "-z": (a) => a === "",
};

export function compare(operator: string, operands: readonly Value[]): Verdict {
  const [a = "", b = ""] = operands.map(textOf);
  if (!Object.hasOwn(COMPARISONS, operator) || !operands.every(isKnown) || /[*?[]/.test(b)) return undefined;
  return {
    holds: COMPARISONS[operator]?.(a, b) === true,
    isSure: !operands.flat().some(({ isDefault }) => isDefault),
  };
}

/** Decides a lone test of text or numbers. */
export function decide(
  node: SyntaxNode | TestExpression | undefined,
  expand: (word: Word) => Value,
): Verdict {
  switch (node?.type) {
    case "CompoundList":
      return node.commands.length === 1 ? decide(node.commands[0]?.command, expand) : undefined;
    case "TestCommand":
      return decide(node.expression, expand);
    case "TestUnary":
      return compare(node.operator, [expand(node.operand)]);
    case "TestBinary":
      return compare(node.operator, [expand(node.left), expand(node.right)]);
    case "Command": {
      if (node.name?.text !== "[" && node.name?.text !== "test") return undefined;
      const words = node.args.filter((word): word is Word => word.type === "Word" && word.text !== "]");
      const [operator] = words.splice(-2, 1);
      return words.length <= 2 && words.length > 0
        ? compare(operator?.text ?? "", words.map(expand))
        : undefined;
    }
    default:
      return undefined;
  }
}
