// The backends that live in a worker, and the objects that they have handed out.

import { CoremaskError, inputError } from "../base/errors.ts";
import { didYouMean } from "../base/suggest.ts";
import { listed, show } from "../base/text.ts";
import type { Backend } from "../driver/backend/types.ts";
import { simulatedBackend } from "../verbs/simulated-backend/backend.ts";
import type { Served } from "./library.ts";
import {
  BACKEND_CALL,
  BACKEND_CREATE,
  RESOURCES,
  type Reference,
  type ResourceKind,
  WAITS,
} from "./protocol.ts";

export type BackendFactories = Readonly<Record<string, (options: never) => Backend>>;

interface Entry extends Reference {
  readonly object: object;
  /** Disposing of that disposes of this. */
  readonly owner: Entry | undefined;
  readonly owned: Set<Entry>;
}

export function hostedBackends(native: BackendFactories) {
  const factories: BackendFactories = { ...native, simulated: simulatedBackend };
  const byId = new Map<number, Entry>();
  const byObject = new WeakMap<object, Entry>();
  let lastId = 0;

  function entryOf({ id, kind }: Reference): Entry {
    const entry = byId.get(id);
    if (entry !== undefined) return entry;
    throw new CoremaskError("disposed", `The ${kind === "kernel" ? "module" : kind} was disposed of.`);
  }

  function create(name: string, options: never): object {
    const names = Object.keys(factories);
    const factory = names.includes(name) ? factories[name] : undefined;
    if (factory !== undefined) return hold(factory(options), "backend", undefined);
    const hint = didYouMean(String(name), names) || ` Known here: ${listed(names)}.`;
    throw inputError("unknown-backend", `There is no backend ${show(name)}.${hint}`);
  }

  function call(reference: Reference, method: string, args: unknown[], signal: AbortSignal): unknown {
    if (method === "dispose" && !byId.has(reference.id)) return undefined;
    const entry = entryOf(reference);
    const { object, kind } = entry;
    if (method === "dispose") forget(entry);
    const optionsAt = WAITS[method];
    const given = [...args];
    if (optionsAt !== undefined) given[optionsAt] = withSignal(args[optionsAt], signal);
    const result = Reflect.apply(Reflect.get(object, method), object, given);
    if (method === "update") return Reflect.get(object, "downgrades");
    const made = RESOURCES[kind].makes?.[method];
    // What a queue makes belongs to its device.
    return made === undefined ? result : hold(result as object, made, kind === "queue" ? entry.owner : entry);
  }

  function hold(object: object, kind: ResourceKind, owner: Entry | undefined): object {
    if (byObject.has(object)) return object;
    const present = RESOURCES[kind].members.filter((member) => member in object);
    const members = Object.fromEntries(present.map((member) => [member, Reflect.get(object, member)]));
    const entry: Entry = { id: ++lastId, kind, members, object, owner, owned: new Set() };
    byId.set(entry.id, entry);
    byObject.set(object, entry);
    owner?.owned.add(entry);
    return object;
  }

  function forget(entry: Entry): void {
    byId.delete(entry.id);
    entry.owner?.owned.delete(entry);
    for (const owned of entry.owned) forget(owned);
  }

  const functions: [string, Served][] = [
    [BACKEND_CREATE, (_, name, options) => create(name, options)],
    [BACKEND_CALL, ({ signal }, id, kind, method, args) => call({ id, kind }, method, args, signal)],
  ];
  const refer = (object: object): Reference | undefined => {
    const entry = byObject.get(object);
    return entry && { id: entry.id, kind: entry.kind, members: entry.members };
  };
  return { functions, refer, resolve: (reference: unknown) => entryOf(reference as Reference).object };
}

/** Options that are no plain object stay as they are, for the backend to refuse. */
function withSignal(options: unknown = {}, signal: AbortSignal): unknown {
  return options?.constructor === Object ? { signal, ...options } : options;
}
