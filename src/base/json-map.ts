function toJSON(this: Map<PropertyKey, unknown>): object {
  return Object.fromEntries(this);
}

/** JSON would write a Map as `{}`. The method is not enumerable, so this Map still equals a plain one. */
export function jsonMap<Key, Value>(entries?: Iterable<readonly [Key, Value]>): Map<Key, Value> {
  return Object.defineProperty(new Map(entries), "toJSON", { value: toJSON });
}

export const isJsonMap = (map: object): boolean => Reflect.get(map, "toJSON") === toJSON;
