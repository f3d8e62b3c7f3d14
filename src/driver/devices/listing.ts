import { withoutColours } from "../../base/file-text.ts";

export interface Line {
  /** Counted from 1. */
  readonly number: number;
  /** Trimmed, with single spaces between words. */
  readonly text: string;
}

const INVISIBLE = /[\p{Cc}\p{Cf}]/gu;
/** What Markdown adds to a pasted listing: a quotation mark before a line, a backslash after it. */
const MARKUP = /^[> ]+|\\$/g;

/** The non-empty lines of a tool's output, without what terminals, editors and web pages add to them. */
export function listingLines(listing: string): Line[] {
  const lines: Line[] = [];
  listing.split(/\r\r\n|\r\n|\r|\n/).forEach((raw, index) => {
    if (raw === "") return;
    const plain = withoutColours(raw).replace(/\s+/g, " ").replace(INVISIBLE, "");
    const text = plain.trim().replace(MARKUP, "").trim();
    if (text !== "") lines.push({ number: index + 1, text });
  });
  return lines;
}
