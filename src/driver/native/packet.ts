import type { DriverBuffer, DriverLaunch } from "../backend/driver.ts";

export interface NativeBuffer extends DriverBuffer {
  readonly id: number;
}

const HEADER_BYTES = 32;

/** Writes launches as `native/src/session/packet.rs` reads them, into one array that is used again and again. */
export class PacketWriter {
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
