// Finds the files that `explain` is given, and rewrites them for --fix.
import {
  closeSync,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  statSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { decoderFor } from "../base/file-text.ts";
import { fileError } from "../base/read-file.node.ts";
import { kindByName } from "../input/settings/kinds.ts";
import { writing } from "./output-file.ts";

/** Other people's files, and a repository's own records. */
const SKIPPED = /^(?:\.git|\.hg|\.svn|node_modules|\.?venv|site-packages|__pycache__)$/;

export const isFolder = (path: string): boolean =>
  path !== "-" && attempt(path, () => statSync(path).isDirectory());

function attempt<Result>(path: string, read: () => Result): Result {
  try {
    return read();
  } catch (cause) {
    throw fileError(path, cause);
  }
}

/** A file without an ending may be a script. One that cannot be opened is not known to be. */
function firstLine(path: string): string {
  const start = Buffer.alloc(200);
  try {
    const descriptor = openSync(path, "r");
    readSync(descriptor, start);
    closeSync(descriptor);
  } catch {}
  return start.toString("latin1");
}

/** The scripts, Dockerfiles, YAML files, env files and units under a folder. Links are not followed. */
export function settingsFilesIn(folder: string): string[] {
  const entries = attempt(folder, () => readdirSync(folder, { withFileTypes: true }));
  return entries
    .sort((a, b) => (a.name < b.name ? -1 : 1))
    .flatMap((entry) => {
      const path = join(folder, entry.name);
      if (entry.isDirectory()) return SKIPPED.test(entry.name) ? [] : settingsFilesIn(path);
      // Most JSON is data, and often records the settings of some past run.
      if (!entry.isFile() || /(?<!devcontainer)\.json$/.test(entry.name)) return [];
      return (kindByName(path, "") ??
        kindByName("", /\.(?!job$|sub$|run$|sl$)\w+$/.test(entry.name) ? "" : firstLine(path)))
        ? [path]
        : [];
    });
}

/** Writes in the file's own encoding, with its byte-order mark. Writing in place keeps its owner, mode and links. */
export function rewrite(path: string, text: string): void {
  const old = attempt(path, () => readFileSync(path));
  const { encoding } = decoderFor(old);
  const hasMark = encoding !== "utf-8" || old.toString("utf8", 0, 3) === "\ufeff";
  const bytes = Buffer.from((hasMark ? "\ufeff" : "") + text, encoding === "utf-8" ? "utf8" : "utf16le");
  // Not emptied first, so that a full disk cannot lose the file.
  writing(path, () => {
    writeFileSync(path, encoding === "utf-16be" ? bytes.swap16() : bytes, { flag: "r+" });
    truncateSync(path, bytes.length);
  });
}
