const LONGEST_QUOTE = 60;

/** Writes control and invisible characters as escapes, so that users' text cannot drive a terminal. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (character) => {
    const code = character.codePointAt(0) ?? 0;
    return code < 0x20 ? JSON.stringify(character).slice(1, -1) : `\\u{${code.toString(16)}}`;
  });
}

/** Users' text for a message: quoted, printable and short. */
export function quote(text: string): string {
  return `"${printable(text.length > LONGEST_QUOTE ? `${text.slice(0, LONGEST_QUOTE - 3)}...` : text)}"`;
}

/** Any value for a message. */
export function show(value: unknown): string {
  if (typeof value === "string") return quote(value);
  if (Array.isArray(value)) return "a list";
  if (typeof value === "function") return "a function";
  return typeof value === "object" && value !== null ? "an object" : String(value);
}

/** "CU" for one, and "CUs" for any other count. */
export function plural(noun: string, count: number): string {
  return count === 1 ? noun : `${noun}s`;
}

/** "1 CU", "2 CUs". */
export function counted(count: number, noun: string): string {
  return `${count} ${plural(noun, count)}`;
}

/** "a", "a and b", "a, b and c". */
export function listed(items: readonly (string | number)[], conjunction = "and"): string {
  if (items.length < 2) return items.join("");
  return `${items.slice(0, -1).join(", ")} ${conjunction} ${items.at(-1)}`;
}

/** A fraction as "12.5%", with at most one decimal. */
export function percent(fraction: number): string {
  return `${Number((fraction * 100).toFixed(1))}%`;
}

/** "192 GiB", "1.5 MiB", "12 bytes". */
export function inBytes(bytes: number): string {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return power === 0
    ? counted(bytes, "byte")
    : `${Number((bytes / 1024 ** power).toFixed(2))} ${"KMGT"[power - 1]}iB`;
}

/** The first few, and how many more there are. */
export function listedUpTo<Item>(
  most: number,
  items: readonly Item[],
  describe: (item: Item) => string,
): string {
  const first = items.slice(0, most).map(describe);
  return listed(items.length > most ? [...first, `${items.length - most} more`] : first);
}

const MOST_NAMES = 4;

/** The first few names, quoted: `"a", "b" and 3 more`. */
export function namesOf(items: readonly { readonly name: string }[]): string {
  return listedUpTo(MOST_NAMES, items, ({ name }) => quote(name));
}

/** A time with three significant digits: "50.2 us", "3.91 ms", "1090 s". */
export function inMicroseconds(time: number): string {
  const rounded = Number(time.toPrecision(3));
  const [value, unit] =
    rounded >= 1e6 ? [rounded / 1e6, "s"] : rounded >= 1e3 ? [rounded / 1e3, "ms"] : [rounded, "us"];
  return `${Number(value.toPrecision(3))} ${unit}`;
}
