/** The core works on masks in lanes of 128 bits, padded with zeros. */
export const LANE_WORDS = 4;
export const LANE_BYTES = 16;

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
