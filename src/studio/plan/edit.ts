// The form's changes to the scenario's text, whose comments stay.
import { type Document, isMap, isSeq, parseDocument, type YAMLMap } from "yaml";
import type { Device } from "../../device/device.ts";
import { keepSourceText } from "../../scenario/read.ts";
import type { Tenant } from "../../scenario/scenario.ts";
import { field, update } from "../state.ts";

const ASK_KEYS = ["share", "units", "targetP99Us", "mask"] as const;

export type WrittenAsk = Pick<Tenant, (typeof ASK_KEYS)[number]>;

/** A latency target needs work to measure. */
const SOME_KERNEL = { blocks: 128, threads: 256, blockUs: 50, everyUs: 2000, count: 30 };

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** The text has been checked against the limits on aliases already. */
const dataOf = (document: Document) => document.toJS({ maxAliasCount: -1 });

function edit(change: (document: Document) => void, isContinuous = false): void {
  const text = field("scenario");
  const document = parseDocument(text, { merge: true });
  // Masks such as 0x0f are numbers to YAML, and must be written back as they were typed.
  keepSourceText(document);
  change(document);
  const scenario = isJson(text)
    ? `${JSON.stringify(dataOf(document), null, 2)}\n`
    : document.toString({
        lineWidth: 0,
        indentSeq: !/^- /m.test(text),
        flowCollectionPadding: !/\{\w/.test(text),
      });
  update({ scenario }, isContinuous);
}

function tenantIn(document: Document, index: number): YAMLMap | undefined {
  const tenant = document.getIn(["tenants", index]);
  return isMap(tenant) ? tenant : undefined;
}

/** Keeps the place of the member that is replaced, or else comes after the first. */
function replaceMember(document: Document, map: YAMLMap, keys: readonly string[], members: object): void {
  const at = map.items.findIndex(({ key }) => keys.includes(String(key)));
  const [[key, value] = [], ...others] = Object.entries(members);
  if (key !== undefined && others.length === 0 && map.has(key) && typeof value !== "object") {
    map.set(key, value);
    return;
  }
  for (const old of keys) map.delete(old);
  map.items.splice(
    at < 0 ? 1 : at,
    0,
    ...Object.entries(members).map((member) => document.createPair(...member)),
  );
}

function writeAsk(document: Document, index: number, ask: WrittenAsk): void {
  const data: Tenant = dataOf(document).tenants[index];
  const written = tenantIn(document, index);
  // An ask that comes through `<<` cannot be taken back, so the tenant gets its own copy of what it merges.
  if (ASK_KEYS.some((key) => key in data && !(key in ask) && !written?.has(key))) {
    const copy = Object.assign(document.createNode(data), { anchor: written?.anchor });
    document.setIn(["tenants", index], copy);
  }
  const tenant = tenantIn(document, index);
  if (tenant === undefined) return;
  replaceMember(document, tenant, ASK_KEYS, ask);
  if (ask.targetP99Us !== undefined && data.kernels === undefined)
    tenant.set("kernels", document.createNode([SOME_KERNEL]));
}

export const setAsk = (index: number, ask: WrittenAsk, isContinuous = false): void =>
  edit((document) => writeAsk(document, index, ask), isContinuous);

export const rename = (index: number, name: string): void =>
  edit((document) => tenantIn(document, index)?.set("name", name), true);

export function addTenant(name: string): void {
  edit((document) => {
    const tenants = document.get("tenants");
    if (!isSeq(tenants)) return;
    // An empty list can only be written in brackets.
    if (tenants.items.length === 0) tenants.flow = false;
    tenants.add(document.createNode({ name, share: "10%", kernels: [SOME_KERNEL] }));
  });
}

/** Others may refer to what the tenant anchors, and then get copies of their own. */
export function removeTenant(index: number): void {
  edit((document) => {
    const tenants = document.get("tenants");
    if (!isSeq(tenants)) return;
    const data: unknown[] = dataOf(document).tenants;
    tenants.delete(index);
    try {
      document.toString();
    } catch {
      document.set("tenants", document.createNode(data.toSpliced(index, 1)));
    }
  });
}

/** An import brings its own number of GPUs. */
export function setDevice(device: string | readonly Device[]): void {
  edit((document) => {
    if (!isMap(document.contents)) return;
    replaceMember(document, document.contents, typeof device === "string" ? ["device"] : ["device", "gpus"], {
      device,
    });
    const list = document.get("device");
    // One line for each GPU.
    if (isSeq(list)) for (const each of list.items) if (isMap(each)) each.flow = true;
  });
}

export function setGpus(gpus: number | string): void {
  edit((document) => {
    const top = document.contents;
    if (!isMap(top)) return;
    if (gpus === "") top.delete("gpus");
    else if (top.has("gpus")) top.set("gpus", gpus);
    else
      top.items.splice(
        top.items.findIndex(({ key }) => String(key) === "device") + 1,
        0,
        document.createPair("gpus", gpus),
      );
  }, true);
}

/** @param nearest As a refused plan gives them: the first tenants, with smaller needs. */
export function takeNearest(nearest: readonly Tenant[]): void {
  edit((document) => {
    const tenants = document.get("tenants");
    if (isSeq(tenants)) tenants.items.length = nearest.length;
    for (const [index, tenant] of nearest.entries()) {
      writeAsk(
        document,
        index,
        Object.fromEntries(
          ASK_KEYS.flatMap((key) => (tenant[key] === undefined ? [] : [[key, tenant[key]]])),
        ),
      );
      for (const key of ["gpus", "memory"] as const)
        if (tenant[key] !== undefined) tenantIn(document, index)?.set(key, tenant[key]);
    }
  });
}
