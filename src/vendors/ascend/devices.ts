import * as v from "valibot";
import { counted } from "../../base/text.ts";
import { deepFreeze, once } from "../../base/values.ts";
import { type Conflict, label, memoryBytes, whole, withConflicts } from "../../driver/devices/members.ts";
import { deviceArgument, deviceNamed } from "../../driver/devices/names.ts";
import type { CatalogueEntry } from "../../model/device.ts";
import { MAX_ASCEND_CORES } from "./core.ts";
import { type AscendDevice, FAMILIES, FAMILY_TITLES, type Family } from "./device.ts";

const SOURCE = "CANN runtime, github.com/hicann/runtime 681ef7610df1, src/platform/platform_config";

/** SoC names are without "Ascend". The first names the entry, and the others have the same figures. */
type Product = readonly [family: Family, aiCores: number, vectorCores: number, socs: string];

const PRODUCTS: readonly Product[] = [
  ["310p", 10, 8, "310P1"],
  ["310p", 8, 7, "310P3 310P5 310P7"],
  ["310b", 1, 1, "310B1 310B2 310B3 310B4"],
  ["910", 32, 0, "910A 910ProA 910PremiumA"],
  ["910", 30, 0, "910B"],
  ["910", 30, 0, "910ProB"],
  ["a2", 24, 48, "910B1"],
  ["a2", 24, 48, "910B2 910B2C"],
  ["a2", 20, 40, "910B3"],
  ["a2", 20, 40, "910B4 910B4-1"],
  ["a3", 24, 48, "910_9391 910_9392 910_9381 910_9382"],
  ["a3", 20, 40, "910_9372 910_9362 910_9363"],
  ["950", 36, 72, "950PR_9599"],
  ["950", 32, 64, "950PR_9589 950PR_958b"],
  ["950", 28, 56, "950PR_9579 950PR_957b 950PR_957bx 950PR_957c 950PR_957d"],
  ["950", 4, 8, "950PR_950z"],
  ["950", 36, 72, "950DT_9591 950DT_9592 950DT_9595 950DT_9596 950DT_95A1 950DT_95A2"],
  [
    "950",
    32,
    64,
    "950DT_9581 950DT_9582 950DT_9583 950DT_9584 950DT_9585 950DT_9586 950DT_9587 950DT_9588 950DT_9581x 950DT_9582x",
  ],
  ["950", 28, 56, "950DT_9571 950DT_9572 950DT_9573 950DT_9574 950DT_9575 950DT_9576 950DT_9577 950DT_9578"],
  ["950", 8, 16, "950DT_950x 950DT_950y"],
];

const withProducts = (...names: string[]): string[] => names.flatMap((name) => [name, `${name} products`]);
const forBothUses = (line: string): string[] =>
  withProducts(
    line,
    `${line} training`,
    `${line} inference`,
    `${line} training/inference`,
    `${line} training products/${line} inference`,
  );

/** A marketing name covers parts with different core counts, and finds one of them. */
const marketingNames = /* @__PURE__ */ once(
  (): Readonly<Record<string, readonly string[]>> => ({
    "310P3": ["310P", ...withProducts("Atlas inference")],
    "310B1": [
      "310B",
      "Atlas 200I A2",
      "Atlas 500 A2",
      ...withProducts("Atlas 200I/500 A2", "Atlas 200I/500 A2 inference"),
    ],
    "910A": ["910", ...withProducts("Atlas training")],
    "910B2": forBothUses("Atlas A2"),
    "910_9391": ["910_93", ...forBothUses("Atlas A3")],
    "950PR_9599": ["950", "950PR"],
    "950DT_9591": ["950DT"],
  }),
);

export function summarise({ family, vectorCores }: AscendDevice): string {
  return `${FAMILY_TITLES[family]}, ${counted(vectorCores, "vector core")}`;
}

function entryOf([family, units, vectorCores, socs]: Product): CatalogueEntry<AscendDevice> {
  const [soc = "", ...alike] = socs.split(" ");
  const name = `ascend-${soc.toLowerCase().replace("_", "-")}`;
  const device: AscendDevice = {
    vendor: "ascend",
    name,
    title: `Huawei Ascend ${soc}`,
    units,
    family,
    vectorCores,
  };
  const aliases = [...alike.map((other) => `Ascend${other}`), ...(marketingNames()[soc] ?? [])];
  return { device, aliases, summary: summarise(device), source: SOURCE, unverified: [] };
}

export const ascendCatalogue = /* @__PURE__ */ once(() => deepFreeze(PRODUCTS.map(entryOf)));

/** The product with this SoC name, as `aclrtGetSocName` gives it, or marketing name. Never matches by prefix. */
export function findProduct(name: string): AscendDevice | undefined {
  return typeof name === "string" ? deviceNamed(name, ascendCatalogue()) : undefined;
}

function conflicts({ family, vectorCores }: AscendDevice): Conflict<AscendDevice>[] {
  const message = 'The family "910" has no vector cores. The 910B1 to 910B4 are of the family "a2".';
  return family === "910" && vectorCores > 0 ? [{ at: ["vectorCores"], message }] : [];
}

/** An `AscendDevice` whose figures agree with each other. */
export const ascendDeviceSchema = /* @__PURE__ */ once(() => {
  const members = v.strictObject({
    vendor: v.literal("ascend"),
    name: label(),
    title: v.optional(label()),
    units: whole(1, MAX_ASCEND_CORES),
    memoryBytes: v.optional(memoryBytes()),
    family: v.picklist(FAMILIES),
    vectorCores: whole(0, MAX_ASCEND_CORES),
  });
  return withConflicts<AscendDevice>(members, conflicts);
});

export function ascendDevice(device: unknown): AscendDevice {
  return deviceArgument(
    { vendor: "ascend", noun: "Ascend device", catalogue: ascendCatalogue, schema: ascendDeviceSchema },
    device,
  );
}
