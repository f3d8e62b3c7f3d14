import { inputError } from "../../../base/errors.ts";
import { quote } from "../../../base/text.ts";
import { Mask } from "../../../model/mask.ts";

/** Reads 32-bit words, lowest first, as a C initialiser or a JSON list has them: `{0xffff, 0u}`, `65535,0`. */
export function parseWordArray(text: string): Mask {
  const items = text.split(/[\s,[\]{}]+/).filter(Boolean);
  if (items.length === 0) throw inputError("invalid-words", "Expected 32-bit words, such as 0xffff,0x0.");
  const words = items.map((item) => {
    // A leading zero is refused: C reads it as octal, and a log may mean hex.
    const word = Number(/^(0x[\da-f]+|0|[1-9]\d*)u?$/i.exec(item)?.[1]);
    if (word < 2 ** 32) return word;
    throw inputError("invalid-words", `${quote(item)} is not a 32-bit word in decimal or with a leading 0x.`);
  });
  return Mask.fromWords(words);
}

export function formatWordArray(words: readonly number[], separator = ","): string {
  return words.map((word) => `0x${word.toString(16).padStart(8, "0")}`).join(separator);
}
