// The backends that live in a worker, and the objects that they have handed out.

import { CoremaskError, inputError } from "../base/errors.ts";
import { didYouMean } from "../base/suggest.ts";
import { listed, show } from "../base/text.ts";
import type { Backend } from "../driver/backend/types.ts";
import { type SimulatedOptions, simulatedBackend } from "../verbs/simulated-backend/backend.ts";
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

export class HostedBackends {
  readonly #factories: BackendFactories;
  readonly #byId = new Map<number, Entry>();
  readonly #byObject = new WeakMap<object, Entry>();
  #lastId = 0;

  constructor(factories: BackendFactories) {
    this.#factories = { ...factories, simulated: (options: SimulatedOptions) => simulatedBackend(options) };
  }

  functions(): [string, Served][] {
    return [
      [BACKEND_CREATE, (_, name, options) => this.#create(name, options)],
      [BACKEND_CALL, ({ signal }, id, kind, method, args) => this.#call({ id, kind }, method, args, signal)],
    ];
  }

  readonly refer = (object: object): Reference | undefined => {
    const entry = this.#byObject.get(object);
    return entry && { id: entry.id, kind: entry.kind, members: entry.members };
  };

  readonly resolve = (reference: unknown): object => this.#entryOf(reference as Reference).object;

  #entryOf({ id, kind }: Reference): Entry {
    const entry = this.#byId.get(id);
    if (entry !== undefined) return entry;
    throw new CoremaskError("disposed", `The ${kind === "kernel" ? "module" : kind} was disposed of.`);
  }

  #create(name: string, options: never): object {
    const names = Object.keys(this.#factories);
    const factory = names.includes(name) ? this.#factories[name] : undefined;
    if (factory !== undefined) return this.#hold(factory(options), "backend", undefined);
    const hint = didYouMean(String(name), names) || ` Known here: ${listed(names)}.`;
    throw inputError("unknown-backend", `There is no backend ${show(name)}.${hint}`);
  }

  #call(reference: Reference, method: string, args: unknown[], signal: AbortSignal): unknown {
    if (method === "dispose" && !this.#byId.has(reference.id)) return undefined;
    const entry = this.#entryOf(reference);
    const { object, kind } = entry;
    if (method === "dispose") this.#forget(entry);
    const optionsAt = WAITS[method];
    const given = [...args];
    if (optionsAt !== undefined) given[optionsAt] = withSignal(args[optionsAt], signal);
    const result = Reflect.apply(Reflect.get(object, method), object, given);
    if (method === "update") return Reflect.get(object, "downgrades");
    const made = RESOURCES[kind].makes?.[method];
    // What a queue makes belongs to its device.
    return made === undefined
      ? result
      : this.#hold(result as object, made, kind === "queue" ? entry.owner : entry);
  }

  #hold(object: object, kind: ResourceKind, owner: Entry | undefined): object {
    if (this.#byObject.has(object)) return object;
    const present = RESOURCES[kind].members.filter((member) => member in object);
    const members = Object.fromEntries(present.map((member) => [member, Reflect.get(object, member)]));
    const entry: Entry = { id: ++this.#lastId, kind, members, object, owner, owned: new Set() };
    this.#byId.set(entry.id, entry);
    this.#byObject.set(object, entry);
    owner?.owned.add(entry);
    return object;
  }

  #forget(entry: Entry): void {
    this.#byId.delete(entry.id);
    entry.owner?.owned.delete(entry);
    for (const owned of entry.owned) this.#forget(owned);
  }
}

/** Options that are no plain object stay as they are, for the backend to refuse. */
function withSignal(options: unknown = {}, signal: AbortSignal): unknown {
  return options?.constructor === Object ? { signal, ...options } : options;
}
