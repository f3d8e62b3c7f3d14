// The parser of `HSA_CU_MASK` that one would write for speed: one pass over character codes, straight into words.
// It refuses all that coremask has a finding about, though with no word of why.
const COMMA = 44;
const DASH = 45;
const ZERO = 48;
const COLON = 58;
const SEMICOLON = 59;
const LETTER_X = 120;
const MOST_DIGITS = 4;

export function scanHsaCuMask(text: string, gpus: number, cus: number): Map<number, number[]> {
  const masks = new Map<number, number[]>();
  const { length } = text;
  for (let at = 0; at <= length; ) {
    const words = zeros(cus);
    // The GPUs end at a colon, and the CUs at a semicolon.
    for (let closer = COLON; closer <= SEMICOLON; closer++) {
      let code = COMMA;
      if (closer === SEMICOLON && at + 1 < length && (text.charCodeAt(at + 1) | 32) === LETTER_X) {
        at = readHex(text, at, words, cus) + 1;
        break;
      }
      while (code === COMMA) {
        let start = at;
        let first = 0;
        for (; at < length; at++) {
          code = text.charCodeAt(at);
          if ((code - ZERO) >>> 0 > 9) break;
          first = (first * 10 + code - ZERO) | 0;
        }
        let last = first;
        if (code === DASH && at > start && at - start <= MOST_DIGITS) {
          for (start = ++at, last = 0; at < length; at++) {
            code = text.charCodeAt(at);
            if ((code - ZERO) >>> 0 > 9) break;
            last = (last * 10 + code - ZERO) | 0;
          }
        }
        if (at === start || at - start > MOST_DIGITS || last < first) refuse(start);
        if (at++ === length) code = SEMICOLON;
        if (closer === SEMICOLON) {
          if (last >= cus || !setRange(words, first, last)) refuse(start);
          continue;
        }
        for (; first <= last; first++) {
          if (first >= gpus || masks.has(first)) refuse(start);
          masks.set(first, words);
        }
      }
      if (code !== closer) refuse(at - 1);
    }
  }
  return masks;
}

function refuse(at: number): never {
  throw new Error(`HSA_CU_MASK is wrong at character ${at + 1}.`);
}

function zeros(cus: number): number[] {
  const words = new Array<number>((cus + 31) >> 5);
  for (let index = 0; index < words.length; index++) words[index] = 0;
  return words;
}

/** False if a bit was set before. */
function setRange(words: number[], first: number, last: number): boolean {
  let bits = -1 << first;
  let index = first >> 5;
  for (; index < last >> 5; index++, bits = -1) {
    if (((words[index] as number) & bits) !== 0) return false;
    (words[index] as number) |= bits;
  }
  bits &= -1 >>> (31 - (last & 31));
  const before = words[index] as number;
  words[index] = before | bits;
  return (before & bits) === 0;
}

/** Returns where the digits end. */
function readHex(text: string, start: number, words: number[], cus: number): number {
  const semicolon = text.indexOf(";", start);
  const end = semicolon < 0 ? text.length : semicolon;
  let all = 0;
  for (let at = end - 1, bit = 0; at >= start + 2; at--, bit += 4) {
    const code = text.charCodeAt(at);
    const letter = (code | 32) - 97;
    const digit =
      code >= ZERO && code <= ZERO + 9 ? code - ZERO : letter >= 0 && letter < 6 ? letter + 10 : -1;
    if (digit === 0) continue;
    if (digit < 0 || bit + 32 - Math.clz32(digit) > cus) refuse(at);
    (words[bit >> 5] as number) |= digit << bit;
    all |= digit;
  }
  return all === 0 || text.charCodeAt(start) !== ZERO ? refuse(start) : end;
}
