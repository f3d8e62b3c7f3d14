// Writes python/coremask/types.py, or the file that is named, from the built declarations: a TypedDict for each JSON form.
import { writeFileSync } from "node:fs";
import ts from "typescript";
import { fromRoot } from "./process.mjs";

const FORMS = [
  ...["Scenario", "Plan", "Simulation", "ExplainResult", "ImportedProfile", "TraceFile", "ScenarioFile"],
  ...["Lease", "LeaseList", "Application"],
];
/** Each of these also gets a form with Python's spelling, for keyword arguments. */
const OPTIONS = [
  "ExplainInput",
  "SimulateOptions",
  "ProfileOptions",
  "AcquireOptions",
  "ApplyOptions",
  "LedgerOptions",
];
/** What JSON cannot carry. */
const LEFT_OUT = ["signal", "record", "recording"];
const KEYWORD = /^(?:and|as|async|class|def|del|from|global|import|in|is|lambda|not|or|pass|with)$/;

const entries = ["index", "node"].map((name) => fromRoot(`dist/types/src/${name}.d.ts`));
const program = ts.createProgram(entries, {
  module: ts.ModuleKind.NodeNext,
  lib: ["lib.es2023.d.ts", "lib.esnext.disposable.d.ts"],
  strict: true,
  types: [],
});
const checker = program.getTypeChecker();

/** @type {Map<ts.Type, string>} */
const names = new Map();
/** @type {string[]} */
const classes = [];

/** @param {string} text */
const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {ts.Symbol | undefined} symbol */
function docstring(symbol) {
  const text = ts.displayPartsToString(symbol?.getDocumentationComment(checker));
  return text ? [`    ${JSON.stringify(text.replaceAll("\n", " "))}`] : [];
}

/**
 * @param {ts.Type} type
 * @param {string} hint The name for a type that has none.
 * @returns {string}
 */
function annotation(type, hint) {
  const { flags } = type;
  if (flags & ts.TypeFlags.BooleanLike) return "bool";
  if (type.isStringLiteral() || type.isNumberLiteral()) return `Literal[${JSON.stringify(type.value)}]`;
  if (flags & ts.TypeFlags.StringLike) return "str";
  if (flags & ts.TypeFlags.NumberLike) return "float";
  if (flags & ts.TypeFlags.Null) return "None";
  if (type.isUnion()) {
    const defined = type.types.filter((part) => !(part.flags & ts.TypeFlags.Undefined));
    const parts = [...new Set(defined.map((part) => annotation(part, hint)))];
    return parts.join(" | ").replace(/\] \| Literal\[(?<=Literal\[[^\]]*\] \| Literal\[)/g, ", ");
  }
  if (checker.isArrayType(type) || checker.isTupleType(type))
    return `Sequence[${annotation(type.getNumberIndexType() ?? checker.getAnyType(), hint)}]`;
  if (!(flags & (ts.TypeFlags.Object | ts.TypeFlags.Intersection))) return "Any";
  const values = type.getStringIndexType();
  if (values) return `Mapping[str, ${annotation(values, hint)}]`;
  return names.get(type) ?? declare(type, hint);
}

/**
 * @param {ts.Type} type
 * @param {string} hint
 * @param {(key: string) => string} [respell] With this, every key is optional.
 */
function declare(type, hint, respell) {
  const symbol = type.aliasSymbol ?? type.symbol;
  const own =
    respell || !/^(?!Readonly|Pick|Omit|Partial)[A-Z]/.test(symbol?.name ?? "") ? hint : symbol.name;
  let name = own;
  for (let count = 2; [...names.values()].includes(name); count++) name = own + count;
  if (!respell) names.set(type, name);
  const members = type.getProperties().flatMap((member) => {
    const memberType = checker.getTypeOfSymbol(member);
    const isCode = checker.getNonNullableType(memberType).getCallSignatures().length > 0;
    if (
      isCode ||
      LEFT_OUT.includes(member.name) ||
      !/^[a-z]\w*$/i.test(member.name) ||
      KEYWORD.test(member.name)
    )
      return [];
    const line = `    ${respell?.(member.name) ?? member.name}: ${annotation(memberType, name + capital(member.name))}`;
    const isOptional = respell !== undefined || (member.flags & ts.SymbolFlags.Optional) !== 0;
    return [{ isOptional, lines: [line, ...docstring(member)] }];
  });
  // Python 3.10 has no NotRequired, so the optional keys are in a base class.
  const [optional = [], required = []] = [true, false].map((wanted) =>
    members.filter(({ isOptional }) => isOptional === wanted).flatMap(({ lines }) => lines),
  );
  /** @param {string} head @param {string[]} lines */
  const add = (head, lines) =>
    classes.push([`class ${head}:`, ...(lines.length > 0 ? lines : ["    pass"])].join("\n"));
  if (required.length === 0) add(`${name}(TypedDict, total=False)`, [...docstring(symbol), ...optional]);
  else if (optional.length === 0) add(`${name}(TypedDict)`, [...docstring(symbol), ...required]);
  else {
    add(`_${name}(TypedDict, total=False)`, optional);
    add(`${name}(_${name})`, [...docstring(symbol), ...required]);
  }
  return name;
}

const exported = entries.flatMap((entry) => {
  const module = checker.getSymbolAtLocation(/** @type {ts.SourceFile} */ (program.getSourceFile(entry)));
  return module ? checker.getExportsOfModule(module) : [];
});
for (const name of [...FORMS, ...OPTIONS]) {
  const symbol = exported.find((candidate) => candidate.name === name);
  if (symbol === undefined) throw new Error(`The package exports no type ${name}.`);
  const type = checker.getDeclaredTypeOfSymbol(checker.getAliasedSymbol(symbol));
  annotation(type, name);
  if (OPTIONS.includes(name))
    declare(type, name.replace(/Input|Options/, "Keywords"), (key) =>
      key.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`),
    );
}

const HEAD = `"""The JSON forms. Generated by scripts/python-types.mjs from the TypeScript declarations."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict`;
writeFileSync(
  process.argv[2] ?? fromRoot("python/coremask/types.py"),
  `${[HEAD, ...classes].join("\n\n\n")}\n`,
);
