// Forgiving readings of what a value was meant to say. They serve only to propose fixes.
import { limits } from "../../../base/limits.ts";
import { Mask } from "../../../model/mask.ts";

const LAST_ID = limits.maskBits - 1;
/** There is no use for more sets than GPUs, but some may name none that exists. */
const MOST_SETS = 4 * limits.devices;

/** Undoes what editors, web pages and double quoting do to a value. */
export function tidy(text: string): string {
  return text
    .normalize("NFKC")
    .replace(/["'\u2018-\u201f\0\p{Cf}]/gu, "")
    .replace(/[\p{Pd}\u2212]|\.{2,3}/gu, "-")
    .replace(/\s+/g, " ")
    .replace(/ ?([-,:;=]) ?/g, "$1")
    .trim()
    .replace(/^(?:export )?[A-Z_]{8,}=/, "");
}

/** Digits past the widest mask are left out. */
export function maskOfHex(digits: string): Mask {
  return Mask.parse(`0x0${digits.slice(-limits.maskBits / 4)}`);
}

function itemIds(item: string, count: number, takesHex: boolean): Mask {
  if (/^(?:all|\*)$/i.test(item)) return Mask.full(count);
  if (/^0x/i.test(item)) {
    const digits = item.slice(2).replace(/[^\da-f]/gi, "");
    return takesHex ? maskOfHex(digits) : Mask.fromIndexes([Math.min(LAST_ID, Number(`0x0${digits}`))]);
  }
  if (takesHex && /^[\da-f]+$/i.test(item) && /\D/.test(item)) return maskOfHex(item);
  const ids = (item.match(/\d+/g) ?? [])
    .map((digits) => Math.min(LAST_ID, Number(digits)))
    .sort((a, b) => a - b);
  const [first, last] = [ids[0], ids.at(-1)];
  if (first === undefined || last === undefined) return Mask.empty;
  if (!item.includes("-")) return Mask.fromIndexes(ids);
  if (ids.length > 1) return Mask.range(first, last);
  return item.startsWith("-") ? Mask.range(0, last) : Mask.range(first, Math.max(first, count - 1));
}

/**
 * The ids of a tidied list.
 * @param count Where an open range ends. Other ids may lie beyond it.
 */
export function intendedIds(list: string, count: number, takesHex: boolean): Mask {
  const squeezed = list.replace(/[ _]/g, "");
  const items = /^0x[\da-f]+$/i.test(squeezed) ? [squeezed] : list.split(/[ ,]/);
  return [...new Set(items)].reduce((ids, item) => ids.or(itemIds(item, count, takesHex)), Mask.empty);
}

interface IntendedSet {
  /** As typed, and empty if the set names none. */
  readonly gpus: string;
  readonly cus: Mask;
}

/** The sets of a value in the style of `HSA_CU_MASK`, except those without a CU. */
export function intendedSets(text: string, cuCount: number): IntendedSet[] {
  const sets: { gpus: string; cus: string[] }[] = [];
  for (const piece of tidy(text).split(";")) {
    const [head = "", ...parts] = piece.split(/[:=]+/);
    // CUs without a colon go on from the set before, as in 0:0-15;32-47.
    if (parts.length > 0) sets.push({ gpus: head, cus: [] });
    else if (sets.length === 0) sets.push({ gpus: "", cus: [head] });
    else sets.at(-1)?.cus.push(head);
    for (const [index, part] of parts.entries()) {
      // Before another colon, a space or else a comma stands for the semicolon, as in 0:0-15,1:0-15.
      const cut = parts[index + 1] ? part.lastIndexOf(part.includes(" ") ? " " : ",") : -1;
      sets.at(-1)?.cus.push(cut < 0 ? part : part.slice(0, cut));
      if (cut >= 0) sets.push({ gpus: part.slice(cut + 1), cus: [] });
    }
  }
  return sets
    .slice(0, MOST_SETS)
    .map(({ gpus, cus }) => ({ gpus, cus: intendedIds(cus.filter(Boolean).join(","), cuCount, true) }))
    .filter(({ cus }) => !cus.isEmpty());
}

/** A GPU that the runtime sees, with the other names by which a value may mistakenly call it. */
interface NamedGpu {
  readonly physicalIndex: number;
  readonly uuid?: string | undefined;
}

/** The CUs meant for each of `gpus`, not yet clipped. Of two sets that name a GPU, the first keeps it. */
export function intendedMasks(text: string, gpus: readonly NamedGpu[], cuCount: number): Map<number, Mask> {
  const sets = intendedSets(text, cuCount).map((set) => {
    const uuid = /GPU-[\da-f]{4,}/i.exec(set.gpus)?.[0].toLowerCase();
    return { ...set, uuid, ids: uuid ? Mask.empty : intendedIds(set.gpus, gpus.length, false) };
  });
  const named = sets.reduce((all, { ids }) => all.or(ids), Mask.empty);
  const indexes = gpus.map((_, index) => index);
  const physical = gpus.map(({ physicalIndex }) => physicalIndex);
  // Ids that are too high may be the physical ones. If none is left at all, the lowest stands for GPU 0.
  const isPhysical = (named.last() ?? 0) >= gpus.length && named.isSubsetOf(Mask.fromIndexes(physical));
  const idOfGpu = isPhysical ? physical : (named.first() ?? 0) >= gpus.length ? [...named] : indexes;

  const masks = new Map<number, Mask>();
  for (const { ids, uuid, cus } of sets) {
    const free = indexes.filter((gpu) => !masks.has(gpu));
    let chosen = ids.isEmpty() ? free : free.filter((gpu) => ids.has(idOfGpu[gpu] ?? -1));
    if (uuid !== undefined) {
      const matching = indexes.filter((gpu) => gpus[gpu]?.uuid?.toLowerCase().startsWith(uuid));
      chosen = (matching.length > 0 ? free.filter((gpu) => matching.includes(gpu)) : free).slice(0, 1);
    }
    for (const gpu of chosen) masks.set(gpu, cus);
  }
  return masks;
}

/** The bits below `width`, or if there are none, as many of the lowest. */
export function fitInto(mask: Mask, width: number): Mask {
  const present = mask.and(Mask.full(width));
  return present.isEmpty() ? Mask.full(Math.min(width, mask.count())) : present;
}
