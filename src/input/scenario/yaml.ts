// The parser's stages, driven by hand. Left alone, it recurses once for each level and keeps every error.
import { Composer, type CST, type Document, isScalar, Lexer, type LineCounter, Parser } from "yaml";

export const DEEPEST_NESTING = 64;

/** The heap that the parser needs, as measured on Node 20: for any lexeme, and more for one that opens a list or map. */
const LEXEME_BYTES = 160;
const COLLECTION_BYTES = 900;
const OPENERS = new Set("[{-?");

export type Problem =
  | { readonly kind: "syntax"; readonly message: string; readonly offset: number }
  | { readonly kind: "depth" | "memory"; readonly offset: number };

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

export function parseYaml(text: string, lineCounter: LineCounter, heapBytes: number): ParsedYaml {
  let problem: Problem | undefined;

  function* tokens(): Generator<CST.Token> {
    const parser = new Parser(lineCounter.addNewLine);
    lineCounter.addNewLine(0);
    let spentBytes = 0;
    for (const lexeme of new Lexer().lex(text)) {
      yield* parser.next(lexeme);
      // The stack also holds the document, and the value being read.
      if (parser.stack.length > DEEPEST_NESTING + 2) problem ??= { kind: "depth", offset: parser.offset };
      spentBytes += OPENERS.has(lexeme) ? COLLECTION_BYTES : LEXEME_BYTES;
      if (spentBytes > heapBytes) problem ??= { kind: "memory", offset: parser.offset };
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
      if (!isWarning) problem ??= { kind: "syntax", message, offset: startOf(source) };
    },
  );
  const documents: Document.Parsed[] = [];
  const keep = (composed: Iterable<Document.Parsed>) => {
    for (const document of composed) {
      const [error] = document.errors;
      if (error !== undefined) problem ??= { kind: "syntax", message: error.message, offset: error.pos[0] };
      if (!isBlank(document)) documents.push(document);
    }
  };
  for (const token of tokens()) {
    if (token.type === "error") {
      const found = token.source === "" ? "" : `: ${JSON.stringify(token.source)}`;
      problem ??= { kind: "syntax", message: token.message + found, offset: token.offset };
    } else keep(composer.next(token));
    if (documents.length > 1) break;
  }
  keep(composer.end());
  return { documents: documents.slice(0, 2), ...(problem && { problem }) };
}
