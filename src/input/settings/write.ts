import { checkChoice, textMembers } from "../../base/arguments.ts";
import { inputError } from "../../base/errors.ts";
import { printable, quote } from "../../base/text.ts";

const STYLES = ["sh", "powershell", "env", "systemd"] as const;

/** `sh` is for POSIX shells, `env` for `docker run --env-file`, and `systemd` for a unit's `[Service]` section. */
export type SettingsStyle = (typeof STYLES)[number];

/** One word for a POSIX shell, whatever the text holds. */
export function quoteForShell(text: string): string {
  return `'${text.replaceAll("'", "'\\''")}'`;
}

/** The same, without quotes where none are needed. */
export const asShellWord = (text: string): string =>
  /^[\w,:.%+-]+$/.test(text) ? text : quoteForShell(text);

/** `%` starts a specifier even within quotes. `$` is plain text in `Environment=`. */
export function escapeForSystemd(text: string): string {
  return text
    .replace(/["\\]/g, "\\$&")
    .replaceAll("%", "%%")
    .replace(/\p{Cc}/gu, (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

function refuse(name: string, reason: string): never {
  throw inputError("unwritable-setting", `${quote(name)} cannot be written: ${reason}.`);
}

function formatSetting(name: string, value: string, style: SettingsStyle): string {
  if (!/^[A-Za-z_]\w*$/.test(name)) refuse(name, "a variable's name has only letters, digits and _");
  if (value.includes("\0")) refuse(name, "no variable can hold a NUL character");
  switch (style) {
    case "sh":
      return `export ${name}=${quoteForShell(value)}`;
    case "powershell":
      // PowerShell also ends a string at a typographic single quote.
      return `$env:${name} = '${value.replace(/['‘’‚‛]/g, "$&$&")}'`;
    case "env":
      if (/[\r\n]/.test(value)) refuse(name, "an env file has no way to hold a line break in a value");
      return `${name}=${value}`;
    case "systemd":
      return `Environment="${name}=${escapeForSystemd(value)}"`;
  }
}

/** One assignment for each variable, quoted so that the program receives exactly its value. */
export function formatSettings(env: Readonly<Record<string, string>>, style: SettingsStyle): string[] {
  checkChoice("The style", style, STYLES);
  return Object.entries(textMembers("setting", env)).map(([name, value]) =>
    formatSetting(name, value, style),
  );
}

/** A comment that is one line in every style, whatever the text holds. */
export function commentLine(text: string): string {
  return `# ${printable(text)}`.trimEnd();
}
