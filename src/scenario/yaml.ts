// The parser's stages, driven by hand. Left alone, it recurses once for each level and keeps every error.
import { Composer, type CST, type Document, isScalar, Lexer, type LineCounter, Parser } from "yaml";

export const DEEPEST_NESTING = 64;

interface Problem {
  readonly message: string;
  readonly offset: number;
  readonly isTooDeep?: true;
}

export interface ParsedYaml {
  /** The first two that are not blank. */
  readonly documents: readonly Document.Parsed[];
  /** The first, which ends the parsing. */
  readonly problem?: Problem;
}

type ErrorSource = number | readonly [number, ...number[]] | { readonly offset: number };

const startOf = (source: ErrorSource): number =>
  typeof source === "number" ? source : "offset" in source ? source.offset : source[0];

const isBlank = ({ contents }: Document) =>
  contents === null || (isScalar(contents) && contents.source === "");

export function parseYaml(text: string, lineCounter: LineCounter): ParsedYaml {
  let problem: Problem | undefined;

  function* tokens(): Generator<CST.Token> {
    const parser = new Parser(lineCounter.addNewLine);
    lineCounter.addNewLine(0);
    for (const lexeme of new Lexer().lex(text)) {
      yield* parser.next(lexeme);
      // The stack also holds the document, and the value being read.
      if (parser.stack.length > DEEPEST_NESTING + 2)
        problem ??= { message: "", offset: parser.offset, isTooDeep: true };
      if (problem !== undefined) return;
    }
    yield* parser.end();
  }

  // Its own handler makes an Error, with a stack trace, of each of what may be millions.
  const composer = new Composer({ schema: "core", merge: true, uniqueKeys: false, resolveKnownTags: false });
  Reflect.set(
    composer,
    "onError",
    (source: ErrorSource, _code: string, message: string, isWarning = false) => {
      if (!isWarning) problem ??= { message, offset: startOf(source) };
    },
  );
  const documents: Document.Parsed[] = [];
  const keep = (composed: Iterable<Document.Parsed>) => {
    for (const document of composed) {
      const [error] = document.errors;
      if (error !== undefined) problem ??= { message: error.message, offset: error.pos[0] };
      if (!isBlank(document)) documents.push(document);
    }
  };
  for (const token of tokens()) {
    if (token.type === "error") {
      const found = token.source === "" ? "" : `: ${JSON.stringify(token.source)}`;
      problem ??= { message: token.message + found, offset: token.offset };
    } else keep(composer.next(token));
    if (documents.length > 1) break;
  }
  keep(composer.end());
  return { documents: documents.slice(0, 2), ...(problem && { problem }) };
}
