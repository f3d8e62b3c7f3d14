import type { Reading, Variables } from "../reading.ts";
import type { Source } from "../source.ts";
import { matchesIn, sliceValue, textOf, type Value } from "../value.ts";

/**
 * Follows a vendor's daemon, whose limits come from its own environment when it starts, and from the commands that it is sent.
 * @param host Where the limits are kept for the programs that follow.
 */
export function controlDaemon(
  reading: Reading,
  args: readonly string[],
  environment: Variables,
  input: Source | undefined,
  host: Variables,
): void {
  const { daemon } = reading.vocabulary;
  const keep = (name: string, value: Value) => host.set(name, reading.assign(name, value, "host"));
  for (const [variable, name] of daemon?.inherits(args) ?? []) {
    const own = environment.get(variable);
    if (own?.reach !== "children") continue;
    reading.replace(own);
    keep(name, own.value);
  }
  for (const line of input ? matchesIn([input], /[^\s#][^\n]*/g) : []) {
    const text = textOf(line).trimEnd();
    const [head = "", name = ""] = /^(\S+)\s*/.exec(text) ?? [];
    const skipped = daemon?.commands.get(name)?.exec(text.slice(head.length));
    if (name === daemon?.stop) for (const [key, { reach }] of host) if (reach === "host") host.delete(key);
    if (skipped) keep(name, sliceValue(line, head.length + skipped[0].length, text.length));
  }
}

/** A daemon's limits outlast the command or the subshell that set them. */
export function keepLimits({ vocabulary }: Reading, inner: Variables, outer: Variables): void {
  for (const name of vocabulary.daemon?.commands.keys() ?? []) {
    const variable = inner.get(name);
    if (variable === undefined) outer.delete(name);
    else outer.set(name, variable);
  }
}
