import { Mask } from "coremask";
import { seededRandom } from "../measure.ts";
import { WIDTHS } from "./race.ts";

export interface MaskSet {
  readonly title: string;
  readonly width: number;
  readonly masks: readonly Mask[];
  /** One more of the same kind. */
  readonly probe: Mask;
}

/**
 * Dense masks overlap in their first word, where a peer stops. Of the sparse ones about half of all pairs overlap:
 * two masks are disjoint with a chance of about exp(-width * density^2).
 */
export function maskSets(count: number): MaskSet[] {
  return WIDTHS.flatMap((width) =>
    Object.entries({ dense: 0.5, sparse: Math.sqrt(Math.LN2 / width) }).map(([shape, density]) => {
      const random = seededRandom(width);
      const bits = [...Mask.full(width)];
      const draw = (): Mask => Mask.fromIndexes(bits.filter(() => random() < density));
      return {
        title: `${width} bits, ${shape}`,
        width,
        masks: Array.from({ length: count }, draw),
        probe: draw(),
      };
    }),
  );
}

const BITS_IN_DIGIT = Uint8Array.from({ length: 128 }, (_, code) =>
  Mask.fromWords([Number.parseInt(String.fromCharCode(code), 16) || 0]).count(),
);

/** A bigint has no count of its own, and shifting one allocates at each step. */
export function countBigInt(value: bigint): number {
  const digits = value.toString(16);
  let count = 0;
  for (let at = 0; at < digits.length; at++) count += BITS_IN_DIGIT[digits.charCodeAt(at)] as number;
  return count;
}
