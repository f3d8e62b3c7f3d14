import type { Diagnostic } from "./diagnostic.ts";

/** Items whose keys have the same JSON, in order of first appearance. */
export function groupAlike<Item>(items: Iterable<Item>, keyOf: (item: Item) => unknown): [Item, ...Item[]][] {
  const groups = new Map<string, [Item, ...Item[]]>();
  for (const item of items) {
    const key = JSON.stringify(keyOf(item));
    const group = groups.get(key);
    if (group === undefined) groups.set(key, [item]);
    else group.push(item);
  }
  return [...groups.values()];
}

/** The first finding with each message. Devices or kernels that are alike give the same ones. */
export function distinctFindings(findings: readonly Diagnostic[]): Diagnostic[] {
  return groupAlike(findings, ({ message }) => message).map(([first]) => first);
}
