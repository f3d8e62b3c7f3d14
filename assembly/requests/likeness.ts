// Which servers their neighbours slow alike.
import { MAX_MASK_BITS } from "../abi/limits";
import { SLOWDOWNS } from "../abi/requests";
import { mixPair } from "../hash";
import { Bits } from "../mask/bits";
import { Server } from "./server";

/** Figures that differ only in these last bits, or by about 10^-13, are the same figure rounded differently. */
const ROUNDED_BITS: u64 = 9;

function withFigure(key: u64, figure: f64): u64 {
  return mixPair(key, (reinterpret<u64>(figure) + (1 << (ROUNDED_BITS - 1))) >> ROUNDED_BITS);
}

export class Likeness {
  /** Those of more than one server. */
  private readonly sharedUnits: Bits = new Bits(MAX_MASK_BITS);
  private anyLeaks: bool = false;

  constructor(servers: Server[]) {
    const used = new Bits(MAX_MASK_BITS);
    const shared = this.sharedUnits;
    for (let index = 0; index < servers.length; index++) {
      const units = servers[index].units;
      if (servers[index].leaks) this.anyLeaks = true;
      for (let word = 0; word < units.words; word++) {
        shared.setWord(word, shared.word(word) | (used.word(word) & units.word(word)));
        used.setWord(word, used.word(word) | units.word(word));
      }
    }
  }

  /** The same for servers of a process that differ only in their arrivals, and in the length of their requests. */
  keyOf(server: Server): u64 {
    const cost = server.cost;
    // The added time is not stretched, so this server's likes would change.
    if (server.addedUs > 0 && server.stretch > 1) return server.index;
    let key = withFigure(0, server.addedUs / (server.scale * cost.us[0]));
    for (let index = 1; index < SLOWDOWNS; index++) key = withFigure(key, cost.us[index] / cost.us[0]);
    key = withFigure(withFigure(key, cost.demand), cost.sensitivity);
    key = withFigure(withFigure(key, cost.crowdLoss), cost.cardShare);
    if (server.units.overlaps(this.sharedUnits)) key = mixPair(key, server.units.hash());
    else if (!this.anyLeaks) return key;
    key = mixPair(mixPair(key, server.priority), 2 * i32(server.isChosen) + i32(server.leaks));
    return withFigure(withFigure(withFigure(key, cost.duty), cost.kernelUs), cost.waveUs);
  }
}
