// The size and shape of a lease's share. Later ones are not known yet, and slices never move.
import { Grant } from "./partitioner";
import { Room } from "./room";

/** For the sake of its shape, a share may shrink to this much of itself. */
export const LEAST_KEPT = 0.75;
export const NOISE = 1e-9;

export class Share {
  /** The effective units that the fraction is, and those that it is rounded down to. */
  private readonly most: i32;
  private readonly units: i32;

  constructor(
    private readonly room: Room,
    private readonly fraction: f64,
  ) {
    this.most = <i32>floor(fraction * room.partitioner.capacity + NOISE);
    this.units = roundedDown(room.whenIdle(), this.most, floor(1 / fraction + NOISE));
  }

  /**
   * A share such as 1/4 is shaped for more of its kind. Any other has unknown neighbours, and is shaped to spoil least.
   * @param held What each slice on the GPU is worth.
   */
  slices(count: i32, held: i32[]): Grant[] {
    const best = this.room.fitLeavingMost(this.units, count);
    if (best.length !== 1 || !this.room.partitioner.hasShapes) return best;
    const times = 1 / this.fraction;
    if (abs(times - nearest(times)) > NOISE) return [this.wastingLeast(best[0])];
    const grant = this.leavingRoomForMore(best[0]);
    // Equal shares may need unequal shapes in order to fit. Beside others, the excess would be somebody else's.
    return [grant.effectiveUnits <= this.most || this.areAlike(held) ? grant : this.wastingLeast(grant)];
  }

  private areAlike(held: i32[]): bool {
    for (let index = 0; index < held.length; index++) {
      if (held[index] < this.units || LEAST_KEPT * held[index] > this.most) return false;
    }
    return true;
  }

  /** The shape that leaves the best rest can still keep out more shares of its own size. Then one of theirs is taken. */
  private leavingRoomForMore(best: Grant): Grant {
    const room = this.room;
    const afterBest = room.after(best);
    for (let times = room.units / this.units; times > 1; times--) {
      if (afterBest.fit(this.units, times - 1).length > 0) break;
      const grants = room.fit(this.units, times);
      if (grants.length === 0) continue;
      let roomiest = grants[0];
      for (let index = 1; index < times; index++) {
        const grant = grants[index];
        const saved = roomiest.mask.count() - grant.mask.count();
        if (saved > 0 || (saved === 0 && room.after(grant).worth > room.after(roomiest).worth))
          roomiest = grant;
      }
      return roomiest;
    }
    return best;
  }

  /** Of the slices within the share, the largest that costs the rest no more than its own worth, or else the least more. */
  private wastingLeast(otherwise: Grant): Grant {
    const room = this.room;
    const step = <i32>room.partitioner.step;
    let best = otherwise;
    let least = i32.MAX_VALUE;
    for (let size = this.units - (this.units % step); size > 0 && least > 0; size -= step) {
      if (size < LEAST_KEPT * this.most) break;
      const found = room.fitLeavingMost(size, 1);
      if (found.length === 0 || found[0].effectiveUnits > this.most) continue;
      const waste = room.worth - found[0].effectiveUnits - room.after(found[0]).worth;
      if (waste >= least) continue;
      least = waste;
      best = found[0];
    }
    return best;
  }
}

/** Rounds down until `times` slices fit. A share that is too small for that gets the least slice. */
function roundedDown(idle: Room, most: i32, times: f64): i32 {
  const step = <i32>idle.partitioner.step;
  for (let units = most - (most % step); units > 0; units -= step) {
    const grants = idle.fit(units, <i32>times);
    for (let index = 0; index < grants.length; index++)
      if (grants[index].effectiveUnits <= most) return units;
  }
  return step;
}
