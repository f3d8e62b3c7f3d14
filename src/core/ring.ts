// Copying a mask into the core costs many times more than any operation on it. So the masks that were used last stay
// there, in a ring that is simply overwritten: nothing is freed, and the collector owns every mask.
import { MAX_MASK_LANES } from "../../assembly/abi/limits.ts";
import { LANE_WORDS, MaskOperation, PLACE_LANES, PLACE_SHIFT, RING_LANES } from "../../assembly/abi/mask.ts";
import { type Core, sharedCore } from "./instance.ts";
import type { Words } from "./job.ts";

/** Where a mask is in the ring, and how long. */
export type Place = number;

interface RingExports {
  _ringAddress(): number;
  _ringCombine(operation: MaskOperation, out: Place, a: Place, b: Place): number;
  _ringAnd(out: Place, a: Place, b: Place): number;
  _ringComplement(out: Place, a: Place, width: number): number;
  _ringTest(operation: MaskOperation, a: Place, b: Place): number;
  _ringOverlaps(a: Place, b: Place): number;
  _ringCount(a: Place): number;
  _ringCountShared(a: Place, b: Place): number;
  _ringFirst(a: Place): number;
  _ringWidth(a: Place): number;
}

const PAGE_LANES = 512;
const PAGES = RING_LANES / PAGE_LANES;
/** Once an operand is found in the ring, the rest of an operation writes less than a page. */
const SAFE_PAGES = PAGES - 1;

/** The turn of a mask that has no place yet. */
export const NEVER_STORED = -1;

export const ring = {
  /** Counts the pages that were filled. */
  turn: 0,
  /** What was written in this turn or a later one is still there. */
  oldestTurn: 0,
  nextLane: 0,
  /** The last lane of this page at which the widest mask fits. */
  lastLane: PAGE_LANES - MAX_MASK_LANES,
};

// The first `store` sets these, and no place exists before that.
let core: Core<RingExports>;
let calls: RingExports;
let ringWord = 0;

const wordAt = (place: Place): number => ringWord + (place >> PLACE_SHIFT) * LANE_WORDS;

function turnPage(): void {
  ring.turn++;
  ring.oldestTurn = Math.max(0, ring.turn - SAFE_PAGES + 1);
  ring.nextLane = (ring.turn % PAGES) * PAGE_LANES;
  ring.lastLane = ring.nextLane + PAGE_LANES - MAX_MASK_LANES;
}

/** An empty place, with room for the widest mask. */
function nextPlace(): Place {
  if (ring.nextLane > ring.lastLane) turnPage();
  return ring.nextLane << PLACE_SHIFT;
}

function keep(out: Place, lanes: number): Place {
  ring.nextLane += lanes;
  return out | lanes;
}

export function store(words: Words): Place {
  if (ringWord === 0) {
    core = sharedCore();
    calls = core.exports;
    ringWord = calls._ringAddress() >> 2;
  }
  const out = nextPlace();
  const lanes = Math.ceil(words.length / LANE_WORDS);
  const memory = core.words;
  const first = wordAt(out);
  for (let index = 0; index < words.length; index++) memory[first + index] = words[index] as number;
  for (let index = words.length; index < lanes * LANE_WORDS; index++) memory[first + index] = 0;
  return keep(out, lanes);
}

export function read(place: Place): Words {
  const memory = core.words;
  const first = wordAt(place);
  let length = (place & PLACE_LANES) * LANE_WORDS;
  while (length > 0 && memory[first + length - 1] === 0) length--;
  const words = new Array<number>(length);
  for (let index = 0; index < length; index++) words[index] = memory[first + index] as number;
  return words;
}

export function combine(operation: MaskOperation, a: Place, b: Place): Place {
  const out = nextPlace();
  return keep(
    out,
    operation === MaskOperation.And ? calls._ringAnd(out, a, b) : calls._ringCombine(operation, out, a, b),
  );
}

export function complement(a: Place, width: number): Place {
  const out = nextPlace();
  return keep(out, calls._ringComplement(out, a, width));
}

export const isEmpty = (a: Place): boolean => (a & PLACE_LANES) === 0;
export const leavesAnyBit = (operation: MaskOperation, a: Place, b: Place): boolean =>
  calls._ringTest(operation, a, b) === 1;
export const overlaps = (a: Place, b: Place): boolean => calls._ringOverlaps(a, b) === 1;
export const count = (a: Place): number => calls._ringCount(a);
export const countShared = (a: Place, b: Place): number => calls._ringCountShared(a, b);
export const firstBit = (a: Place): number => calls._ringFirst(a) - 1;
export const lastBit = (a: Place): number => calls._ringWidth(a) - 1;
