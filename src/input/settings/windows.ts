import { error } from "../../base/diagnostic.ts";
import { quote } from "../../base/text.ts";
import { matchAt } from "../../driver/settings/words.ts";
import type { Collector } from "./collector.ts";

const POWERSHELL_ASSIGNMENT = /\$\{?env:(\w+)\}?[ \t]*=[ \t]*/iy;
const POWERSHELL_REMOVAL = /Remove-Item[ \t]+(?:-Path[ \t]+)?Env:\\?(\w+)[^;\n]*;?/iy;
const SINGLE_QUOTED = /['‘’‚‛]([^'‘’‚‛]*(?:['‘’‚‛]{2}[^'‘’‚‛]*)*)['‘’‚‛][ \t]*(?:;|(?=[\n#])|$)/y;
const DOUBLE_QUOTED = /["“”„]([^"“”„`\n]*(?:(?:`.|["“”„]{2})[^"“”„`\n]*)*)["“”„][ \t]*(?:;|(?=[\n#])|$)/y;
// A digit after a semicolon is more of a mask, not the next statement.
const UNQUOTED = /([^;#\n]*(?:;[ \t]*\d[^;#\n]*)*);?/y;

/** Reads `$env:NAME = …` or its removal at `at`, and returns where that ends. */
export function readPowerShell(text: string, at: number, collector: Collector): number | undefined {
  const removal = matchAt(POWERSHELL_REMOVAL, text, at);
  if (removal) {
    collector.unset(removal[1] ?? "", at);
    return at + removal[0].length;
  }
  const [head, variable] = matchAt(POWERSHELL_ASSIGNMENT, text, at) ?? [];
  if (head === undefined || variable === undefined) return undefined;
  const start = at + head.length;
  const single = matchAt(SINGLE_QUOTED, text, start);
  const quoted = single ?? matchAt(DOUBLE_QUOTED, text, start);
  if (quoted) {
    const escapes = single ? /['‘’‚‛](.)/g : /["“”„`](.)/g;
    collector.assign(variable, (quoted[1] ?? "").replace(escapes, "$1"), at);
    return start + quoted[0].length;
  }
  const [whole = "", written = ""] = matchAt(UNQUOTED, text, start) ?? [];
  const value = written.trimEnd();
  if (value.toLowerCase() === "$null") collector.unset(variable, at);
  else if (/^\d+$|\$/.test(value)) collector.assign(variable, value, at);
  else {
    const message =
      `PowerShell evaluates ${quote(value)} as code, so ${variable} would not get this text. ` +
      "Put the whole value in one pair of quotes.";
    collector.assign(variable, value, at, [error("unquoted-value", message, { variable })]);
  }
  return start + whole.length;
}

const CMD_QUOTED = /@?set[ \t]+"([A-Za-z_]\w*)=([^"\n]*)"[ \t]*&*/iy;
const CMD_PLAIN = /@?set[ \t]+([A-Za-z_]\w*)=([^&\n]*)(&*)/iy;

/** Reads cmd.exe's `set NAME=…` at `at`, and returns where that ends. */
export function readCmd(text: string, at: number, collector: Collector): number | undefined {
  const [whole, variable, written = "", chained] =
    matchAt(CMD_QUOTED, text, at) ?? matchAt(CMD_PLAIN, text, at) ?? [];
  if (whole === undefined || variable === undefined) return undefined;
  // cmd.exe keeps the space before an &. Spaces that end a line are more likely left by pasting.
  const value = chained === "" ? written.trimEnd() : written;
  const fix = /^["'](.*)["'] *$/.exec(value)?.[1];
  if (value === "") collector.unset(variable, at);
  else if (fix === undefined) collector.assign(variable, value, at);
  else {
    const message = `cmd.exe keeps the quotes as part of ${variable}. Write set "${variable}=value" instead.`;
    collector.assign(variable, value, at, [error("quotes-in-value", message, { variable, fix })]);
  }
  return at + whole.length;
}
