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

/** It checks nothing. */
function dataViewPeer(lists: readonly List[]): Runner {
  const pack = (): Uint8Array => {
    const view = new DataView(new ArrayBuffer(lists.length * Object.keys(IDS).length * RECORD_BYTES));
    let at = 0;
    for (const list of lists) {
      for (const name in list) {
        view.setInt32(at, IDS[name as Name], true);
        view.setUint32(at + 4, list[name as Name] as number, true);
        at += RECORD_BYTES;
      }
    }
    return new Uint8Array(view.buffer, 0, at);
  };
  return inProcess("DataView", pack, (bytes) => [...bytes]);
}

export function pack(length = LISTS): Race[] {
  const lists = randomLists(length);
  const ours = inProcess(
    "coremask",
    () => ascend.packAttrLists(lists),
    ({ bytes }) => [...bytes],
  );
  return [
    { work: "2 to 4 attributes in a list", ours, peers: [koffiPeer(lists)], others: [dataViewPeer(lists)] },
  ];
}
