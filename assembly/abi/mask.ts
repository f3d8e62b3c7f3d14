/** The core works on masks in lanes of 128 bits, padded with zeros. */
export const LANE_BYTES = 16;

/** A batch is made of tiles of this many masks. Row `r` of a tile has bits `64r` to `64r + 63` of each of them in turn. */
export const TILE_MASKS = 8;
export const TILE_ROW_BYTES = 64;

export enum MaskOperation {
  And = 0,
  Or = 1,
  Xor = 2,
  Difference = 3,
}

export enum TextFault {
  ExpectedNumber = 1,
  ExpectedComma = 2,
  ExpectedHexDigit = 3,
  BackwardRange = 4,
  TooWide = 5,
}
