// Files that come into the page and leave it.
import { inputError } from "../../base/errors.ts";
import { decodeText } from "../../base/file-text.ts";
import { checkLimit } from "../../base/limits.ts";

/** The text goes into the address, where a byte can take three characters, and Chromium allows 2 MiB. */
export const MOST_TEXT_BYTES = 512 * 1024;

export async function bytesOf(blob: Blob): Promise<Uint8Array> {
  const bytes = await blob.arrayBuffer().catch(() => {
    throw inputError("file-unreadable", "It cannot be read. For a folder, drop the files in it.");
  });
  return new Uint8Array(bytes);
}

/** @param what Names the limit, as in "bytes in a device file". */
export async function textOf(
  file: File,
  what = "bytes in a file for this page",
  mostBytes = MOST_TEXT_BYTES,
): Promise<string> {
  checkLimit(what, file.size, mostBytes);
  return decodeText(await bytesOf(file));
}

export function download(name: string, parts: BlobPart[], type: string): void {
  const href = URL.createObjectURL(new Blob(parts, { type }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
