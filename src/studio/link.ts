// The page's state as the part of its address after `#`.
import { inputError } from "../base/errors.ts";

/** Every field is text, as its control holds it. */
export type Fields = Readonly<Record<string, string>>;

const VERSION = 1;

/** Every link of the page holds the scenario, which is long once a trace is in it. */
const LONG_TEXT = 4096;
let lastLong = { text: "", encoded: "" };

/** As a form does, except that chat programs end a link at an asterisk, and colons and commas read better plain. */
function encode(text: string): string {
  if (/^[\w.-]*$/.test(text)) return text;
  if (text === lastLong.text) return lastLong.encoded;
  // Unlike encodeURIComponent, this takes half of a surrogate pair.
  const form = new URLSearchParams([["", text]]).toString().slice(1);
  const encoded = form.replaceAll("*", "%2A").replaceAll("%3A", ":").replaceAll("%2C", ",");
  if (text.length > LONG_TEXT) lastLong = { text, encoded };
  return encoded;
}

/** The version comes last, so a link that was cut short has none. */
export function writeLink(fields: Fields): string {
  return [...Object.entries(fields), ["v", String(VERSION)]]
    .map((pair) => pair.map(encode).join("="))
    .join("&");
}

export function readLink(link: string): Fields {
  const damaged = (reason: string) => inputError("damaged-link", `This link is damaged: ${reason}.`);
  let pairs: string[][];
  try {
    pairs = link
      .split("&")
      .map((pair) => pair.replaceAll("+", " ").split(/=(.*)/s, 2).map(decodeURIComponent));
  } catch {
    throw damaged("it has a broken % escape");
  }
  const [key, version = ""] = pairs.pop() ?? [];
  if (key !== "v" || !/^[1-9]\d{0,8}$/.test(version)) throw damaged("its end is missing");
  if (Number(version) > VERSION)
    throw inputError(
      "unsupported-version",
      `This link has version ${version}, and this studio reads ${VERSION}. Open it in a later release.`,
    );
  if (pairs.some(({ length }) => length < 2)) throw damaged("a part of it has no value");
  return Object.fromEntries(pairs);
}
