// Finds the codes that the source can raise, from its syntax alone, so that it is quick.
//
// A maker is `error`, `warning`, `info`, or a function, method or class that hands its parameter `code` to a maker.
// A maker's code is a string, a constant of the same file, a choice between such, or another finding's code.
import ts from "typescript";

const SEVERITIES = ["error", "warning", "info"];
/** Their codes end in an exception. */
const THROWERS = ["CoremaskError", "inputError", "refusal"];

function nodesOf(root) {
  const nodes = [];
  const visit = (node) => {
    nodes.push(node);
    ts.forEachChild(node, visit);
  };
  visit(root);
  return nodes;
}

function placeOf(node) {
  const file = node.getSourceFile();
  return `${file.fileName}:${file.getLineAndCharacterOfPosition(node.getStart()).line + 1}`;
}

function namedBy(node) {
  if (ts.isVariableStatement(node)) return node.declarationList.declarations.flatMap(namedBy);
  if (node.name === undefined) return [];
  return ts.isIdentifier(node.name) ? [node] : (node.name.elements ?? []).flatMap(namedBy);
}

const scopes = new WeakMap();

/** The nearest parameter, variable, function or destructured member of that name in the same file. */
function declarationOf(name) {
  for (let scope = name.parent; scope !== undefined; scope = scope.parent) {
    const members = scope.parameters ?? scope.statements ?? scope.initializer?.declarations;
    if (members === undefined) continue;
    if (!scopes.has(scope)) scopes.set(scope, members.flatMap(namedBy));
    const found = scopes.get(scope).find((declaration) => declaration.name.text === name.text);
    if (found !== undefined) return found;
  }
}

/** What an expression can come to, through conditions and the constants of its file. */
function choicesOf(node) {
  if (ts.isParenthesizedExpression(node) || ts.isAsExpression(node)) return choicesOf(node.expression);
  if (ts.isConditionalExpression(node)) return [node.whenTrue, node.whenFalse].flatMap(choicesOf);
  const declaration = ts.isIdentifier(node) ? declarationOf(node) : undefined;
  const isConstant =
    declaration && ts.isVariableDeclaration(declaration) && declaration.parent.flags & ts.NodeFlags.Const;
  const value = isConstant ? declaration.initializer : undefined;
  return value && !ts.isFunctionLike(value) && !ts.isCallExpression(value) ? choicesOf(value) : [node];
}

function calleesOf(call) {
  if (call.expression.kind === ts.SyntaxKind.SuperKeyword)
    return [ts.findAncestor(call, ts.isClassLike).heritageClauses[0].types[0].expression.getText()];
  return choicesOf(call.expression).map((callee) =>
    ts.isPropertyAccessExpression(callee) ? `.${callee.name.text}` : callee.text,
  );
}

/** How calls name the function that has this parameter, and whether other files can. */
function ownerOf({ parent: owner }) {
  const isExported = (node) => Boolean(ts.getCombinedModifierFlags(node) & ts.ModifierFlags.Export);
  if (ts.isConstructorDeclaration(owner)) return { name: owner.parent.name.text, isShared: true };
  if (ts.isMethodDeclaration(owner))
    return { name: `.${owner.name.text}`, isShared: isExported(owner.parent) };
  const named = ts.isFunctionDeclaration(owner) ? owner : owner.parent;
  return { name: named.name?.text, isShared: isExported(named) };
}

/** A maker that is renamed or handed over as a value would raise codes unseen. */
function escapes(node) {
  if (!ts.isIdentifier(node) || ![...SEVERITIES, "inputError", "refusal"].includes(node.text)) return false;
  let [value, user] = [node, node.parent];
  while (ts.isConditionalExpression(user) && user.condition !== value) [value, user] = [user, user.parent];
  const isHandedOver =
    user.propertyName === value ||
    user.arguments?.includes(value) ||
    ts.isArrayLiteralExpression(user) ||
    ts.isShorthandPropertyAssignment(user) ||
    (ts.isPropertyAssignment(user) && user.initializer === value);
  return isHandedOver && !ts.isBindingElement(user) && isImported(node);
}

function isImported(name) {
  const imports = name.getSourceFile().statements.filter(ts.isImportDeclaration);
  const specifiers = imports.flatMap(({ importClause }) => importClause?.namedBindings?.elements ?? []);
  return !declarationOf(name) && specifiers.some((one) => (one.propertyName ?? one.name).text === name.text);
}

/** `{ code: "…" }`, written without a maker. */
const isHandMade = (node) =>
  ts.isPropertyAssignment(node) &&
  node.name.text === "code" &&
  choicesOf(node.initializer).some(ts.isStringLiteralLike);

/** `cause.code`, or the `code` of `{ code } = cause`: it is counted where it was first raised. */
function isPassedOn(node, declaration) {
  if (ts.isPropertyAccessExpression(node)) return node.name.text === "code";
  return node.text === "code" && declaration !== undefined && ts.isObjectBindingPattern(declaration.parent);
}

/**
 * @param sources The text of each TypeScript file, by its path.
 * @returns Each `{ code, severity, place }`, and the places whose code follows none of the rules above.
 */
export function codesInTypeScript(sources) {
  const nodes = Object.entries(sources).flatMap(([path, text]) =>
    nodesOf(ts.createSourceFile(path, text, ts.ScriptTarget.Latest, true)),
  );
  const calls = nodes
    .filter((node) => (ts.isCallExpression(node) || ts.isNewExpression(node)) && node.arguments?.length > 0)
    .map((call) => ({ call, callees: calleesOf(call) }));
  const raised = [];
  const unreadable = nodes.filter((node) => escapes(node) || isHandMade(node)).map(placeOf);

  // The list grows while it is walked, as makers are found through their callers.
  const makers = [
    ...SEVERITIES.map((name) => ({ name, severity: name, index: 0 })),
    ...THROWERS.map((name) => ({ name, severity: "thrown", index: 0 })),
  ];
  const read = (argument, severity) => {
    for (const choice of choicesOf(argument)) {
      const declaration = ts.isIdentifier(choice) ? declarationOf(choice) : undefined;
      const owner =
        choice.text === "code" && declaration && ts.isParameter(declaration) && ownerOf(declaration);
      if (ts.isStringLiteralLike(choice))
        raised.push({ code: choice.text, severity, place: placeOf(choice) });
      else if (owner?.name) addMaker(owner, declaration, severity);
      else if (!isPassedOn(choice, declaration)) unreadable.push(placeOf(choice));
    }
  };
  const addMaker = ({ name, isShared }, parameter, severity) => {
    const isKnown = makers.some((maker) => maker.parameter === parameter && maker.severity === severity);
    if (isKnown || THROWERS.includes(name)) return;
    const file = isShared ? undefined : parameter.getSourceFile();
    makers.push({ name, severity, index: parameter.parent.parameters.indexOf(parameter), file, parameter });
    if (parameter.initializer) read(parameter.initializer, severity);
  };
  for (const { name, severity, index, file } of makers) {
    for (const { call, callees } of calls) {
      if (!callees.includes(name) || (file !== undefined && call.getSourceFile() !== file)) continue;
      if (index < call.arguments.length) read(call.arguments[index], severity);
    }
  }
  return { raised, unreadable };
}

/** The same for the addon, where a code is the first argument of `Error::new` or the field `code`. */
export function codesInRust(sources) {
  const found = Object.entries(sources).flatMap(([path, text]) => {
    const maker = text.includes("pub struct Error ") ? "(?:Error|Self)" : "Error";
    const start = new RegExp(`(?:(?<![\\w:])${maker}::new\\(|\\bcode: (?="))\\s*(?:"([^"]*)")?`, "g");
    return [...text.matchAll(start)].map(({ 1: code, index }) => ({
      code,
      severity: "thrown",
      place: `${path}:${text.slice(0, index).split("\n").length}`,
    }));
  });
  return {
    raised: found.filter(({ code }) => code !== undefined),
    unreadable: found.filter(({ code }) => code === undefined).map(({ place }) => place),
  };
}
