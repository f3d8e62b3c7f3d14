// Files that come into the page and leave it.
import { inputError } from "../../base/errors.ts";
import { decodeText } from "../../base/file-text.ts";
import { checkLimit } from "../../base/limits.ts";

/** @param what Names the limit, as in "bytes in a device file". */
export async function textOf(file: File, what: string, mostBytes: number): Promise<string> {
  checkLimit(what, file.size, mostBytes);
  const bytes = await file.arrayBuffer().catch(() => {
    throw inputError("file-unreadable", "It cannot be read. For a folder, drop the files in it.");
  });
  return decodeText(new Uint8Array(bytes));
}

export function download(name: string, parts: BlobPart[], type: string): void {
  const href = URL.createObjectURL(new Blob(parts, { type }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
