// Reads a file, or pasted text, with the reader that it needs.

import { type Diagnostic, error, info, warning } from "../../base/diagnostic.ts";
import { inputError } from "../../base/errors.ts";
import { blankColours } from "../../base/file-text.ts";
import { checkLimit, limits } from "../../base/limits.ts";
import { indexAt, lineStarts } from "../../base/places.ts";
import { groupAlike } from "../../base/values.ts";
import { endOfLine } from "../../driver/settings/words.ts";
import { readDockerfile } from "./dockerfile.ts";
import { kindOf } from "./kinds.ts";
import { isPlainWord, type Vocabulary } from "./names.ts";
import { readPasted } from "./pasted.ts";
import { type Kind, type Launch, type Placed, Reading, type Surroundings } from "./reading.ts";
import { readScript } from "./shell/script.ts";
import { decoded, fileSource, type Source, startOf, UNKNOWN } from "./source.ts";
import { readUnit } from "./systemd.ts";
import { placeOfValue } from "./value.ts";
import { readManifest } from "./yaml/manifest.ts";

export interface ReadFile {
  readonly text: string;
  readonly file: string | undefined;
  /** In the order of the text. */
  readonly launches: readonly Launch[];
  /** The one that stands for the whole text: the last program that any setting is meant for. */
  readonly main: Launch | undefined;
  /** Findings that belong to no one assignment. */
  readonly notes: readonly Placed[];
  /** Assignments and removals seen, of any name. */
  readonly statements: number;
  placeAt(offset: number): Required<Pick<Diagnostic, "line" | "column">> & Pick<Diagnostic, "file">;
}

const READERS: Readonly<Record<Kind, (source: Source, reading: Reading, around: Surroundings) => void>> = {
  shell: readScript,
  dockerfile: readDockerfile,
  yaml: readManifest,
  systemd: readUnit,
  pasted: readPasted,
};

/** The actions of Helm, Jinja and GitHub's workflows, and cmd.exe's variables. */
const TEMPLATE = /\$?\{\{(?:(?!\{\{)[\s\S]){0,2000}?\}\}|\{%(?:(?!\{%).){0,400}?%\}|%[A-Z_][A-Z_\d]*%/g;

/** Without a byte-order mark, colours or carriage returns, and with a template's actions unknown. */
function normalised(text: string): Source {
  const marked = blankColours(text).replace(/^\ufeff/, "\0");
  const lineEnd = /\r\n?/.exec(text)?.[0] ?? "\n";
  const plain = marked.replaceAll("\0", "").replace(/\r\n?/g, "\n");
  const source = decoded({ ...fileSource(text), text: marked }, plain, (meant) =>
    meant.replaceAll("\n", lineEnd),
  );
  return { ...source, text: plain.replace(TEMPLATE, (action) => UNKNOWN.repeat(action.length)) };
}

/** A word about each known name that stands, after the last place where it was understood, in some other form. */
function noteUnread(source: Source, reading: Reading): void {
  const { text } = source;
  for (const variable of reading.vocabulary.known) {
    const understood = reading.understood.get(variable);
    if (isPlainWord(variable) || !text.includes(variable)) continue;
    const pattern = new RegExp(
      `(?<![\\w$%-]|\\$\\{[#!]?|env:)${variable}\\b(?=(["']?[ \\t]*[=:, ][ \\t]*["']?\\d)?)`,
      "g",
    );
    let note: Placed | undefined;
    for (let match = pattern.exec(text); match; match = pattern.exec(text)) {
      const lineStart = text.lastIndexOf("\n", match.index) + 1;
      pattern.lastIndex = endOfLine(text, match.index);
      if (match[1] === undefined || startOf(source, lineStart) <= (understood ?? -1)) continue;
      const at = startOf(source, match.index);
      if (/(?:^|\s)(?:#|\/\/|rem )|^\s*(?:;|::)/i.test(text.slice(lineStart, match.index))) {
        const message = `${variable} is assigned only in a comment, so it counts as not set.`;
        if (understood === undefined)
          note ??= { finding: info("commented-setting", message, { variable }), at };
      } else if (understood === undefined || !reading.isWholeFile) {
        const message = `${variable} appears here, but not as an assignment that coremask can read. Write it as ${variable}=value.`;
        const isSure = understood === undefined && !reading.isWholeFile;
        note = { finding: (isSure ? error : warning)("unreadable-setting", message, { variable }), at };
        break;
      }
    }
    if (note !== undefined) reading.note(note.finding, note.at);
  }
}

/** @param isArgument The text was given as an argument, so every assignment in it was meant as a setting. */
export function readFile(text: string, vocabulary: Vocabulary, file?: string, isArgument = false): ReadFile {
  const source = normalised(text);
  const reading: Reading = new Reading(source.text, vocabulary, isArgument, (part, as, around = {}) =>
    READERS[as.kind ?? kindOf(part.text, as.file)](part, reading, around),
  );
  const kind = kindOf(source.text, file);
  reading.isWholeFile = kind !== "pasted";
  try {
    reading.read(source, { kind });
  } catch (cause) {
    // The parsers recurse, and have no limit of their own. Firefox has its own name for a full stack.
    if (!(cause instanceof Error && /call stack|recursion/.test(cause.message))) throw cause;
    throw inputError("limit-exceeded", "This text is nested too deeply to be read.");
  }
  noteUnread(source, reading);
  const { launches, notes } = reading.finish();
  const places = groupAlike(launches, ({ settings }) =>
    settings.map(({ value }) => placeOfValue(value, false)),
  );
  checkLimit("commands with settings of their own", places.length, limits.tenants);
  const isMeant = ({ settings, lost }: Launch) => settings.length > 0 || (lost?.settings.length ?? 0) > 0;
  const starts = lineStarts(text);
  return {
    text,
    file,
    launches,
    main:
      launches.findLast((launch) => launch.role === "program" && isMeant(launch)) ??
      launches.findLast(({ role }) => role === "spare") ??
      launches.findLast(isMeant) ??
      launches.at(-1),
    notes,
    statements: reading.statements,
    placeAt(offset) {
      const index = indexAt(starts, offset);
      const lineStart = index === 0 && text.startsWith("\ufeff") ? 1 : (starts[index] as number);
      return {
        ...(file !== undefined && { file }),
        line: index + 1,
        column: Math.max(0, offset - lineStart) + 1,
      };
    },
  };
}
