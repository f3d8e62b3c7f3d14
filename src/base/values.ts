// Small helpers for plain values.

import type { Diagnostic } from "./diagnostic.ts";
import { Pacer, type Steps } from "./steps.ts";

/** Copying or freezing this many members takes a few milliseconds. */
const MEMBERS_AT_ONCE = 32_768;

const isObject = (value: unknown): value is object => typeof value === "object" && value !== null;

/** Freezes plain data and all that it holds, but for typed arrays, which cannot be frozen. It ends a job, so it yields 1. */
export function* freezeInSteps<T>(value: T): Steps<T> {
  const pacer = new Pacer(MEMBERS_AT_ONCE);
  for (const open: unknown[] = [value]; open.length > 0; ) {
    const next = open.pop();
    if (!isObject(next) || ArrayBuffer.isView(next)) continue;
    const members = Array.isArray(next) ? next : Object.values(next);
    if (members.length > MEMBERS_AT_ONCE) {
      for (let at = 0; at < members.length; at += MEMBERS_AT_ONCE)
        yield* freezeInSteps(members.slice(at, at + MEMBERS_AT_ONCE));
    } else for (const member of members) if (typeof member === "object") open.push(member);
    Object.freeze(next);
    if (pacer.isDue(members.length)) yield 1;
  }
  return value;
}

export function deepFreeze<T>(value: T): T {
  for (const _ of freezeInSteps(value));
  return value;
}

/** A deep copy of lists and plain objects. */
export function* cloneInSteps<T extends object>(value: T, pacer = new Pacer(MEMBERS_AT_ONCE)): Steps<T> {
  const copy = Array.isArray(value) ? value.slice() : { ...value };
  for (const key of Array.isArray(copy) ? copy.keys() : Object.keys(copy)) {
    const member: unknown = Reflect.get(copy, key);
    if (isObject(member)) Reflect.set(copy, key, yield* cloneInSteps(member, pacer));
    if (pacer.isDue()) yield 0;
  }
  return copy as T;
}

/** A function that makes its value at the first call, so that loading a module costs nothing. */
export function once<Value extends object>(make: () => Value): () => Value {
  let value: Value | undefined;
  return () => {
    value ??= make();
    return value;
  };
}

const MOST_REMEMBERED = 4096;

/** Remembers answers for as long as their owner lives, up to a bound. */
export function remembering<Value>(): (owner: object, key: string, make: () => Value) => Value {
  const owners = new WeakMap<object, Map<string, Value>>();
  return (owner, key, make) => {
    const known = owners.get(owner) ?? new Map<string, Value>();
    owners.set(owner, known);
    if (known.size === MOST_REMEMBERED) known.clear();
    if (!known.has(key)) known.set(key, make());
    return known.get(key) as Value;
  };
}

function toJSON(this: Map<PropertyKey, unknown>): object {
  return Object.fromEntries(this);
}

/** JSON would write a Map as `{}`. The method is not enumerable, so this Map still equals a plain one. */
export function jsonMap<Key, Value>(entries?: Iterable<readonly [Key, Value]>): Map<Key, Value> {
  return Object.defineProperty(new Map(entries), "toJSON", { value: toJSON });
}

export const isJsonMap = (map: object): boolean => Reflect.get(map, "toJSON") === toJSON;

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
