import { MAX_ASCEND_CORES } from "../abi/ascend";
import { CorePool } from "../abi/ascend-simulate";
import { readInt } from "../job";

const NO_CORE = -1;

/** Which cores are idle. A block takes one core, and a mix block takes vector cores as its partners. */
export class Cores {
  /** By `CorePool`. */
  readonly sizes: i32[] = [];
  private readonly idle: i32[][] = [];
  /** By core. */
  private readonly pools: CorePool[] = [];
  private readonly nextPartner: i32[] = [];

  /** Input: the size of each `CorePool`. */
  static read(): Cores {
    const cores = new Cores();
    cores.addPool(readInt(1, MAX_ASCEND_CORES));
    cores.addPool(readInt(0, MAX_ASCEND_CORES));
    cores.addPool(readInt(0, MAX_ASCEND_CORES));
    return cores;
  }

  get count(): i32 {
    return this.pools.length;
  }

  poolOf(core: i32): CorePool {
    return this.pools[core];
  }

  @inline
  haveRoom(pool: CorePool, partners: i32, blocks: i32): bool {
    return this.idle[pool].length >= blocks && this.idle[CorePool.Vector].length >= blocks * partners;
  }

  take(pool: CorePool, partners: i32): i32 {
    const core = this.idle[pool].pop();
    let last = core;
    for (let left = partners; left > 0; left--) {
      const partner = this.idle[CorePool.Vector].pop();
      this.nextPartner[last] = partner;
      last = partner;
    }
    this.nextPartner[last] = NO_CORE;
    return core;
  }

  release(core: i32): void {
    for (let next = core; next !== NO_CORE; next = this.nextPartner[next]) {
      this.idle[this.pools[next]].push(next);
    }
  }

  private addPool(size: i32): void {
    const idle: i32[] = [];
    const first = this.count;
    for (let core = first + size - 1; core >= first; core--) {
      idle.push(core);
      this.pools.push(this.sizes.length);
      this.nextPartner.push(NO_CORE);
    }
    this.idle.push(idle);
    this.sizes.push(size);
  }
}
