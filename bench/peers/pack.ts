import { ascend } from "coremask";
import koffi from "koffi";
import { seededRandom } from "../measure.ts";
import { inProcess, type Race, type Runner } from "./race.ts";

const LISTS = 1000;
const RECORD_BYTES = 20;
const IDS = { schemMode: 1, localMemorySize: 2, engineType: 3, blockDimOffset: 4, timeout: 7 } as const;

type Name = keyof typeof IDS;
type List = Partial<Record<Name, number>> & ascend.LaunchAttrs;

/** Both halves of split launches, and plain ones. */
function randomLists(length: number): List[] {
  const random = seededRandom(3);
  const below = (limit: number): number => Math.floor(limit * random());
  const shapes: (() => List)[] = [
    () => ({ schemMode: 1, timeout: below(600) }),
    () => ({ engineType: 0, schemMode: 0, localMemorySize: below(65536) }),
    () => ({
      engineType: 1,
      blockDimOffset: below(1000),
      localMemorySize: below(65536),
      timeout: below(600),
    }),
  ];
  return Array.from({ length }, () => shapes[below(shapes.length)]?.() ?? {});
}

/** One call for all the records, from objects that already have the shape of the C struct, into a kept buffer. */
function koffiPeer(lists: readonly List[]): Runner {
  const value = koffi.union({
    schemMode: "uint8_t",
    localMemorySize: "uint32_t",
    engineType: "int32_t",
    blockDimOffset: "uint32_t",
    timeout: "uint16_t",
    rsv: koffi.array("uint32_t", 4),
  });
  const records = lists.flatMap((list) =>
    Object.entries(list).map(([name, given]) => ({ id: IDS[name as Name], value: { [name]: given } })),
  );
  const type = koffi.array(koffi.struct({ id: "int32_t", value }), records.length);
  const bytes = Buffer.alloc(koffi.sizeof(type));
  return inProcess(
    "koffi",
    () => koffi.encode(bytes, type, records),
    () => [...bytes],
  );
}

/** Checks names, ranges and conflicts as coremask does. It fills a buffer that it keeps, and returns a copy. */
export function packWithDataView(lists: readonly object[], view: DataView): ascend.PackedLists {
  const offsets = new Uint32Array(lists.length + 1);
  let at = 0;
  for (let index = 0; index < lists.length; index++) {
    const list = lists[index] as Record<string, unknown>;
    if (list?.constructor !== Object) throw new Error(`List ${index} is no object.`);
    let seen = 0;
    for (const name in list) {
      const value = list[name];
      let id = 0;
      let most = 1;
      if (name === "schemMode") id = 1;
      else if (name === "localMemorySize" || name === "dynUBufSize") {
        id = 2;
        most = 0xffff_ffff;
      } else if (name === "engineType") id = 3;
      else if (name === "blockDimOffset") {
        id = 4;
        most = 0xffff_ffff;
      } else if (name === "isBlockTaskPrefetch") id = 5;
      else if (name === "isDataDump") id = 6;
      else if (name === "timeout") {
        id = 7;
        most = 0xffff;
      } else if (name === "timeoutUs") {
        id = 8;
        most = Number.MAX_SAFE_INTEGER;
      } else throw new Error(`There is no attribute ${name}.`);
      if (value === undefined) continue;
      if (typeof value === "number" && Number.isInteger(value) && value >= 0 && value <= most) {
        view.setUint32(at + 4, value, true);
        view.setUint32(at + 8, id === 8 ? value / 2 ** 32 : 0, true);
      } else if (id === 8 && typeof value === "bigint" && BigInt.asUintN(64, value) === value)
        view.setBigUint64(at + 4, value, true);
      else throw new Error(`${name} is out of range.`);
      const bit = 1 << Math.min(id, 7);
      if (seen & bit) throw new Error(`${name} conflicts with another attribute.`);
      seen |= bit;
      view.setInt32(at, id, true);
      at += RECORD_BYTES;
    }
    offsets[index + 1] = at;
  }
  return { bytes: new Uint8Array(view.buffer, 0, at).slice(), offsets };
}

export const scratchFor = (lists: number): DataView =>
  new DataView(new ArrayBuffer(lists * 8 * RECORD_BYTES));

function race(length: number, peer: (lists: readonly List[]) => Runner): Race[] {
  const lists = randomLists(length);
  const ours = inProcess("coremask", () => ascend.packAttrLists(lists), toBytes);
  return [{ work: "2 to 4 attributes in a list", ours, peers: [peer(lists)] }];
}

const toBytes = ({ bytes }: ascend.PackedLists): number[] => [...bytes];

export const pack = (length = LISTS): Race[] =>
  race(length, (lists) => {
    const scratch = scratchFor(length);
    return inProcess("DataView", () => packWithDataView(lists, scratch), toBytes);
  });

export const packWithKoffi = (length = LISTS): Race[] => race(length, koffiPeer);
