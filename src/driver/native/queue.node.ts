import { CoremaskError, invalidArgument } from "../../base/errors.ts";
import { quote, show } from "../../base/text.ts";
import type {
  DriverBuffer,
  DriverEvent,
  DriverKernel,
  DriverLaunch,
  DriverModule,
  DriverQueue,
  DriverRead,
  Refuse,
} from "../backend/driver.ts";
import type { Granted, ModuleSource, QueueControls } from "../backend/types.ts";
import type { Link } from "./runtime.node.ts";

export interface NativeBuffer extends DriverBuffer {
  readonly id: number;
}

const HEADER_BYTES = 32;

/** Writes launches as `native/src/session/packet.rs` reads them, into one array that is used again and again. */
class PacketWriter {
  bytes = new Uint8Array(256);
  length = 0;
  #view = new DataView(this.bytes.buffer);

  write({ blocks, threads, sharedBytes, args }: DriverLaunch, packed: Uint8Array): void {
    let size = HEADER_BYTES + packed.length;
    for (const argument of args) size += 4 + (argument instanceof Uint8Array ? argument.length : 4);
    if (size > this.bytes.length) {
      this.bytes = new Uint8Array(2 * size);
      this.#view = new DataView(this.bytes.buffer);
    }
    this.length = 0;
    for (const count of blocks) this.#word(count);
    for (const count of threads) this.#word(count);
    this.#word(sharedBytes);
    this.#run(packed);
    for (const argument of args) {
      if (argument instanceof Uint8Array) this.#run(argument);
      else {
        this.#word(0);
        this.#word((argument as NativeBuffer).id);
      }
    }
  }

  #word(value: number): void {
    this.#view.setUint32(this.length, value, true);
    this.length += 4;
  }

  #run(bytes: Uint8Array): void {
    this.#word(bytes.length);
    for (let index = 0; index < bytes.length; index++) this.bytes[this.length++] = bytes[index] as number;
  }
}

interface NativeKernel extends DriverKernel {
  readonly id: number;
}

const NOTHING = /* @__PURE__ */ new Uint8Array(0);

const idOf = (buffer: DriverBuffer): number => (buffer as NativeBuffer).id;

class NativeEvent implements DriverRead {
  readonly #link: Link;
  readonly #id: number;

  constructor(link: Link, create: (session: Link["session"]) => number) {
    this.#link = link;
    this.#id = link.attempt(create);
  }

  isDone(): boolean {
    return this.#link.attempt((session) => session.isDone(this.#id));
  }

  wait(): void {
    this.#link.attempt((session) => session.waitFor(this.#id));
  }

  elapsedUs(since: DriverEvent): number {
    return this.#link.attempt((session) => session.elapsedUs((since as NativeEvent).#id, this.#id));
  }

  take(target: Uint8Array): void {
    this.#link.attempt((session) => session.take(this.#id, target));
  }

  dispose(): void {
    this.#link.session.dispose(this.#id);
  }
}

/** All that is the same for every vendor's queue. A vendor adds `granted`, and overrides what else it needs. */
export abstract class NativeQueue<Facts = unknown> implements DriverQueue {
  protected readonly link: Link<Facts>;
  readonly #id: number;
  readonly #packet = new PacketWriter();

  /** @param controls What the Rust half's `create_queue` takes. */
  constructor(link: Link<Facts>, controls: object) {
    this.link = link;
    this.#id = link.attempt((session) => session.createQueue(controls));
  }

  abstract granted(): Granted;

  /** Never called for a device without changeable controls. */
  update(_controls: QueueControls, _refuse: Refuse): void {
    throw new CoremaskError("unsupported-control", "This queue's controls cannot be changed.");
  }

  /** The Rust half answers the request `handles` with decimal text, since JSON has no 64-bit numbers. */
  handles(): Record<string, bigint> {
    const handles = Object.entries(this.ask<Record<string, string>>("handles"));
    return Object.fromEntries(handles.map(([name, handle]) => [name, BigInt(handle)]));
  }

  createBuffer(bytes: number): NativeBuffer {
    const { id, handle } = this.link.attempt((session) => session.createBuffer(this.#id, bytes));
    return { id, handle, dispose: () => this.link.session.dispose(id) };
  }

  /** The Rust half gets the options, and `isText`. */
  loadModule(source: ModuleSource, options: Readonly<Record<string, unknown>>): DriverModule {
    const isText = typeof source === "string";
    const image = isText ? new TextEncoder().encode(source) : source;
    if (!(image instanceof Uint8Array) || image.length === 0) {
      throw invalidArgument(`A module must be source text or the bytes of a binary, not ${show(source)}.`);
    }
    const { link } = this;
    const id = link.attempt((session) => session.loadModule(this.#id, image, { ...options, isText }));
    const ids = [id];
    return {
      kernel(name): NativeKernel {
        const kernel = link.attempt((session) => session.kernel(id, name));
        ids.unshift(kernel.id);
        return { id: kernel.id, facts: Object.freeze(kernel.facts ?? {}) };
      },
      dispose() {
        for (const owned of ids) link.session.dispose(owned);
      },
    };
  }

  write(buffer: DriverBuffer, offset: number, bytes: Uint8Array): void {
    this.link.attempt((session) => session.write(this.#id, idOf(buffer), offset, bytes));
  }

  read(buffer: DriverBuffer, offset: number, length: number): DriverRead {
    return new NativeEvent(this.link, (session) => session.read(this.#id, idOf(buffer), offset, length));
  }

  copy(from: DriverBuffer, fromOffset: number, to: DriverBuffer, toOffset: number, length: number): void {
    this.link.attempt((session) =>
      session.copy(this.#id, idOf(from), fromOffset, idOf(to), toOffset, length),
    );
  }

  // This and `wait` are timed against C, so they make no closure.
  launch(kernel: DriverKernel, launch: DriverLaunch): void {
    const packet = this.#packet;
    packet.write(launch, this.pack(kernel, launch));
    try {
      this.link.session.launch(this.#id, (kernel as NativeKernel).id, packet.bytes, packet.length);
    } catch (failure) {
      throw this.link.translate(failure);
    }
  }

  record(): DriverEvent {
    return new NativeEvent(this.link, (session) => session.record(this.#id));
  }

  isIdle(): boolean {
    return this.link.attempt((session) => session.isIdle(this.#id));
  }

  wait(): void {
    try {
      this.link.session.wait(this.#id);
    } catch (failure) {
      throw this.link.translate(failure);
    }
  }

  dispose(): void {
    this.link.session.dispose(this.#id);
  }

  protected ask<Answer>(request: string, details: object = {}): Answer {
    return this.link.attempt((session) => session.ask(this.#id, request, details) as Answer);
  }

  /** The bytes that the Rust half gets as `Launch::packed`. A vendor with launch attributes overrides this. */
  protected pack(_kernel: DriverKernel, { attrs }: DriverLaunch): Uint8Array {
    const name = attrs && Object.keys(attrs)[0];
    if (name === undefined) return NOTHING;
    throw new CoremaskError("unsupported-control", `This backend has no launch attribute ${quote(name)}.`);
  }
}
