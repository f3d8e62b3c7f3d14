// The package has no declarations.
declare module "fastbitset" {
  export default class FastBitSet {
    constructor(indexes: Iterable<number>);
    size(): number;
    array(): number[];
    intersects(other: FastBitSet): boolean;
    new_intersection(other: FastBitSet): FastBitSet;
  }
}
