// The built package's declarations as a page: every export, and every type that one leads to.
import ts from "typescript";
import { fromRoot } from "../support/files.ts";

const ENTRIES = {
  coremask: "dist/types/src/index.d.ts",
  "coremask/node": "dist/types/src/node.d.ts",
  "coremask/worker": "dist/types/src/worker/index.d.ts",
};

const byName = (a, b) => (a.name < b.name ? -1 : a.name > b.name ? 1 : 0);
const isOwn = (node) => node.getSourceFile().fileName.includes("/dist/types/");
const statementOf = (node) => ts.findAncestor(node, ({ parent }) => parent && ts.isSourceFile(parent));

function textOf(statement) {
  const comment = statement.jsDoc?.at(-1)?.getText();
  const code = statement
    .getText()
    .replace(/^(?:export )?(?:declare )?/, "")
    .replace(/^ +#private;\n/m, "");
  return [comment, code]
    .filter(Boolean)
    .join("\n")
    .replace(/(?<!`)(?:import\("[^"]+"\)|\b[a-z]\w*)\.(?=[A-Z][a-z])/g, "")
    .replace(/^(?: {4})+/gm, (indent) => indent.slice(indent.length / 2));
}

export function apiSections() {
  const program = ts.createProgram(Object.values(ENTRIES).map(fromRoot), {
    module: ts.ModuleKind.NodeNext,
    target: ts.ScriptTarget.ESNext,
    types: [],
  });
  const checker = program.getTypeChecker();
  const resolve = (symbol) =>
    symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol;
  const statementsOf = (symbol) =>
    (symbol.declarations ?? []).filter((node) => isOwn(node) && !ts.isSourceFile(node)).map(statementOf);

  const sections = [];
  const shown = new Set();
  const addModule = (title, module) => {
    const members = checker.getExportsOfModule(module).sort(byName);
    const [values, types] = [[], []];
    sections.push({ title, values, types });
    for (const member of members) {
      const symbol = resolve(member);
      if (symbol.flags & ts.SymbolFlags.ValueModule) addModule(member.name, symbol);
      for (const statement of statementsOf(symbol)) {
        const alias = member.name === symbol.name ? "" : `// Exported as ${member.name}.\n`;
        (symbol.flags & ts.SymbolFlags.Value ? values : types).push(alias + textOf(statement));
        shown.add(statement);
      }
    }
  };
  for (const [title, path] of Object.entries(ENTRIES))
    addModule(title, checker.getSymbolAtLocation(program.getSourceFile(fromRoot(path))));

  const unexported = [];
  const follow = (node) => {
    const symbol = ts.isIdentifier(node) && checker.getSymbolAtLocation(node);
    for (const statement of symbol ? statementsOf(resolve(symbol)) : []) {
      if (!shown.has(statement)) unexported.push({ name: resolve(symbol).name, text: textOf(statement) });
      shown.add(statement);
    }
    ts.forEachChild(node, follow);
  };
  for (const statement of shown) follow(statement);
  return { sections, unexported: unexported.sort(byName).map(({ text }) => text) };
}
